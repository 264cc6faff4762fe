"""Visits one shop: a round if one is due, then its due pages and pictures, then its health and next visit."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from catalog.ingest.delisting import delist_after_crawl, delist_missing_pages
from catalog.offers.views import OFFER_IS_SHOWN
from catalog.price_checks.shop_wide_change import (
    MAX_SAMPLE_ROUNDS,
    begin_crawl_check,
    end_crawl_check,
    request_price_sample,
)
from common import limits
from common.clock import utc_now
from common.errors import NakupError
from common.urls import split_url
from crawler.context import ShopContext
from crawler.engine.discovery import CrawlRequest, Discovery, apply_rule_changes
from crawler.engine.exclusions import apply_exclusions
from crawler.engine.shop_move import finish_move, follow_moved_pages, start_move
from crawler.frontier import outcomes
from crawler.frontier.entries import (
    URGENT,
    FrontierEntry,
    UrlState,
    count_due,
    due_entries,
    earliest_due,
)
from crawler.frontier.requeue import release_held
from crawler.frontier.saving import VerdictProgress, apply_verdicts
from crawler.http.errors import StopCrawlError
from crawler.images import ImageFetcher, earliest_image
from crawler.pages.fetcher import PageFetcher
from crawler.reports import why_no_offers
from crawler.resources import await_to_completion, in_thread
from crawler.urls.scope import UrlSource
from crawler.urls.skips import Skip
from parser.templates.stored import load_templates
from site_rules.page_blocks import covers_url
from storage.shops import Health, get_shop, set_health
from storage.tables.crawl import frontier
from storage.tables.offers import offer

_BATCH, _SKIPPING_BATCH = 20, 300
# A verdict ends a wait. Without one, a visit still looks whether its shop was edited or its pages went.
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 4.0
_COUNT_SECONDS = 20


class _Step(NamedTuple):
    entries: list[FrontierEntry]
    progress: VerdictProgress


class PageLoop:
    """Fetches a shop's due pages, one at a time."""

    def __init__(
        self,
        context: ShopContext,
        fetcher: PageFetcher,
        images: ImageFetcher,
        may_continue: Callable[[], bool],
    ) -> None:
        self._context = context
        self._fetcher = fetcher
        self._images = images
        self._may_continue = may_continue
        self._is_skipping = False
        self._counted_at = 0.0
        self._is_new = context.shop.health == Health.NEW
        self.verdicts = 0

    async def run(self) -> bool:
        """Fetch until nothing is due and every page is parsed. Return False if the visit must end sooner."""
        context, wait = self._context, _FIRST_WAIT
        while self._may_continue():
            entries, progress = await self._step()
            if not context.has_pages_left and progress.is_complete:
                return not entries
            if entries and await self._work_through(entries, progress):
                wait = _FIRST_WAIT
            elif not progress.is_complete:
                wait = await self._wait_for_verdicts(wait)
            elif not entries and not await context.writer.commit_with(self._release_held):
                return True
        return False

    async def await_verdicts(self) -> None:
        wait = _FIRST_WAIT
        while self._may_continue() and not (await self._step()).progress.is_complete:
            wait = await self._wait_for_verdicts(wait)

    async def _wait_for_verdicts(self, seconds: float) -> float:
        """Wait for the parse stage, and return how long to wait the next time."""
        await self._context.resources.poller.wait(self._context.shop.id, seconds)
        return min(2 * seconds, _LONGEST_WAIT)

    async def _step(self) -> _Step:
        """Commit what was fetched, take in the parser's verdicts, and get the next entries."""
        context = self._context
        step = await context.writer.commit_with(self._exchange)
        context.writer.handled.clear()
        self.verdicts += step.progress.verdicts
        if step.progress.verdicts:
            self._images.wake()
        return step

    def _exchange(self, db: Connection) -> _Step:
        context, shop = self._context, self._context.shop
        if self._is_new and self._fetcher.breaker.successes:
            set_health(db, shop.id, Health.OK)
            self._is_new = False
        context.templates = load_templates(db, shop.id, context.templates)
        progress = apply_verdicts(db, shop.id, shop.rules_version, context.traps, context.revisits)
        size = _SKIPPING_BATCH if self._is_skipping else _BATCH
        entries = due_entries(db, shop.id, size) if shop.url else []
        if len(entries) < size:
            context.summary.waiting = len(entries)
        elif context.summary.waiting < size or time.monotonic() - self._counted_at > _COUNT_SECONDS:
            context.summary.waiting, self._counted_at = count_due(db, shop.id), time.monotonic()
        return _Step(entries, progress)

    def _release_held(self, db: Connection) -> bool:
        context = self._context
        return not context.state.has_catalog and release_held(db, context.shop.id, context.traps)

    async def _work_through(self, entries: list[FrontierEntry], progress: VerdictProgress) -> bool:
        """Fetch or skip entries until a commit is due. Return whether any was handled."""
        context = self._context
        pages_before = context.summary.pages
        for entry in entries:
            if not (context.has_pages_left and self._may_continue()):
                break
            is_parsed = progress.is_complete and context.summary.pages == pages_before
            if entry.id not in context.writer.handled and await self._is_wanted(entry, is_parsed):
                context.count_page()
                context.summary.waiting = max(0, context.summary.waiting - 1)
                await self._fetcher.fetch(entry)
                if context.writer.is_commit_due:
                    break
        self._is_skipping = context.summary.pages == pages_before and bool(context.writer.handled)
        return bool(context.writer.handled)

    async def _is_wanted(self, entry: FrontierEntry, is_parsed: bool) -> bool:
        """Check an entry against all that was learned since it was queued, and skip it if need be."""
        context, scope, traps = self._context, self._context.scope, self._context.traps
        if entry.due_at == URGENT:
            return True
        address = scope.respell(split_url(entry.url))
        if address.key != entry.url_hash:
            context.writer.add(outcomes.respelled(entry, address))
            await context.frontier.ensure(address, UrlSource(entry.source), entry)
            return False
        if reason := scope.skip(
            address, UrlSource.LINK if entry.source == UrlSource.OPERATOR else entry.source
        ):
            context.writer.add(outcomes.skipped(entry, reason))
            return False
        if entry.twin_id and await self._is_still_duplicate(entry, entry.twin_id):
            return False
        if entry.is_waiting and not entry.failures:
            is_named_by_rules = covers_url(scope.rules, entry.url)
            entry.pattern = traps.pattern_for(entry, address, is_named_by_rules)
            if not traps.allows(entry, entry.pattern, is_named_by_rules):
                if is_parsed or not traps.may_resume(entry.pattern):
                    context.writer.add(outcomes.skipped(entry, Skip.UNPRODUCTIVE))
                return False
            traps.note_fetch(entry.pattern, address)
        return True

    async def _is_still_duplicate(self, entry: FrontierEntry, twin_id: int) -> bool:
        """If the page that this one repeats still has offers, mark it a duplicate again."""
        context = self._context
        await context.writer.commit_pages()
        original = await context.frontier.get(twin_id)
        if (
            original is None
            or not original.has_offers
            or original.state != UrlState.FETCHED
            or original.reason
        ):
            return False
        context.writer.add(outcomes.duplicate(entry, original, context.revisits))
        return True


