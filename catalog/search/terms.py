"""Turns a query's words into weighted terms, each with the tokens in the index that can stand for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import log
from typing import NamedTuple

from catalog.search.analyzer import Analyzer, Kind, Word
from catalog.search.document import DETAIL, HEAD, PART, TITLE
from catalog.search.language import Language
from catalog.search.phrases import shape_of
from catalog.search.selection import Clause
from catalog.search.synonyms import Synonyms
from catalog.search.variants import Variant, codes_in, variants_of
from catalog.search.vocabulary import Vocabulary

_FORMS = 24
_LONGER_CODES = 20
_LONGER_CODE_STRENGTH = 0.88
_SIBLING_STRENGTH = 0.5
_CODE_DIGITS = 2
_SHARED_START = 5
_PART_STRENGTH = 0.85
_JOINED_CODE_LENGTH = 5
_NEAREST_SPELLING = 0.65

# Rarity alone overrates sizes and colours, and underrates the words that say which thing is meant.
_HEAD_WEIGHT = 1.35
_CODE_WEIGHT = 2.0
_MODEL_NUMBER_WEIGHT = 1.5
_MEASURE_WEIGHT = 0.85
_QUALIFIER_WEIGHT = 0.7
_AFTER_CODE_WEIGHT = 0.6
_ASIDE_WEIGHT = 0.8
_STOP_WORD_WEIGHT = 0.15


class Form(NamedTuple):
    tokens: tuple[str, ...]
    strength: float
    is_loose: bool

    @property
    def is_in_title(self) -> bool:
        return not any(token.startswith(DETAIL) for token in self.tokens)


@dataclass(frozen=True, slots=True)
class Term:
    word: Word
    forms: tuple[Form, ...]
    """The strongest first."""
    products: int
    weight: float
    is_required: bool
    is_head: bool
    is_aside: bool
    """It follows "for" or "with"."""

    @property
    def clause(self) -> Clause:
        return tuple(form.tokens for form in self.forms if not form.is_loose)

    @property
    def title_clause(self) -> Clause:
        return tuple(form.tokens for form in self.forms if form.is_in_title and not form.is_loose)

    @property
    def head_tokens(self) -> list[str]:
        """The marks of products whose title names them with this word."""
        last = (form.tokens[-1] for form in self.forms)
        return [HEAD + token.removeprefix(TITLE) for token in last if token.startswith(TITLE)]


def build_terms(
    words: Sequence[Word], analyzer: Analyzer, synonyms: Synonyms, vocabulary: Vocabulary
) -> list[Term]:
    variants = list(variants_of(words, analyzer, synonyms))
    terms = {term for variant in variants for term in variant.terms}
    vocabulary.load(prefix + term for term in terms for prefix in (TITLE, PART, DETAIL, HEAD))
    forms: list[list[Form]] = [[] for _ in words]
    for variant in variants:
        for form in _forms_of(variant, vocabulary):
            for place in variant.places:
                forms[place].append(form)
    for places, form in _longer_codes(words, vocabulary):
        for place in places:
            forms[place].append(form)
    for place, word in enumerate(words):
        if word.kind is Kind.CODE and all(form.strength < _NEAREST_SPELLING for form in forms[place]):
            forms[place] += _sibling_codes(word.term, vocabulary)
    optional = _optional_places(words, analyzer)
    shape = shape_of(words, analyzer.language)
    # A model code says what is meant better than any noun.
    first_code = next((p for p, word in enumerate(words) if word.kind is Kind.CODE and forms[p]), len(words))
    built = []
    for place, word in enumerate(words):
        kept = _best_forms(word, forms[place])
        products = sum(min(map(vocabulary.count, form.tokens)) for form in kept if not form.is_loose)
        is_head, is_aside = word.term in shape.heads and first_code == len(words), place >= shape.main_length
        weight = _STOP_WORD_WEIGHT if place in optional else _weight_of(words, place, analyzer.language)
        weight *= (_HEAD_WEIGHT if is_head else 1) * (_ASIDE_WEIGHT if is_aside else 1)
        if place > first_code and word.kind is Kind.WORD:
            weight *= _AFTER_CODE_WEIGHT
        weight *= _rarity(kept, vocabulary)
        built.append(Term(word, kept, products, weight, place not in optional, is_head, is_aside))
    return built


def _forms_of(variant: Variant, vocabulary: Vocabulary) -> Iterator[Form]:
    prefixes = (TITLE,) if variant.is_whole else (TITLE, PART, DETAIL)
    choices = [[p + term for p in prefixes if vocabulary.count(p + term)] for term in variant.terms]
    for tokens in islice(product(*choices), 6):
        is_piece = any(token.startswith(PART) and not _is_long_code(token) for token in tokens)
        yield Form(tokens, variant.strength * (_PART_STRENGTH if is_piece else 1), variant.is_loose)


def _is_long_code(token: str) -> bool:
    term = token.removeprefix(PART)
    return len(term) >= _JOINED_CODE_LENGTH and not term.isdigit() and not term.isalpha()


def _longer_codes(words: Sequence[Word], vocabulary: Vocabulary) -> Iterator[tuple[Sequence[int], Form]]:
    starts = [(places, prefix + code) for places, code in codes_in(words) for prefix in (TITLE, PART)]
    for token in vocabulary.starting_with((start for _, start in starts), _LONGER_CODES):
        for places, start in starts:
            # A further digit makes another number, and so another model.
            if token.startswith(start) and token != start and not token[len(start) - 1 :][:2].isdigit():
                # So does a letter after a short number: a Note 5A is no Note 5.
                is_other = sum(map(str.isdigit, start)) < _CODE_DIGITS
                yield (
                    places,
                    Form((token,), _SIBLING_STRENGTH if is_other else _LONGER_CODE_STRENGTH, is_other),
                )


def _sibling_codes(code: str, vocabulary: Vocabulary) -> list[Form]:
    """For a code that no product has, those that begin like it. They never pass for it."""
    for length in range(len(code) - 1, max(_SHARED_START, len(code) // 2) - 1, -2):
        if tokens := vocabulary.starting_with([TITLE + code[:length], PART + code[:length]], _LONGER_CODES):
            return [Form((token,), _SIBLING_STRENGTH * length / len(code), is_loose=True) for token in tokens]
    return []


def _best_forms(word: Word, forms: list[Form]) -> tuple[Form, ...]:
    if word.kind is not Kind.WORD and all(form.is_loose for form in forms):
        # No product has this code or size as typed, so its nearest spellings must do.
        forms = [form._replace(is_loose=form.strength < _NEAREST_SPELLING) for form in forms]
    best: dict[tuple[str, ...], Form] = {}
    for form in sorted(forms, key=lambda form: (form.is_loose, -form.strength)):
        best.setdefault(form.tokens, form)
    return tuple(sorted(islice(best.values(), _FORMS), key=lambda form: -form.strength))


def _optional_places(words: Sequence[Word], analyzer: Analyzer) -> set[int]:
    """Stop words, unless there is nothing else. A last single letter names a model or a type."""
    places = {place for place, word in enumerate(words) if word.text in analyzer.language.stop_words}
    if len(words) > 1 and len(words[-1].text) == 1:
        places.discard(len(words) - 1)
    return places if len(places) < len(words) else set()


def _rarity(forms: Sequence[Form], vocabulary: Vocabulary) -> float:
    """Inverse document frequency, in which a mention in a description counts for little."""
    products = sum(
        min(map(vocabulary.count, form.tokens)) * (1 if form.is_in_title else 0.2)
        for form in forms
        if not form.is_loose
    )
    return 1 + log(1 + (vocabulary.size + 1) / (products + 1))


def _weight_of(words: Sequence[Word], place: int, language: Language) -> float:
    word = words[place]
    if word.kind is Kind.CODE:
        return _CODE_WEIGHT
    if word.kind is Kind.NUMBER and word.term.isdigit():
        is_dimension = place + 1 < len(words) and words[place + 1].kind is Kind.NUMBER
        if len(word.term) > 3 or (place and words[place - 1].kind is Kind.WORD and not is_dimension):
            return _MODEL_NUMBER_WEIGHT
    if word.kind in (Kind.NUMBER, Kind.QUANTITY):
        return _MEASURE_WEIGHT
    return _QUALIFIER_WEIGHT if word.term in language.qualifiers else 1.0
