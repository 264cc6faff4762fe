"""Keeps the crawler's tables from growing without end."""

from datetime import timedelta

from sqlalchemy import delete, select

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.crawl import frontier
from catalog.db.tables.shops import shop
from catalog.settings import Settings
from crawler.frontier.entries import State
from crawler.traffic import fold_old_traffic


def tidy(database: Database, settings: Settings) -> None:
    """Fold old traffic counts, and forget URLs that have long been gone. A link to one makes it new again."""
    with database.write() as db:
        fold_old_traffic(db)
        shop_ids = db.scalars(select(shop.c.id)).all()
    now = utc_now()
    is_forgotten = (
        frontier.c.due_at.is_(None),
        frontier.c.state == State.GONE,
        frontier.c.sitemap_id.is_(None),
        frontier.c.fetched_at < now - timedelta(days=settings.page_retention_days),
    )
    # Each hour a part of the shops, so that every one has its turn once a day.
    for shop_id in [id_ for id_ in shop_ids if len(shop_ids) < 24 or id_ % 24 == now.hour]:
        with database.read() as db:
            ids = db.scalars(select(frontier.c.id).where(frontier.c.shop_id == shop_id, *is_forgotten)).all()
        for chunk in chunks(ids):
            with database.write() as db:
                db.execute(delete(frontier).where(frontier.c.id.in_(chunk), *is_forgotten))
