"""The last stage: a changed product gets its outlier check, its summary, its index entry and its alerts."""

import threading
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, delete, func, select

from catalog.alerts.triggers import fire_alerts
from catalog.ingest.scheduled_changes import apply_due_batch, has_due_changes
from catalog.matching.stage import match_batch
from catalog.offers.views import load_pricing_context
from catalog.price_checks.outliers import check_outliers
from catalog.products.summaries import refresh_summaries
from catalog.search.entries import Entries
from catalog.search.index import IndexState, index_products, load_index_state
from catalog.search.parallel import PIECE, ParallelIndexer, indexing_cores
from common.settings import Settings
from storage.database import Database
from storage.leases import Worker
from storage.site_settings import settings_now, with_stored_choices
from storage.stage_counts import Stage, count_work
from storage.statements import chunks
from storage.tables.jobs import stale_product
from storage.tables.offers import offer

BATCH = 1000

# With fewer marks waiting, starting processes costs more than they save.
_WORTH_PROCESSES = 8000
# The queue has no index on its products, so only this many marks are searched for repeats.
_LOOK_AHEAD = 200_000

_publishing_due_changes = threading.Lock()


def publish_batch(database: Database, settings: Settings) -> int:
    """Publish the products that have been queued longest. Returns how many marks were cleared."""
    cores = indexing_cores()
    with database.read() as db:
        is_long = cores > 1 and db.scalar(select(stale_product.c.id).offset(_WORTH_PROCESSES).limit(1))
        state = load_index_state(db) if is_long else None
        oldest = select(stale_product).order_by(stale_product.c.id).limit(BATCH * (2 * cores if state else 1))
        marks = db.execute(oldest).all()
        if not marks:
            return 0
        product_ids = sorted({mark.product_id for mark in marks})
        mark_ids = [mark.id for mark in marks] + _later_marks(db, product_ids, marks[-1].id)

    def publish(db: Connection) -> None:
        if state is None:
            # These marks may come from a change of currency that the caller has not seen yet.
            current = with_stored_choices(db, settings)
            update_products(db, product_ids, current)
            fire_alerts(db, product_ids, current)
        # By id and not by range: on MySQL a mark with a lower id may have been committed since.
        for chunk in chunks(mark_ids):
            db.execute(delete(stale_product).where(stale_product.c.id.in_(chunk)))
        count_work(db, Stage.INDEX, len(product_ids))

    if state:
        _publish_in_pieces(database, product_ids, settings, state, cores)
    database.retrying(publish)
    return len(mark_ids)


def _later_marks(db: Connection, product_ids: Sequence[int], after_id: int) -> list[int]:
    """A product is marked for each shop's change, and publishing it once covers all that came before."""
    ahead = select(stale_product.c.id).where(stale_product.c.id.between(after_id + 1, after_id + _LOOK_AHEAD))
    return [
        mark_id
        for chunk in chunks(product_ids, BATCH)
        for mark_id in db.scalars(ahead.where(stale_product.c.product_id.in_(chunk)))
    ]


def _publish_in_pieces(
    database: Database, product_ids: Sequence[int], settings: Settings, state: IndexState, cores: int
) -> None:
    """Commit each piece's summaries, and have other cores build its entries while the next is summarised."""

    def summarise(db: Connection, piece: Sequence[int]) -> None:
        current = with_stored_choices(db, settings)
        _summarise(db, piece, current)
        fire_alerts(db, piece, current)

    def store(db: Connection, piece: Sequence[int], entries: Entries | None) -> None:
        indexer.store(db, piece, entries, with_stored_choices(db, settings))

    children = cores - 1  # Summarising and storing take a core.
    with ParallelIndexer(database.url, settings_now(database, settings), state, children) as indexer:
        started = []
        for piece in chunks(product_ids, PIECE):
            database.retrying(partial(summarise, piece=piece))
            started.append((piece, indexer.start(piece)))
        for piece, built in started:
            database.retrying(partial(store, piece=piece, entries=built.result()))


def update_products(db: Connection, product_ids: Sequence[int], settings: Settings) -> None:
    """Check the products' offers for outliers, then bring their summaries and the search index up to date."""
    _summarise(db, product_ids, settings)
    index_products(db, product_ids, settings)


def _summarise(db: Connection, product_ids: Sequence[int], settings: Settings) -> None:
    context = load_pricing_context(db, settings)
    for chunk in chunks(product_ids):
        refresh_summaries(db, check_outliers(db, chunk, context), context)


def publish_all(database: Database, settings: Settings) -> None:
    """Match and publish all that waits. It takes no lease, so no worker may be using the database."""
    while match_batch(database, settings) or publish_batch(database, settings):
        pass


def publish_due_changes(database: Database, settings: Settings, most_batches: int | None = None) -> None:
    """Apply the scheduled changes that are due and update their products, whether or not a worker runs.

    It costs one small query if none is due. The products stay queued, so that their alerts are sent later.
    """
    with database.read() as db:
        if not has_due_changes(db):
            return
    if not _publishing_due_changes.acquire(blocking=False):
        return
    try:
        # If another process holds the lease, it is publishing and will come to these products.
        with Worker(database, "command") as worker, worker.lease("publish") as may_publish:
            batches = 0
            while batches != most_batches and (product_ids := apply_due_batch(database)):
                batches += 1
                if may_publish:
                    matched = sorted(filter(None, set(product_ids)))
                    database.retrying(partial(update_products, product_ids=matched, settings=settings))
    finally:
        _publishing_due_changes.release()


def has_unmatched_offers(db: Connection) -> bool:
    return db.scalar(select(offer.c.id).where(offer.c.needs_match).limit(1)) is not None


def count_unmatched(db: Connection, newest: int | None = None) -> int:
    """Count the offers that wait for the matcher; with `newest`, up to that id."""
    query = select(func.count()).where(offer.c.needs_match)
    return db.execute(query if newest is None else query.where(offer.c.id <= newest)).scalar_one()


def count_unpublished(db: Connection, newest: int | None = None) -> int:
    """Count the marks in the publishing queue; with `newest`, up to that id."""
    query = select(func.count()).select_from(stale_product)
    return db.execute(query if newest is None else query.where(stale_product.c.id <= newest)).scalar_one()


def newest_offer_id(db: Connection) -> int:
    return db.scalar(select(func.max(offer.c.id))) or 0


def newest_mark_id(db: Connection) -> int:
    return db.scalar(select(func.max(stale_product.c.id))) or 0
