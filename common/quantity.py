"""Finds quantities such as `1 500 g`, `6 x 0,33 l` or `1-1/2"` in folded text.

Matching, unit prices and search all read numbers and units here. The units are listed in units.toml.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from common.numbers import fraction_hint, grouping_hint, parse_number
from common.text import fold

COUNT = "count"
"""The dimension of `12 pcs` and `6-pack`."""

_NUMBER_AND_PACK_SIZE = re.compile(r"(?<=[^\W\d_] )[1-5] (?:[346-9]00|350) ?(?!mah)[^\W\d_]")


class Unit(NamedTuple):
    """One spelling's entry in units.toml, which explains the fields."""

    symbol: str
    dimension: str
    base: str
    factor: Decimal
    is_imperial: bool
    is_decimal: bool
    spaced: str
    is_ambiguous: bool


class Quantity(NamedTuple):
    """A number with a unit, and its place in the text."""

    value: Decimal
    unit: Unit
    multipliers: tuple[Decimal, ...]
    """The numbers before it in `6 x 330 ml` or `120 x 60 x 75 cm`."""
    range_start: Decimal | None
    """The 18 of `18-55 mm`."""
    match: re.Match[str]
    """Has the groups `number`, `gap` and `unit`, as written."""

    @property
    def is_doubtful(self) -> bool:
        """Whether its thousands may be a name's number before a usual pack size, as in `Formula 2 800 g`."""
        return self.unit.spaced == "always" and bool(
            _NUMBER_AND_PACK_SIZE.match(self.match.string, self.match.start("number"))
        )


def _load_units() -> dict[str, Unit]:
    text = files("common").joinpath("units.toml").read_text(encoding="utf-8")
    units = {}
    for dimension, table in tomllib.loads(text, parse_float=Decimal).items():
        base = table.pop("base")
        for symbol, row in table.items():
            notation = row.get("imperial", False), row.get("decimal", False), row.get("spaced", "")
            certain = f"{symbol}, {row.get('spellings', '')}"
            for spellings, is_ambiguous in (certain, False), (row.get("ambiguous", ""), True):
                unit = Unit(symbol, dimension, base, Decimal(row["factor"]), *notation, is_ambiguous)
                for spelling in filter(None, map(str.strip, spellings.split(","))):
                    units[fold(spelling)] = unit
    return units


UNITS = _load_units()
"""By folded spelling."""


def _units_pattern(spellings: Iterable[str]) -> str:
    longest_first = map(re.escape, sorted(spellings, key=len, reverse=True))
    return "|".join(longest_first).replace(r"\ ", r"\.? ?").replace(r"\*", "[a-z]{0,4}")


# A word ends a unit, except in `330mlx24`. `49LX761` is a model code.
_UNIT_END = r"(?:(?![^\W_])|(?=x ?[0-9]{1,2}(?![^\W_])))"
# A number after one of these words stands alone: `No. 5 100 ml`, `pack of 2 500 g`.
_LABELS = ("no", "no.", "nr", "nr.", "n°", "of", "de", "size", "stage", "serie", "series", "type", "typ")
_NO_LABEL = "(?<!#)" + "".join(rf"(?<!\b{re.escape(label)} )" for label in _LABELS)


def _followed_by(test: Callable[[Unit], bool]) -> str:
    return f"(?:{_units_pattern(spelling for spelling, unit in UNITS.items() if test(unit))}){_UNIT_END}"


_SPACED_NUMBER = (
    rf"(?=[0-9]{{1,2}} [0-9]){_NO_LABEL}"
    rf"(?:[1-9][0-9]? [0-9]{{3}}(?= ?{_followed_by(lambda unit: unit.spaced == 'always')})"
    rf"|[1-9] [0-9]{{3}}(?= {_followed_by(lambda unit: unit.spaced == 'with gap')}))"
)
# Only imperial units come in eighths and finer parts: `3/32 GB` is two amounts.
_FRACTION = (
    r"(?:1/2|[13]/4|[12]/3|(?:[1357]/8|1?[13579]/16|[1-3]?[13579]/(?:32|64))"
    rf"(?! ?{_followed_by(lambda unit: not unit.is_imperial)}))(?![0-9])"
)

