"""Queues the mail of each alert whose product now meets its wish."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, select, update

from catalog.alerts.mails import AlertMails
from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.alerts import alert
from catalog.db.tables.offers import offer, product
from catalog.mail.outbox import queue_mail
from catalog.settings import Settings
from catalog.stale_products import mark_products

QUIET_TIME = timedelta(hours=24)
"""After a mail, so that a price that swings round the limit does not flood an inbox."""

_WATCHED = (
    select(alert, *product.c["title", "price", "in_stock", "is_listed", "merged_into"])
    .add_columns(offer.c.is_from_price, offer.c.currency.label("shop_currency"))
    .join_from(alert, product, alert.c.product_id == product.c.id)
    .outerjoin(offer, offer.c.id == product.c.best_offer_id)
)


def fire_alerts(db: Connection, product_ids: Collection[int], settings: Settings) -> None:
    """Call it in the transaction that refreshed these products."""
    for chunk in chunks(product_ids):
        for row in db.execute(_WATCHED.where(alert.c.product_id.in_(chunk))).all():
            _check(db, row, settings)


def tidy(database: Database, settings: Settings) -> None:
    """Send what a quiet time held back."""
    held_back = select(alert.c.product_id).where(alert.c.is_armed, alert.c.mailed_at < utc_now() - QUIET_TIME)
    database.retrying(lambda db: mark_products(db, db.scalars(held_back)))


def _check(db: Connection, row: Row[Any], settings: Settings) -> None:
    this_alert = update(alert).where(alert.c.id == row.id)
    if row.merged_into is not None:
        db.execute(this_alert.values(product_id=row.merged_into))
        mark_products(db, [row.merged_into])
    elif not _is_met(row, settings):
        if not row.is_armed:
            db.execute(this_alert.values(is_armed=True))
    elif row.is_armed and row.confirmed_at and settings.sends_mail and not _is_quiet(row):
        mails = AlertMails(settings, row.id, row.token, row.email, row.title)
        if row.below is None:
            mail = mails.back_in_stock(row.product_id)
        else:
            is_converted = row.shop_currency != settings.currency
            mail = mails.price_fell(
                row.product_id, row.price, is_from=row.is_from_price, is_converted=is_converted
            )
        queue_mail(db, mail)
        db.execute(this_alert.values(is_armed=False, mailed_at=utc_now()))


def _is_met(row: Row[Any], settings: Settings) -> bool:
    if row.below is None:
        return bool(row.is_listed and row.in_stock)
    # A limit set before the site changed its currency cannot be compared.
    return bool(row.is_listed and row.currency == settings.currency and row.price and row.price < row.below)


def _is_quiet(row: Row[Any]) -> bool:
    return row.mailed_at is not None and utc_now() - row.mailed_at < QUIET_TIME
