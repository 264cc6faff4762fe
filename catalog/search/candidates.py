"""Gathers the few hundred products worth ranking, also when a million match or none matches every word."""

from collections.abc import Iterable, Mapping, Sequence

from catalog.search.engine import Engine
from catalog.search.query import DEFAULT_LIMIT
from catalog.search.ranker import IN_DESCRIPTION, Candidate
from catalog.search.selection import Clause, Selection, any_of
from catalog.search.terms import Term

RANKED = 150
"""How many matches are ranked. The rest follow them in the stored order."""

_NAMED = 100
_NEAR = 80
_LEADING_WORDS = 4
# How many matches of single words a search for near matches may make the engine read.
_NEAR_BUDGET = 5000
_WITH_TWO_WORDS = 700
_WITH_ONE_WORD = 150


def likely_best(
    engine: Engine, selection: Selection, terms: Sequence[Term], first: Sequence[int], is_all: bool
) -> list[int]:
    """The matches that the query names, then those with all its words in the title, then the `first` ones."""
    if len(first) <= RANKED:
        return list(first)
    in_title = [term.title_clause for term in terms if term.title_clause != term.clause]

    def having(clauses: Sequence[Clause], limit: int) -> Sequence[int]:
        return (
            engine.narrowed_positions(selection, first, is_all, clauses, limit) if clauses else first[:limit]
        )

    titled = having(in_title, RANKED + 1)
    named: Sequence[int] = []
    if len(titled) > RANKED:
        heads = any_of(sorted({token for term in terms for token in term.head_tokens}))
        named = having([*in_title, heads], _NAMED)
    elif is_all:
        first = _most_covering(engine, first, terms, RANKED)
    return list(dict.fromkeys([*named, *titled, *first]))[:RANKED]


def near_matches(engine: Engine, terms: Sequence[Term]) -> list[int]:
    """Those with most of the query's weight, among products with two of its words or a weighty one."""
    clauses = sorted(map(_seed, terms), key=engine.estimate)
    found: set[int] = set()
    budget = _NEAR_BUDGET
    for place, clause in enumerate(clauses[:-1][:_LEADING_WORDS]):
        budget -= engine.estimate(clause)
        if not found or budget >= 0:
            commoner = tuple(group for other in clauses[place + 1 :] for group in other)
            found.update(engine.positions(Selection((clause, commoner)), _WITH_TWO_WORDS))
    for term in sorted(terms, key=lambda term: -term.weight)[:2]:
        # One common word seldom outweighs two others.
        affordable = _NEAR_BUDGET if len(found) < DEFAULT_LIMIT else _NEAR_BUDGET // 5
        if not found or engine.estimate(_seed(term)) <= affordable:
            found.update(engine.positions(Selection((_seed(term),)), _WITH_ONE_WORD))
    return sorted(found) if len(found) <= _NEAR else _most_covering(engine, sorted(found), terms, _NEAR)


def load_candidates(engine: Engine, positions: Sequence[int]) -> list[Candidate]:
    return [
        Candidate(*row) for row in engine.texts(positions, "e.position, t.tokens, e.in_stock, e.shop_ids")
    ]


def _seed(term: Term) -> Clause:
    return _forms(term, in_title=True) or _forms(term, in_title=False)


def _forms(term: Term, in_title: bool) -> Clause:
    return tuple(form.tokens for form in term.forms if form.is_in_title == in_title)


def _most_covering(engine: Engine, positions: Sequence[int], terms: Sequence[Term], limit: int) -> list[int]:
    """The best by a rough form of the ranker's main measure."""
    texts = dict(engine.tokens(positions))
    scores = dict.fromkeys(texts, 0)
    for term in terms:
        in_title = _fitting(texts, _forms(term, in_title=True))
        elsewhere = _fitting(texts, _forms(term, in_title=False)) - in_title
        for found, worth in (in_title, 1), (elsewhere, IN_DESCRIPTION):
            points = round(100 * worth * term.weight)
            for position in found:
                scores[position] += points
    return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]


def _fitting(texts: Mapping[int, str], clause: Clause) -> set[int]:
    found: set[int] = set()
    for group in clause:
        left: Iterable[int] = texts
        for needle in (f" {token} " for token in group):
            left = [position for position in left if needle in texts[position]]
        found.update(left)
    return found
