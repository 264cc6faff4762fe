"""Products as a list of results shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from catalog.db.statements import chunks
from catalog.db.tables.offers import offer, product
from catalog.images import thumbnail_path
from catalog.money import amount_text
from catalog.offers.ranking import ranked
from catalog.offers.shown import SHOWN_OFFERS, ShownOffer, viewpoint
from catalog.pricing.lows import DEAL_LIFE, Deal
from catalog.pricing.peers import believable
from catalog.pricing.quantity import UnitPrice
from catalog.settings import Settings


class _Summary(NamedTuple):
    id: int
    title: str
    brand: str | None
    category_id: int | None
    thumbnail: str | None
    created_at: datetime
    offer_count: int
    shop_count: int
    best_offer_id: int | None
    price: Decimal | None
    drop_percent: int
    dropped_at: datetime
    was_price: Decimal


_SUMMARIES = select(*product.c[_Summary._fields]).where(
    product.c.id.in_(bindparam("ids")), product.c.is_listed, ~product.c.is_hidden
)
_OFFERS = SHOWN_OFFERS.where(offer.c.id.in_(bindparam("ids")))


@dataclass(frozen=True, slots=True, kw_only=True)
class ProductCard:
    id: int
    title: str
    brand: str | None
    category_id: int | None
    thumbnail: str | None
    """A path on this site."""
    created_at: datetime
    offer_count: int
    shop_count: int
    best_offer: ShownOffer
    deal: Deal | None

    @property
    def price(self) -> Decimal | None:
        """In `currency`. None if the best offer is used, sold out, stale or has no rate."""
        return self.best_offer.site_price if self.best_offer.competes else None

    @property
    def currency(self) -> str:
        return self.best_offer.site_currency

    @property
    def unit_price(self) -> UnitPrice | None:
        return self.best_offer.unit_price

    @property
    def changed_at(self) -> datetime:
        """When the best offer's price or stock last changed."""
        return self.best_offer.changed_at or self.created_at

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "brand": self.brand,
            "thumbnail": self.thumbnail,
            "offer_count": self.offer_count,
            "shop_count": self.shop_count,
            "price": amount_text(self.price, self.currency),
            "currency": self.currency,
            "drop_percent": self.deal.percent if self.deal else 0,
            "best_offer": self.best_offer.as_json(),
        }


def product_cards(db: Connection, product_ids: Sequence[int], settings: Settings) -> list[ProductCard]:
    """The cards of those products that are listed, in the order given."""
    view = viewpoint(db, settings)
    cards: dict[int, ProductCard] = {}
    for chunk in chunks(product_ids):
        rows = list(map(_Summary._make, db.execute(_SUMMARIES, {"ids": chunk}).all()))
        found = db.execute(_OFFERS, {"ids": [row.best_offer_id for row in rows]}).all()
        best: dict[int | None, ShownOffer] = {each.id: each for each in map(view.show, found)}
        # A summary lags behind its offers until it is published again, but a card must not.
        outdated = [row.id for row in rows if not _still_holds(row, best.get(row.best_offer_id))]
        reranked = {
            key: ranked(believable(offers)) for key, offers in view.offers_by_product(db, outdated).items()
        }
        for row in rows:
            if row.id not in reranked:
                is_deal = row.drop_percent and view.now - row.dropped_at < DEAL_LIFE
                deal = Deal(row.drop_percent, row.was_price, row.dropped_at) if is_deal else None
                cards[row.id] = _card(row, best[row.best_offer_id], row.offer_count, row.shop_count, deal)
            elif shown := reranked[row.id]:
                cards[row.id] = _card(row, shown[0], len(shown), len({each.shop_id for each in shown}), None)
    return [cards[product_id] for product_id in product_ids if product_id in cards]


def _still_holds(row: _Summary, best: ShownOffer | None) -> bool:
    return best is not None and best.product_id == row.id and best.competes and best.site_price == row.price


def _card(row: _Summary, best: ShownOffer, offers: int, shops: int, deal: Deal | None) -> ProductCard:
    return ProductCard(
        id=row.id,
        title=row.title,
        brand=row.brand,
        category_id=row.category_id,
        thumbnail=thumbnail_path(row.thumbnail),
        created_at=row.created_at,
        offer_count=offers,
        shop_count=shops,
        best_offer=best,
        deal=deal,
    )
