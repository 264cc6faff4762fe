"""The parser's processes. A page that crashes or stalls one costs only itself."""

import faulthandler
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache, partial
from math import ceil
from queue import LifoQueue
from typing import Self

from catalog import limits
from catalog.db.database import Database
from catalog.db.engines import database_url
from catalog.db.statements import chunks
from catalog.errors import NakupError
from catalog.jobs.collector import collect_less_often
from catalog.offer import PageKind
from catalog.pages import StoredPage
from catalog.settings import Settings
from parser.reading import PageReading
from parser.stage.job import BATCH, Parsed, parse_pages
from site_rules.model import Rules

_SMALLEST_SHARE = 10


class ParserPool:
    """Use as a context manager. Safe to share between threads; processes start when first needed."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self.size = settings.parser_processes
        # An executor for each process, since one that breaks fails all the work that it has.
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(self.size):
            self._idle.put(None)
        self._feeders = ThreadPoolExecutor(self.size, thread_name_prefix="parser")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._feeders.shutdown(cancel_futures=True)
        while not self._idle.empty():
            if process := self._idle.get():
                process.shutdown()

    def parse(self, shop_id: int, page_ids: Sequence[int]) -> Parsed:
        share = min(BATCH, max(_SMALLEST_SHARE, ceil(len(page_ids) / self.size)))
        return Parsed.total(self._feeders.map(partial(self._parse_share, shop_id), chunks(page_ids, share)))

    def _parse_share(self, shop_id: int, page_ids: Sequence[int]) -> Parsed:
        if len(page_ids) > 1:
            parsed = self._try(shop_id, page_ids)
            return parsed or Parsed.total(self._parse_share(shop_id, [page_id]) for page_id in page_ids)
        # Twice, since a process can also die of something other than its page.
        parsed = self._try(shop_id, page_ids) or self._try(shop_id, page_ids)
        return parsed or parse_pages(self._database, self._settings, shop_id, page_ids, _give_up)

    def _try(self, shop_id: int, page_ids: Sequence[int]) -> Parsed | None:
        """None if the process died."""
        process = self._idle.get()
        try:
            process = process or _start_process()
            return process.submit(_parse_here, self._settings, shop_id, page_ids).result()
        except BrokenProcessPool:
            process = None
            return None
        finally:
            self._idle.put(process)


def _start_process() -> ProcessPoolExecutor:
    # Forking would copy the locks of running threads.
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_prepare_process)
    try:
        process.submit(os.getpid).result()
    except BrokenProcessPool as error:
        raise NakupError("A parser process could not start; no page was lost.") from error
    return process


def _prepare_process() -> None:
    # A terminal or service manager signals the whole group; the parent ends its work in order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    collect_less_often()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_database_at = cache(Database)


def _parse_here(settings: Settings, shop_id: int, page_ids: Sequence[int]) -> Parsed:
    database = _database_at(database_url(settings))
    return parse_pages(database, settings, shop_id, page_ids, while_reading=_watchdog)


@contextmanager
def _watchdog() -> Iterator[None]:
    """Ends the process even while C code holds the interpreter.

    It costs a thread, so a batch shares one. A batch that overruns is read again page by page.
    """
    faulthandler.dump_traceback_later(limits.PAGE_READING_SECONDS, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _give_up(_page: StoredPage, _rules: Rules) -> PageReading:
    error = f"Reading it crashed the parser or took over {limits.PAGE_READING_SECONDS} seconds."
    return PageReading(kind=PageKind.OTHER, error=error)
