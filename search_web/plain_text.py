"""The operator's plain text as headings, lists and paragraphs. The template escapes every part."""

from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["heading", "list", "paragraph"]

_MARKS: dict[str, Kind] = {"#": "heading", "##": "heading", "-": "list", "*": "list"}


class Block(NamedTuple):
    kind: Kind
    lines: list[str]


def blocks_of(text: str) -> list[Block]:
    runs = groupby((_marked(line.strip()) for line in text.splitlines()), key=lambda line: line[0])
    return [Block(kind, [words for _, words in lines]) for kind, lines in runs if kind]


def _marked(line: str) -> tuple[Kind | None, str]:
    mark, _, rest = line.partition(" ")
    if rest and mark in _MARKS:
        return _MARKS[mark], rest.strip()
    return ("paragraph" if line else None), line
