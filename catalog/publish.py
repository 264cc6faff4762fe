"""The last stage: changed products get their summary, their index entry and their alerts."""

from sqlalchemy import Connection, delete, func, select

from catalog.alerts.triggers import fire_alerts
from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.jobs import stale_product
from catalog.db.tables.offers import offer
from catalog.jobs.stages import Stage, count_work
from catalog.matching.job import match_batch
from catalog.products.refresh import refresh_products
from catalog.search.index import index_products
from catalog.settings import Settings

BATCH = 1000


def publish_batch(database: Database, settings: Settings) -> int:
    """Returns how many marks were cleared; 0 when none wait."""
    with database.read() as db:
        marks = db.execute(select(stale_product).order_by(stale_product.c.id).limit(BATCH)).all()
    if not marks:
        return 0
    product_ids = sorted({mark.product_id for mark in marks})

    def publish(db: Connection) -> None:
        refresh_products(db, product_ids, settings)
        index_products(db, product_ids, settings)
        fire_alerts(db, product_ids, settings)
        # By id and not by range: on MySQL a mark with a lower id may have been committed since.
        for chunk in chunks(mark.id for mark in marks):
            db.execute(delete(stale_product).where(stale_product.c.id.in_(chunk)))
        count_work(db, Stage.INDEX, len(product_ids))

    database.retrying(publish)
    return len(marks)


def publish_all(database: Database, settings: Settings) -> None:
    """Match and publish all that waits, with no lease: for a database that no worker uses."""
    while match_batch(database, settings) or publish_batch(database, settings):
        pass


def offers_wait(db: Connection) -> bool:
    return db.scalar(select(offer.c.id).where(offer.c.needs_match).limit(1)) is not None


def count_unmatched(db: Connection, newest: int | None = None) -> int:
    """Offers that wait for the matcher; with `newest`, up to that id."""
    query = select(func.count()).where(offer.c.needs_match)
    return db.execute(query if newest is None else query.where(offer.c.id <= newest)).scalar_one()


def count_unpublished(db: Connection, newest: int | None = None) -> int:
    """Marks that wait; with `newest`, up to that id."""
    query = select(func.count()).select_from(stale_product)
    return db.execute(query if newest is None else query.where(stale_product.c.id <= newest)).scalar_one()


def newest_offer(db: Connection) -> int:
    return db.scalar(select(func.max(offer.c.id))) or 0


def newest_mark(db: Connection) -> int:
    return db.scalar(select(func.max(stale_product.c.id))) or 0
