"""The products that a product's page links to: its variants, and others like it."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Row, select

from catalog.db.tables.offers import product

_MOST_SIBLINGS = 24
_MOST_RELATED = 6
_NEIGHBOURS = 60
"""How many products are looked at on each side, so that a huge category costs no more than a small one."""


def sibling_ids(db: Connection, row: Row[Any]) -> list[int]:
    """Other sizes, colours and capacities, by title."""
    if row.family is None:
        return []
    query = select(product.c.title, product.c.id).where(
        product.c.family == row.family, product.c.id != row.id, product.c.is_listed
    )
    return [found.id for found in sorted(db.execute(query.order_by(product.c.id).limit(_MOST_SIBLINGS)))]


def related_ids(db: Connection, row: Row[Any], leave_out: Collection[int]) -> list[int]:
    """Of the same category, or with words in common if it has none; nearest in name and price first."""
    query = select(product.c.id, product.c.title, product.c.price, product.c.family).where(
        product.c.category_id == row.category_id, product.c.is_listed
    )
    near = [
        *db.execute(query.where(product.c.id > row.id).order_by(product.c.id).limit(_NEIGHBOURS)),
        *db.execute(query.where(product.c.id < row.id).order_by(product.c.id.desc()).limit(_NEIGHBOURS)),
    ]
    words = _words(row.title)
    scored = []
    for other in near:
        shared = len(words & _words(other.title))
        is_variant = other.id in leave_out or (other.family is not None and other.family == row.family)
        if other.price and not is_variant and (shared or row.category_id is not None):
            scored.append((-shared - 2 * _nearness(row.shown_price, other.price), other.id))
    return [product_id for _, product_id in sorted(scored)[:_MOST_RELATED]]


def _words(title: str) -> set[str]:
    return {word for word in title.casefold().split() if len(word) > 2}


def _nearness(first: Decimal | None, second: Decimal) -> Decimal:
    return min(first, second) / max(first, second) if first else Decimal(0)
