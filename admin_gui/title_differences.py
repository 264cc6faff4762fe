"""What tells the titles of two suggested products apart."""

import re


def differing_words(title: str, other: str) -> list[tuple[str, bool]]:
    """Each word of a title, and whether the other title lacks it. `WH-1000` is the same as `wh 1000`."""
    words = re.findall(r"[^\W_]+", other.casefold())
    runs = {"".join(words[start : start + length]) for start in range(len(words)) for length in range(1, 5)}
    bare = ((word, re.sub(r"[\W_]", "", word.casefold())) for word in title.split())
    return [(word, bool(letters) and letters not in runs) for word, letters in bare]
