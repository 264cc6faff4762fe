"""The matcher: one run over some new offers, for a file and for the catalogue alike."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from catalog.matching.entry import Entry
from catalog.matching.grouping import LIKELY, Grouping, Link, Pair, chance_of
from catalog.matching.terms import TermIndex, gtin_term
from catalog.matching.verdict import RIVALRY, Basis, Verdict, judge

_GTIN_CANDIDATES = 3
_HOPELESS = -4.0


class Catalogue(Protocol):
    """The offers that were matched before."""

    def entries(self, offer_ids: Collection[int]) -> list[Entry]: ...

    def members(self, product_ids: Collection[int]) -> list[Entry]: ...

    def kept_apart(self, offer_ids: Collection[int]) -> list[tuple[int, int]]: ...


class Outcome(NamedTuple):
    groups: list[list[Entry]]
    merges: list[Link]
    suggestions: list[Link]
    suggested_groups: list[list[Entry]]
    """The groups if every suggestion were accepted."""


class Matcher:
    """`index` must already count the new offers' terms."""

    def __init__(self, index: TermIndex, catalogue: Catalogue | None = None) -> None:
        self._index = index
        self._catalogue = catalogue
        self._verdicts: dict[int, Verdict] = {}

    def run(self, new: Sequence[Entry], terms: Mapping[int, Sequence[str]]) -> Outcome:
        known = {entry.id: entry for entry in new}
        pairs = self._likely_pairs(self.candidate_pairs(new, terms, known))
        taking_part = {entry.id: entry for pair in [new, *pairs] for entry in pair}
        apart = []
        if self._catalogue:
            products = {entry.product_id for entry in taking_part.values() if entry.product_id}
            for member in self._catalogue.members(products):
                taking_part.setdefault(member.id, member)
            apart = self._catalogue.kept_apart(taking_part)
        grouping = Grouping(taking_part.values(), apart, self.verdict_on)
        merges = grouping.join(pairs, unaided=True)
        groups = grouping.groups()
        suggestions = grouping.join(pairs, unaided=False)
        return Outcome(groups, merges, suggestions, grouping.groups())

    def candidate_pairs(
        self, new: Sequence[Entry], terms: Mapping[int, Sequence[str]], known: dict[int, Entry]
    ) -> list[Pair]:
        """By barcode, and by shared terms for the offers that no barcode settles."""
        by_gtin = {
            entry: self._index.holders(gtin_term(entry.profile))[: _GTIN_CANDIDATES + 1]
            for entry in new
            if entry.profile.gtin
        }
        pairs = self._pairs(by_gtin, known)
        settled = set()
        for first, second in pairs:
            verdict = self.verdict_on(first, second)
            if verdict.basis == Basis.GTIN and not verdict.conflict and first.seat != second.seat:
                # The first holder of a barcode looks for offers that give none, on behalf of all.
                settled.add(second if second.product_id is None else first)
        by_terms = {
            entry: self._index.candidates(terms[entry.id], entry.seat)
            for entry in new
            if entry not in settled
        }
        return list(dict.fromkeys(pairs + self._pairs(by_terms, known)))

    def _pairs(self, wanted: Mapping[Entry, list[int]], known: dict[int, Entry]) -> list[Pair]:
        if self._catalogue:
            missing = {offer_id for ids in wanted.values() for offer_id in ids if offer_id not in known}
            known.update((entry.id, entry) for entry in self._catalogue.entries(missing))
        return [
            (entry, other) if entry.id < other.id else (other, entry)
            for entry, ids in wanted.items()
            for offer_id in ids
            if (other := known.get(offer_id)) and other is not entry
        ]

    def _likely_pairs(self, pairs: list[Pair]) -> list[Pair]:
        likely = []
        for first, second, verdict, rivalry in self.rivalries(pairs):
            if verdict.basis == Basis.TITLE:
                score = RIVALRY["base"] + RIVALRY["score"] * verdict.score + RIVALRY["rivals"] * rivalry
                verdict = self._verdicts[_key(first, second)] = Verdict(score, *verdict[1:])
            if chance_of(verdict.score) >= LIKELY:
                likely.append((first, second))
        return likely

    def rivalries(self, pairs: list[Pair]) -> Iterator[tuple[Entry, Entry, Verdict, float]]:
        """An offer has one partner in a shop at most, so each pair is weighed against the others there.

        The figure is 0 for a pair without rivals, 0.7 with one as good, and grows with a better one's lead.
        """
        odds: dict[tuple[int, int], float] = defaultdict(float)
        judged = [(first, second, self.verdict_on(first, second)) for first, second in pairs]
        for first, second, verdict in judged:
            if not (first.is_gone or second.is_gone):
                odds[first.id, second.seat] += math.exp(verdict.score)
                odds[second.id, first.seat] += math.exp(verdict.score)
        for first, second, verdict in judged:
            if verdict.score > _HOPELESS:
                total = odds[first.id, second.seat] + odds[second.id, first.seat]
                yield first, second, verdict, math.log(max(1.0, total / math.exp(verdict.score) - 1))

    def verdict_on(self, first: Entry, second: Entry) -> Verdict:
        key = _key(first, second)
        verdict = self._verdicts.get(key)
        if verdict is None:
            for entry in (first, second):
                if not entry.weights:
                    entry.weigh(self._index)
            verdict = self._verdicts[key] = judge(first, second, self._index)
        return verdict


def _key(first: Entry, second: Entry) -> int:
    return first.id << 44 | second.id if first.id < second.id else second.id << 44 | first.id
