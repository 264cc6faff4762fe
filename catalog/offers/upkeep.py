"""Keeps the ledger true as time passes, and its size bounded."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection, Table, delete, exists, func, select

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.offers import offer, price_change, product
from catalog.offers.presence import retire_unlisted
from catalog.products.outdated import mark_outdated
from catalog.settings import Settings
from catalog.shops import all_shops
from catalog.site_values import get_value, set_value
from catalog.stale_products import mark_products_of

_SWEPT = "ledger_swept_at"
_SWEEP_EVERY = timedelta(days=1)
_ID_SPAN = 5000


def tidy(database: Database, settings: Settings) -> None:
    """For the worker to call hourly. What must read whole tables runs once a day."""
    mark_outdated(database, settings)
    now = utc_now()
    with database.read() as db:
        shops, swept = all_shops(db), get_value(db, _SWEPT)
    for shop in shops:
        retire_unlisted(database, shop.id)
    if swept and now - datetime.fromisoformat(swept) < _SWEEP_EVERY:
        return
    horizon = now - timedelta(days=settings.history_retention_days)
    _sweep(database, offer, partial(_drop_old_history, horizon=horizon))
    _sweep(database, product, _drop_empty_products)
    with database.write() as db:
        set_value(db, _SWEPT, now.isoformat())


def _sweep(database: Database, table: Table, work: Callable[[Connection, int, int], None]) -> None:
    with database.read() as db:
        last_id = db.scalar(select(func.max(table.c.id))) or 0
    for start in range(0, last_id, _ID_SPAN):
        with database.write() as db:
            work(db, start + 1, start + _ID_SPAN)


def _drop_old_history(db: Connection, first_id: int, last_id: int, horizon: datetime) -> None:
    """Offers not mentioned since the horizon go. Of older entries, the one then in force stays."""
    forgotten = select(offer.c.id).where(
        offer.c.id.between(first_id, last_id), offer.c.read_at < horizon, ~offer.c.is_hidden
    )
    for ids in chunks(db.scalars(forgotten).all()):
        mark_products_of(db, offer.c.id.in_(ids))
        db.execute(delete(offer).where(offer.c.id.in_(ids)))
    later = price_change.alias("later")
    superseded = select(price_change.c.id).where(
        price_change.c.offer_id.between(first_id, last_id),
        price_change.c.changed_at < horizon,
        exists().where(
            later.c.offer_id == price_change.c.offer_id,
            later.c.changed_at > price_change.c.changed_at,
            later.c.changed_at < horizon,
        ),
    )
    for ids in chunks(db.scalars(superseded).all()):
        db.execute(delete(price_change).where(price_change.c.id.in_(ids)))


def _drop_empty_products(db: Connection, first_id: int, last_id: int) -> None:
    """A merged product stays for its redirect as long as the one it became does."""
    has_offers = exists().where(offer.c.product_id == product.c.id)
    empty = select(product.c.id).where(
        product.c.id.between(first_id, last_id),
        product.c.merged_into.is_(None),
        ~product.c.is_listed,
        ~has_offers,
    )
    for ids in chunks(db.scalars(empty).all()):
        db.execute(delete(product).where(product.c.id.in_(ids), ~has_offers))
        spared = db.scalars(select(product.c.id).where(product.c.id.in_(ids))).all()
        db.execute(delete(product).where(product.c.merged_into.in_(set(ids) - set(spared))))
