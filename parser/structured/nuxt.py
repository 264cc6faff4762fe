"""Nuxt packs its state to save space, in a different way in each major version."""

import re
from collections.abc import Iterator
from typing import Any

from parser.structured.json_text import value_at

Json = dict[str, Any]

_FUNCTION = re.compile(r"__NUXT__\s*=\s*\(function\(([\w$,]*)\)")


def nuxt_arguments(text: str) -> Json:
    """Nuxt 2 moves repeated values into the arguments of a function round its state."""
    function = _FUNCTION.search(text, 0, 20_000)
    call = text.rfind("}(")
    if function is None or call < 0:
        return {}
    arguments = text[call + 2 :].rstrip("); \n").replace("void 0", "null")
    return dict(zip(function[1].split(","), value_at(f"[{arguments}]", 0)[0] or [], strict=False))


def nuxt_objects(text: str, needle: str) -> Iterator[Json]:
    """Nuxt 3 writes one flat array, in which objects and lists hold the positions of their values."""
    table = value_at(text.lstrip(), 0)[0]
    if not isinstance(table, list):
        return
    room = 5000

    def resolved(position: object, depth: int) -> Any:
        nonlocal room
        room -= 1
        if (
            room < 0
            or depth > 5
            or not (isinstance(position, str) and position.isdecimal() and len(position) < 9)
        ):
            return None
        value = table[int(position)] if int(position) < len(table) else None
        if isinstance(value, dict):
            return {key: resolved(each, depth + 1) for key, each in value.items()}
        return [resolved(each, depth + 1) for each in value] if isinstance(value, list) else value

    named = {
        str(at)
        for at, value in enumerate(table)
        if isinstance(value, str) and needle.lower() in value.lower()
    }
    for at, value in enumerate(table):
        if isinstance(value, dict) and any(str(value.get(key)) in named for key in ("name", "title")):
            yield resolved(str(at), 0) or {}
