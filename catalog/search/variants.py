"""The other ways in which a product may spell a query's words: joined, split, lengthened or as synonyms."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catalog import limits
from catalog.search import quantities
from catalog.search.analyzer import LONGEST_TERM, Analyzer, Kind, Word, atoms_of, encoded
from catalog.search.synonyms import Synonyms

_SHORTEST_CODE = 4
_SHORTEST_HALF = 3
_SERIES_STRENGTH = 0.6


class Variant(NamedTuple):
    places: Sequence[int]
    """Which of the query's words it stands for."""
    terms: tuple[str, ...]
    strength: float
    is_loose: bool = False
    """Good for ranking, but too doubtful to count as the word itself."""
    is_whole: bool = False
    """It must be a word of the title, not a part of one."""


def variants_of(words: Sequence[Word], analyzer: Analyzer, synonyms: Synonyms) -> Iterator[Variant]:
    for place, word in enumerate(words):
        yield Variant([place], (word.term,), 1.0)
        yield from _respelt(place, word, analyzer)
    for places, letters in _joins(words):
        yield Variant(places, (analyzer.term_of(letters),), 1.0)
        if letters[0].isdigit():
            yield Variant(places, (encoded(letters),), 1.0)
    for places, code in codes_in(words):
        for length in range(len(code) - 1, max(_SHORTEST_CODE, len(code) - 6), -1):
            if not code[length - 1 : length + 1].isdigit() and not code[:length].isalpha():
                yield Variant(places, (code[:length],), 0.8 - 0.04 * (len(code) - length), is_loose=True)
    meaningful = [place for place, word in enumerate(words) if word.text not in analyzer.language.stop_words]
    for start in range(len(meaningful)):
        for end in range(start + 1, min(start + limits.SYNONYM_WORDS, len(meaningful)) + 1):
            places = meaningful[start:end]
            for phrase, strength in synonyms.get(tuple(words[place].term for place in places), {}).items():
                yield Variant(places, phrase, strength)


def codes_in(words: Sequence[Word]) -> list[tuple[Sequence[int], str]]:
    """What may be model codes, to which shops add letters for the colour or the market."""
    singles: list[tuple[Sequence[int], str]] = [
        ([place], word.compact) for place, word in enumerate(words) if word.kind is Kind.CODE
    ]
    return [
        (places, code)
        for places, code in [*singles, *_joins(words)]
        if _SHORTEST_CODE <= len(code) <= LONGEST_TERM and code == encoded(code) and not code.isalpha()
    ]


def halves_of(letters: str, shortest: int = _SHORTEST_HALF) -> list[tuple[str, str]]:
    if len(letters) > LONGEST_TERM:
        return []
    return [(letters[:cut], letters[cut:]) for cut in range(shortest, len(letters) - shortest + 1)]


def _respelt(place: int, word: Word, analyzer: Analyzer) -> Iterator[Variant]:
    here = [place]
    if word.kind is Kind.QUANTITY:
        yield Variant(here, word.parts, 0.7 if word.term.endswith(quantities.LENGTHS) else 0.4, True, True)
        if word.compact:
            yield Variant(here, (encoded(word.compact),), 0.9)
    elif word.kind is Kind.CODE:
        atoms = atoms_of(word.compact[:LONGEST_TERM])
        for cut in range(1, len(atoms)):
            halves = "".join(atoms[:cut]), "".join(atoms[cut:])
            yield Variant(here, tuple(map(analyzer.term_of, halves)), 0.9, is_loose=True)
            # Titles often give only the series: MU7000 for UE65MU7000.
            if len(series := halves[1]) > _SHORTEST_CODE and not series.isalpha():
                yield Variant(
                    here,
                    (encoded(series),),
                    _SERIES_STRENGTH * len(series) / len(word.compact),
                    is_loose=True,
                )
    elif word.kind is Kind.WORD:
        yield from (Variant(here, (part,), 0.85, is_loose=True) for part in word.parts[:1])
        for halves in halves_of(word.compact):
            yield Variant(here, tuple(map(analyzer.term_of, halves)), 0.9, is_loose=True)


def _joins(words: Sequence[Word]) -> Iterator[tuple[Sequence[int], str]]:
    """Neighbours written as one: two words, or up to four pieces of a code."""
    for start in range(len(words)):
        letters = words[start].compact
        for end in range(start + 1, min(start + 4, len(words))):
            last, word = words[end - 1], words[end]
            letters += word.compact
            two_numbers = last.kind is Kind.NUMBER and word.kind in (Kind.NUMBER, Kind.QUANTITY)
            if not last.compact or not word.compact or two_numbers or len(letters) > LONGEST_TERM:
                break
            if not letters.isalpha() and any(_is_plain(each) for each in words[start + 1 : end + 1]):
                break
            if end == start + 1 or not letters.isalpha():
                yield range(start, end + 1), letters


def _is_plain(word: Word) -> bool:
    return word.kind is Kind.WORD and len(word.compact) > 4
