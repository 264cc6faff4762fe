"""Requests a page, and has a parser process read what comes back."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, TypeVar

from common import limits, url_words
from common.compression import gzip_body
from common.processes import ProcessLimitError, Reused
from common.text import digest_of
from common.urls import split_url
from crawler.context import ShopContext
from crawler.frontier.entries import FrontierEntry
from crawler.http.client import RequestOptions, Response
from crawler.http.errors import FetchError, NotRequestedError, RedirectLoopError
from crawler.http.session import REFUSALS, RedirectFilter
from crawler.pages.markup import (
    HtmlPage,
    has_challenge_header,
    is_html,
    looks_like_html,
    parse_page,
    parse_text,
)
from crawler.pages.scripts import ScriptRunner
from crawler.urls.scope import UrlSource
from crawler.urls.skips import Skip
from parser.extract import limit_error_result, submit_page
from parser.models import ParseResult, Shopper

T = TypeVar("T")


@dataclass
class PageResult:
    """What came of requesting a page: a parsed page, another kind of answer, or an error."""

    response: Response
    """Has only the URL if there is an error."""
    error: FetchError | None = None
    page: HtmlPage | None = None
    """Of a successful answer in HTML that is the shop's own."""
    is_challenge: bool = False
    is_maintenance: bool = False
    unreadable: str | None = None
    """Why a successful answer in HTML has no `page`: a clause on the limit that it is past."""

    @cached_property
    def body_hash(self) -> str:
        # Three times as fast as `digest_of` where the processor has instructions for it, as most do.
        return sha256(self.response.body).hexdigest()[:32]

    def pack(self) -> bytes:
        """Return the body gzipped, and keep only that form and its hash."""
        response = self.response
        if response.body or response.gzipped is None:
            _ = self.body_hash
            response.gzipped, response.body = response.gzipped or gzip_body(response.body), b""
        return response.gzipped

    def repeats(self, entry: FrontierEntry) -> bool:
        """Whether it is the product page that is stored, byte for byte, and so says no more than a 304."""
        response = self.response
        is_plain = response.status == 200 and self.is_usable and "x-robots-tag" not in response.headers
        is_stored = entry.has_offers and not entry.reason and response.url == entry.url
        return is_plain and is_stored and entry.body_hash == self.body_hash

    @property
    def is_refusal(self) -> bool:
        return self.is_challenge or self.response.status in REFUSALS

    @property
    def is_usable(self) -> bool:
        is_the_shops = not (self.error or self.is_challenge or self.is_maintenance)
        return is_the_shops and (self.response.is_success or self.response.status == 304)

    @property
    def is_not_found(self) -> bool:
        """Whether it is a "not found" page that came with a successful status."""
        return self.page is not None and self.page.is_not_found

    @property
    def is_outage(self) -> bool:
        return self.is_maintenance or self.response.status >= 500

    @property
    def cause(self) -> str:
        if self.error:
            return str(self.error)
        if self.is_not_found:
            return 'it answers with a "not found" page'
        if self.is_maintenance:
            return "it answers with a maintenance page"
        return (
            "it answers with a challenge page" if self.is_challenge else f"it answers {self.response.status}"
        )


def conditions_of(etag: str | None, modified: str | None) -> dict[str, str]:
    """The headers that make a request conditional."""
    headers = {"If-None-Match": etag, "If-Modified-Since": modified}
    return {name: value for name, value in headers.items() if value}


def validators_of(response: Response) -> tuple[str | None, str | None]:
    """The ETag and Last-Modified, if they can be sent back."""
    etag, modified = (response.headers.get(name, "").partition("\n")[0] for name in ("etag", "last-modified"))
    return _sendable(etag), _sendable(modified)


def _sendable(value: str) -> str | None:
    fits = 0 < len(value) < limits.VALIDATOR_LENGTH
    return value if fits and value.isascii() and value.isprintable() else None


def _with_page(result: PageResult, page: HtmlPage) -> PageResult:
    result.is_challenge |= page.is_challenge
    result.is_maintenance = page.is_maintenance and not result.is_challenge
    result.page = page if result.is_usable else None
    return result