UNIT_PATTERN = _units_pattern(spelling for spelling, unit in UNITS.items() if not unit.is_ambiguous)
"""Matches the unambiguous spellings of all units."""

NUMBER_PATTERN = "|".join(
    [
        # No number starts with a zero, so `12 000` is one number before any unit.
        rf"[1-9][0-9]{{0,2}} 0[0-9]{{2}}(?= ?(?:{UNIT_PATTERN}){_UNIT_END})",
        _SPACED_NUMBER,
        rf"(?:[0-9]{{1,3}}-|[0-9]  ?)?{_FRACTION}",
        r"[1-9][0-9]{0,2}(?:\.[0-9]{3},|,[0-9]{3}\.)[0-9]{1,2}(?![0-9])",
        r"[0-9]{1,9}(?:[.,][0-9]{1,4})?(?![0-9])",
        r"\.[0-9]{1,4}",
    ]
)
"""Matches what `parse_value` reads. It has no groups, and needs brackets round it."""

_PLAIN_NUMBER = r"[0-9]{1,6}(?:[.,][0-9]{1,3})?"
_QUANTITY = re.compile(
    # Not the rest of a model code, a longer number or a sensor size such as `1/2.3"`.
    r"(?=\.?[0-9])(?<![^\W_])(?<!\.)(?<![^\W_]-)(?<!\b[13]/)"
    rf"(?:(?P<multipliers>(?:{_PLAIN_NUMBER} ?[x*] ?){{1,2}})|(?P<start>{_PLAIN_NUMBER})-(?!{_FRACTION}))?"
    rf"(?P<number>{NUMBER_PATTERN})(?P<gap>[ -]?)(?P<unit>{_units_pattern(UNITS)})"
    rf"""(?:(?<=[^ -]["'])(?![a-wyz])|(?<=°)|(?<!["']){_UNIT_END})"""
)
_DIGIT = re.compile("[0-9]")
_MOBILE_NETWORK = re.compile("[2-6]g")


def find_quantities(text: str) -> Iterator[Quantity]:
    """Yield the quantities in text that went through `fold`."""
    digit = _DIGIT.search(text)
    for match in _QUANTITY.finditer(text, max(0, digit.start() - 1)) if digit else ():
        if not _MOBILE_NETWORK.fullmatch(match[0]):
            unit = find_unit(match["unit"])
            multipliers = re.findall(_PLAIN_NUMBER, match["multipliers"] or "")
            yield Quantity(
                parse_value(match["number"], unit),
                unit,
                tuple(parse_value(number, unit) for number in multipliers),
                parse_value(match["start"], unit) if match["start"] else None,
                match,
            )


@lru_cache(maxsize=1000)
def find_unit(spelling: str) -> Unit:
    """Return the unit for a spelling that one of this module's patterns matched."""
    return UNITS.get(spelling) or next(
        unit for listed, unit in UNITS.items() if re.fullmatch(_units_pattern([listed]), spelling)
    )


def parse_value(number: str, unit: Unit | None, thousands_mark: str = ",") -> Decimal:
    """Return the value of text that fits `NUMBER_PATTERN`.

    The unit decides whether `1.250` is over a thousand. Without a unit, `thousands_mark` does.
    """
    if "/" in number:
        *whole, numerator, denominator = re.split("[- /]+", number)
        return sum(map(Decimal, whole)) + round(Decimal(numerator) / Decimal(denominator), 6)
    if unit is None or unit.is_imperial:
        return parse_number(number, "." if unit or thousands_mark == "," else ",")
    return parse_number(number, fraction_hint(number) if unit.is_decimal else grouping_hint(number))


def format_value(value: Decimal) -> str:
    """Spell a number without exponent or trailing zeros, so that equal values give equal text."""
    return f"{value.normalize():f}"
