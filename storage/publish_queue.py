"""The queue of products whose summary, index entry and alerts must be worked out again."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, insert, select

from storage.statements import insert_rows
from storage.tables.jobs import stale_product
from storage.tables.offers import offer


def mark_products(db: Connection, product_ids: Iterable[int | None]) -> None:
    """Call this in the transaction that changes them."""
    rows = [(product_id,) for product_id in sorted(filter(None, set(product_ids)))]
    insert_rows(db, stale_product, ("product_id",), rows)


def mark_products_of(db: Connection, offers: ColumnElement[bool]) -> None:
    """Mark the products of the offers that fit a condition."""
    products = select(offer.c.product_id).where(offers, offer.c.product_id.is_not(None)).distinct()
    db.execute(insert(stale_product).from_select(["product_id"], products))
