"""Gathers the few hundred products worth ranking, also when a million match or none matches every word."""

from collections.abc import Sequence
from dataclasses import replace

from catalog.search.engine import Clause, Engine, Selection, any_of, holds
from catalog.search.query import DEFAULT_LIMIT
from catalog.search.ranker import IN_DESCRIPTION, Candidate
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
    engine: Engine, base: Selection, terms: Sequence[Term], first: Sequence[int], is_all: bool
) -> list[int]:
    """The matches that the query names, then those with all its words in the title, then the `first` ones."""
    if len(first) <= RANKED:
        return list(first)
    known = replace(base, head_start=tuple(first), is_all_known=is_all)
    in_title = known.narrowed(term.title_clause for term in terms)
    titled = engine.positions(in_title, RANKED + 1)
    named = []
    if len(titled) > RANKED:
        heads = any_of(sorted({token for term in terms for token in term.head_tokens}))
        named = engine.positions(in_title.narrowed([heads]), _NAMED)
    elif is_all:
        first = engine.best(first, _coverage(terms), RANKED)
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
    return sorted(found) if len(found) <= _NEAR else engine.best(sorted(found), _coverage(terms), _NEAR)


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
