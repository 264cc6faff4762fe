"""The stages in order: crawl, parse, learn, match, publish, mail and maintenance.

Each call takes its stage's lease, does one bounded batch and is safe to repeat, so threads, Celery tasks and
commands can all run the same methods.
"""

import asyncio
import logging
import random
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sqlalchemy import Connection

from catalog.alerts.outbox import send_batch
from catalog.matching.stage import match_batch
from catalog.publish import publish_batch
from common.process_pool import SLOW_CALLS
from common.processes import release_free_memory
from common.settings import Settings
from crawler.engine.scheduler import crawl
from crawler.plan import CrawlDue, CrawlNow, CrawlProgress, ShopSummary
from crawler.resources import crawl_lease
from nakup.worker.maintenance import run_maintenance
from parser.stage.backlog import shops_with_waiting_pages, waiting_pages
from parser.stage.learning import learn_shop, must_learn_first, shops_to_learn
from parser.stage.reparse import BATCH_SIZE, ParseSummary, parse_pages
from storage.database import Database
from storage.leases import Worker, leased_names
from storage.site_settings import settings_now
from storage.stage_counts import Stage, count_work

log = logging.getLogger(__name__)

_SHOPS_A_ROUND = 20


class Pipeline:
    """The stages of one worker. After the crawl, each returns how many items it handled.

    That is 0 if none wait or another worker holds the lease.
    """

    def __init__(self, worker: Worker, settings: Settings) -> None:
        self.worker = worker
        self.database = worker.database
        self.settings = settings
        self._counts_lock = threading.Lock()
        self.pages_read = 0
        self.pages_failed = 0

    def crawl(
        self,
        plan: CrawlNow | CrawlDue,
        stop: threading.Event,
        on_progress: Callable[[CrawlProgress], None] | None = None,
    ) -> list[ShopSummary]:
        """Fetch pages, read their links and offers, and store both. Each shop has a lease of its own."""
        return asyncio.run(crawl(self.database, self._settings_now(), self.worker, plan, stop, on_progress))

    def parse(self, shop_ids: Collection[int] | None = None) -> int:
        """Reread stored pages: a batch from each of some shops, so that a large shop holds up no other."""
        with self.database.read() as db:
            waiting = [id_ for id_ in shops_with_waiting_pages(db) if shop_ids is None or id_ in shop_ids]
        random.shuffle(waiting)
        with ThreadPoolExecutor(
            self.settings.parser_processes + SLOW_CALLS, thread_name_prefix="parse"
        ) as threads:
            return sum(threads.map(self.parse_shop, waiting[:_SHOPS_A_ROUND]))

    def parse_shop(self, shop_id: int) -> int:
        with self.worker.lease(f"parse:{shop_id}") as acquired:
            if not acquired:
                return 0
            with self.database.read() as db:
                page_ids = waiting_pages(db, shop_id, BATCH_SIZE * self.settings.parser_processes)
                learns_first = must_learn_first(db, shop_id)
            if learns_first:
                learn_shop(self.database, self._settings_now(), shop_id)
            return self._report(parse_pages(self.database, self._settings_now(), shop_id, page_ids))

    def learn(self, shop_ids: Collection[int] | None = None) -> int:
        """Learn the templates of some shops that are due. Returns the number of shops."""
        with self.database.read() as db:
            due = shops_due_for_learning(db, shop_ids)
        random.shuffle(due)
        return sum(map(self.learn_shop, due[:_SHOPS_A_ROUND]))

    def learn_shop(self, shop_id: int) -> int:
        with self.worker.lease(f"learn:{shop_id}") as acquired:
            with self.database.read() as db:
                is_due = acquired and bool(shops_due_for_learning(db, [shop_id]))
            if is_due:
                learn_shop(self.database, self._settings_now(), shop_id)
            return int(is_due)

    def match(self) -> int:
        """Give new and changed offers their products."""
        matched = self._with_lease("match", match_batch)
        if matched:
            self.database.retrying(lambda db: count_work(db, Stage.MATCH, matched))
        return matched

    def publish(self) -> int:
        """Check changed products for outliers, then update their summaries, index entries and alerts."""
        return self._with_lease("publish", publish_batch)

    def mail(self) -> int:
        return self._with_lease("mail", send_batch) if self.settings.sends_mail else 0

    def maintain(self) -> int:
        return self._with_lease("upkeep", run_maintenance)

    def _settings_now(self) -> Settings:
        """Each batch takes the admin's choices afresh, so that none needs a restart."""
        return settings_now(self.database, self.settings)

    def _with_lease(self, lease: str, job: Callable[[Database, Settings], int]) -> int:
        with self.worker.lease(lease) as acquired:
            handled = job(self.database, self._settings_now()) if acquired else 0
        if handled:
            release_free_memory()
        return handled

    def _report(self, parsed: ParseSummary) -> int:
        for failure in parsed.failures:
            log.warning("A page could not be read: %s", failure)
        for note in parsed.notes:
            log.warning("A page was read only in part: %s", note)
        self.count_pages(parsed.pages, len(parsed.failures))
        return parsed.pages

    def count_pages(self, read: int, failed: int) -> None:
        with self._counts_lock:
            self.pages_read += read
            self.pages_failed += failed


def shops_due_for_learning(db: Connection, shop_ids: Collection[int] | None = None) -> list[int]:
    leased = leased_names(db)
    return shops_to_learn(db, lambda shop_id: crawl_lease(shop_id) in leased, shop_ids)


@contextmanager
def open_pipeline(database: Database, settings: Settings, role: str) -> Iterator[Pipeline]:
    with Worker(database, role) as worker:
        yield Pipeline(worker, settings)
