"""Merges the attributes of a product's offers into the one table that is stored in `product.specs`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from catalog.attributes.definitions import DEFINITIONS
from catalog.attributes.reading import Specs, read_explicit
from catalog.attributes.synonyms import Synonyms
from catalog.attributes.titles import read_title
from catalog.attributes.values import Attribute
from catalog.offers.views import OfferView
from common import limits

StoredSpecs = dict[str, list[Any]]

_ORDER = {name: place for place, name in enumerate(DEFINITIONS)}


def merge_specs(offers: Sequence[OfferView], synonyms: Synonyms) -> Specs:
    """Give each attribute the value that most offers state, the earliest offer's in a tie.

    Titles count only where no table or variant gives a value. Listed attributes come first.
    """
    explicit: dict[str, list[Attribute]] = {}
    from_titles: dict[str, list[Attribute]] = {}
    for each in offers:
        for name, found in read_explicit(each.title, each.variant, each.attributes, synonyms).items():
            explicit.setdefault(name, []).append(found)
        for name, found in read_title(each.title or "", each.brand).items():
            from_titles.setdefault(name, []).append(found)
    names = sorted(explicit | from_titles, key=lambda name: _ORDER.get(name, len(_ORDER)))
    return {
        name: _choose(explicit.get(name, []), from_titles.get(name, []))
        for name in names[: limits.ATTRIBUTES_PER_OFFER]
    }


def dump_specs(specs: Specs) -> StoredSpecs:
    return {name: [list(each.values), *each[1:]] for name, each in specs.items()}


def load_specs(stored: Mapping[str, Sequence[Any]] | None) -> Specs:
    """Read the column `product.specs`, which is null until the product is published."""
    return {name: Attribute(tuple(values), *rest) for name, (values, *rest) in (stored or {}).items()}


def _choose(explicit: list[Attribute], from_titles: list[Attribute]) -> Attribute:
    if len(explicit) + len(from_titles) == 1:
        return (explicit or from_titles)[0]
    candidates = [each for each in explicit if each.values] or from_titles or explicit
    votes = Counter(frozenset(each.values) for each in candidates)
    titles = Counter(frozenset(each.values) for each in from_titles)
    chosen = max(candidates, key=lambda each: (votes[frozenset(each.values)], titles[frozenset(each.values)]))
    # A table that lists all the colours on sale says less than a title that names one of them.
    narrower = (each for each in from_titles if set(each.values) < set(chosen.values))
    return next(narrower, chosen) if len(chosen.values) > 2 else chosen
