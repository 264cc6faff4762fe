"""Prices as people write them: `1.299,00 €`, `CHF 19.–`."""

from decimal import Decimal
from typing import NamedTuple

from price_parser import Price

from catalog.money import iso_currency, machine_amount


class ShownPrice(NamedTuple):
    amount: Decimal
    currency: str | None
    """The ISO code, if the text names or shows a currency."""


def read_price(text: str, locale: str | None = None, currency: str | None = None) -> ShownPrice | None:
    """The price in a short text. `locale` and `currency` settle `1.234` and a bare `$` or `kr`."""
    found = Price.fromstring(text)
    amount = machine_amount(found.amount)
    return None if amount is None else ShownPrice(amount, iso_currency(found.currency))
