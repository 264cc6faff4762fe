"""How much waits in the review queues."""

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
