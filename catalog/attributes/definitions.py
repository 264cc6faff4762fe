"""Loads the attributes, choices and word lists of attributes.toml."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from typing import Any

from common.quantity import UNITS
from common.text import fold, transliterate

LANGUAGES = ("en", "sl", "de")
"""The order of the labels."""
MAX_NAME_LENGTH = 40

_ENDINGS = ("", "a", "e", "i", "o", "y", "er", "es", "en", "em")
_DATA = tomllib.loads(files("catalog.attributes").joinpath("attributes.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, slots=True)
class Choices:
    """The values that an attribute is known to take."""

    labels: Mapping[str, list[str]] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    """Each folded word's value."""
    shades: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Definition:
    """One attribute of attributes.toml, which explains the fields."""

    name: str
    labels: list[str]
    unit: str
    own_units: Mapping[str, int]
    in_titles: bool | str
    choices: Choices
    tolerance: float | None

    @property
    def dimension(self) -> str | None:
        return UNITS[self.unit].dimension if self.unit and not self.own_units else None


@lru_cache(maxsize=4096)
def name_key(label: str) -> str:
    """Spell a shop's name for an attribute as it is in URLs: `Water tank:` gives `water_tank`."""
    return "_".join(re.findall("[a-z0-9]+", transliterate(fold(label))))[:MAX_NAME_LENGTH].rstrip("_")


def _phrases(text: str) -> list[str]:
    return [fold(phrase.strip()) for phrase in text.split(",")]


def _inflect(text: str) -> list[str]:
    return [
        word.rstrip("*") + ending
        for word in fold(text).split()
        for ending in (_ENDINGS if word.endswith("*") else [""])
    ]


def _load_choices(table: Mapping[str, Any]) -> Choices:
    return Choices(
        {value: row["label"] for value, row in table.items()},
        {
            word: value
            for value, row in table.items()
            for word in [value, *map(fold, row["label"]), *_inflect(row.get("words", ""))]
        },
        {word: value for value, row in table.items() for word in _inflect(row.get("shades", ""))},
    )


def _index_names() -> dict[str, list[Definition]]:
    named: dict[str, list[Definition]] = {}
    for name, row in _DATA["attributes"].items():
        for key in {name, *map(name_key, [*row["label"], *_phrases(row["names"])])}:
            named.setdefault(key, []).append(DEFINITIONS[name])
    # Whatever is called "size" may hold an amount.
    amounts = [each for each in named["size"] if each.unit]
    for definitions in named.values():
        if DEFINITIONS["size"] in definitions:
            definitions[:] = [*amounts, DEFINITIONS["size"]]
    return named


CHOICES = {name: _load_choices(table) for name, table in _DATA["choices"].items()}
DEFINITIONS = {
    name: Definition(
        name,
        row["label"],
        row.get("unit", ""),
        row.get("own_units", {}),
        row.get("in_titles", False),
        CHOICES[row["choices"]] if "choices" in row else Choices(),
        row.get("tolerance"),
    )
    for name, row in _DATA["attributes"].items()
}
"""In the order in which a product's page shows them."""
BY_NAME_KEY = _index_names()
"""The attributes that a shop may mean by a name, in the order to try them."""

IGNORED_NAMES = frozenset(map(name_key, _phrases(_DATA["ignored"])))
NO_VALUE = frozenset(["", *_phrases(_DATA["no_value"])])
SIZE_LABELS = frozenset(fold(_DATA["size_labels"]).split())
NOT_COLOURS = _phrases(_DATA["not_colours"])
FOODS = frozenset(fold(_DATA["foods"]).split())
STORED_UNITS: dict[str, str] = _DATA["units"]
SYMBOLS: dict[str, str] = _DATA["symbols"]
SUBJECTS = {
    subject: re.compile(r"\b(?:{})\b".format("|".join(fold(words).split()).replace("*", r"\w*")))
    for subject, words in _DATA["subjects"].items()
}
