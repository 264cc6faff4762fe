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


def count_unmatched(db: Connection) -> int:
    return db.execute(select(func.count()).where(offer.c.needs_match)).scalar_one()


def count_unpublished(db: Connection) -> int:
    return db.execute(select(func.count()).select_from(stale_product)).scalar_one()
