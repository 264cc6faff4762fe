"""Amounts in text, in cells and in machine fields, and the quantities that unit prices come from."""

from contextlib import suppress
from decimal import Decimal

from benchmarks.fuzz.invariants import check_amount
from catalog.gtin import valid_gtin
from catalog.money import amount_text, iso_currency, machine_amount
from catalog.price_text import even_spacing, read_price
from catalog.pricing.quantity import read_quantity, unit_price
from catalog.tabular.barcodes import cell_gtin
from catalog.tabular.numbers import NumberColumn

_MARKETS = ((None, None), ("sl_SI", "EUR"), ("ja_JP", "JPY"), ("ar_KW", "KWD"))
_TEXTS = (
    *("od 1.299,00 € (-20 %)", "CHF 1'299.–", "35€99", "US $1,23,456.78 CAD", "fr. 99 kr", "١٢٫٥٠٠ KWD"),
    *("Free", "999999999999.9999", "1.5E+01", "4,006381333931E+12", "Tea 6 x 0,5 l", "2 × 1 000 g, 12 pcs"),
)

SEEDS = [text.encode() for text in _TEXTS]


def check(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert even_spacing(even_spacing(text)) == even_spacing(text)
    for locale, currency in _MARKETS:
        if price := read_price(text, locale, currency):
            check_amount(price.amount)
            assert price.currency == iso_currency(price.currency), price
    if (amount := machine_amount(text)) is not None:
        check_amount(amount)
        assert machine_amount(amount_text(amount, "EUR")) == amount
    column = NumberColumn()
    column.observe(text)
    with suppress(ValueError):
        check_amount(column.amount(text))
    assert (gtin := cell_gtin(text)) is None or valid_gtin(gtin) == gtin
    if quantity := read_quantity(text[:500]):
        assert quantity.amount > 0, quantity
        unit_price(Decimal("9.99"), quantity)
