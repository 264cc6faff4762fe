"""How much waits in the review queues, and what tells two suggested products apart."""

import re
from typing import NamedTuple

from sqlalchemy import Connection

from catalog import limits
from catalog.matching.suggestions import count_suggestions
from catalog.pricing.review import count_held
from catalog.visits.missed_searches import list_missed_searches
from catalog.visits.reports import count_reports


class Queues(NamedTuple):
    matches: int
    prices: int
    reports: int
    searches: int


def queue_lengths(db: Connection) -> Queues:
    searches = list_missed_searches(db, limits.MISSED_SEARCHES)
    return Queues(count_suggestions(db), count_held(db), count_reports(db), len(searches))


def differing_words(title: str, other: str) -> list[tuple[str, bool]]:
    """Each word of a title, and whether the other title lacks it. `WH-1000` is the same as `wh 1000`."""
    words = re.findall(r"[^\W_]+", other.casefold())
    runs = {"".join(words[start : start + length]) for start in range(len(words)) for length in range(1, 5)}
    bare = ((word, re.sub(r"[\W_]", "", word.casefold())) for word in title.split())
    return [(word, bool(letters) and letters not in runs) for word, letters in bare]
