"""Holds a price that is far below every other shop's, and frees a held one that other shops bear out."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from sqlalchemy import Connection

from catalog.db.statements import chunks
from catalog.db.tables.offers import offer
from catalog.offer import Condition
from catalog.offers.record import load_records
from catalog.offers.shown import ShownOffer
from catalog.pricing.doubts import OUTLIER_FACTOR, OUTLIER_WITNESSES, Reason, is_far_below, others_agree
from catalog.pricing.holds import accept_held, take_back
from catalog.pricing.rates import Rates


def check_against_peers(db: Connection, products: Iterable[Sequence[ShownOffer]], rates: Rates) -> bool:
    """Takes the offers of each product. Returns whether any price was held or freed."""
    doubted: list[int] = []
    waiting: dict[int, tuple[ShownOffer, Sequence[ShownOffer]]] = {}
    for offers in products:
        doubted += [each.id for each in outliers(offers)]
        waiting |= {each.id: (each, offers) for each in offers if each.held_price}
    freed = [
        record.id
        for chunk in chunks(waiting)
        for record in load_records(db, offer.c.id.in_(chunk))
        if record.hold
        and record.id not in doubted
        and _is_borne_out(*waiting[record.id], record.hold["reason"], record.hold["currency"], rates)
    ]
    take_back(db, doubted, Reason.OUTLIER)
    accept_held(db, freed, is_vouched=False)
    return bool(doubted or freed)


def outliers(offers: Sequence[ShownOffer]) -> list[ShownOffer]:
    """Among a product's offers, those too cheap to believe. Used goods may cost anything."""
    if len(offers) <= OUTLIER_WITNESSES:
        return []
    new = _witnesses(offers, Condition.NEW)
    if not new:
        return []
    cheapest_shop = min(new, key=new.__getitem__)
    others = [price for shop_id, price in new.items() if shop_id != cheapest_shop]
    return [
        each
        for each in offers
        if each.shop_id == cheapest_shop
        and each.condition is Condition.NEW
        and each.is_comparable
        and each.price != each.vouched_price
        and is_far_below(each.site_price or Decimal(0), others)
    ]


def believable(offers: Sequence[ShownOffer]) -> list[ShownOffer]:
    """A product's offers, less those that will be held when it is next published."""
    doubted = outliers(offers)
    return [each for each in offers if each not in doubted]


def _witnesses(offers: Sequence[ShownOffer], condition: Condition) -> dict[int, Decimal]:
    """Each shop's lowest fresh price."""
    lowest: dict[int, Decimal] = {}
    for each in offers:
        if each.site_price and each.is_comparable and each.condition is condition:
            lowest[each.shop_id] = min(each.site_price, lowest.get(each.shop_id, each.site_price))
    return lowest


def _is_borne_out(
    held: ShownOffer, offers: Sequence[ShownOffer], reason: str, currency: str | None, rates: Rates
) -> bool:
    rivals = [each for each in offers if each.shop_id != held.shop_id]
    others = list(_witnesses(rivals, held.condition).values())
    if (price := rates.convert(held.held_price, currency)) is None:
        return False
    if reason == Reason.OUTLIER:
        # With no rivals left, it had been matched wrongly. Rivals that only went prove nothing.
        return not rivals or any(price * OUTLIER_FACTOR >= other for other in others)
    return others_agree(price, held.site_price, others)
