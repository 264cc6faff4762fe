"""Word lists kept in TOML, compiled to patterns that ignore case and accents."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ł": "l", "đ": "d", "ø": "o", "ı": "i", "æ": "ae", "’": "'", "\xa0": " "})
_UNSPACED_SCRIPTS = "\u0e00"


def fold(text: str) -> str:
    """Lower case without accents: the form in which words are looked up."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_PLAIN_LETTERS)


@cache
def _lists(file: str) -> dict[str, str]:
    return tomllib.loads((files("parser") / "word_lists" / f"{file}.toml").read_text(encoding="utf-8"))


@cache
def phrases(name: str) -> re.Pattern[str]:
    """The pattern for a list such as `stock.in_stock`, to be searched in folded text.

    A list is phrases parted by commas or line ends. A phrase matches whole words; a final `*` lets its
    last word go on.
    """
    file, key = name.split(".")
    entries = {fold(entry.strip()) for entry in re.split(r"[,\n]", _lists(file)[key])} - {""}
    spaced = [entry for entry in entries if entry[0].isalpha() and entry[0] < _UNSPACED_SCRIPTS]
    others = [re.escape(entry) for entry in sorted(entries.difference(spaced), key=lambda e: (-len(e), e))]
    return re.compile("|".join([rf"(?<![^\W\d_]){_branches(sorted(spaced))}", *others]))


def _branches(entries: list[str]) -> str:
    """The phrases as a tree of shared beginnings, which is searched many times faster than a flat list."""
    tails: dict[str, list[str]] = {}
    for entry in entries:
        tails.setdefault(entry[:1], []).append(entry[1:])
    endings = {"": r"(?![^\W\d_])", "*": r"[^\W\d_]*"}
    parts = [re.escape(head) + _branches(rest) for head, rest in tails.items() if head not in endings]
    parts += [pattern for head, pattern in endings.items() if head in tails]
    return parts[0] if len(parts) == 1 else f"(?:{'|'.join(parts)})"


def says(name: str, folded: str) -> bool:
    """Whether a folded text holds a phrase of the named list."""
    return phrases(name).search(folded) is not None
