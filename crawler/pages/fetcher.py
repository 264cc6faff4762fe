"""Fetches the page of a frontier entry and decides what becomes of it."""

import logging
from collections.abc import Iterable

from catalog.offers.model import PageKind
from common import url_words
from common.clock import utc_now
from common.errors import NakupError
from common.urls import NormalizedUrl, split_url
from crawler.context import ShopContext
from crawler.frontier import outcomes
from crawler.frontier.entries import FrontierEntry
from crawler.frontier.outcomes import FetchOutcome
from crawler.http.client import Response
from crawler.http.errors import NotRequestedError, RedirectLoopError, TooLargeError
from crawler.pages.circuit_breaker import CircuitBreaker
from crawler.pages.duplicates import DuplicateDetector
from crawler.pages.links import LinkFinder, SeenLinks
from crawler.pages.loader import PageLoader, PageResult, validators_of
from crawler.pages.markup import HtmlPage
from crawler.urls.scope import UrlSource
from crawler.urls.shapes import selectors_of
from crawler.urls.skips import Skip
from storage.pages import FetchedPage

log = logging.getLogger(__name__)

_REMEMBERED_LINKS, _FOR_EACH_SHOP = 500_000, 1000
_KEPT_HEADERS = (
    "content-type",
    "content-language",
    "etag",
    "last-modified",
    "link",
    "server",
    "x-robots-tag",
)
_GONE = (404, 410)
_CHOSEN = (UrlSource.START, UrlSource.NEXT, UrlSource.OPERATOR)


