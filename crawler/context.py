"""One visit to one shop: the shop's state, the writer that commits it, and the context that holds both."""

import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from common.clock import utc_now
from common.settings import Settings
from crawler.frontier.intake import add_links
from crawler.frontier.outcomes import FetchOutcome
from crawler.frontier.repository import FrontierRepository
from crawler.frontier.requeue import requeue_disallowed
from crawler.frontier.revisits import LastmodStats, RevisitPolicy
from crawler.frontier.saving import save_outcomes
from crawler.frontier.traps import TrapDetector, load_pattern_stats
from crawler.http.error_log import log_failed_requests
from crawler.http.errors import StopCrawlError
from crawler.http.session import ShopSession
from crawler.http.traffic import DailyBudget, add_traffic, traffic_today
from crawler.plan import ShopSummary
from crawler.resources import CrawlResources, crawl_lease
from crawler.state import has_setup_changed, load_robots, load_state, save_robots, save_state
from crawler.urls.scope import UrlScope
from crawler.urls.session_ids import LearnedParameters
from parser.templates.stored import load_templates
from site_rules.stored import load_shop_rules
from storage.shops import Shop, get_shop
from storage.stage_counts import Stage

T = TypeVar("T")

# What a killed process has to fetch again: at most this many pages, or those of the last moments.
_MANY_PAGES = 16
_SOME_PAGES, _SOON = 4, 1.5
_LATE = 3.0
# A commit costs as much as several pages, so those times grow by their own length for each so many visits.
_MANY_VISITS = 50
_UNSAVED_BYTES, _UNSAVED_BYTES_OF_ALL = 1_000_000, 48_000_000


class ShopState:
    """What the crawler knows of a shop during a visit, held in memory. `ShopWriter` saves it."""

    def __init__(self, db: Connection, settings: Settings, summary: ShopSummary) -> None:
        self.summary = summary
        self.max_pages: int | None = None
        self.is_outdated = False
        """The operator has edited or paused the shop, or asked for a recrawl, since the visit began."""
        self.started_at = utc_now()
        self.shop: Shop = get_shop(db, summary.shop_id)
        summary.name = self.shop.name
        self.state = state = load_state(db, self.shop.id)
        if state.shop_url != self.shop.url:
            state.home_url = state.parameters = None
        rules = load_shop_rules(db, self.shop)
        self.templates = load_templates(db, self.shop.id)
        self.scope = UrlScope(self.shop, rules, LearnedParameters(state.parameters), state.home_url)
        self.traps = TrapDetector(load_pattern_stats(db, self.shop.id))
        self.revisits = RevisitPolicy(settings, LastmodStats(**state.lastmod_record or {}))

    @property
    def is_time_to_explore(self) -> bool:
        """Whether the occasional checks are due, such as looking for sitemaps in all the usual places."""
        explored_at = self.state.explored_at
        return explored_at is None or self.started_at - explored_at >= self.revisits.longest

    @property
    def has_pages_left(self) -> bool:
        return self.max_pages is None or self.summary.pages < self.max_pages

    def count_page(self) -> bool:
        """Count a request for a page. Return False if `max_pages` allows no more."""
        if not self.has_pages_left:
            return False
        self.summary.pages += 1
        return True

    def refresh_state(self) -> dict[str, object]:
        """Copy what was learned into `state`, and return the fields whose change is worth a write."""
        self.state.parameters = self.scope.parameters.as_json()
        self.state.lastmod_record = asdict(self.revisits.lastmod)
        # The counts of URLs change with every page, and are taken anew each round.
        names = (name for name in self.state.__slots__ if not name.endswith("_urls"))
        return {name: getattr(self.state, name) for name in names}


class ShopContext(ShopState):
    """A shop's state, together with the session, writer and frontier of one visit.

    Make it with `open`, under the shop's lease. After a StorageError it cannot be used again.
    """

    def __init__(self, db: Connection, resources: CrawlResources, summary: ShopSummary) -> None:
        super().__init__(db, resources.settings, summary)
        shop, settings = self.shop, resources.settings
        self.resources = resources
        holds_lease = partial(resources.worker.holds, crawl_lease(shop.id))
        budget = DailyBudget(
            shop.daily_pages or settings.daily_pages,
            shop.daily_megabytes or settings.daily_megabytes,
            traffic_today(db, shop.id),
        )
        self.session = ShopSession(
            resources.network,
            shop,
            self.scope,
            budget,
            holds_lease=holds_lease,
            on_retry_after=self._save_retry_after,
            report=summary.report,
        )
        self.session.signer.load_key(db)
        self.session.robots.update(load_robots(db, shop.id))
        self.writer = ShopWriter(resources, self, self.session, holds_lease)
        self.frontier = FrontierRepository(self.state, resources.read, self.writer.commit_with)
        self._resume_throttle()

    @classmethod
    async def open(cls, resources: CrawlResources, summary: ShopSummary) -> "ShopContext":
        def begin(db: Connection) -> ShopContext:
            context = cls(db, resources, summary)
            context.state.is_open = True
            save_state(db, context.state)
            return context

        return await resources.batch_writer.run(begin)

    async def close(self) -> None:
        self.session.close()
        self.state.is_open = False
        if self.session.has_requested:
            self.state.visited_at = utc_now()
        self.resources.batch_writer.write_counts_next()
        await self.writer.commit()

    def _resume_throttle(self) -> None:
        """Carry the delay and any Retry-After over from the last visit, whichever process made it."""
        throttle, state, now = self.session.throttle, self.state, utc_now()
        throttle.delay = max([throttle.delay, *(robots.delay for robots in self.session.robots.values())])
        if state.is_open:
            throttle.rest()
        elif state.visited_at:
            throttle.rest(max(0.0, (now - state.visited_at).total_seconds()))
        if state.retry_after:
            throttle.hold((state.retry_after - now).total_seconds())

    async def _save_retry_after(self, until: datetime) -> None:
        self.state.retry_after = until
        await self.resources.batch_writer.run(lambda db: save_state(db, self.state))


