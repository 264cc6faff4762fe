"""Signs that a delimited file was cut inside its very last cell, where no cell goes missing."""

import re
from collections import Counter

from catalog.tabular.source import CutOffError
from catalog.tabular.table import IF_WHOLE, Row
from parser.feeds.columns import PRICE_COLUMNS

_FIRST_NUMBER = re.compile(r"\D*\d+(?:[.,' \xa0]\d{3})*")
_DIGIT = re.compile(r"\d")
_KINDS_KEPT = 50
_ROWS_FOR_A_HABIT = 10
"""A list this long whose prices all have decimals was not typed by hand."""


class LastColumn:
    """Learns how the cells of the rightmost column end, to judge one that no line break follows."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._is_price = column in PRICE_COLUMNS
        self._kinds: Counter[str] = Counter()

    def check(self, row: Row) -> None:
        text = row.values.get(self._column, "")
        if not row.has_line_break and self._is_cut(text):
            raise CutOffError(f"line {row.line} ends with {text[-40:]!r}, unlike those above; {IF_WHOLE}")
        if len(self._kinds) <= _KINDS_KEPT and len(row.values) > 1:
            self._kinds[self._kind(text)] += 1

    def _kind(self, text: str) -> str:
        """For a price, the shape of what follows the whole number: `.00 EUR`."""
        whole = _FIRST_NUMBER.match(text) if self._is_price else None
        return "0" + _DIGIT.sub("0", text[whole.end() :]) if whole else text

    def _is_cut(self, text: str) -> bool:
        kind, rows = self._kind(text), self._kinds.total()
        if kind in self._kinds or not 0 < len(self._kinds) <= _KINDS_KEPT:
            return False
        if not kind:
            return self._column == "price" or rows >= _ROWS_FOR_A_HABIT
        longer = [other for other in self._kinds if other.startswith(kind)]
        if self._is_price:
            lost_a_sign = any(other.strip("0.,") for other in longer)
            is_telling = lost_a_sign or rows >= _ROWS_FOR_A_HABIT or kind.endswith((".", ","))
            return len(longer) == len(self._kinds) and is_telling
        return any(self._kinds[other] > 1 and _splits_a_word(other, len(kind)) for other in longer)


def _splits_a_word(text: str, position: int) -> bool:
    return position > 1 and (text[position].islower() or text[position] == "_")
