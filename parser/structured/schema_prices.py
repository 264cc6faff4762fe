"""The price, old price and shipping of a schema.org offer."""

import re
from decimal import Decimal

from catalog.currency_signs import meanings
from catalog.money import machine_amount
from catalog.price_text import read_price
from parser.facts import Fact, Facts, fact
from parser.structured.things import DisplayText, Thing, short_name

CONFIDENCE = 0.9

_OLD_TYPES = frozenset({"listprice", "strikethroughprice", "msrp", "srp", "regularprice"})
_SELLING_TYPES = frozenset({"", "saleprice"})
_NOT_FOR_EVERYONE = ("validformembertier", "billingduration", "billingincrement")
_PIECES = frozenset({"", "c62", "h87", "ea", "pce"})
_CENTS_APART = re.compile(r"(?<=\d)(?:\s*([.,])\s*|\s+)(?=\d\d(?![\d.,]))")


def stated_amount(text: str | None) -> Decimal | None:
    """A price field. A point is its decimal mark, unless the shop put display text there."""
    if not text:
        return None
    amount = None if isinstance(text, DisplayText) else machine_amount(text)
    if amount is None and not text.lstrip().startswith("-"):
        shown = read_price(_CENTS_APART.sub(lambda gap: gap[1] or ",", text[:200]))
        return shown.amount if shown else None
    return amount


def stated_currency(text: str | None) -> str | None:
    """A currency field, which may hold a sign. One that several currencies share says nothing."""
    codes = meanings((text or "").strip())
    return codes[0] if len(codes) == 1 else None


def stated(thing: Thing, name: str, value: object, text: object) -> Fact:
    return fact(value, thing.source, f"{thing.path}.{name}", text, CONFIDENCE)


def price_facts(offer: Thing) -> Facts:
    """`price` wins; else the specification that anyone pays for one item; else the low end of a range."""
    facts = _amount(offer, "price", "price") | _currency(offer) | _shipping(offer)
    specifications = [each for each in offer.things("pricespecification") if _is_for_one_item(each, facts)]
    # A price with tax goes before one without, and a sale price before one with no type.
    specifications.sort(key=lambda each: (_is_net(each), not each.text("pricetype")))
    for specification in specifications:
        kind = _price_type(specification)
        if kind in _OLD_TYPES:
            facts = _amount(specification, "price", "old_price") | _currency(specification) | facts
        elif kind in _SELLING_TYPES and "price" not in facts:
            facts |= _amount(specification, "price", "price") or _range(specification, "minprice", "maxprice")
            facts |= _currency(specification)
    if "price" not in facts:
        facts |= _range(offer, "lowprice", "highprice") or _range(offer, "minprice", "maxprice")
    return facts


def is_old_price(thing: Thing) -> bool:
    return _price_type(thing) in _OLD_TYPES


def _price_type(thing: Thing) -> str:
    return short_name(thing.text("pricetype", ("@id",)) or "")


def is_conditional(thing: Thing) -> bool:
    """Whether the price is only for members, for instalments or for a larger quantity."""
    if any(name in thing.properties for name in _NOT_FOR_EVERYONE):
        return True
    least = next(thing.things("eligiblequantity"), None)
    return least is not None and (machine_amount(least.text("minvalue")) or 0) > 1


def _is_net(specification: Thing) -> bool:
    return any(str(value).lower() == "false" for value in specification.values("valueaddedtaxincluded"))


def _is_for_one_item(specification: Thing, known: Facts) -> bool:
    if is_conditional(specification):
        return False
    if specification.types & {"deliverychargespecification", "paymentchargespecification"}:
        return False
    return all(
        (quantity.text("unitcode") or quantity.text("unittext") or "").lower() in _PIECES
        and machine_amount(quantity.text("value")) == 1
        and "price" not in known
        for quantity in specification.things("referencequantity")
    )


def _amount(thing: Thing, name: str, field: str) -> Facts:
    text = thing.text(name, ("@value", "value", "price", "amount"))
    amount = stated_amount(text)
    return {field: stated(thing, name, amount, text)} if amount else {}


def _range(thing: Thing, low: str, high: str) -> Facts:
    facts = _amount(thing, low, "price")
    if facts and stated_amount(thing.text(high)) != facts["price"].value:
        facts["is_from_price"] = Fact(True, facts["price"].receipt)
    return facts


def _currency(thing: Thing) -> Facts:
    for name in ("pricecurrency", "currency"):
        if code := stated_currency(text := thing.text(name)):
            return {"currency": stated(thing, name, code, text)}
    return {}


def _shipping(offer: Thing) -> Facts:
    """The cheapest rate to the first destination named, if it is in the offer's currency."""
    own = stated_currency(offer.text("pricecurrency"))
    rates: dict[str | None, list[Fact]] = {}
    for details in offer.things("shippingdetails"):
        place = next(details.things("shippingdestination"), None)
        for rate in details.things("shippingrate"):
            text = rate.text("value") or rate.text("maxvalue") or rate.text("price")
            amount, currency = stated_amount(text), stated_currency(rate.text("currency"))
            if amount is not None and not (amount and own and currency and currency != own):
                country = place.text("addresscountry") if place else None
                rates.setdefault(country, []).append(stated(rate, "value", amount, text))
    return {"shipping": min(next(iter(rates.values())), key=lambda rate: rate.value)} if rates else {}
