"""Corrects words from the catalogue's own word counts. Numbers and model codes are never touched."""

from collections.abc import Sequence
from math import log

from rapidfuzz import process
from rapidfuzz.distance import OSA
from sqlalchemy import Connection, bindparam, func, select, union

from catalog.db.tables.search import search_word
from catalog.search.analyzer import Analyzer, Kind, Word
from catalog.search.document import TITLE
from catalog.search.engine import Engine, Selection, any_of
from catalog.search.terms import Term
from catalog.search.variants import halves_of
from catalog.search.vocabulary import Vocabulary

_SHORTEST = 3
_TWO_SLIPS_FROM = 6
_CANDIDATES = 4
_WORDS_CORRECTED = 4
# A word that the catalogue has is doubted only when it is this rare, and a neighbour this much commoner.
_RARE_SHARE = 0.0005
_RARE_COUNT = 3
_COMMONER = 10
# An edit weighs as much as being about a hundred times rarer.
_EDIT_COST = 4.5

_words = search_word.c
_length = func.char_length(_words.word).between(bindparam("shortest"), bindparam("longest"))
_common = _words.products >= bindparam("products")
# A slip or two leave the start or the end of a word intact, and both are indexed.
_NEIGHBOURS = union(
    *(
        select(_words.word, _words.products).where(where, _length, _common)
        for where in (
            _words.word.between(bindparam("start"), bindparam("start_end")),
            _words.backwards.between(bindparam("end"), bindparam("end_end")),
            _words.word.in_(bindparam("swaps")),
        )
    )
)
LAST_CHARACTER = "\U0010ffff"


class Speller:
    def __init__(self, db: Connection, analyzer: Analyzer, vocabulary: Vocabulary, engine: Engine) -> None:
        self._db = db
        self._analyzer = analyzer
        self._vocabulary = vocabulary
        self._engine = engine

    def corrections(self, terms: Sequence[Term]) -> dict[str, str]:
        """Replacements for words that no product has, and for rare ones that spoil the query."""
        rare = max(_RARE_COUNT, _RARE_SHARE * self._vocabulary.size)
        doubted = [term for term in terms if _can_be_misspelt(term) and term.products <= rare]
        found = {}
        for term in doubted[:_WORDS_CORRECTED]:
            others = [other for other in terms if other is not term and other.is_required and other.products]
            if replacement := self._correction(term, sorted(others, key=lambda other: other.products)):
                found[term.word.text] = replacement
        return found

    def _correction(self, term: Term, others: Sequence[Term]) -> str | None:
        context = Selection(tuple(other.clause for other in others[:2]))
        if term.products and (not others or self._engine.positions(context.narrowed([term.clause]), 1)):
            return None
        candidates = self._candidates(term.word, max(1, _COMMONER * term.products))
        if len(candidates) == 1 and not term.products and " " not in candidates[0]:
            return self._as_written(candidates[0])
        # The rest of the query says which of them was meant.
        for selection in [context] if term.products or not others else [context, Selection()]:
            for candidate in candidates:
                clauses = [any_of([TITLE + each]) for each in self._analyzer.terms(candidate)]
                if clauses and self._engine.positions(selection.narrowed(clauses), 1):
                    return self._as_written(candidate)
        return None

    def _candidates(self, word: Word, least_products: int) -> list[str]:
        typed = word.compact
        counts = self._neighbours(typed, least_products)
        close = process.extract(
            typed, list(counts), scorer=OSA.distance, score_cutoff=_slips(typed), limit=None
        )
        costs = {found: _cost(typed, found, edits) - log(counts[found]) for found, edits, _ in close if edits}
        splits = {
            " ".join(halves): [TITLE + self._analyzer.term_of(half) for half in halves]
            for halves in halves_of(typed, 2)
        }
        self._vocabulary.load(token for tokens in splits.values() for token in tokens)
        for split, tokens in splits.items():
            if (products := min(map(self._vocabulary.count, tokens))) >= least_products:
                costs[split] = 1.2 * _EDIT_COST - log(products)
        return sorted(costs, key=lambda found: (costs[found], found))[:_CANDIDATES]

    def _neighbours(self, typed: str, least_products: int) -> dict[str, int]:
        start, end = typed[:2], typed[::-1][: 3 if len(typed) >= _TWO_SLIPS_FROM else 2]
        values = {
            "start": start,
            "start_end": start + LAST_CHARACTER,
            "end": end,
            "end_end": end + LAST_CHARACTER,
            "swaps": [typed[0] + typed[2] + typed[1] + typed[3:]],
            "shortest": len(typed) - _slips(typed),
            "longest": len(typed) + _slips(typed),
            "products": least_products,
        }
        return dict(self._db.execute(_NEIGHBOURS, values).tuples().all())

    def _as_written(self, candidate: str) -> str:
        return self._db.scalar(select(_words.shown).where(_words.word == candidate)) or candidate


def _can_be_misspelt(term: Term) -> bool:
    word = term.word
    return term.is_required and word.kind is Kind.WORD and word.text.isalpha() and len(word.text) >= _SHORTEST


def _slips(typed: str) -> int:
    return 2 if len(typed) >= _TWO_SLIPS_FROM else 1


def _cost(typed: str, meant: str, edits: int) -> float:
    """People swap, drop and double letters more often than they get the first one wrong."""
    same_letters = set(typed) == set(meant)
    return (
        _EDIT_COST * edits
        + 2.0 * (typed[0] != meant[0])
        - 1.5 * same_letters
        - 0.5 * (len(meant) > len(typed))
    )
