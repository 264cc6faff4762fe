"""Builds index entries in child processes, while the first process stores those that are ready."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from sqlalchemy import URL, Connection

from catalog.offers.views import load_pricing_context
from catalog.search.entries import Entries, build_entries
from catalog.search.index import INDEX_LOCK, IndexState, index_products, load_index_state, store_entries
from common.cores import usable_cores
from common.processes import ProcessLimitError, ProcessStartError, run_limited
from common.settings import Settings
from storage.database import Database
from storage.statements import lock

log = logging.getLogger(__name__)

PIECE = 500
"""The products that one call of a child process builds."""

_PIECE_SECONDS = 120
# One process stores all entries, and cannot keep up with more.
_MOST_PROCESSES = 8


def indexing_cores() -> int:
    return min(usable_cores(), _MOST_PROCESSES)


class ParallelIndexer:
    """Use it as a context manager. The children read what is committed.

    The caller holds the publishing lease or the index's lock from `start` to `store`, so that no newer entry
    is overwritten.
    """

    def __init__(self, url: URL, settings: Settings, state: IndexState, processes: int) -> None:
        self._url, self._settings, self._language = url, settings, state.language
        self._threads = ThreadPoolExecutor(processes, thread_name_prefix="index")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def start(self, product_ids: Sequence[int]) -> Future[Entries | None]:
        return self._threads.submit(self._build_in_child, product_ids)

    def store(
        self, db: Connection, product_ids: Sequence[int], entries: Entries | None, settings: Settings
    ) -> None:
        """Store what a child has built. If it failed, or language or settings have changed, build it here."""
        lock(db, INDEX_LOCK)
        state = load_index_state(db)
        if entries and state and (state.language, settings) == (self._language, self._settings):
            store_entries(db, product_ids, entries)
        else:
            index_products(db, product_ids, settings)

    def _build_in_child(self, product_ids: Sequence[int]) -> Entries | None:
        arguments = (self._url, self._settings, self._language, product_ids)
        try:
            return run_limited(_build_piece, *arguments, seconds=_PIECE_SECONDS)
        except (ProcessStartError, ProcessLimitError) as error:
            log.debug("Indexing without a child process. %s", error)
            return None


def _build_piece(url: URL, settings: Settings, language: str, ids: Sequence[int]) -> Entries:
    # A child outlives the call, and must not keep the database open.
    with Database(url) as database, database.read() as db:
        return build_entries(db, ids, language, load_pricing_context(db, settings))
