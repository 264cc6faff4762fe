"""Suggested matches, and the reasons of those already made, as the operator sees them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Select, func, select

from catalog.db.tables.matching import match_suggestion, matched_offer
from catalog.db.tables.offers import offer, product
from catalog.db.tables.shops import shop

_left, _right = product.alias("one"), product.alias("other")


@dataclass(frozen=True, slots=True)
class MatchedOffer:
    id: int
    shop: str
    title: str | None
    url: str | None
    price: Decimal | None
    currency: str | None
    brand: str | None
    gtin: str | None
    mpn: str | None
    reason: str | None
    """Why it is in its product. None for an offer that nothing has joined."""


@dataclass(frozen=True, slots=True)
class Side:
    product_id: int
    title: str
    thumbnail: str | None
    offers: list[MatchedOffer]


@dataclass(frozen=True, slots=True)
class Suggestion:
    score: float
    """The chance that they are one product."""
    reason: str
    left: Side
    right: Side


def count_suggestions(db: Connection) -> int:
    return int(db.scalar(_between_listed(select(func.count()))) or 0)


def list_suggestions(db: Connection, limit: int = 20, offset: int = 0) -> list[Suggestion]:
    """The likeliest first."""
    query = _between_listed(select(match_suggestion))
    order = [match_suggestion.c[name].desc() for name in ("percent", "product_id", "other_id")]
    return [
        Suggestion(row.percent / 100, row.reason, _side(db, row.product_id), _side(db, row.other_id))
        for row in db.execute(query.order_by(*order).limit(limit).offset(offset)).all()
    ]


def offers_of(db: Connection, product_id: int) -> list[MatchedOffer]:
    columns = [offer.c[name] for name in ("title", "url", "price", "currency", "brand", "gtin", "mpn")]
    query = (
        select(offer.c.id, shop.c.name.label("shop"), *columns, matched_offer.c.reason)
        .join(shop, shop.c.id == offer.c.shop_id)
        .outerjoin(matched_offer, matched_offer.c.id == offer.c.id)
        .where(offer.c.product_id == product_id)
        .order_by(offer.c.status, offer.c.id)
    )
    return [MatchedOffer(**row) for row in db.execute(query).mappings()]


def _side(db: Connection, product_id: int) -> Side:
    row = db.execute(select(product.c.title, product.c.thumbnail).where(product.c.id == product_id)).one()
    return Side(product_id, row.title, row.thumbnail, offers_of(db, product_id))


def _between_listed(query: Select[Any]) -> Select[Any]:
    """Nobody need review a product that shoppers cannot see."""
    return (
        query.select_from(match_suggestion)
        .join(_left, _left.c.id == match_suggestion.c.product_id)
        .join(_right, _right.c.id == match_suggestion.c.other_id)
        .where(_left.c.is_listed, _right.c.is_listed)
    )
