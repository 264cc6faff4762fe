"""A product as the operator sees it: with its hidden and gone offers, and where each value came from."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from catalog.db.tables.offers import product
from catalog.errors import NotFoundError
from catalog.images import thumbnail_path
from catalog.matching.suggestions import offers_of
from catalog.pricing.review import ExplainedOffer, explain_offer
from catalog.products.detail import live_product_id
from catalog.settings import Settings

_OFFERS_SHOWN = 200


class Member(NamedTuple):
    explained: ExplainedOffer
    reason: str | None
    """Why the offer is in this product."""


class InspectedProduct(NamedTuple):
    id: int
    title: str
    thumbnail: str | None
    category_id: int | None
    is_hidden: bool
    is_listed: bool
    offer_count: int
    members: list[Member]


def inspect_product(db: Connection, product_id: int, settings: Settings) -> InspectedProduct:
    """A merged product gives the one that it became."""
    row = db.execute(select(product).where(product.c.id == live_product_id(db, product_id))).first()
    if row is None:
        raise NotFoundError(f"There is no product with the id {product_id}.")
    offers = offers_of(db, row.id)
    return InspectedProduct(
        id=row.id,
        # A product that was just split off has no summary yet.
        title=row.title or next((offer.title for offer in offers if offer.title), f"Product {row.id}"),
        thumbnail=thumbnail_path(row.thumbnail),
        category_id=row.category_id,
        is_hidden=row.is_hidden,
        is_listed=row.is_listed,
        offer_count=len(offers),
        members=[
            Member(explain_offer(db, offer.id, settings), offer.reason) for offer in offers[:_OFFERS_SHOWN]
        ],
    )
