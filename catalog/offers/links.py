"""Where a shopper who picks an offer is sent."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from catalog.db.tables.offers import offer, product
from catalog.db.tables.shops import shop
from catalog.offers.record import ACTIVE


class Outbound(NamedTuple):
    url: str
    shop_id: int


def outbound(db: Connection, offer_id: int) -> Outbound | None:
    """The offer's own address, else its shop's. None for an offer that is not shown or has neither."""
    if not 0 < offer_id < 2**63:
        return None
    query = (
        select(offer.c.url, offer.c.shop_id, shop.c.url.label("shop_url"), product.c.is_hidden)
        .select_from(offer.join(shop).outerjoin(product, product.c.id == offer.c.product_id))
        .where(offer.c.id == offer_id, offer.c.status == ACTIVE, ~offer.c.is_hidden)
    )
    row = db.execute(query).first()
    if row is None or row.is_hidden or not (url := row.url or row.shop_url):
        return None
    return Outbound(url, row.shop_id)