class ShopWriter:
    """Buffers a visit's fetched pages, and commits them with its state, traffic and robots.txt files."""

    def __init__(
        self,
        resources: CrawlResources,
        visit: ShopState,
        session: ShopSession,
        holds_lease: Callable[[], bool],
    ) -> None:
        self._resources = resources
        self._visit = visit
        self._session = session
        self._holds_lease = holds_lease
        self.handled: set[int] = set()
        """Ids of entries that have an outcome. Copies of them that were read earlier are out of date."""
        self._outcomes: list[FetchOutcome] = []
        self._saved_at = time.monotonic()
        self._saved_state: dict[str, object] = {}
        self._saved_robots = dict(session.robots)

    def add(self, outcome: FetchOutcome) -> None:
        self._outcomes.append(outcome)
        self.handled.add(outcome.entry.id)

    @property
    def is_commit_due(self) -> bool:
        pages = [outcome.page for outcome in self._outcomes if outcome.entry.fetched_at]
        waited = time.monotonic() - self._saved_at + self._session.throttle.wait
        patience = 1 + self._resources.open_visits // _MANY_VISITS
        room = min(_UNSAVED_BYTES, self._resources.share_of(_UNSAVED_BYTES_OF_ALL, 0))
        return bool(self._outcomes) and (
            # A loss is dated by its commit, which must come before the product is read at another URL.
            any(outcome.is_retired for outcome in self._outcomes)
            or len(pages) >= _MANY_PAGES
            or waited >= patience * (_SOON if len(pages) >= _SOME_PAGES else _LATE)
            or sum(len(page.gzipped) for page in pages if page) >= room
        )

    async def commit_pages(self) -> None:
        """Commit if any page is buffered. Call it before a query that has to see those pages."""
        if self._outcomes:
            await self.commit()

    async def commit(self) -> None:
        await self.commit_with(lambda db: None)

    async def commit_with(self, job: Callable[[Connection], T]) -> T:
        """Commit all that is buffered, run `job` in the same transaction, and update `is_outdated`."""
        if not self._holds_lease():
            raise StopCrawlError("The lease on the shop ran out while the database was away.")
        visit, shop, batches = self._visit, self._visit.shop, self._resources.batch_writer
        outcomes, self._outcomes = self._outcomes, []
        traffic, failed = self._session.budget.take_unsaved(), self._session.take_failed_requests()
        visit.summary.requests += traffic.requests
        visit.summary.bytes += traffic.bytes
        known = self._saved_robots
        robots = {
            origin: file for origin, file in self._session.robots.items() if known.get(origin) is not file
        }

        def write(db: Connection) -> tuple[T, int]:
            visit.is_outdated = has_setup_changed(db, shop, visit.state)
            self._session.signer.load_key(db)
            parsed = 0
            if outcomes:
                parsed = save_outcomes(db, shop, outcomes, visit.revisits, self._resources.settings)
                add_links(db, visit.state, visit.traps, outcomes)
            save_robots(db, shop.id, robots.items())
            if any(known.get(origin, file).text != file.text for origin, file in robots.items()):
                requeue_disallowed(db, shop.id)
            add_traffic(db, shop.id, traffic)
            log_failed_requests(db, shop.id, failed)
            result = job(db)
            visit.traps.save(db, shop.id)
            if visit.refresh_state() != self._saved_state:
                save_state(db, visit.state)
            return result, parsed

        result, parsed = await batches.run(write)
        saved = sum(bool(outcome.page or outcome.is_confirmed) for outcome in outcomes)
        batches.work_done.update({Stage.FETCH: saved, Stage.PARSE: parsed})
        visit.summary.saved += saved
        visit.traps.forget_changes()
        self._saved_state = visit.refresh_state()
        self._saved_robots |= robots
        self._saved_at = time.monotonic()
        return result