class PageFetcher:
    """Turns the answer for each frontier entry into an outcome for the shop's writer."""

    def __init__(self, context: ShopContext) -> None:
        self._context = context
        self.loader = PageLoader(context)
        self.breaker = CircuitBreaker(context, self.loader)
        self._duplicates = DuplicateDetector(context, self.loader)
        seen = SeenLinks(lambda: context.resources.share_of(_REMEMBERED_LINKS, _FOR_EACH_SHOP))
        currency = context.resources.settings.currency
        self._links = LinkFinder(context.scope, seen, context.session.is_disallowed, currency)
        self._reported_notes: set[str] = set()

    async def fetch(self, entry: FrontierEntry) -> None:
        """Take a page its whole way: fetch it, parse it once for links and offers, and store all three.

        The shop's writer commits the result together with the next few pages.
        """
        try:
            fetched = await self.loader.request_entry(entry)
            if fetched.repeats(entry):
                entry.etag, entry.modified = validators_of(fetched.response)
                self._store_unchanged(entry, fetched.response)
            else:
                await self.store(entry, await self.loader.parse(fetched, entry))
        except NakupError:
            raise
        except Exception as error:
            # Left due, the page would break off every visit at the same place.
            log.exception("%s could not be handled.", entry.url)
            self.fail(entry, f"Nakup met an error of its own ({error!r})")

    async def store(self, entry: FrontierEntry, result: PageResult, follows_canonical: bool = True) -> None:
        """Hand the writer the outcome of a result. Raise StopCrawlError if the shop is blocked or down."""
        context, response = self._context, result.response
        if result.is_not_found and entry.depth == 0:
            self.breaker.doubt_front_page()
        if isinstance(result.error, NotRequestedError):
            self._store_unrequested(entry, result.error)
        elif (response.status in _GONE and not result.is_challenge) or (
            entry.has_offers and result.is_not_found
        ):
            if entry.has_offers and entry.body_hash:
                await self.breaker.check_front_page()
            context.writer.add(outcomes.gone(entry, result.cause, context.revisits))
        elif not result.is_usable:
            self.fail(entry, result.cause)
            is_its_own = isinstance(result.error, TooLargeError | RedirectLoopError)
            if result.is_refusal or result.is_outage or (result.error and not is_its_own):
                await self.breaker.note_failure(result, entry)
        elif result.unreadable:
            self._store_unreadable(entry, result, result.unreadable)
        elif result.page:
            self.breaker.note_success(response.url)
            await self._store_page(entry, result.page, result, follows_canonical)
        else:
            self._store_without_html(entry, response)

    def fail(self, entry: FrontierEntry, cause: str) -> None:
        context = self._context
        context.summary.errors += 1
        context.summary.report(f"{entry.url} was not fetched: {cause}.")
        context.writer.add(outcomes.failed(entry, cause, context.revisits))

    def _store_unreadable(self, entry: FrontierEntry, result: PageResult, cause: str) -> None:
        context, summary = self._context, self._context.summary
        summary.errors += 1
        summary.read += 1
        summary.unreadable += 1
        summary.warn(f"{entry.url} cannot be read: {cause}.")
        context.writer.add(
            outcomes.unreadable(entry, cause, self.loader.fingerprint(result), context.revisits)
        )

    def _store_unchanged(self, entry: FrontierEntry, response: Response) -> None:
        context = self._context
        self.breaker.note_success(response.url)
        context.summary.unchanged += 1
        context.writer.add(outcomes.unchanged(entry, context.revisits))

    def _store_without_html(self, entry: FrontierEntry, response: Response) -> None:
        context = self._context
        if response.status == 304 and entry.body_hash:
            self._store_unchanged(entry, response)
        elif entry.has_offers or not (response.is_unread or response.body):
            self.fail(entry, f"it answers {response.status} with no HTML")
        else:
            context.writer.add(outcomes.skipped(entry, Skip.NOT_HTML))

    def _store_unrequested(self, entry: FrontierEntry, error: NotRequestedError) -> None:
        context = self._context
        if not error.is_redirect:
            context.writer.add(outcomes.skipped(entry, error.reason))
            return
        # A login wall or a page elsewhere says nothing of the product.
        is_to_a_list = error.reason not in (Skip.ACTION, Skip.OTHER_HOST, Skip.TRACKING) and (
            not error.is_temporary or error.reason is Skip.SEARCH or _is_above(split_url(error.url), entry)
        )
        if entry.has_offers and entry.body_hash and not is_to_a_list:
            self.fail(entry, str(error))
        else:
            context.writer.add(outcomes.moved(entry, error.url, context.revisits, may_be_accident=True))

    async def _store_page(
        self, entry: FrontierEntry, page: HtmlPage, result: PageResult, follows_canonical: bool
    ) -> None:
        context, response = self._context, result.response
        if response.url != entry.url and page.address.key != entry.url_hash:
            asked = split_url(entry.url)
            if _only_adds_noise(asked, page.address):
                page.address = asked
            elif target := await self._follow_move(entry, page, response):
                entry = target
            else:
                return
        entry.url = str(page.address)
        is_compared = not entry.has_offers and entry.source not in _CHOSEN
        if is_compared and (original := await self._original_of(entry, page, follows_canonical)):
            context.writer.add(outcomes.duplicate(entry, original, context.revisits))
            return
        outcome = await self._keep(entry, page, result)
        if not context.state.has_catalog and entry.source != UrlSource.CATALOG:
            outcome.links, entry.links_hash = self._links.links_of(page, entry.idle_pages is not None)
            self._report_notes(entry, page.notes)
        context.writer.add(outcome)

    async def _follow_move(
        self, entry: FrontierEntry, page: HtmlPage, response: Response
    ) -> FrontierEntry | None:
        """Record a redirect, and return the target's entry. Return None if it looks like a passing detour."""
        context = self._context
        # Only a lasting redirect to a product's page can be the product's new address.
        is_lost = response.is_temporary or _is_above(page.address, entry)
        if entry.has_offers and not is_lost:
            is_lost = (await self.loader.read(page)).kind is not PageKind.PRODUCT
        if entry.has_offers and entry.body_hash:
            if await self.breaker.is_catch_all(entry, page):
                self.fail(entry, f"it redirects to {page.address}, as the shop's other products do")
                self.breaker.note_catch_all(page)
                return None
            is_lasting = not response.is_temporary or _is_above(page.address, entry)
            if not (is_lasting or await self._is_part_of_the_shop(page)):
                self.fail(entry, f"it redirects for now to {page.address}, which is no product or list")
                return None
            await self.breaker.check_front_page()
            context.summary.gone += not is_lost
        context.writer.add(outcomes.moved(entry, str(page.address), context.revisits, is_lost))
        return await self._entry_for(page.address, entry)

    async def _is_part_of_the_shop(self, page: HtmlPage) -> bool:
        await self._context.writer.commit_pages()
        entry = await self._context.frontier.find(page.address)
        if entry and entry.kind and (entry.is_hub or entry.depth <= 1 or entry.sitemap_id):
            return True
        return (await self.loader.read(page)).kind is not PageKind.OTHER

    async def _entry_for(self, address: NormalizedUrl, in_place_of: FrontierEntry) -> FrontierEntry:
        context = self._context
        source = UrlSource(in_place_of.source)
        entry = await context.frontier.ensure(
            address, UrlSource.LINK if source == UrlSource.SITEMAP else source, in_place_of
        )
        if entry.fetched_at is None:
            entry.pattern = context.traps.pattern_of(address)
            context.traps.note_fetch(entry.pattern, address)
        return entry

    async def _original_of(
        self, entry: FrontierEntry, page: HtmlPage, follows_canonical: bool
    ) -> FrontierEntry | None:
        """Return the entry that the page duplicates, storing any page that was fetched to find out."""
        comparison = await self._duplicates.compare(page, follows_canonical)
        for other in comparison.fetched:
            other.entry = await self._entry_for(other.address, entry)
            assert other.result is not None
            await self.store(other.entry, other.result, follows_canonical=False)
        original = comparison.original and comparison.original.entry
        return original if original and original.reason != Skip.NOINDEX else None

    async def _keep(self, entry: FrontierEntry, page: HtmlPage, result: PageResult) -> FetchOutcome:
        """Return the outcome for a page that is the shop's own and no duplicate."""
        context, response = self._context, result.response
        if page.is_noindex:
            # A maintenance page is marked so too, and must not delist the offers.
            retires = entry.has_offers and bool((await self.loader.read(page)).offers)
            return outcomes.not_indexed(entry, context.revisits, retires)
        entry.etag, entry.modified = validators_of(response)
        if result.body_hash == entry.body_hash:
            context.summary.unchanged += 1
            return outcomes.unchanged(entry, context.revisits)
        fetched = FetchedPage(
            url_id=entry.id,
            url=entry.url,
            headers={name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers},
            gzipped=result.pack(),
            body_hash=result.body_hash,
            fetched_at=utc_now(),
        )
        reading = await self.loader.read(page)
        context.summary.read += 1
        if reading.error:
            context.summary.unreadable += 1
            context.summary.warn(f"{entry.url}: {reading.error}")
        self._report_notes(entry, reading.notes)
        return outcomes.stored(entry, fetched, reading, context.revisits)

    def _report_notes(self, entry: FrontierEntry, notes: Iterable[str]) -> None:
        """Name the first page of the visit for each note, since a shop's pages share their template."""
        for note in notes:
            if note not in self._reported_notes:
                self._reported_notes.add(note)
                self._context.summary.warn(f"{entry.url}: {note}")


def _only_adds_noise(asked: NormalizedUrl, final: NormalizedUrl) -> bool:
    """Whether a redirect only hung parameters on the URL, as shops do with a session id."""
    added = set(final.parameters) - set(asked.parameters)
    return (
        (asked.site, asked.path) == (final.site, final.path)
        and set(asked.parameters) <= set(final.parameters)
        and added <= set(selectors_of(final))
        and not any(url_words.is_variant_name(p.name) or url_words.is_identity_name(p.name) for p in added)
    )


def _is_above(address: NormalizedUrl, entry: FrontierEntry) -> bool:
    """Whether it is the front page, or a folder that the entry lies in."""
    return not address.parameters and split_url(entry.url).path.startswith(address.path.rstrip("/") + "/")
