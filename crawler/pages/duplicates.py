"""Finds the page that a new URL repeats: itself without a session id, its canonical link, or a similar URL.

Every such hint is checked. Two product pages are one only if the parser reads the same offers in both, so
variants that share a canonical link stay apart.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from catalog.offers.model import PageKind
from common import url_words
from common.processes import ProcessLimitError
from common.urls import NormalizedUrl, QueryParameter, normalize_url, split_url
from crawler.context import ShopContext
from crawler.frontier.entries import FrontierEntry, UrlState
from crawler.pages.loader import PageLoader, PageResult
from crawler.pages.markup import HtmlPage
from crawler.urls.session_ids import SessionSegment, is_token
from crawler.urls.shapes import shape_of
from parser.models import ParseResult

_STEPS_ADDED = 2


class UrlSuffixIndex:
    """Remembers URLs by their ending: `/sale/mug` and `/kitchen/mug/reviews` may repeat `/kitchen/mug`."""

    def __init__(self, capacity: Callable[[], int]) -> None:
        self._capacity = capacity
        self._first: dict[int, str] = {}

    @property
    def room(self) -> int:
        return max(0, self._capacity() - len(self._first))

    def remember(self, address: NormalizedUrl) -> None:
        if not self.room:
            del self._first[next(iter(self._first))]
        self._first.setdefault(hash(_ending(address)), str(address))

    def relative_of(self, address: NormalizedUrl) -> str | None:
        """The URL of an earlier page that ends alike, or that this one only adds steps to."""
        if url := self._first.get(hash(_ending(address))):
            return url
        for steps in range(1, _STEPS_ADDED + 1):
            path = "".join(f"/{segment}" for segment in address.segments[:-steps])
            url = path and self._first.get(hash(_ending(address._replace(path=path))))
            if url and url.partition("?")[0].rstrip("/").endswith(path):
                return url
        return None


def _ending(address: NormalizedUrl) -> Hashable:
    if any(url_words.is_identity_name(parameter.name) for parameter in address.parameters):
        return address.parameters
    steps = address.path.rstrip("/").rsplit("/", 2)
    says_little = steps[-1].isdecimal() or steps[-1].startswith("index.")
    return (*steps[-2 if says_little else -1 :], address.parameters)


_FAILED_LOOKUPS = 5
_FALSE_CANONICALS = 5
# What a wrong hint costs a pair of URL shapes, on a product page and on another, and their budget.
_FALSE_RELATIVE, _NO_PRODUCT, _FALSE_RELATIVES = 8, 1, 32
_REMEMBERED_PAGES, _FOR_EACH_SHOP, _FROM_EARLIER_VISITS = 50_000, 200, 2000
_WORD_WITH_DIGITS = re.compile(r"\b[^\W\d]*+\d\w*+")


@dataclass(slots=True)
class ComparedPage:
    """A page that a new one is compared with."""

    address: NormalizedUrl
    entry: FrontierEntry | None
    page: HtmlPage | None = None
    result: PageResult | None = None
    """Set if it was requested just now."""


@dataclass(slots=True)
class DuplicateCheck:
    """The result of `DuplicateDetector.compare`."""

    original: ComparedPage | None = None
    fetched: list[ComparedPage] = field(default_factory=list)
    """Pages that were requested on the way and belong in the crawl."""


class DuplicateDetector:
    """Compares new pages with their likely originals, and learns which parts of a URL do not matter."""

    def __init__(self, context: ShopContext, loader: PageLoader) -> None:
        self._context = context
        self._loader = loader
        self._failed_lookups: Counter[tuple[str, str]] = Counter()
        self._canonical_credit = _FALSE_CANONICALS
        self._index: UrlSuffixIndex | None = None
        self._false_relatives: Counter[str] = Counter()

    async def compare(self, page: HtmlPage, follows_canonical: bool) -> DuplicateCheck:
        """Try each kind of hint in turn, until one gives the original."""
        comparison = DuplicateCheck()
        for step in self._segments_to_try(page.address):
            await self._try_without_segment(step, page, comparison)
            if comparison.original:
                return comparison
        for parameter in self._context.scope.parameters.undecided(page.address):
            await self._try_without(parameter, page, comparison)
            if comparison.original:
                return comparison
        if page.canonical and follows_canonical and self._canonical_credit > 0:
            await self._try_canonical(page.canonical, page, comparison)
        if comparison.original is None and not self._context.state.has_catalog:
            await self._try_relative(page, comparison)
        return comparison

    def _segments_to_try(self, address: NormalizedUrl) -> list[SessionSegment]:
        """Return the path's possible session ids. None on the front page, which never needs one."""
        scope = self._context.scope
        steps = scope.parameters.undecided_segments(address)
        return [] if any(step.cut(address).path == scope.front.path for step in steps) else steps

    async def _try_without_segment(
        self, step: SessionSegment, page: HtmlPage, comparison: DuplicateCheck
    ) -> None:
        scope, plain, links = self._context.scope, step.cut(page.address), _links(page)
        if all(step.cut(link) in (link, plain) for link in links):
            return
        other = await self._look_at(plain, may_request=True)
        copy = other.page if other.page and step.cut(other.page.address).key == plain.key else None
        if copy and step.changes_between(links, _links(copy)) and await self._read_alike(page, copy):
            copy.address, comparison.original = plain, other
        scope.parameters.note_segment(step, is_session=comparison.original is not None)
        if other.result and (other.entry or comparison.original):
            comparison.fetched.append(other)

    async def _read_alike(self, first: HtmlPage, second: HtmlPage) -> bool:
        ours, theirs = await self._loader.read(first), await self._loader.read(second)
        if _offers_of(ours) or _offers_of(theirs):
            return _offers_of(ours) == _offers_of(theirs)
        return await self._say_the_same(first, second, ignores_numbers=True)

    async def _try_without(
        self, parameter: QueryParameter, page: HtmlPage, comparison: DuplicateCheck
    ) -> None:
        learned = self._context.scope.parameters
        is_suspect = learned.is_suspect(parameter)
        place = (shape_of(page.address), parameter.name)
        if not is_suspect and self._failed_lookups[place] >= _FAILED_LOOKUPS:
            return
        plain = self._context.scope.respell(page.address.without(lambda name: name == parameter.name))
        other = await self._look_at(plain, may_request=is_suspect)
        if other.page is None and other.result is None and not is_suspect:
            self._failed_lookups[place] += 1
            return
        if other.page and await self._are_alike(page, other.page, parameter):
            learned.note_sameness(page.address, parameter)
            comparison.original = other
        else:
            learned.note_difference(page.address, parameter)
        if other.result and (other.entry or comparison.original):
            comparison.fetched.append(other)

    async def _try_canonical(self, href: str, page: HtmlPage, comparison: DuplicateCheck) -> None:
        if href == str(page.address):
            return
        scope = self._context.scope
        address = scope.normalise(href, page.base_url)
        if address is None or address.key in (page.address.key, scope.front.key) or scope.skip(address):
            return
        offers = _offers_of(await self._loader.read(page))
        if not offers:
            return
        other = await self._look_at(address, may_request=True)
        leads_back = other.page is not None and other.page.address.key == page.address.key
        theirs = _offers_of(await self._loader.read(other.page)) if other.page and not leads_back else None
        self._canonical_credit += 1 if theirs else -1
        if theirs == offers:
            comparison.original = other
        if other.result and not leads_back:
            comparison.fetched.append(other)

    async def _try_relative(self, page: HtmlPage, comparison: DuplicateCheck) -> None:
        index = self._index = self._index or await self._earlier_products()
        url = index.relative_of(page.address)
        address = split_url(url) if url else None
        if address and address.key != page.address.key:
            place = f"{shape_of(page.address)} {shape_of(address)}"
            if self._false_relatives[place] < _FALSE_RELATIVES:
                ours = await self._loader.read(page)
                if _offers_of(ours):
                    await self._try_copy_of(address, page, ours, comparison)
                cost = _FALSE_RELATIVE if _offers_of(ours) else _NO_PRODUCT
                self._false_relatives[place] += -cost if comparison.original else cost
        if comparison.original is None:
            index.remember(page.address)

    async def _try_copy_of(
        self, address: NormalizedUrl, page: HtmlPage, ours: ParseResult, comparison: DuplicateCheck
    ) -> None:
        """Compare with a page whose URL is similar.

        Pictures must agree too, since colours may differ only so.
        """
        if any(other.address.key == address.key for other in comparison.fetched):
            return
        other = await self._look_at(address, may_request=False)
        if other.page and other.page.address.key != page.address.key:
            theirs = await self._loader.read(other.page)
            if _offers_of(ours) == _offers_of(theirs) and _pictures_of(ours) <= _pictures_of(theirs):
                comparison.original = other
            if other.result:
                comparison.fetched.append(other)

    async def _earlier_products(self) -> UrlSuffixIndex:
        context = self._context
        index = UrlSuffixIndex(lambda: context.resources.share_of(_REMEMBERED_PAGES, _FOR_EACH_SHOP))
        if context.state.visited_at:
            for url, *_ in await context.frontier.product_pages(min(index.room, _FROM_EARLIER_VISITS)):
                index.remember(split_url(url))
        return index

    async def _look_at(self, address: NormalizedUrl, may_request: bool) -> ComparedPage:
        """Get the page at an address: its stored copy if this visit made it, else by a request."""
        context = self._context
        await context.writer.commit_pages()
        entry, copy = await context.frontier.find_with_page(address)
        candidate = ComparedPage(address, entry)
        if copy and copy.confirmed_at >= context.started_at:
            with suppress(ProcessLimitError):
                candidate.page = await self._loader.open(copy.url, copy.gzipped, copy.headers)
            return candidate
        if entry is None:
            is_wanted = may_request and not context.scope.skip(address)
        elif entry.state == UrlState.FETCHED:
            is_wanted = may_request or entry.has_offers
        else:
            is_wanted = entry.is_waiting and not entry.failures
        if is_wanted and context.count_page():
            candidate.result = await self._loader.load(str(address))
            candidate.page = candidate.result.page
        return candidate

    async def _are_alike(self, first: HtmlPage, second: HtmlPage, parameter: QueryParameter) -> bool:
        ours, theirs = await self._loader.read(first), await self._loader.read(second)
        if _offers_of(ours) or _offers_of(theirs):
            return _offers_of(ours) == _offers_of(theirs)
        if [offer.price for offer in ours.offers] != [offer.price for offer in theirs.offers]:
            return False
        if _links(first, parameter.name) != _links(second, parameter.name):
            return False
        # Beside a likely session id numbers may differ, by a clock or a counter.
        return await self._say_the_same(first, second, ignores_numbers=is_token(parameter))

    async def _say_the_same(self, first: HtmlPage, second: HtmlPage, ignores_numbers: bool) -> bool:
        texts = [await self._loader.shown_text(page) for page in (first, second)]
        if ignores_numbers:
            texts = [_WORD_WITH_DIGITS.sub("", text) for text in texts]
        return bool(texts[0].strip()) and texts[0] == texts[1]


def _offers_of(reading: ParseResult) -> frozenset[Hashable]:
    """What tells one product page's offers from another's. Empty for any other kind of page."""
    return frozenset(
        (o.title, o.price, o.currency, o.availability, o.condition, o.sku, o.gtin, o.variant, o.variant_id)
        for o in (reading.offers if reading.kind is PageKind.PRODUCT else ())
    )


def _pictures_of(reading: ParseResult) -> set[str]:
    return {offer.image_url.rpartition("/")[2] for offer in reading.offers if offer.image_url}


def _links(page: HtmlPage, name: str | None = None) -> set[NormalizedUrl]:
    found = (normalize_url(href, page.base_url) for href in page.hrefs)
    return {address.without(lambda other: other == name) for address in found if address}
