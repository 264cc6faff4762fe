"""Finding one object in a script without reading all of the script."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from parser.structured.json_text import value_at

_BRACE = re.compile(r"[{}]")
_MOST_OBJECTS = 12
_LOOK_BACK = 30_000


def objects_round(
    text: str, pattern: re.Pattern[str], key: str | None = None, names: dict[str, Any] | None = None
) -> Iterator[dict[str, Any]]:
    """The innermost object round each of the first matches, if it has the `key`."""
    for found in islice(pattern.finditer(text), _MOST_OBJECTS):
        start = _opening_before(text, found.start())
        if start is not None:
            value, _ = value_at(text, start, names)
            if isinstance(value, dict) and (key is None or key in value):
                yield value


def _opening_before(text: str, position: int) -> int | None:
    """Braces inside strings can mislead this; the caller then finds its key missing."""
    depth = 0
    for brace in _BRACE.finditer(text[max(0, position - _LOOK_BACK) : position][::-1]):
        depth += 1 if brace[0] == "}" else -1
        if depth < 0:
            return position - brace.end()
    return None
