"""Searches that found nothing: they tell the operator which shops or synonyms to add."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from catalog import limits
from catalog.clock import utc_now
from catalog.db.columns import digest_of
from catalog.db.statements import chunks, upsert
from catalog.db.tables.visits import missed_search

KEPT = timedelta(days=90)


class MissedSearch(NamedTuple):
    text: str
    searches: int
    last_at: datetime


def add_missed_searches(db: Connection, by_text: Mapping[str, int]) -> None:
    """When the list is full, the rarest and oldest make room."""
    now = utc_now()
    rows = [
        {"digest": digest_of(text), "text": text, "searches": searches, "last_at": now}
        for text, searches in sorted(by_text.items())
    ]
    upsert(db, missed_search, rows, replace=["last_at"], add=["searches"])
    surplus = (
        db.execute(select(func.count()).select_from(missed_search)).scalar_one() - limits.MISSED_SEARCHES
    )
    if surplus > 0:
        rarest = select(missed_search.c.digest).order_by(missed_search.c.searches, missed_search.c.last_at)
        for digests in chunks(db.scalars(rarest.limit(surplus)).all()):
            db.execute(delete(missed_search).where(missed_search.c.digest.in_(digests)))


def list_missed_searches(db: Connection, limit: int = 100) -> list[MissedSearch]:
    """The most frequent first."""
    columns = missed_search.c
    query = select(columns.text, columns.searches, columns.last_at)
    query = query.order_by(columns.searches.desc(), columns.last_at.desc(), columns.digest)
    return [MissedSearch(*row) for row in db.execute(query.limit(limit))]


def forget_missed_search(db: Connection, text: str) -> None:
    db.execute(delete(missed_search).where(missed_search.c.digest == digest_of(text)))


def forget_old_searches(db: Connection) -> None:
    db.execute(delete(missed_search).where(missed_search.c.last_at < utc_now() - KEPT))
