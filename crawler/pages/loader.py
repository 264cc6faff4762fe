"""Requests a page and opens what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from catalog import limits
from crawler.clerk import in_thread
from crawler.context import VisitContext
from crawler.frontier.entries import Entry
from crawler.net.client import Reply, Wanted
from crawler.net.errors import FetchError
from crawler.net.session import REFUSALS, Screen
from crawler.pages.challenge import has_challenge_header
from crawler.pages.markup import Page, is_html, looks_like_html, open_page
from crawler.plan import PageReading
from crawler.urls import known
from crawler.urls.normal import address_of
from crawler.urls.reasons import Skip
from crawler.urls.scope import Source
from site_rules.nesting import has_few_tags

# Building the tree of a larger page, or of one that is nearly all tags, would hold up the other shops.
_QUICK_BYTES = 400 * limits.KB


@dataclass(slots=True)
class Answer:
    reply: Reply
    """Has only the URL if there is an error."""
    error: FetchError | None = None
    page: Page | None = None
    """Of a successful answer in HTML that is the shop's own."""
    is_challenge: bool = False
    is_maintenance: bool = False

    @property
    def is_refusal(self) -> bool:
        return self.is_challenge or self.reply.status in REFUSALS

    @property
    def is_sound(self) -> bool:
        is_the_shops = not (self.error or self.is_challenge or self.is_maintenance)
        return is_the_shops and (self.reply.is_success or self.reply.status == 304)

    @property
    def is_outage(self) -> bool:
        return self.is_maintenance or self.reply.status >= 500

    @property
    def cause(self) -> str:
        if self.error:
            return str(self.error)
        if self.is_maintenance:
            return "it answers with a maintenance page"
        return "it answers with a challenge page" if self.is_challenge else f"it answers {self.reply.status}"


def conditions_of(etag: str | None, modified: str | None) -> dict[str, str]:
    """The headers that make a request conditional."""
    headers = {"If-None-Match": etag, "If-Modified-Since": modified}
    return {name: value for name, value in headers.items() if value}


def validators_of(reply: Reply) -> tuple[str | None, str | None]:
    """The ETag and Last-Modified, if they can be sent back."""
    etag, modified = (reply.headers.get(name, "").partition("\n")[0] for name in ("etag", "last-modified"))
    return _sendable(etag), _sendable(modified)


def _sendable(value: str) -> str | None:
    fits = 0 < len(value) < limits.VALIDATOR_LENGTH
    return value if fits and value.isascii() and value.isprintable() else None


class Loader:
    def __init__(self, context: VisitContext) -> None:
        self._context = context
        self._wanted = Wanted(
            accept="text/html,application/xhtml+xml;q=0.9,*/*;q=0.1",
            limit=limits.PAGE_BYTES,
            seconds=limits.FETCH_SECONDS,
            takes_type=is_html,
        )

    async def load_entry(self, entry: Entry, screen: Screen | None = None) -> Answer:
        screen = screen or (lambda url: self._screen(url, entry.source))
        return await self.load(entry.url, conditions_of(entry.etag, entry.modified), screen)

    async def load(self, url: str, headers: Mapping[str, str] = {}, screen: Screen | None = None) -> Answer:
        """Raises only HaltError and StorageError."""
        context = self._context
        try:
            reply = await context.session.get(url, self._wanted_at(url), headers, screen or self._screen)
        except FetchError as error:
            return Answer(Reply(url=url), error)
        answer = Answer(reply, is_challenge=has_challenge_header(reply.headers))
        if reply.is_success:
            context.session.pace.note_latency(reply.latency)
        content_type = reply.headers.get("content-type", "")
        may_be_page = reply.is_success or reply.status in (*REFUSALS, 503)
        if (
            may_be_page
            and reply.body
            and is_html(content_type)
            and (content_type or looks_like_html(reply.body))
        ):
            page = await self.open(reply.url, reply.body, reply.headers)
            answer.is_challenge |= page.is_challenge
            answer.is_maintenance = page.is_maintenance and not answer.is_challenge
            answer.page = page if answer.is_sound else None
        return answer

    async def open(self, url: str, body: bytes, headers: Mapping[str, str]) -> Page:
        scope = self._context.scope
        arguments = (url, scope.respell(address_of(url)), body, headers, scope.rules)
        if len(body) < _QUICK_BYTES and has_few_tags(body):
            return open_page(*arguments)
        return await in_thread(self._context.commons.short_work, open_page, *arguments)

    async def read(self, page: Page) -> PageReading:
        """The parser's judgement, for the few decisions that cannot wait for its verdict."""
        commons = self._context.commons
        arguments = (
            page.body,
            str(page.address),
            page.headers.get("content-type"),
            self._context.scope.rules,
        )
        return await in_thread(commons.short_work, commons.readers.read_page, *arguments)

    def _wanted_at(self, url: str) -> Wanted:
        """A cookie set for `?currency=USD` would switch every later page, unless the operator chose it."""
        address = address_of(url) if "?" in url else None
        names_currency = address and any(known.is_currency_name(p.name) for p in address.parameters)
        if names_currency and address != self._context.scope.home:
            return replace(self._wanted, keeps_cookies=False)
        return self._wanted

    def _screen(self, url: str, source: str = Source.LINK) -> Skip | None:
        """A start URL passes the skips, and so does where it leads; but no redirect leads to an action."""
        scope = self._context.scope
        address = scope.respell(address_of(url))
        is_chosen = source in (Source.START, Source.NEXT, Source.OPERATOR)
        reason = scope.skip(address, Source.OPERATOR if is_chosen else Source.LINK)
        # The shop may well answer in a language of its own choice.
        return scope.skip_by_rules(address) if reason is Skip.OTHER_LOCALE else reason
