"""Where a shop's prices stand: on which products it is cheapest, and by how much it is undercut on the rest.

Offers compete as they do for the lowest price: new, on sale and confirmed lately, in the site's currency and
without shipping. The database finds each product's two prices; whole offers are loaded only to be listed.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    FromClause,
    and_,
    case,
    func,
    literal_column,
    select,
    type_coerce,
)

from catalog.offers.model import Availability, Condition, OfferStatus
from catalog.offers.views import OfferView, PricingContext
from common.money import PLACES, currency_places
from storage.statements import chunks
from storage.tables.offers import offer, product

GAP_BANDS = (2, 5, 10, 20)
"""Upper ends, in percent. A last band takes the rest."""


class Position(StrEnum):
    UNDERCUT = "undercut"
    TIED = "tied"
    CHEAPEST = "cheapest"
    ALONE = "alone"


class PricePair(NamedTuple):
    """A product's lowest price at the shop and at any other, in ten-thousandths of the site's currency."""

    product_id: int
    own: int
    other: int | None

    @property
    def position(self) -> Position:
        if self.other is None:
            return Position.ALONE
        if self.own == self.other:
            return Position.TIED
        return Position.UNDERCUT if self.own > self.other else Position.CHEAPEST

    @property
    def gap_percent(self) -> float:
        """How far the other price is below the shop's, as a share of the shop's. Negative if it is above."""
        return 100 * (self.own - self.other) / self.own if self.other is not None and self.own else 0


class ProductStanding(NamedTuple):
    """A shop's best offer of a product, beside the best of any other shop."""

    product_id: int
    position: Position
    own: OfferView
    other: OfferView | None
    gap: Decimal | None
    """The shop's price less the other's."""
    gap_percent: Decimal | None


@dataclass(frozen=True, slots=True)
class Standing:
    shop_id: int
    pairs: dict[Position, list[PricePair]]
    """In each position, the widest gap first."""

    @property
    def compared(self) -> int:
        """How many of its products another shop sells too."""
        return sum(len(pairs) for position, pairs in self.pairs.items() if position is not Position.ALONE)

    @property
    def median_gap_percent(self) -> float | None:
        """Of the products on which it is undercut."""
        undercut = self.pairs[Position.UNDERCUT]
        return round(median(each.gap_percent for each in undercut), 1) if undercut else None

    @property
    def gap_bands(self) -> list[int]:
        """How many products are undercut by up to each of `GAP_BANDS`, and by more."""
        counts = [0] * (len(GAP_BANDS) + 1)
        for pair in self.pairs[Position.UNDERCUT]:
            counts[bisect_left(GAP_BANDS, pair.gap_percent)] += 1
        return counts


def load_standing(db: Connection, context: PricingContext, shop_id: int) -> Standing:
    ours, theirs = offer.alias("ours"), offer.alias("theirs")
    # Grouping by a sum keeps the database on the shop's own offers, off the index of all products' offers.
    product_id = (ours.c.product_id + literal_column("0")).label("of_product")
    own = (
        select(product_id, func.min(_site_price(ours, context)).label("price"))
        .where(ours.c.shop_id == shop_id, _competes(ours, context))
        .group_by("of_product")
        .subquery()
    )
    lowest_elsewhere = select(func.min(_site_price(theirs, context))).where(
        theirs.c.product_id == own.c.of_product, theirs.c.shop_id != shop_id, _competes(theirs, context)
    )
    query = (
        select(product.c.id, own.c.price, lowest_elsewhere.scalar_subquery())
        .join_from(own, product, product.c.id == own.c.of_product)
        .where(product.c.is_listed, own.c.price.is_not(None))
    )
    found = (
        PricePair(key, int(price), None if other is None else int(other))
        for key, price, other in db.execute(query)
    )
    pairs: dict[Position, list[PricePair]] = {position: [] for position in Position}
    for pair in sorted(found, key=lambda each: (-abs(each.gap_percent), each.product_id)):
        pairs[pair.position].append(pair)
    return Standing(shop_id, pairs)


def load_comparisons(
    db: Connection, context: PricingContext, shop_id: int, pairs: Sequence[PricePair]
) -> Iterator[ProductStanding]:
    """Load the offers behind these prices, in order. Skip a product that the shop no longer sells."""
    for product_ids in chunks(pair.product_id for pair in pairs):
        wanted = (offer.c.product_id.in_(product_ids), _competes(offer, context))
        prices = select(offer.c.product_id, offer.c.shop_id, offer.c.id, _site_price(offer, context))
        best: dict[tuple[int, bool], tuple[int, int]] = {}
        for product_id, of_shop, offer_id, price in db.execute(prices.where(*wanted)):
            side = (product_id, of_shop == shop_id)
            if price is not None and (side not in best or (price, offer_id) < best[side]):
                best[side] = (price, offer_id)
        loaded = context.offers(db, offer.c.id.in_([offer_id for _, offer_id in best.values()]))
        offers = {(each.product_id, each.shop_id == shop_id): each for each in loaded}
        for product_id in product_ids:
            if own := offers.get((product_id, True)):
                yield _compare(product_id, own, offers.get((product_id, False)))


def _compare(product_id: int, own: OfferView, other: OfferView | None) -> ProductStanding:
    if not (other and other.site_price and own.site_price):
        return ProductStanding(product_id, Position.ALONE, own, None, None, None)
    pair = PricePair(product_id, int(own.site_price.scaleb(PLACES)), int(other.site_price.scaleb(PLACES)))
    gap = own.site_price - other.site_price
    return ProductStanding(product_id, pair.position, own, other, gap, round(100 * gap / own.site_price, 1))


def _competes(offers: FromClause, context: PricingContext) -> ColumnElement[bool]:
    """The SQL form of `OfferView.can_be_cheapest`, but a price list without links competes too."""
    return and_(
        offers.c.status == OfferStatus.ACTIVE.value,
        ~offers.c.is_hidden,
        offers.c.checked_at > context.now - context.stale_after,
        offers.c.price > 0,
        offers.c.held_price.is_(None),
        offers.c.condition == Condition.NEW.value,
        offers.c.availability.in_([each.value for each in Availability if each.can_be_bought]),
    )


def _site_price(offers: FromClause, context: PricingContext) -> ColumnElement[Any]:
    """The SQL form of `Rates.convert`, in ten-thousandths. Null without a rate."""
    rates, price = context.rates, type_coerce(offers.c.price, BigInteger)
    unit = 10 ** (PLACES - currency_places(rates.currency))
    divisors = {code: float(rate * unit) for code, rate in rates.per_unit.items()}
    converted = func.round(price / case(divisors, value=offers.c.currency)) * unit
    return type_coerce(case((offers.c.currency == rates.currency, price), else_=converted), BigInteger)
