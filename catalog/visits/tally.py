"""Counts clicks and fruitless searches in memory, so that no page waits for the database's one writer."""

import logging
import threading
import time
from collections import Counter

from sqlalchemy import Connection

from catalog import limits
from catalog.db.database import Database
from catalog.errors import StorageError
from catalog.visits.clicks import add_clicks
from catalog.visits.missed_searches import add_missed_searches

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


class Tally:
    """A thread stores the counts, and lives only while some wait. Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._clicks: Counter[int] = Counter()
        self._misses: Counter[str] = Counter()
        self._writer: threading.Thread | None = None

    def count_click(self, shop_id: int) -> None:
        with self._lock:
            self._clicks[shop_id] += 1
            self._wake_writer()

    def count_missed_search(self, text: str) -> None:
        with self._lock:
            if text.lower() in self._misses or len(self._misses) < limits.MISSED_SEARCHES:
                self._misses[text.lower()] += 1
            self._wake_writer()

    def _wake_writer(self) -> None:
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._write_all, name="tally", daemon=True)
            self._writer.start()

    def _write_all(self) -> None:
        # The pause gathers a rush of visitors into few transactions.
        while self._write_waiting():
            time.sleep(_PAUSE_SECONDS)

    def _write_waiting(self) -> bool:
        """False when the thread's work is over. After a failure the counts wait for the next visitor."""
        with self._lock:
            clicks, misses = self._clicks.copy(), self._misses.copy()
            if not (clicks or misses):
                self._writer = None
                return False

        def store(db: Connection) -> None:
            add_clicks(db, clicks)
            add_missed_searches(db, misses)

        try:
            self._database.retrying(store)
        except StorageError as error:
            with self._lock:
                self._writer = None
            log.warning("Clicks and searches are not stored yet. %s", error)
            return False
        with self._lock:
            self._clicks -= clicks
            self._misses -= misses
        return True
