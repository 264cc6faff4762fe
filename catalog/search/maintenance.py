"""Rebuilds and compacts the search index."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, func, select

from catalog.search.analyzer import INDEX_VERSION
from catalog.search.index import (
    INDEX_LOCK,
    IndexState,
    index_products,
    load_index_state,
    save_index_state,
)
from catalog.search.parallel import PIECE, ParallelIndexer, indexing_cores
from catalog.search.vocabulary import DELETED_TEXTS, Vocabulary
from common.settings import Settings
from storage.database import Database
from storage.statements import chunks, lock
from storage.tables.offers import product
from storage.tables.search import (
    search_label,
    search_product,
    search_segment,
    search_text,
    search_token,
    search_word,
)

log = logging.getLogger(__name__)

BATCH = 2000
"""How many products a step of a rebuild indexes for each core."""

# Below this many products, starting processes costs more than they save.
_WORTH_PROCESSES = 20_000

# Deleted texts stay in a full-text index and slow it down. They go once they are this share of the live ones.
_WASTE = 0.3
_LEAST_WASTE = 1000
_PAGES_PER_MERGE = 2000


def reindex(
    database: Database, settings: Settings, on_progress: Callable[[int], object] | None = None
) -> None:
    """Empty the index and fill it again. `on_progress` is told how many products each step has done."""
    with database.write() as db:
        lock(db, INDEX_LOCK)
        for table in search_product, search_segment, search_label, search_text, search_token, search_word:
            db.execute(delete(table))
        if database.is_sqlite:
            db.exec_driver_sql("INSERT INTO search_fts (search_fts) VALUES ('delete-all')")
        save_index_state(db, IndexState(settings.language, rebuilt_up_to=0))
    _finish_rebuild(database, settings, on_progress)
    compact_index(database)


def upgrade_index(database: Database, settings: Settings) -> None:
    """Rebuild an index that another release made, or finish such a rebuild. Call it before any search."""
    with database.read() as db:
        state = load_index_state(db)
    if state is None or (state.version == INDEX_VERSION and not state.is_upgrade):
        return
    log.info("Rebuilding the search index for this release.")
    with database.write() as db:
        lock(db, INDEX_LOCK)
        # Another process may have begun meanwhile.
        if load_index_state(db) == state and not (state.is_upgrade and state.version == INDEX_VERSION):
            save_index_state(db, IndexState(state.language, rebuilt_up_to=0, is_upgrade=True))
    _finish_rebuild(database, settings)


def maintain_index(database: Database, settings: Settings) -> None:
    """Rebuild the index in place if the language or the analyzer has changed, and compact it when due."""
    with database.write() as db:
        lock(db, INDEX_LOCK)
        state = load_index_state(db)
        if (
            state is None
            or (state.language, state.version) != (settings.language, INDEX_VERSION)
            or _is_lost(db)
        ):
            save_index_state(db, IndexState(settings.language, rebuilt_up_to=0))
    _finish_rebuild(database, settings)
    with database.read() as db:
        vocabulary = Vocabulary(db)
        is_due = vocabulary.count(DELETED_TEXTS) > max(_LEAST_WASTE, _WASTE * vocabulary.size)
    if is_due:
        compact_index(database)


def compact_index(database: Database) -> None:
    """Drop what deleted texts have left behind. Searches go on meanwhile."""
    if database.is_sqlite:
        # A negative size starts a merge of everything, and positive ones carry it on.
        pages = -_PAGES_PER_MERGE
        while _merge_step(database, pages):
            pages = _PAGES_PER_MERGE
    else:
        with database.write() as db:
            db.exec_driver_sql("ALTER TABLE search_text FORCE")
    for key in search_token.c.token, search_word.c.word:
        unused = key.table.c.products <= 0
        with database.read() as db:
            keys = db.scalars(select(key).where(unused)).all()
        for chunk in chunks(keys):
            with database.write() as db:
                lock(db, INDEX_LOCK)
                db.execute(delete(key.table).where(key.in_(chunk), unused))
    with database.write() as db:
        db.execute(delete(search_token).where(search_token.c.token == DELETED_TEXTS))


def _merge_step(database: Database, pages: int) -> bool:
    """Whether there was anything to merge, which FTS5 tells by changing two rows or more."""
    with database.write() as db:
        before = db.exec_driver_sql("SELECT total_changes()").scalar_one()
        db.exec_driver_sql(f"INSERT INTO search_fts (search_fts, rank) VALUES ('merge', {pages})")
        return bool(db.exec_driver_sql("SELECT total_changes()").scalar_one() - before >= 2)


def _is_lost(db: Connection) -> bool:
    """Whether products are listed and the index is empty, as in a database restored from a dump."""
    return (
        not Vocabulary(db).size
        and db.scalar(select(product.c.id).where(product.c.is_listed).limit(1)) is not None
    )


def _finish_rebuild(
    database: Database, settings: Settings, on_progress: Callable[[int], object] | None = None
) -> None:
    """Index the remaining products. Each batch commits its progress, so a killed rebuild resumes."""

    def step(db: Connection) -> int:
        lock(db, INDEX_LOCK)
        state = load_index_state(db)
        if state is None or state.rebuilt_up_to is None:
            return 0
        later = select(product.c.id).where(product.c.id > state.rebuilt_up_to).order_by(product.c.id)
        cores = indexing_cores()
        ids = db.scalars(later.limit(BATCH * cores)).all()
        if cores > 1 and (db.scalar(select(func.max(product.c.id))) or 0) >= _WORTH_PROCESSES:
            _index_in_processes(db, ids, settings, state, cores)
        else:
            ids = ids[:BATCH]
            index_products(db, ids, settings)
        save_index_state(db, replace(state, rebuilt_up_to=ids[-1]) if ids else IndexState(state.language))
        return len(ids)

    while done := database.retrying(step):
        if on_progress:
            on_progress(done)


def _index_in_processes(
    db: Connection, ids: Sequence[int], settings: Settings, state: IndexState, cores: int
) -> None:
    pieces = list(chunks(ids, PIECE))
    with ParallelIndexer(db.engine.url, settings, state, cores) as indexer:
        for piece, built in zip(pieces, list(map(indexer.start, pieces)), strict=True):
            indexer.store(db, piece, built.result(), settings)
