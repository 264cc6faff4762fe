"""A row's shipping fee: a plain amount, or Google's `country:region:service:price` groups."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from catalog.tabular.headers import header_key
from catalog.tabular.numbers import split_amount
from parser.feeds.columns import word_keys
from parser.feeds.prices import BadRowError, PriceFormat, read_words

_BETWEEN_GROUPS = re.compile(r"\n|[,;|]\s*(?=(?:[A-Za-z]{2})?:)")
_COUNTRY = re.compile(r"[A-Z]{2}")
_USUAL_PARTS = 4
AREA_PARTS = ("region", "postal_code", "location_id", "location_group_name")
"""The parts that keep a rate to some of a country."""
_PART = "|".join([*AREA_PARTS, "country", "service", "price", "(?:min|max)_(?:handling|transit)_time"])
_NAMED_PARTS = re.compile(rf"\(((?:{_PART})(?::\w+)*)\)")


class _Rate(NamedTuple):
    country: str | None
    is_regional: bool
    price: str


@lru_cache(maxsize=64)
def shipping_fee(text: str, currency: str, country: str | None, prices: PriceFormat) -> Decimal | None:
    """The fee to `country` in `currency`, or None if the row does not tell it."""
    names = _part_names(prices.headings.get("shipping", ""))
    rates = [_rate(group, names) for group in _BETWEEN_GROUPS.split(text)]
    countries = {rate.country for rate in rates} - {None}
    if country is None and len(countries) == 1:
        country = countries.pop()
    rates = [rate for rate in rates if rate.country == country] or [r for r in rates if not r.country]
    nationwide = [rate for rate in rates if not rate.is_regional]
    fees = [fee for rate in nationwide or rates if (fee := _fee(rate.price, currency, prices)) is not None]
    # A shopper chooses the service, and cannot choose the region. Free to some regions is not free.
    return min(fees, default=None) if nationwide else max(fees, default=None) or None


def _part_names(heading: str) -> list[str]:
    """A header may give the parts and their order, as in `shipping(country:postal_code:price)`."""
    named = _NAMED_PARTS.search(re.sub(r"\s*([(:)])\s*", r"\1", heading.lower()).replace(" ", "_"))
    return named[1].split(":") if named else []


def _rate(group: str, names: list[str]) -> _Rate:
    parts = [part.strip() for part in group.split(":")]
    if len(parts) == len(names):
        stated = dict(zip(names, parts, strict=True))
        is_regional = any(map(stated.get, AREA_PARTS))
        return _Rate(stated.get("country", "").upper() or None, is_regional, stated.get("price", ""))
    country = parts[0].upper() if len(parts) > 1 and _COUNTRY.fullmatch(parts[0].upper()) else None
    # Delivery times in days may follow the price.
    unnamed = parts[-1] if len(parts) <= _USUAL_PARTS else ""
    price = next((part for part in reversed(parts) if _names_currency(part)), unnamed)
    return _Rate(country, len(parts) >= _USUAL_PARTS and parts[1] not in ("", price), price)


def _names_currency(text: str) -> bool:
    try:
        return read_words(split_amount(text)[1])[0] is not None
    except ValueError:
        return False


def _fee(text: str, currency: str, prices: PriceFormat) -> Decimal | None:
    try:
        fee = prices.amount("shipping", text, currency)
    except BadRowError:
        return Decimal(0) if header_key(text) in word_keys("free") else None
    return fee.value if (fee.currency == currency or not fee.value) and not fee.is_lowest else None
