"""From verdicts on pairs to products: the best pairs first, joined by average linkage."""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from catalog.matching.entry import Entry
from catalog.matching.verdict import Basis, Verdict

# The mean chance, over the pairs between two groups, at which they merge or are suggested.
SURE = 0.65
LIKELY = 0.2
_AS_GOOD = 0.02
_SAMPLE = 5

Pair = tuple[Entry, Entry]


class Link(NamedTuple):
    """Why two groups belong together."""

    chance: float
    first: Entry
    second: Entry
    verdict: Verdict


@dataclass(slots=True, eq=False)
class Group:
    members: list[Entry]
    seats: set[int]
    gtins: set[str]
    apart: set[int] = field(default_factory=set)
    """Offers that the operator keeps out of it."""


def chance_of(score: float) -> float:
    return 1 / (1 + math.exp(-max(score, -30)))


class Grouping:
    """Offers that have a product start in one group with it; the others start alone."""

    def __init__(
        self,
        entries: Iterable[Entry],
        apart: Iterable[tuple[int, int]],
        verdict_on: Callable[[Entry, Entry], Verdict],
    ) -> None:
        self._verdict_on = verdict_on
        self._means: dict[tuple[Group, int, Group, int], tuple[float, int]] = {}
        self.group_of: dict[int, Group] = {}
        by_product: dict[int, Group] = {}
        for entry in entries:
            group = Group([], set(), set())
            if entry.product_id is not None:
                group = by_product.setdefault(entry.product_id, group)
            group.members.append(entry)
            if not entry.is_gone:
                group.seats.add(entry.seat)
            if entry.profile.gtin:
                group.gtins.add(entry.profile.gtin)
            self.group_of[entry.id] = group
        for offer_id, other_id in apart:
            if offer_id in self.group_of:
                self.group_of[offer_id].apart.add(other_id)

    def groups(self) -> list[list[Entry]]:
        return [group.members.copy() for group in dict.fromkeys(self.group_of.values())]

    def join(self, pairs: list[Pair], *, unaided: bool) -> list[Link]:
        """Join the groups of these pairs where that is sure or, if not `unaided`, likely."""
        least = SURE if unaided else LIKELY
        self._means.clear()
        queue = []
        for place, (first, second) in enumerate(pairs):
            verdict = self._verdict_on(first, second)
            chance = chance_of(verdict.score)
            if chance >= least and not (unaided and (verdict.conflict or not verdict.is_enough)):
                queue.append((-chance, place))
        heapq.heapify(queue)
        links = []
        while queue:
            first, second = pairs[place := heapq.heappop(queue)[1]]
            one, other = self.group_of[first.id], self.group_of[second.id]
            if one is other:
                continue
            verdict = self._verdict_on(first, second)
            chance = self._linkage(one, other, verdict, unaided)
            if chance < least:
                continue
            if queue and chance < -queue[0][0] - _AS_GOOD:
                heapq.heappush(queue, (-chance, place))
                continue
            links.append(Link(chance, first, second, verdict))
            self._merge(one, other)
        return links

    def _linkage(self, one: Group, other: Group, verdict: Verdict, unaided: bool) -> float:
        """The chance that two groups are one product, given the verdict on the pair that links them."""
        if one.apart and any(member.id in one.apart for member in other.members):
            return 0.0
        if verdict.basis != Basis.GTIN and not one.seats.isdisjoint(other.seats):
            return 0.0
        if unaided and one.gtins and other.gtins and one.gtins.isdisjoint(other.gtins):
            return 0.0
        state = (one, len(one.members), other, len(other.members))
        if state not in self._means:
            verdicts = [self._verdict_on(a, b) for a in sample(one.members) for b in sample(other.members)]
            mean = sum([chance_of(each.score) for each in verdicts]) / len(verdicts)
            self._means[state] = mean, max([each.basis for each in verdicts if each.conflict], default=-1)
        mean, conflict_basis = self._means[state]
        # Titles cannot veto what a barcode has joined, unless they are those of the barcode's own offers.
        if unaided and conflict_basis >= verdict.basis:
            return 0.0
        return mean if verdict.basis == Basis.TITLE else chance_of(verdict.score)

    def _merge(self, one: Group, other: Group) -> None:
        if len(one.members) < len(other.members):
            one, other = other, one
        one.members += other.members
        one.seats |= other.seats
        one.gtins |= other.gtins
        one.apart |= other.apart
        for member in other.members:
            self.group_of[member.id] = one


def sample(members: list[Entry]) -> list[Entry]:
    """Stands for a large product. Those that state the most come first, as only they can veto."""
    if len(members) <= _SAMPLE:
        return members
    ranked = sorted(members, key=lambda entry: -len(entry.profile.traits) - len(entry.profile.amounts))
    step = len(ranked) / _SAMPLE
    return [ranked[int(place * step)] for place in range(_SAMPLE)]
