"""Reads one stated value, such as `1,5 l` under "Fassungsvermögen", as a typed attribute."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from catalog.attributes.definitions import (
    BY_NAME_KEY,
    CHOICES,
    DEFINITIONS,
    NO_VALUE,
    SIZE_LABELS,
    STORED_UNITS,
    Choices,
    Definition,
    name_key,
)
from common.quantity import NUMBER_PATTERN, UNITS, Quantity, find_quantities, format_value, parse_value
from common.text import collapse_spaces, fold

_MAX_CHOICE_LENGTH = 40
_MAX_CHOICES = 8
_LEAST_WHOLE_INCHES = 30
_SAME_AMOUNT = 0.03
_CONTENTS = frozenset({"weight", "volume", "capacity"})

_NUMBER_AND_WORD = re.compile(rf"({NUMBER_PATTERN}) ?([a-z]{{1,8}}|%)?")
_NUMBER_KEY = re.compile(r"([0-9]+(?:\.[0-9]+)?)([a-z]*|%)")
_UNIT_IN_NAME = re.compile(r"(.+?)(?: ?[(\[](?:in |v )?([^()\[\]]{1,10})[)\]]|(?: in| v|,) (\w{1,6})):?")
_BETWEEN_CHOICES = re.compile(r"[;|]|,(?![0-9])|(?<![0-9])/|/(?![0-9])")
_ENERGY_CLASS = re.compile(r"(?:(?:class|klasse|razred|classe) )?([a-g]\+{0,3})(?![\w+])")
_SIZE_LABEL = re.compile(rf"^(?:(?:{'|'.join(sorted(SIZE_LABELS))})\b[.:]? ?)+| eu$")
_LETTERS = re.compile(r"[^\W\d_]+")
_SHADE_PREFIX = re.compile("^(?:dunkel|hell|licht|donker|tief|matt|space)")


class Attribute(NamedTuple):
    """The value of one attribute."""

    values: tuple[str, ...]
    """What filters compare, such as `red` or `128gb`. Empty for prose, which is only shown."""
    number: float | None = None
    unit: str = ""
    text: str = ""
    """The shop's wording, where it says more than `values`."""
    label: str = ""
    """The shop's name for an attribute that attributes.toml does not list."""


@lru_cache(maxsize=8192)
def read_stated(label: str, text: str) -> tuple[str, Attribute] | None:
    """Return the name and value for one row of a table, or None if it states nothing."""
    label, text = collapse_spaces(label).rstrip(": "), collapse_spaces(text)
    if fold(text) in NO_VALUE:
        return None
    label, text = move_unit_to_value(label, text)
    if not (key := name_key(label)):
        return None
    definitions = BY_NAME_KEY.get(key, ())
    for definition in definitions:
        # A bare number needs a name that leaves no doubt about its unit.
        is_unit_implied = len(definitions) == 1 and definition.unit in ("in", "pc", "rpm", "hz", "w", "v")
        if found := read_value(definition, text, is_unit_implied):
            return definition.name, found
    if key in DEFINITIONS:
        return key, Attribute((), text=text)
    return key, read_unlisted(text)._replace(label=label)


def move_unit_to_value(label: str, text: str) -> tuple[str, str]:
    """Turn `Weight (kg)` and `1.2` into `Weight` and `1.2 kg`."""
    found = _UNIT_IN_NAME.fullmatch(label)
    if not found or fold(unit := found[2] or found[3]) not in UNITS:
        return label, text
    return found[1], f"{text} {unit}" if text[-1:].isdigit() else text


def read_value(definition: Definition, text: str, is_unit_implied: bool = False) -> Attribute | None:
    """Read text as a value of a listed attribute. None if it is not of that type."""
    folded = fold(text)
    if definition.unit:
        return _read_amount(definition, folded, is_unit_implied)
    if definition.name == "energy_class":
        found = _ENERGY_CLASS.match(folded)
        return Attribute((found[1],)) if found else None
    if definition.name == "colour" and (colours := find_colours(folded)):
        is_plain = folded in map(fold, definition.choices.labels[colours[0]])
        return Attribute(colours, text="" if is_plain else text)
    if definition.name == "size":
        if any(each.unit.dimension in _CONTENTS for each in find_quantities(folded)):
            return Attribute((), text=text)
        folded = collapse_spaces(folded)
        text = re.sub(r"(?<=[0-9]),(?=5\b)", ".", _SIZE_LABEL.sub("", folded)).upper() or text
    return _read_choices(_BETWEEN_CHOICES.split(text), definition.choices, text)


