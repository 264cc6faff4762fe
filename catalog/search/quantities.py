"""Numbers and units, brought to one spelling: `1-1/2"`, `1.5 in.` and `1,5 inch` are the same."""

import re
from decimal import Decimal

from catalog.search.language import word_lists

_UNITS = word_lists("units")
_UNIT_OF: dict[str, str] = {
    spelling.replace(" ", ""): unit
    for unit, spellings in _UNITS["spellings"].items()
    for spelling in spellings
}
_SPELLINGS = sorted(
    (s for spellings in _UNITS["spellings"].values() for s in spellings), key=len, reverse=True
)
_FRACTION = r"(?:1/2|[13]/4|[12]/3|[1357]/8|1?[13579]/16|[1-3]?[13579]/(?:32|64))(?![0-9])"

NUMBER = rf"(?:[0-9]{{1,3}}-|[0-9]  ?)?{_FRACTION}|[0-9]{{1,9}}(?:[.,][0-9]{{1,4}})?(?![0-9])|\.[0-9]{{1,4}}"
UNIT = "|".join(re.escape(spelling).replace(r"\ ", r"\.? ?") for spelling in _SPELLINGS)
LENGTHS = ("in", "ft", "mm")


def read_number(text: str, thousands_mark: str) -> Decimal:
    """The value of text that fits `NUMBER`."""
    if "/" in text:
        *whole, above, below = re.split(r"[- /]+", text)
        return sum(map(Decimal, whole)) + round(Decimal(above) / Decimal(below), 6)
    whole_part, _, rest = text.partition(thousands_mark)
    if len(rest) == 3 and whole_part.strip("0"):
        return Decimal(whole_part + rest)
    return Decimal(text.replace(",", "."))


def number_term(value: Decimal) -> str:
    return f"{value.normalize():f}".replace(".", "_")


def unit_of(spelling: str) -> str:
    return _UNIT_OF[spelling.replace(".", "").replace(" ", "")]


def quantity_term(value: Decimal, unit: str) -> str:
    factor, base = _UNITS["multiples"].get(unit, (1, unit))
    return f"{number_term(value * factor)}{base}"
