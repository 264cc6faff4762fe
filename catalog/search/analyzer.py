"""Splits text into words, gives each its index term, and finds the head noun of a phrase.

Products and queries go through the same steps.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain, combinations, pairwise
from typing import NamedTuple

from catalog.search.language import Language, language_for
from common.gtin import gtin_key, valid_gtin
from common.quantity import NUMBER_PATTERN, UNIT_PATTERN, Unit, find_unit, format_value, parse_value
from common.text import fold, transliterate

INDEX_VERSION = 5
"""Raise it when a change here, in word lists, units, `document` or `entries` alters what is stored."""

MAX_TERM_LENGTH = 32

# Scripts whose words run together: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
# The vowel signs of Indic scripts are not letters to `\w`.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0971-\u0dff])"
_ENDS = rf"(?:(?!{_LETTER})|(?=x[0-9]))"
_UNIT = rf"""[- ]?(?:{UNIT_PATTERN})(?:(?<=["'°])|{_ENDS})"""
# The sign between dimensions, which is no word.
_TIMES = r"""(?<=[0-9"'.tnm])(?: x | by |x ?)(?=\.?[0-9])|(?<=[0-9"'.]) x(?=[0-9]{1,2}\b)"""
_PAUSES = (",", ";", "(", "|", ":", "[", " - ", "/")
_PIECE = "|".join(
    [
        "w/(?!o)",
        r"[a-z]++(?![\w'+#&\u0900-\u0dff])",  # Most words end here, which keeps the rest cheap.
        "[2-9][- ]?in[- ]?1(?![0-9/.-])",
        # A dot after a letter, as in `QX.410`, is no decimal point.
        rf"(?<![0-9])(?!(?<=[a-z])(?<![0-9 ]x)\.)(?:{NUMBER_PATTERN})(?:{_UNIT}|{_ENDS}(?![.,][0-9]))",
        f"[{_UNSPACED}]+",
        rf"{_LETTER}+(?:(?:['&]|(?<=[0-9])\.(?=[0-9])){_LETTER}+)*(?:(?:\+\+?|#)(?!\w))?",
        r"[,;(|:\[]| - |(?<=[a-z]{3})/(?=[a-z]{3})",
    ]
)
# Taking the space along spares a try of every alternative on it.
_PIECES = re.compile(f"{_TIMES}| ?({_PIECE})")
_QUANTITY = re.compile(rf"({NUMBER_PATTERN})[- ]?({UNIT_PATTERN})?")
_TOKEN = re.compile(f"[a-z0-9]{{1,{MAX_TERM_LENGTH}}}")
_ATOMS = re.compile(r"[0-9]+|[^\W\d_]+")
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_PUNCTUATED_CODE = re.compile(r"(?<![a-z0-9])(?=[a-z0-9./_-]{0,31}[0-9])[a-z0-9]++(?:[./_-][a-z0-9]++)+")
_CODE_PIECES = 6
_SHORTEST_JOINED = 5
_SHORTEST_NUMERIC_CODE = 7
_ALPHABETS = re.compile("[\x00-\u052f]+")


_PLAIN_TITLE = 12


class WordKind(Enum):
    WORD = "word"
    NUMBER = "number"
    QUANTITY = "quantity"
    CODE = "code"
    BIGRAM = "bigram"
    PAUSE = "pause"


class AnalyzedWord(NamedTuple):
    text: str
    """As written, but folded."""
    kind: WordKind
    term: str
    """What is indexed and looked up: lower-case ASCII letters, digits and `_`."""
    parts: tuple[str, ...] = ()
    """Terms for pieces of it: the number of a quantity, the runs of a model code."""
    compact: str = ""
    """Its letters and digits, for joining it to a neighbour."""


class Analyzer:
    """Turns text in one language into words with their terms."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._read_cached = lru_cache(maxsize=40_000)(self._read)
        self.name_terms = lru_cache(maxsize=20_000)(self.terms)
        """`terms` for texts that recur, such as brands and categories."""

    def words(self, text: str) -> list[AnalyzedWord]:
        """The words in order, with a PAUSE for punctuation that ends a phrase."""
        pieces = filter(None, _PIECES.findall(fold(text)))
        return list(chain.from_iterable(map(self._read_cached, pieces)))

    def terms(self, text: str) -> tuple[str, ...]:
        """The terms of the words that carry meaning."""
        stop_words = self.language.stop_words
        return tuple([word.term for word in self.words(text) if word.term and word.text not in stop_words])

    def term_of(self, letters: str) -> str:
        """The term of one folded word that holds only letters and digits."""
        return self._read_cached(letters)[0].term

    def _read(self, piece: str) -> tuple[AnalyzedWord, ...]:
        if piece.isascii() and piece.isalpha():
            return (self._plain_word(piece),)
        if _UNSPACED_LETTER.match(piece):
            pairs = [first + second for first, second in pairwise(piece)] or [piece]
            return tuple(
                AnalyzedWord(pair, WordKind.BIGRAM, encode_term(pair), tuple(map(encode_term, pair)))
                for pair in pairs
            )
        if piece == "w/":
            return (self._plain_word("with"),)
        if piece in _PAUSES:
            return (AnalyzedWord(piece, WordKind.PAUSE, ""),)
        if piece.isascii() and piece.isdigit():
            return (
                AnalyzedWord(
                    piece,
                    WordKind.NUMBER,
                    encode_term(gtin_key(piece) if valid_gtin(piece) else piece),
                    (),
                    piece,
                ),
            )
        if found := _QUANTITY.fullmatch(piece):
            return (self._quantity(piece, *found.groups()),)
        if piece.endswith("+") and not piece.endswith("++"):
            return (*self._read(piece[:-1]), self._plain_word("plus")._replace(text="+"))
        compact = re.sub(r"'s$|[-'&. ]", "", piece).replace("++", "plusplus").replace("#", "sharp")
        if any(map(str.isdecimal, compact)):
            return (
                AnalyzedWord(piece, WordKind.CODE, encode_term(compact), self._code_parts(compact), compact),
            )
        halves = [half for half in re.split("['&]", piece) if len(half) > 2 and half.isalpha()]
        parts = tuple(self.term_of(half) for half in halves if half != compact)
        return (self._plain_word(compact)._replace(text=piece, parts=parts),)

    def _plain_word(self, letters: str) -> AnalyzedWord:
        stem = self.language.stem(letters) if len(letters) <= MAX_TERM_LENGTH else letters
        number = self.language.numbers.get(letters)
        return AnalyzedWord(
            letters, WordKind.WORD, encode_term(stem), (str(number),) if number else (), letters
        )

    def _quantity(self, piece: str, number: str, spelling: str | None) -> AnalyzedWord:
        plain_value = parse_value(number, None, self.language.thousands_mark)
        if spelling is None:
            return AnalyzedWord(piece, WordKind.NUMBER, _number_term(plain_value))
        unit = find_unit(spelling)
        value = parse_value(number, unit)
        parts = [_number_term(value)]
        # The less likely readings can be found too: a hoist for `1,250 kg`, or `Formula 2 800 g`.
        if plain_value != value:
            parts.append(_quantity_term(plain_value, unit))
        leading, _, last = number.rpartition(" ")
        if leading and last.isdigit():
            parts += [leading, _quantity_term(Decimal(last), unit)]
        compact = number + spelling if (number + spelling).isalnum() else ""
        return AnalyzedWord(piece, WordKind.QUANTITY, _quantity_term(value, unit), tuple(parts), compact)

    def _code_parts(self, code: str) -> tuple[str, ...]:
        runs = split_code(code[:MAX_TERM_LENGTH])
        parts = [self.term_of(run) for run in runs if len(run) > (2 if run.isalpha() else 1)]
        if len(runs) > 2:
            parts += [encode_term("".join(runs[1:])), encode_term("".join(runs[-2:]))]
        elif len(runs) == 2 and len(runs[0]) > 1:
            parts += map(self.term_of, runs)
        return tuple(dict.fromkeys(parts))


class PhraseStructure(NamedTuple):
    """Which words of a title or query name the product, and which only modify it."""

    main_length: int
    """How many words come before "for …" or "with …"."""
    has_purpose: bool
    heads: tuple[str, ...]
    """The terms likeliest to name the kind of thing."""
    is_accessory: bool


@cache
def analyzer_for(language_code: str) -> Analyzer:
    return Analyzer(language_for(language_code))


def encode_term(text: str) -> str:
    """Return a spelling that both engines keep as one token, whatever their settings."""
    if not text.isascii() and _ALPHABETS.fullmatch(text):
        text = re.sub("[^a-z0-9]", "", transliterate(text)) or text
    if _TOKEN.fullmatch(text):
        return text
    return "_" + blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def has_unspaced_script(text: str) -> bool:
    return not text.isascii() and _UNSPACED_LETTER.search(text) is not None


def split_code(code: str) -> list[str]:
    """Split a code into its runs of letters and of digits."""
    return _ATOMS.findall(code)


def join_code(first: AnalyzedWord, second: AnalyzedWord) -> str | None:
    """Join two neighbours that may be halves of a model code, such as `WH-1000XM5` or `WWG 120`."""
    left, right = first.compact, second.compact
    if (left + right).isalpha() or not left or not right or len(left) + len(right) > MAX_TERM_LENGTH:
        return None
    if first.kind is WordKind.WORD:
        fits = len(left) <= 5
    elif second.kind is WordKind.WORD:
        fits = len(right) <= 3
    else:
        fits = first.kind is WordKind.CODE and len(right) <= 5 and second.kind is not WordKind.QUANTITY
    return encode_term(left + right) if fits else None


def join_punctuated_codes(text: str) -> list[str]:
    """Return the text's codes without punctuation, whole and in parts: `qx41022`, `qx410`, `41022`."""
    joined = []
    for code in _PUNCTUATED_CODE.findall(fold(text)):
        pieces = re.split("[./_-]", code)[:_CODE_PIECES]
        # `2.5in` and `12.99` are amounts, where `0.601.9H2.100` is a code.
        if code[0].isdigit() and len(pieces) < 3 and pieces[0].isdigit() and len(pieces[0]) < 3:
            continue
        for start, end in combinations(range(len(pieces) + 1), 2):
            run = "".join(pieces[start:end])
            shortest = _SHORTEST_NUMERIC_CODE if code[0].isdigit() and run.isdigit() else _SHORTEST_JOINED
            if end - start > 1 and shortest <= len(run) <= MAX_TERM_LENGTH and not run.isalpha():
                joined.append(run)
    return joined


def name_term(terms: Sequence[str]) -> str:
    """Return one term for a name of several words."""
    return encode_term("".join(terms))


def parse_phrase(words: Sequence[AnalyzedWord], language: Language) -> PhraseStructure:
    """Find the main part of a title or query, and its head nouns."""
    end, has_purpose = _main_end(words, language)
    phrases: list[list[str]] = [[]]
    for word in words[:end]:
        if word.kind is WordKind.PAUSE and word.text != "/":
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
    return PhraseStructure(end, has_purpose, tuple(heads), is_accessory)


def _main_end(words: Sequence[AnalyzedWord], language: Language) -> tuple[int, bool]:
    """Return where "for …" or "with …" begins, and whether it states a purpose."""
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


def _is_noun_like(word: AnalyzedWord, language: Language) -> bool:
    return (
        word.kind is WordKind.WORD
        and len(word.text) > 1
        and word.text not in language.stop_words
        and word.term not in language.qualifiers
        and word.term not in language.editions
    )


def _number_term(value: Decimal) -> str:
    return format_value(value).replace(".", "_")


def _quantity_term(value: Decimal, unit: Unit) -> str:
    """Spell a metric amount in its base unit, so that 0.5 l finds 500 ml. Fluid ounces are ounces."""
    if unit.is_imperial:
        return _number_term(value) + unit.symbol.removeprefix("fl")
    return _number_term(value * unit.factor) + unit.base
