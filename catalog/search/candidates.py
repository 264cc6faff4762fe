"""Gathers the few hundred products worth ranking, also when a million match or none matches every word."""

from collections.abc import Sequence
from dataclasses import replace

from catalog.search.engine import Clause, Engine, Selection, any_of, holds
from catalog.search.ranker import IN_DESCRIPTION, Candidate
from catalog.search.terms import Term

RANKED = 150
"""How many matches are ranked. The rest follow them in the stored order."""

_NAMED = 100
_NEAR = 80
_NEAR_READ = 2500


def likely_best(
    engine: Engine, base: Selection, terms: Sequence[Term], first: Sequence[int], is_all: bool
) -> list[int]:
    """The matches that the query names, then those with all its words in the title, then the `first` ones."""
    if len(first) <= RANKED:
        return list(first)
    in_title = base.narrowed(term.title_clause for term in terms)
    if is_all:
        in_title = replace(in_title, within=tuple(first))
    titled = engine.positions(in_title, RANKED + 1)
    named = []
    if len(titled) > RANKED:
        heads = any_of(sorted({token for term in terms for token in term.head_tokens}))
        named = engine.positions(in_title.narrowed([heads]), _NAMED)
    elif is_all:
        first = engine.best(first, _coverage(terms), RANKED)
    return list(dict.fromkeys([*named, *titled, *first]))[:RANKED]


def near_matches(engine: Engine, terms: Sequence[Term]) -> list[int]:
    """Products that have the most of the query's weight, among those that hold one of its rarer words."""
    seeds: Clause = ()
    for clause in sorted(filter(None, map(_seed, terms)), key=engine.estimate):
        if seeds and engine.estimate(seeds + clause) > _NEAR_READ:
            break
        seeds += clause
    positions = engine.positions(Selection((seeds,)), _NEAR_READ)
    return positions if len(positions) <= _NEAR else engine.best(positions, _coverage(terms), _NEAR)


def load_candidates(engine: Engine, positions: Sequence[int]) -> list[Candidate]:
    return [
        Candidate(*row) for row in engine.texts(positions, "e.position, t.tokens, e.in_stock, e.shop_ids")
    ]


def _seed(term: Term) -> Clause:
    return _forms(term, in_title=True) or _forms(term, in_title=False)


def _forms(term: Term, in_title: bool) -> Clause:
    return tuple(form.tokens for form in term.forms if form.is_in_title == in_title)


def _coverage(terms: Sequence[Term]) -> str:
    """The ranker's main measure, roughly, in SQL."""
    return " + ".join(
        f"CASE WHEN {holds(_forms(term, in_title=True))} THEN {round(100 * term.weight)}"
        f" WHEN {holds(_forms(term, in_title=False))} THEN {round(100 * IN_DESCRIPTION * term.weight)}"
        " ELSE 0 END"
        for term in terms
    )
