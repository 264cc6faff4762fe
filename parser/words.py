"""Splits short texts into words, to compare titles and to find topics in the lists of `word_lists/`.

A file holds one list for each topic. Its phrases are separated by commas or line ends and match whole words,
whatever their case, accents and punctuation. A final `*` makes the last word a prefix.
"""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from common.text import fold

# Thai, Chinese, Japanese and Korean set no reliable spaces, so each of their letters counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}/#+%~]|[^\W\d_{_UNSPACED}]+|\d+")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+|[/#+%~]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LONGEST_TEXT = 300
_NOTHING = (frozenset[str](), frozenset[str](), frozenset[str]())


def words_of(text: str) -> list[str]:
    """Split a text into folded words, numbers and a few signs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    # Folded to `o`, Danish `før` (was) would make the English `for` a label of old prices.
    return _WORD.findall(fold(text.replace("ø", "oe").replace("Ø", "oe")))


@lru_cache(maxsize=512)
def word_set(title: str) -> frozenset[str]:
    return frozenset(words_of(title[:500])) - {"/", "#", "+", "%", "~"}


def word_overlap(part: str, whole: str) -> float:
    """Return the share of the words of `part` that `whole` has too, from 0 to 1."""
    words = word_set(part)
    return len(words & word_set(whole)) / len(words) if words else 0.0


def title_similarity(one: str, other: str) -> float:
    """Score two titles from 0 to 1. One that only adds words, such as a brand, still scores over a half."""
    low, high = sorted((word_overlap(one, other), word_overlap(other, one)))
    return 0.55 * high + 0.45 * low


def topics(file: str, text: str) -> frozenset[str]:
    """Return the file's topics that have a phrase anywhere in the text."""
    return _look_up(file, text[:_LONGEST_TEXT])[0]


@lru_cache(maxsize=16_384)
def _look_up(file: str, text: str) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """Return the topics of the phrases that occur in the text, that start it, and that are all of it."""
    index = _phrases(file)
    words = words_of(text)
    if _first_letters(file).isdisjoint([word[:3] for word in words]):
        return _NOTHING
    line = " ".join(words) + " "
    anywhere, opening, whole = set(), set(), set()
    at = 0
    for word in words:
        for phrase, topic in (*index.get(word + " ", ()), *index.get(word[:3], ())):
            if line.startswith(phrase, at):
                anywhere.add(topic)
                if at == 0:
                    opening.add(topic)
                    if line.find(" ", len(phrase) - 1) == len(line) - 1:
                        whole.add(topic)
        at += len(word) + 1
    return (frozenset(anywhere), frozenset(opening), frozenset(whole)) if anywhere else _NOTHING


@cache
def _phrases(file: str) -> dict[str, list[tuple[str, str]]]:
    """Index a file's phrases, with their topics. A phrase ends in a space, unless its last word is a prefix.

    The key is the first word and a space, or the first three letters of a lone prefix.
    """
    source = (files("parser") / "word_lists" / f"{file}.toml").read_text(encoding="utf-8")
    index: dict[str, list[tuple[str, str]]] = {}
    for topic, entries in tomllib.loads(source).items():
        for entry in re.split(r"[,\n]", entries):
            if words := words_of(entry):
                phrase = " ".join(words) + ("" if entry.rstrip().endswith("*") else " ")
                key = words[0] + " " if " " in phrase else phrase[:3]
                index.setdefault(key, []).append((phrase, topic))
    return index


@cache
def _first_letters(file: str) -> frozenset[str]:
    """Return the first three letters of every phrase. They rule most texts out."""
    return frozenset(key[:3].rstrip() for key in _phrases(file))


def opening_topics(file: str, text: str) -> frozenset[str]:
    """Return the topics that have a phrase with which the text starts."""
    return _look_up(file, text[:_LONGEST_TEXT])[1]


def whole_topics(file: str, text: str) -> frozenset[str]:
    """Return the topics that have the whole text as a phrase."""
    return _look_up(file, text[:_LONGEST_TEXT])[2]


@lru_cache(maxsize=8192)
def name_topics(names: str) -> frozenset[str]:
    """Return the topics of class names and ids such as `oldPrice price--was`."""
    return topics("names", _CAMEL_HUMP.sub(" ", names))