log = logging.getLogger(__name__)

# How long the worker leaves a shop alone: at first, and at most after doubling with each setback.
_BACKOFF = {
    Health.BLOCKED: (timedelta(hours=6), timedelta(days=7)),
    Health.FAILING: (timedelta(minutes=5), timedelta(hours=6)),
}
# Pages that come due one by one wait this long, to be fetched together.
_BETWEEN_VISITS = timedelta(minutes=15)
_SAVE_SECONDS = 2


class ShopCrawl:
    """Runs the steps of one visit in order."""

    def __init__(self, context: ShopContext, request: CrawlRequest) -> None:
        context.max_pages = request.max_pages
        self._context = context
        self._request = request
        self._fetcher = PageFetcher(context)
        self._images = ImageFetcher(context, self._may_continue)
        self._pages = PageLoop(context, self._fetcher, self._images, self._may_continue)
        self._stop: StopCrawlError | None = None
        self._is_finished = False
        self._has_worked = False

    async def run(self) -> None:
        """Make the visit. If it is cancelled it still commits what it fetched; after an error it does not."""
        context = self._context
        try:
            await self._work()
        except asyncio.CancelledError:
            # An error here must not take the place of the cancellation.
            with suppress(NakupError):
                await self._close()
            raise
        else:
            await await_to_completion(asyncio.ensure_future(self._close()))
        finally:
            await self._images.cancel()
            context.session.close()

    def _may_continue(self) -> bool:
        ends_at = self._request.ends_at
        return not self._context.is_outdated and (ends_at is None or time.monotonic() < ends_at)

    async def _work(self) -> None:
        context = self._context
        try:
            await start_move(context)
            await apply_rule_changes(context)
            await apply_exclusions(context)
            await self._crawl()
            await self._finish_images()
        except StopCrawlError as stop:
            self._stop = stop
            await self._images.cancel()
            with suppress(StopCrawlError):
                await apply_exclusions(context)
            # Pictures on another host are still to be had when only the budget is spent.
            if stop.health is None:
                with suppress(StopCrawlError):
                    await self._pages.await_verdicts()
                    await self._finish_images()

    async def _crawl(self) -> None:
        context, breaker = self._context, self._fetcher.breaker
        await context.writer.commit_with(partial(begin_crawl_check, shop_id=context.shop.id))
        discovery = Discovery(context, self._fetcher, self._request)
        if discovery.is_due:
            await discovery.run()
        self._has_worked = discovery.has_read_a_source
        self._images.wake()
        self._is_finished = await self._pages.run()
        if await apply_exclusions(context) and self._is_finished:
            self._is_finished = await self._pages.run()
        self._is_finished = self._is_finished and await self._review_price_moves()
        await follow_moved_pages(context)
        if self._is_finished:
            context.state.is_drained = True
            await breaker.conclude()
            if discovery.front_page_error and not breaker.successes and not await self._has_open_pages():
                raise discovery.front_page_error
            await finish_move(context)
            if self._pages.verdicts or context.summary.unchanged:
                arguments = (context.resources.database, context.shop.id)
                context.summary.gone += await in_thread(
                    context.resources.short_work, delist_after_crawl, *arguments
                )

    async def _review_price_moves(self) -> bool:
        """Fetch the pages that tell a sale from a shop-wide shift. Returns whether the visit got that far."""
        context, shop_id = self._context, self._context.shop.id
        for _ in range(MAX_SAMPLE_ROUNDS):
            if not await context.writer.commit_with(partial(request_price_sample, shop_id=shop_id)):
                break
            if not await self._pages.run():
                return False
        await context.writer.commit_with(partial(end_crawl_check, shop_id=shop_id, is_complete=True))
        return True

    async def _finish_images(self) -> None:
        finishing = asyncio.ensure_future(self._images.finish())
        try:
            while not (await asyncio.wait([finishing], timeout=_SAVE_SECONDS))[0]:
                await self._context.writer.commit()
            finishing.result()
        finally:
            finishing.cancel()

    async def _close(self) -> None:
        context = self._context
        await self._images.cancel()
        await self._images.save()
        await context.writer.commit()
        arguments = (context.resources.database, context.shop.id)
        context.summary.gone += await in_thread(
            context.resources.short_work, delist_missing_pages, *arguments
        )
        await context.writer.commit_with(self._conclude)
        await context.close()

    def _conclude(self, db: Connection) -> None:
        """Set the shop's health, its problems and the time of its next visit."""
        context, stop = self._context, self._stop
        state, summary, now = context.state, context.summary, utc_now()
        end_crawl_check(db, context.shop.id, is_complete=False)
        state.rest_until = stop.until if stop else None
        if stop and stop.health:
            log.warning("%s: %s", context.shop.name, stop)
            first, longest = _BACKOFF[stop.health]
            state.rest_until = now + min(longest, first * 2 ** min(state.setbacks, 10))
            # A shop that names a time to come back knows better than a guess.
            if state.retry_after and state.retry_after > now + timedelta(minutes=1):
                state.rest_until = state.retry_after
            state.setbacks += 1
            state.next_round_at = None
            set_health(db, context.shop.id, stop.health, str(stop))
        elif self._has_worked or self._fetcher.breaker.successes:
            state.setbacks = 0
            set_health(db, context.shop.id, Health.OK)
        if stop and not stop.health:
            summary.report(str(stop))
        if state.known_urls >= limits.URLS_PER_SHOP:
            most = limits.URLS_PER_SHOP
            summary.report(f"The shop has {most:,} known URLs, which is the limit, so no new page is added.")
        state.next_visit_at = self._next_visit(db, now) if self._is_finished and not stop else now
        problems = dict.fromkeys([*summary.problems, *(state.problems or ())])
        state.problems = list(problems)[: limits.CRAWL_PROBLEMS_KEPT]
        shop = get_shop(db, context.shop.id)
        summary.status, summary.reason = shop.status, shop.health_reason or (str(stop) if stop else None)
        if shop.status == Health.OK and not context.is_outdated and not self._has_offers(db):
            summary.problems.insert(0, why_no_offers(db, shop).note)

    def _next_visit(self, db: Connection, now: datetime) -> datetime | None:
        shop, state = self._context.shop, self._context.state
        soonest = now + min(_BETWEEN_VISITS, self._context.revisits.shortest)
        dues = [max(due, soonest) for due in (earliest_due(db, shop.id), earliest_image(db, shop.id)) if due]
        if shop.url or shop.feed_url:
            dues.append(state.next_round_at or now)
        return min(dues, default=None)

    async def _has_open_pages(self) -> bool:
        """Whether robots.txt still allows a product's page that worked last time."""
        pages = await self._context.frontier.product_pages(20, frontier.c.failures == 0)
        return not all(self._context.session.is_disallowed(page.url) for page in pages)

    def _has_offers(self, db: Connection) -> bool:
        return bool(
            db.scalar(select(exists().where(offer.c.shop_id == self._context.shop.id, OFFER_IS_SHOWN)))
        )
