"""Collects clicks and searches that found nothing, stores them in the background, and lists the searches."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from catalog.offers.views import OutboundLink
from common import limits
from common.clock import utc_now
from common.errors import StorageError
from common.text import digest_of
from search_web.analytics.clicks import Click, add_clicks
from storage.database import Database
from storage.repeats import record_actions
from storage.statements import chunks, upsert
from storage.tables.site import missed_search

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_FLUSH_SECONDS = 10


class CountBuffer:
    """Collects counts in memory, so that no page waits for a database write.

    A thread stores them, and runs only while some are pending. Safe to share between threads.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._clicks: dict[str, Click] = {}
        self._misses: Counter[str] = Counter()
        self._writer: threading.Thread | None = None

    def count_click(self, link: OutboundLink, visitor: str) -> None:
        """Count a click, unless this visitor followed the same link a short while ago, in any process."""
        with self._lock:
            self._clicks.setdefault(f"click {link.offer_id} {visitor}", Click(utc_now().date(), link))
            self._start_writer()

    def count_missed_search(self, text: str) -> None:
        with self._lock:
            if text.lower() in self._misses or len(self._misses) < limits.MISSED_SEARCHES:
                self._misses[text.lower()] += 1
            self._start_writer()

    def flush(self) -> None:
        """After the last request, wait until the pending counts are stored, unless the database hangs."""
        with self._lock:
            if not (self._clicks or self._misses):
                return
            writer = self._start_writer()
        writer.join(_FLUSH_SECONDS)

    def _start_writer(self) -> threading.Thread:
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._write_all, name="count writer", daemon=True)
            self._writer.start()
        return self._writer

    def _write_all(self) -> None:
        # The pause batches a burst of visitors into few transactions.
        while self._write_pending():
            time.sleep(_PAUSE_SECONDS)

    def _write_pending(self) -> bool:
        """Store the pending counts. Return whether the thread should go on.

        After a failure the counts stay pending until the next one is added.
        """
        with self._lock:
            clicks, misses = self._clicks.copy(), self._misses.copy()
            if not (clicks or misses):
                self._writer = None
                return False

        def store(db: Connection) -> None:
            if clicks:
                new = record_actions(db, clicks)
                add_clicks(db, [click for action, click in clicks.items() if action in new])
            add_missed_searches(db, misses)

        try:
            self._database.retrying(store)
        except StorageError as error:
            with self._lock:
                self._writer = None
            log.warning("Clicks and searches are not stored yet. %s", error)
            return False
        with self._lock:
            for action in clicks:
                del self._clicks[action]
            self._misses -= misses
        return True


class MissedSearch(NamedTuple):
    """A query that found nothing, which tells the operator of a shop or a synonym to add."""

    text: str
    searches: int
    last_at: datetime


def add_missed_searches(db: Connection, by_text: Mapping[str, int]) -> None:
    """Add to the counts of these queries. Past the limit, delete the rarest and oldest."""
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
    """Return the most frequent queries first."""
    columns = missed_search.c
    query = select(columns.text, columns.searches, columns.last_at)
    query = query.order_by(columns.searches.desc(), columns.last_at.desc(), columns.digest)
    return [MissedSearch(*row) for row in db.execute(query.limit(limit))]


def delete_missed_search(db: Connection, text: str) -> None:
    db.execute(delete(missed_search).where(missed_search.c.digest == digest_of(text)))
