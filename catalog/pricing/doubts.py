"""When a price looks wrong, and what counts as evidence that it is right."""

from collections.abc import Collection
from decimal import Decimal
from enum import StrEnum

from catalog.offers.reading import Source
from catalog.offers.record import MARKS, Record
from catalog.pricing.quotes import Quote
from catalog.pricing.rates import LazyRates

JUMP_FACTOR = 4
"""Clearance sales go to 75% off; a slipped decimal point is a factor of 10."""
OUTLIER_FACTOR = 3
OUTLIER_WITNESSES = 2
"""Against one other shop alone, nobody can tell which of the two is wrong."""

_LARGE_MOVE = Decimal("0.7")
_AGREEMENT = Decimal("0.1")
# A price that falls by exactly a VAT rate is likely the net one. 25% is left out: that is also "20% off".
_VAT_FACTORS = [1 + Decimal(percent) / 100 for percent in (19, 20, 21, 22, 23, 24, 27)]
_VAT_TOLERANCE = Decimal("0.002")
_PAGES = {Source.PAGE, Source.LISTING}


class Reason(StrEnum):
    JUMP = "jump"
    OUTLIER = "outlier"
    SHIFT = "shift"


class Verdict(StrEnum):
    PLAUSIBLE = "plausible"
    LARGE_MOVE = "large move"
    """Accepted, unless the whole shop turns out to move with it."""
    CONFIRMED = "confirmed"
    JUMP = "jump"
    STILL_DOUBTED = "still doubted"
    IGNORED = "ignored"


def judge(record: Record, quote: Quote, rates: LazyRates) -> Verdict:
    """What to make of a fresh quote for an offer."""
    if (quote.price, quote.currency) == (record.price, record.currency):
        return Verdict.PLAUSIBLE
    if quote.price == record.rejected_price or _is_vaguer(record, quote):
        return Verdict.IGNORED
    held = Quote.held(record)
    if held and (held.price, held.currency) == (quote.price, quote.currency):
        return Verdict.CONFIRMED if _are_independent(held, quote) else Verdict.STILL_DOUBTED
    ratio = _ratio(record, quote, rates)
    # No sale ends wrongly at the price that it had crossed out.
    if ratio is None or record.old_price == quote.price:
        return Verdict.PLAUSIBLE
    if is_jump(ratio):
        return Verdict.JUMP
    # A sale that crosses out the very price we knew shows that both are read rightly.
    if not _is_large(ratio) or record.price == quote.old_price:
        return Verdict.PLAUSIBLE
    return (
        Verdict.STILL_DOUBTED if record.hold and record.hold["reason"] == Reason.SHIFT else Verdict.LARGE_MOVE
    )


def is_explained(record: Record, held: Quote, reason: str, rates: LazyRates) -> bool:
    """Whether the doubt about a held quote is gone, now that the price before it has been corrected."""
    if reason == Reason.OUTLIER:
        return False
    ratio = _ratio(record, held, rates)
    return ratio is None or not (_is_large(ratio) if reason == Reason.SHIFT else is_jump(ratio))


def is_jump(ratio: Decimal) -> bool:
    return ratio > JUMP_FACTOR or ratio * JUMP_FACTOR < 1


def is_far_below(price: Decimal, other_shops: Collection[Decimal]) -> bool:
    """`other_shops` holds each one's lowest price."""
    return len(other_shops) >= OUTLIER_WITNESSES and price * OUTLIER_FACTOR < min(other_shops)


def others_agree(held: Decimal, accepted: Decimal | None, other_shops: Collection[Decimal]) -> bool:
    """Whether another shop asks about the held price, and nearer to it than to the accepted one."""
    return any(
        abs(held - other) <= other * _AGREEMENT
        and (accepted is None or abs(held - other) < abs(accepted - other))
        for other in other_shops
    )


def _is_vaguer(record: Record, quote: Quote) -> bool:
    """A list's "from" price says less than the exact one that another source gave."""
    has_exact_price = record.price is not None and not record.is_from_price
    has_other_source = record.sources != MARKS[Source.LISTING]
    return quote.source is Source.LISTING and quote.is_from_price and has_exact_price and has_other_source


def _are_independent(first: Quote, second: Quote) -> bool:
    """A source repeats its own mistake, and so does one way of reading applied to two pages."""
    if {first.source, second.source} == _PAGES:
        return len({quote.receipts.get("price", [None])[0] for quote in (first, second)}) > 1
    return first.source is not second.source


def _ratio(record: Record, quote: Quote, rates: LazyRates) -> Decimal | None:
    if not record.price:
        return None
    if quote.currency == record.currency:
        return quote.price / record.price
    old, new = rates().convert(record.price, record.currency), rates().convert(quote.price, quote.currency)
    return new / old if old and new else None


def _is_large(ratio: Decimal) -> bool:
    if ratio <= _LARGE_MOVE or ratio * _LARGE_MOVE >= 1:
        return True
    return any(abs(ratio * factor - 1) < _VAT_TOLERANCE for factor in _VAT_FACTORS)
