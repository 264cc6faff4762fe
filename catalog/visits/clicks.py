"""How many shoppers went on to each shop, by day."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select

from catalog.clock import utc_now
from catalog.db.statements import upsert
from catalog.db.tables.shops import shop
from catalog.db.tables.visits import click_count

KEPT = timedelta(days=400)


def add_clicks(db: Connection, by_shop: Mapping[int, int]) -> None:
    """Clicks on a shop that has been removed meanwhile are dropped."""
    today = utc_now().date()
    shop_ids = db.scalars(select(shop.c.id).where(shop.c.id.in_(by_shop)).order_by(shop.c.id)).all()
    rows = [{"shop_id": shop_id, "day": today, "clicks": by_shop[shop_id]} for shop_id in shop_ids]
    upsert(db, click_count, rows, add=["clicks"])


def clicks_by_shop(db: Connection, days: int = 30) -> dict[int, int]:
    """By shop id, over the last days with today among them. A shop with no click is left out."""
    is_recent = click_count.c.day > utc_now().date() - timedelta(days=days)
    query = select(click_count.c.shop_id, func.sum(click_count.c.clicks)).where(is_recent)
    return {shop_id: int(clicks) for shop_id, clicks in db.execute(query.group_by(click_count.c.shop_id))}


def forget_old_clicks(db: Connection) -> None:
    db.execute(delete(click_count).where(click_count.c.day < utc_now().date() - KEPT))