class PageLoader:
    """Requests pages through the shop's session, and parses them in the parser pool."""

    def __init__(self, context: ShopContext) -> None:
        self._context = context
        self.scripts = ScriptRunner(context, self.open)
        self._rules = Reused(context.scope.rules)
        self._options = RequestOptions(
            accept="text/html,application/xhtml+xml;q=0.9,*/*;q=0.1",
            limit=limits.PAGE_BYTES,
            seconds=limits.FETCH_SECONDS,
            takes_type=is_html,
        )

    async def load_entry(
        self, entry: FrontierEntry, redirect_filter: RedirectFilter | None = None
    ) -> PageResult:
        return await self.parse(await self.request_entry(entry, redirect_filter), entry)

    async def load(
        self, url: str, headers: Mapping[str, str] = {}, redirect_filter: RedirectFilter | None = None
    ) -> PageResult:
        """Request and parse a page. Raises only StopCrawlError, StorageError and ProcessStartError."""
        return await self.parse(await self._request(url, headers, redirect_filter or self._filter_redirect))

    async def request_entry(
        self, entry: FrontierEntry, redirect_filter: RedirectFilter | None = None
    ) -> PageResult:
        redirect_filter = redirect_filter or (lambda url: self._filter_redirect(url, entry.source))
        return await self._request(entry.url, conditions_of(entry.etag, entry.modified), redirect_filter)

    async def _request(
        self, url: str, headers: Mapping[str, str], redirect_filter: RedirectFilter
    ) -> PageResult:
        session = self._context.session
        try:
            response = await session.get(url, self._options_for(url), headers, redirect_filter)
        except FetchError as error:
            return PageResult(Response(url=url), error)
        if response.is_success:
            session.throttle.note_latency(response.latency)
        return PageResult(response, is_challenge=has_challenge_header(response.headers))

    async def parse(self, result: PageResult, entry: FrontierEntry | None = None) -> PageResult:
        """Complete an answer with what its HTML holds. Render it if need be, and follow its scripts away.

        `entry` tells whether the body is known already.
        """
        for _ in range(limits.RENDER_REDIRECTS + 1):
            shell = (await self._parse_html(result, entry)).page
            if shell is None or not await self.scripts.is_needed_for(shell):
                return result
            result, target = await self._render(result, shell, entry)
            if target is None:
                return result
            if reason := self._filter_redirect(target, entry.source if entry else UrlSource.LINK):
                return PageResult(Response(url=target), NotRequestedError(target, reason, True, True))
            result = await self._request(target, {}, self._filter_redirect)
            result.response.is_temporary = True
        error = RedirectLoopError(f"its scripts redirect more than {limits.RENDER_REDIRECTS} times")
        return PageResult(Response(url=result.response.url), error)

    async def _render(
        self, result: PageResult, shell: HtmlPage, entry: FrontierEntry | None
    ) -> tuple[PageResult, str | None]:
        """Return the result with the rendered page for its body, and where its scripts redirect to."""
        response = result.response
        # A 304 for the shell would say nothing of what its scripts fetch.
        for validator in ("etag", "last-modified"):
            response.headers.pop(validator, None)
        had_offers = entry is not None and entry.has_offers
        try:
            page, target = await self.scripts.render(response, shell, had_offers)
        except FetchError as error:
            if entry is None or had_offers or shell.address != self._context.scope.front:
                return PageResult(Response(url=response.url), error), None
            # The sitemap may still lead to pages that work.
            self._context.summary.warn(f"{response.url} was not rendered: {error}.")
            return result, None
        if page is shell:
            return result, None
        page.logo_links = shell.logo_links
        rendered = replace(response, headers=dict(page.headers), body=page.body, gzipped=page.gzipped)
        return _with_page(PageResult(rendered), page), target

    async def _parse_html(self, result: PageResult, entry: FrontierEntry | None) -> PageResult:
        response = result.response
        content_type = response.headers.get("content-type", "")
        may_be_page = response.body and (response.is_success or response.status in (*REFUSALS, 503))
        if not (may_be_page and is_html(content_type) and (content_type or looks_like_html(response.body))):
            return result
        was_unreadable = entry and entry.reason == Skip.UNREADABLE and not entry.failures
        if entry and was_unreadable and entry.body_hash == self.fingerprint(result):
            result.unreadable = entry.detail
            return result
        is_unchanged = entry and entry.has_offers and entry.body_hash == result.body_hash
        with_offers, is_front = result.is_usable and not is_unchanged, entry is not None and entry.depth == 0
        try:
            page = await self.open(response.url, result.pack(), response.headers, with_offers, is_front)
        except ProcessLimitError as error:
            result.unreadable = str(error) if result.is_usable else None
            return result
        return _with_page(result, page)

    def fingerprint(self, result: PageResult) -> str:
        """A digest of all that decides whether a body can be read within the limits."""
        bounds = (limits.HTML_SECONDS, limits.PAGE_SECONDS, limits.PARSER_MEMORY_BYTES)
        return digest_of(repr((result.body_hash, self._context.shop.rules_version, bounds)))

    async def open(
        self,
        url: str,
        gzipped: bytes,
        headers: Mapping[str, str],
        with_offers: bool = True,
        with_logo: bool = False,
    ) -> HtmlPage:
        """Parse a body for its links and offers. Raises ProcessLimitError."""
        scope = self._context.scope
        address, shopper = scope.respell(split_url(url)), self._shopper() if with_offers else None
        templates = self._context.templates
        markup = await self._in_parser(
            parse_page, url, address, gzipped, headers, self._rules, shopper, templates, with_logo
        )
        return HtmlPage(
            **vars(markup), address=address, gzipped=gzipped, headers=headers, encoding=scope.rules.encoding
        )

    async def read(self, page: HtmlPage) -> ParseResult:
        """The page's offers. It is parsed again only if they were left out, or its address has changed."""
        if page.address not in page.readings:
            context = self._context
            source = (page.body, str(page.address), page.headers.get("content-type"))
            future = submit_page(
                context.resources.parsers, *source, context.scope.rules, self._shopper(), context.templates
            )
            try:
                page.readings[page.address] = await asyncio.wrap_future(future)
            except ProcessLimitError as error:
                page.readings[page.address] = limit_error_result(error)
        return page.readings[page.address]

    async def shown_text(self, page: HtmlPage) -> str:
        """The text that the page shows, or none if it is past a limit. Few pages are asked for theirs."""
        source = (page.body, str(page.address), page.headers.get("content-type"))
        with suppress(ProcessLimitError):
            return await self._in_parser(parse_text, *source, self._context.scope.rules)
        return ""

    async def _in_parser(self, function: Callable[..., T], *arguments: Any) -> T:
        parsers = self._context.resources.parsers
        return await asyncio.wrap_future(parsers.submit(function, *arguments, seconds=limits.HTML_SECONDS))

    def _shopper(self) -> Shopper:
        return Shopper(self._context.resources.settings.country)

    def _options_for(self, url: str) -> RequestOptions:
        """Return the request's options.

        Cookies set for `?currency=USD` are dropped: they switch all pages.
        """
        address = split_url(url) if "?" in url else None
        names_currency = address and any(url_words.is_currency_name(p.name) for p in address.parameters)
        if names_currency and address != self._context.scope.home:
            return replace(self._options, keeps_cookies=False)
        return self._options

    def _filter_redirect(self, url: str, source: str = UrlSource.LINK) -> Skip | None:
        """Say why a redirect must not be followed. That of a start URL may lead anywhere but to an action."""
        scope = self._context.scope
        address = scope.respell(split_url(url))
        is_chosen = source in (UrlSource.START, UrlSource.NEXT, UrlSource.OPERATOR)
        reason = scope.skip(address, UrlSource.OPERATOR if is_chosen else UrlSource.LINK)
        # The shop may well answer in a language of its own choice.
        return scope.skip_by_rules(address) if reason is Skip.OTHER_LOCALE else reason
