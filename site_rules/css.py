"""CSS selectors, spelled so that Lexbor finds what a browser would."""

import re
from functools import lru_cache

_TOKEN = re.compile(
    r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![^\s>+~,(])(?P<bare>:(?:is|where|not|has)\()""",
    re.IGNORECASE | re.DOTALL,
)


@lru_cache(maxsize=4096)
def for_lexbor(query: str) -> str:
    """Lexbor tries a bare `:is()` on the parent alone, and `*:is()` on every ancestor."""
    return _TOKEN.sub(lambda token: f"*{token[0]}" if token["bare"] else token[0], query)
