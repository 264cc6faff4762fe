"""Exact amounts of money and their ISO currencies."""

from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from functools import cache

from babel import Locale
from babel.numbers import format_currency, get_currency_precision, list_currencies

from catalog import limits

PLACES = 4
"""Decimal places that a stored amount keeps."""

_SMALLEST = Decimal(1).scaleb(-PLACES)
# What lies above would be rounded up to one digit too many.
_LARGEST = Decimal(10) ** limits.PRICE_DIGITS - _SMALLEST / 2


def machine_amount(value: object) -> Decimal | None:
    """Read a field meant for programs, where a point is always the decimal mark. Zero is an amount."""
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        return None
    try:
        amount = Decimal(str(value).strip())
    except (InvalidOperation, ValueError):
        return None
    if not amount.is_finite() or amount.is_signed() or amount >= _LARGEST:
        return None
    return amount.quantize(_SMALLEST, ROUND_HALF_UP)


@cache
def _iso_codes() -> frozenset[str]:
    return frozenset(list_currencies()) - {"XXX", "XTS"}


def iso_currency(code: object) -> str | None:
    """The ISO 4217 code in capitals, or None if there is no such currency."""
    cleaned = code.strip().upper() if isinstance(code, str) else ""
    return cleaned if cleaned in _iso_codes() else None


@cache
def usual_places(currency: str | None) -> int:
    return get_currency_precision(currency) if currency else 2


def amount_text(amount: Decimal | None, currency: str | None) -> str | None:
    """A decimal string with at least the currency's usual places: `1234.50`, or `980` for yen."""
    if amount is None:
        return None
    needed = len(f"{amount:f}".partition(".")[2].rstrip("0"))
    return f"{amount:.{max(needed, usual_places(currency))}f}"


def written_money(amount: Decimal, currency: str, locale: Locale | str) -> str:
    """For shoppers. A price of 0.035 keeps its third place: rounded, it is one that no shop asks."""
    return format_currency(amount.normalize(), currency, locale=locale, decimal_quantization=False)