def read_unlisted(text: str) -> Attribute:
    """Read a value whose attribute is unknown: a number if it is just that, else a choice or prose."""
    folded = fold(text)
    for quantity in filter(_is_single, find_quantities(folded)):
        if quantity.match[0] == folded and not quantity.unit.is_ambiguous:
            unit = STORED_UNITS.get(quantity.unit.dimension, quantity.unit.base)
            return make_number(convert(quantity, unit), unit)._replace(text=text)
    found = _NUMBER_AND_WORD.fullmatch(folded)
    if found and not re.match("0[0-9]", folded) and found[2] not in ("k", "g", "p", "d"):
        return make_number(parse_value(found[1], None), found[2] or "")._replace(text=text)
    parts = text.split(", ")
    # A list of numbers is a choice that the page leaves open, and no value of this product.
    if len(parts) > 1 and any(part[:1].isdigit() for part in parts):
        return Attribute((), text=text)
    return _read_choices(parts, CHOICES["any"], text)


def find_colours(folded: str) -> tuple[str, ...]:
    """Return the colours in a stated value. Shades count only if it has no plain colour word."""
    words = [_SHADE_PREFIX.sub("", word) for word in _LETTERS.findall(folded)]
    for table in (CHOICES["colour"].words, CHOICES["colour"].shades):
        if found := tuple(dict.fromkeys(table[word] for word in words if word in table)):
            return found
    return ()


def convert(quantity: Quantity, unit: str) -> Decimal:
    return quantity.value * quantity.unit.factor / UNITS[unit].factor


def read_quantity(definition: Definition, quantity: Quantity) -> Attribute:
    """Convert a quantity to the attribute's unit, rounded as shops do: 139 cm is a 55-inch screen."""
    number = convert(quantity, definition.unit)
    if definition.unit == "in":
        number = round(number, 0 if number >= _LEAST_WHOLE_INCHES else 1)
    elif definition.unit == "gb" and number and number % 1024 == 0:
        number = number / 1024 * 1000
    elif definition.unit == "gb" and quantity.unit.symbol == "mb" and quantity.value % 1024 == 0:
        number = quantity.value / 1024
    elif quantity.unit.is_imperial:
        number = Decimal(f"{number:.3g}")
    return make_number(number, definition.unit)


def make_number(number: Decimal, unit: str) -> Attribute:
    rounded = Decimal(f"{number:.4f}")
    return Attribute((format_value(rounded) + unit,), float(rounded), unit)


def split_number(value: str) -> tuple[Decimal, str] | None:
    """Return the number and unit of a value such as `128gb`."""
    found = _NUMBER_KEY.fullmatch(value)
    return (Decimal(found[1]), found[2]) if found else None


def _read_amount(definition: Definition, folded: str, is_unit_implied: bool) -> Attribute | None:
    plain = _NUMBER_AND_WORD.fullmatch(folded)
    if plain and not plain[2]:
        folded = f"{folded} {definition.unit}" if is_unit_implied else ""
    if definition.own_units:
        found = _NUMBER_AND_WORD.search(folded)
        factor = definition.own_units.get(found[2]) if found else None
        return (
            make_number(parse_value(found[1], None) * factor, definition.unit) if found and factor else None
        )
    quantities = [each for each in find_quantities(folded) if each.unit.dimension == definition.dimension]
    # `128/256 GB` lists two amounts, of which only the last is found.
    if (
        not quantities
        or not all(map(_is_single, quantities))
        or re.search("[0-9] ?[/,-] ?$", _before(quantities[0]))
    ):
        return None
    # `139 cm (55")` is one amount, stated twice.
    amounts = [convert(each, definition.unit) for each in quantities]
    if max(amounts) - min(amounts) > max(amounts) * Decimal(_SAME_AMOUNT):
        return None
    wants_imperial = UNITS[definition.unit].is_imperial
    return read_quantity(
        definition, min(quantities, key=lambda each: each.unit.is_imperial != wants_imperial)
    )


def _before(quantity: Quantity) -> str:
    return quantity.match.string[: quantity.match.start()]


def _is_single(quantity: Quantity) -> bool:
    return not quantity.multipliers and quantity.range_start is None


def _read_choices(parts: Iterable[str], choices: Choices, text: str) -> Attribute:
    stripped = [part.strip() for part in parts if part.strip()]
    if len(stripped) > _MAX_CHOICES or any(len(part) > _MAX_CHOICE_LENGTH for part in stripped):
        return Attribute((), text=text)
    values = tuple(dict.fromkeys(choices.words.get(fold(part), part.lower()) for part in stripped))
    return Attribute(values, text="" if values and all(each in choices.labels for each in values) else text)
