"""Matching a list of offers in memory, as the catalogue would."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from catalog.matching.entry import Entry, seat_of
from catalog.matching.matcher import Matcher
from catalog.matching.profile import Facts, profile_of
from catalog.matching.terms import TermIndex, terms_of


class PlainOffer(NamedTuple):
    shop: str
    facts: Facts
    price: float = 0.0
    currency: str | None = None
    condition: str = "new"


class Labels(NamedTuple):
    """A group number for each offer, counted from 1 in the offers' order."""

    products: list[int]
    suggested: list[int]


def index_offers(offers: Iterable[PlainOffer]) -> tuple[TermIndex, list[Entry], dict[int, list[str]]]:
    """Each offer's id is its place in the list."""
    index, entries, terms = TermIndex(), [], {}
    shop_ids: dict[str, int] = {}
    for place, offer in enumerate(offers):
        shop_id = shop_ids.setdefault(offer.shop, len(shop_ids))
        seat = seat_of(shop_id, offer.condition)
        entries.append(Entry(place, seat, profile_of(offer.facts), offer.price, offer.currency))
        terms[place] = terms_of(entries[-1].profile)
        index.add(place, seat, terms[place])
    return index, entries, terms


def match_offers(offers: Iterable[PlainOffer]) -> Labels:
    index, entries, terms = index_offers(offers)
    outcome = Matcher(index).run(entries, terms)
    return Labels(_numbered(outcome.groups), _numbered(outcome.suggested_groups))


def _numbered(groups: Sequence[Sequence[Entry]]) -> list[int]:
    ordered = sorted(groups, key=lambda members: min(entry.id for entry in members))
    numbers = {entry.id: number for number, members in enumerate(ordered, 1) for entry in members}
    return [numbers[place] for place in range(len(numbers))]
