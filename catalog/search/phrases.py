"""The shape of a title or query: which words name the thing, and which only say what it goes with."""

from collections.abc import Sequence
from typing import NamedTuple

from catalog.search.analyzer import Kind, Word
from catalog.search.language import Language

_PLAIN_TITLE = 12


class Shape(NamedTuple):
    main_length: int
    """How many words come before "for …" or "with …"."""
    has_purpose: bool
    heads: tuple[str, ...]
    """The terms likeliest to name the kind of thing."""
    is_accessory: bool


def shape_of(words: Sequence[Word], language: Language) -> Shape:
    end, has_purpose = _main_end(words, language)
    phrases: list[list[str]] = [[]]
    for word in words[:end]:
        if word.kind is Kind.PAUSE and word.text != "/":
            phrases.append([])
        elif _is_noun_like(word, language):
            phrases[-1].append(word.term)
    # A lone word before a dash or comma is usually the brand.
    nouns = next((phrase for phrase in phrases if len(phrase) > 1), None) or [t for p in phrases for t in p]
    if language.head_is_last:
        heads = nouns[-1:]
    else:
        heads = [term for term in nouns if term in language.accessories][:1] or nouns[:3]
    # The last noun of a long title is more often a feature than the thing.
    is_accessory = (has_purpose or end <= _PLAIN_TITLE) and not language.accessories.isdisjoint(heads)
    # A "drill/driver" is both.
    heads += [
        left.term
        for left, slash, right in zip(words[:end], words[1:], words[2:], strict=False)
        if slash.text == "/" and right.term in heads
    ]
    return Shape(end, has_purpose, tuple(heads), is_accessory)


def _main_end(words: Sequence[Word], language: Language) -> tuple[int, bool]:
    has_noun = False
    for place, word in enumerate(words[:-1]):
        if has_noun and word.text in language.purpose_words:
            return place, True
        if has_noun and word.text in language.detail_words:
            pairs = {f"{words[place - 1].text}-{word.text}", f"{word.text}-{words[place + 1].text}"}
            if language.compounds.isdisjoint(pairs):
                return place, False
        has_noun = has_noun or _is_noun_like(word, language)
    return len(words), False


def _is_noun_like(word: Word, language: Language) -> bool:
    return (
        word.kind is Kind.WORD
        and len(word.text) > 1
        and word.text not in language.stop_words
        and word.term not in language.qualifiers
        and word.term not in language.editions
    )
