"""Decides which pages of a visit are rendered, and whether what the browser drew can be believed."""

import codecs
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from catalog.offers.model import PageKind
from common import limits
from common.clock import utc_now
from common.compression import gzip_body
from common.processes import ProcessLimitError
from crawler.browser.chromium import NoBrowserError, RenderError, find_chromium
from crawler.browser.render import PageRender, Rendering
from crawler.browser.requests import RequestSender
from crawler.browser.status import RENDER_STATUS, RenderStatus
from crawler.context import ShopContext
from crawler.frontier.entries import UrlState
from crawler.frontier.requeue import UNCONDITIONAL
from crawler.http.client import Response
from crawler.http.errors import FetchError
from crawler.pages.markup import HtmlPage
from crawler.pages.script_signs import has_price
from crawler.urls.skips import Skip
from storage.tables.crawl import frontier
from storage.tables.shops import page as page_table

OpenPage = Callable[[str, bytes, Mapping[str, str]], Awaitable[HtmlPage]]


class RenderedPage(NamedTuple):
    page: HtmlPage
    moved_to: str | None = None
    """Where its scripts sent the visitor, in place of showing a price."""


class ScriptRunner:
    """Renders the pages of one visit that need it."""

    def __init__(self, context: ShopContext, open_page: OpenPage) -> None:
        self._context = context
        self._open_page = open_page
        self._sender = RequestSender(context.session)
        self._status: RenderStatus | None = None
        self._is_stored = False
        self._no_browser: str | None = None

    async def requeue_shells(self, is_thorough: bool) -> None:
        """Make the pages due that were stored without the browser they need, if there is one now.

        Those that an earlier release stored are looked for only in a thorough round.
        """
        context, shop_id = self._context, self._context.shop.id
        status = await context.resources.read(lambda db: RENDER_STATUS.get(db, shop_id))
        if not (status.no_browser if status else is_thorough):
            return
        try:
            find_chromium(context.resources.settings)
        except NoBrowserError:
            return
        shells = select(page_table.c.url_id).where(
            page_table.c.shop_id == shop_id, page_table.c.is_current, page_table.c.needs_javascript
        )

        def requeue(db: Connection) -> None:
            are_shells = (frontier.c.id.in_(shells), frontier.c.state == UrlState.FETCHED)
            due = {"due_at": utc_now(), **UNCONDITIONAL}
            if db.execute(update(frontier).where(*are_shells).values(due)).rowcount:
                # A shop's shells are all alike, so most were taken for duplicates.
                are_copies = (frontier.c.shop_id == shop_id, frontier.c.reason == Skip.DUPLICATE)
                queued = {"state": UrlState.QUEUED, "reason": None, "twin_id": None, **due}
                db.execute(update(frontier).where(*are_copies).values(queued))

        await context.writer.commit_with(requeue)

    async def is_needed_for(self, page: HtmlPage) -> bool:
        """Whether the page lacks what scripts may add. Where they draw prices, any page without one does."""
        reading = page.readings.get(page.address)
        has_other_source = self._context.state.has_catalog or self._context.shop.feed_url
        if reading is None or has_other_source or page.is_noindex or reading.is_not_found:
            return False
        if reading.needs_javascript:
            return True
        if not page.has_scripts or has_price(reading):
            return False
        if self._is_dead_end_front(page):
            page.readings[page.address] = replace(reading, needs_javascript=True)
            return True
        return reading.kind is not PageKind.LISTING and (await self._known()).is_needed

    def _is_dead_end_front(self, page: HtmlPage) -> bool:
        """Whether it is the front page, and links to no other page of the shop."""
        scope = self._context.scope
        if page.address != scope.front:
            return False
        links = (scope.normalise(href, page.base_url) for href in page.hrefs)
        return not any(link and link != page.address and scope.has_host(link.host) for link in links)

    async def render(self, response: Response, shell: HtmlPage, had_offers: bool) -> RenderedPage:
        """Return the rendered page, or the shell if there is no browser.

        Raises FetchError if the page's price is unknown, rather than absent.
        """
        try:
            rendering, page = await self._run(response, shell)
        except NoBrowserError as error:
            self._no_browser = str(error)
            await self._remember(no_browser=self._no_browser)
            self._context.summary.report(f"Some pages need JavaScript. {error}")
            if had_offers and (await self._known()).is_needed:
                raise RenderError("it needs JavaScript, and there is no browser") from error
            return RenderedPage(shell)
        reading = page.readings.get(page.address)
        if reading and has_price(reading):
            await self._remember(is_needed=True, no_browser=None, obstacle=None)
            return RenderedPage(page)
        has_gained_links = self._is_dead_end_front(shell) and not self._is_dead_end_front(page)
        await self._remember(is_needed=has_gained_links or (await self._known()).is_needed, no_browser=None)
        if reading is None:
            return RenderedPage(page)
        await self._check_unpriced(rendering, page, had_offers)
        return RenderedPage(page, rendering.moved_to)

    async def _check_unpriced(self, rendering: Rendering, page: HtmlPage, had_offers: bool) -> None:
        """Raise FetchError if the page may lack its price only because a request got no answer."""
        reading = page.readings[page.address]
        is_empty = reading.needs_javascript or not page.hrefs
        has_left = reading.is_not_found or rendering.moved_to
        if rendering.failed and (had_offers or is_empty or has_left):
            raise FetchError(rendering.failed[0])
        if has_left or not is_empty:
            return
        obstacle = next(iter(rendering.forbidden + rendering.unsent), None)
        if obstacle:
            await self._remember(obstacle=obstacle[: limits.FAILURE_TEXT_LENGTH])
        if had_offers and (obstacle or reading.kind is PageKind.OTHER):
            raise RenderError(obstacle or "its scripts draw no product")

    async def _run(self, response: Response, shell: HtmlPage) -> tuple[Rendering, HtmlPage]:
        context = self._context
        if self._no_browser:
            raise NoBrowserError(self._no_browser)
        find_chromium(context.resources.settings)
        headers = response.headers | {"content-type": "text/html; charset=utf-8"}
        opened: dict[str, HtmlPage] = {}

        async def open_html(html: str) -> HtmlPage:
            if html not in opened:
                body = _encode(html)
                if len(body) > limits.PAGE_BYTES:
                    raise RenderError(f"its scripts draw more than {limits.PAGE_BYTES // limits.MB} MB")
                opened.clear()
                try:
                    opened[html] = await self._open_page(response.url, gzip_body(body), headers)
                except ProcessLimitError as error:
                    raise RenderError(f"once it is rendered, {error}") from error
            return opened[html]

        async def is_complete(html: str) -> bool:
            page = await open_html(html)
            reading = page.readings.get(page.address)
            return reading is None or has_price(reading) or reading.kind is PageKind.LISTING

        document = replace(response, headers=headers, body=_encode(shell.decode()))
        async with context.resources.browsers.page(context.scope.rules.locale) as blank:
            rendering = await PageRender(document, self._sender, context.scope.is_own).run(blank, is_complete)
        return rendering, await open_html(rendering.html)

    async def _known(self) -> RenderStatus:
        if self._status is None:
            context = self._context
            stored = await context.resources.read(lambda db: RENDER_STATUS.get(db, context.shop.id))
            self._status = stored or RenderStatus()
            self._is_stored = stored is not None
        return self._status

    async def _remember(self, **changes: Any) -> None:
        status, context = replace(await self._known(), **changes), self._context
        if status != self._status or not self._is_stored:
            self._status, self._is_stored = status, True
            await context.writer.commit_with(lambda db: RENDER_STATUS.set(db, status, context.shop.id))


def _encode(html: str) -> bytes:
    """Encode with a byte order mark, which outranks the encoding that the page or a rule file names."""
    return codecs.BOM_UTF8 + html.encode(errors="replace")
