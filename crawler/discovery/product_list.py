"""Pages through the public product list of a Shopify or WooCommerce shop."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import count
from typing import IO

from sqlalchemy import Connection, select

from catalog.ingest.batch import OfferBatch, normalize_offers
from catalog.ingest.delisting import delist_missing_offers
from catalog.ingest.store import ingest_offers
from catalog.offers.model import Offer, OfferSource
from common import limits, url_words
from common.clock import utc_now
from common.errors import InputError
from common.money import is_with_tax
from common.text import counted, digest_of
from common.urls import NormalizedUrl, resolve_url, split_url
from crawler.context import ShopContext
from crawler.frontier.entries import FrontierEntry, UrlState, entries_by_key, write_entries
from crawler.frontier.intake import UrlIntake
from crawler.frontier.not_on_sale import NotOnSale, save_not_on_sale, skip_unread_pages
from crawler.frontier.outcomes import FoundLink
from crawler.http.client import RequestOptions, Response
from crawler.http.downloads import scratch_file
from crawler.http.errors import FetchError, throttled_error
from crawler.http.throttle import THROTTLING
from crawler.pages.fetcher import PageFetcher
from crawler.pages.markup import HtmlPage
from crawler.resources import in_thread
from crawler.urls.scope import UrlSource
from parser.platform_json import ProductListPage, read_product_list, read_protected_ids
from storage.statements import chunks
from storage.tables.offers import offer as offers

PAGE_SIZES = {"shopify": 250, "woocommerce": 100}

_SHOPIFY_CURRENCY = re.compile(r"""Shopify\.currency\s*=\s*\{[^}]{0,100}?active['"]?\s*:\s*['"]([A-Z]{3})""")
_SHOPIFY_COUNTRY = re.compile(r"""Shopify\.country\s*=\s*['"]([A-Z]{2})['"]""")
_SHOPIFY_ROOT = re.compile(r"""Shopify\.routes\.root\s*=\s*['"]\\?(/[\w%.~-]*)\\?/?['"]""")
_SHOPIFY_COOKIE = re.compile(r"(?:^|\n)cart_currency=([A-Z]{3})\b")
# Any other first step of a path is a market's folder.
_SHOPIFY_ROUTES = ("collections", "products", "pages", "blogs", "policies", "search", "apps", "a", "tools")
_SHOPIFY_MOST_PRODUCTS = 25_000
_PARENTS_A_REQUEST = 25
_CLOSED_STATUSES = (401, 403, 404, 410)
_SHOPIFY_SIGNS = re.compile(r"Shopify\.(?:shop|theme|currency)\b")
_WOOCOMMERCE_SIGNS = re.compile(r"""plugins/woocommerce|class=["'][^"'<>]{0,500}\bwoocommerce""")

_Parents = Mapping[str, Offer] | None
_Placed = Sequence[tuple[Offer, NormalizedUrl]]


class _StatusError(FetchError):
    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{url} answers {status}")
        self.status = status


@dataclass(slots=True)
class _ListPage:
    """What is kept of one page of the list, once its offers are saved."""

    size: int
    ids: tuple[str, ...]
    total_pages: int | None
    variable_products: Mapping[str, Offer] = field(default_factory=dict)

    @classmethod
    def of(cls, listed: ProductListPage, response: Response) -> "_ListPage":
        ids = tuple(offer.variant_id for offer in listed.entries if offer.variant_id)
        return cls(listed.product_count, ids, _number(response, "x-wp-totalpages"))


class ProductListReader:
    """Reads the list for one round. Offers are saved page by page; only a complete list delists any."""

    def __init__(self, context: ShopContext, fetcher: PageFetcher, platform: str, front: HtmlPage) -> None:
        self._context = context
        self._fetcher = fetcher
        self._platform = platform
        self._started = utc_now()
        self._products = 0
        self._digest = ""
        self._hidden: set[str] = set()
        self._first_hidden: _ListPage | None = None
        self._withdrawn: set[str] = set()
        self._left_out = NotOnSale()
        self._locked: set[str] = set()
        self._may_ask_wordpress = True
        self._is_net = False
        """The list lacks the tax that the pages show, so it gives only the products' addresses."""
        self._is_tax_in_doubt = not context.state.has_catalog or context.is_time_to_explore
        text = front.decode()
        self.url = _shopify_url(front, text) if platform == "shopify" else _woocommerce_url(front)
        stated = _SHOPIFY_CURRENCY.search(text)
        self._currency = stated[1] if stated else context.scope.rules.currency

    async def read_all(self) -> bool:
        """Read and save the list. Return False if the shop's pages have to be crawled for their prices."""
        context = self._context
        try:
            await self._read_to_end()
        except (FetchError, InputError) as error:
            is_closed = isinstance(error, _StatusError) and error.status in _CLOSED_STATUSES
            await self._save_left_out(is_complete=is_closed and not self._products)
            if self._products or context.state.has_catalog:
                cause = str(error).rstrip(".")
                context.summary.report(
                    f"The product list was read only in part, so nothing is delisted: {cause}."
                )
            return False
        await self._save_left_out(is_complete=True)
        if self._is_net or not self._products:
            return False
        if len(self._withdrawn) >= self._products:
            context.summary.report(
                f"The product list has {counted(len(self._withdrawn), 'item')} that cannot simply be bought: "
                "hidden, behind a password, by subscription or in a minimum quantity."
            )
        retire = partial(delist_missing_offers, withdrawn_ids=self._withdrawn, digest=self._digest)
        arguments = (context.resources.database, context.shop.id, OfferSource.PLATFORM, self._started)
        context.summary.gone += await in_thread(context.resources.short_work, retire, *arguments)
        return True

    async def _save_left_out(self, is_complete: bool) -> None:
        shop_id = self._context.shop.id
        await self._context.writer.commit_with(
            lambda db: save_not_on_sale(db, shop_id, self._left_out, is_complete)
        )

    async def _read_to_end(self) -> None:
        if self._platform == "woocommerce":
            # No entry says that it is hidden, and no filter leaves out just those.
            async for part in self._list_pages(f"{self.url}&catalog_visibility=hidden", self._list_only):
                self._hidden.update(part.ids)
                self._first_hidden = self._first_hidden or part
        async for part in self._list_pages(self.url, partial(self._read, parents=None)):
            self._products += part.size
            self._digest = digest_of(" ".join((self._digest, *part.ids)))
            for ids in chunks(part.variable_products, _PARENTS_A_REQUEST):
                variations = f"{self.url}&type=variation&parent={','.join(ids)}"
                async for _ in self._list_pages(
                    variations, partial(self._read, parents=part.variable_products)
                ):
                    pass

    async def peek(self) -> tuple[Sequence[Offer], int | None]:
        """Return the first page's offers, unsaved, and the number of products if that page tells it."""
        url = f"{self.url}&page=1"
        with scratch_file(self._context.resources.settings) as file:
            response = await self._download(url, file)
            listed = await in_thread(self._context.resources.short_work, self._parse, file, url, None)
        is_all = listed.product_count < PAGE_SIZES[self._platform]
        total = _number(response, "x-wp-total") or (listed.product_count if is_all else None)
        return [*listed.offers, *listed.variable_products.values()], total

    async def _list_pages(
        self, url: str, read: Callable[[str], Awaitable[_ListPage]]
    ) -> AsyncIterator[_ListPage]:
        """Yield the list's pages up to its end. Raise FetchError if it ends early, or never."""
        full_size, before = PAGE_SIZES[self._platform], None
        for number in count(1):
            try:
                part = await read(f"{url}&page={number}")
            except _StatusError as error:
                is_past_end = self._platform == "shopify" and number * full_size > _SHOPIFY_MOST_PRODUCTS
                if is_past_end and error.status == 400:
                    raise FetchError(
                        f"Shopify lists no more than {_SHOPIFY_MOST_PRODUCTS:,} products, "
                        "and the rest are read from their pages"
                    ) from error
                raise
            is_repeat = before is not None and bool(part.ids) and part.ids == before.ids
            if (is_repeat and part.size >= full_size) or number * full_size > limits.URLS_PER_SHOP:
                raise FetchError("its pages do not end")
            if part.size == 0 and before and number <= (before.total_pages or 0):
                raise FetchError(f"page {number} of {before.total_pages} is empty")
            if part.size == 0 or is_repeat:
                return
            yield part
            # Otherwise only an empty page is the end, since a shop may give fewer than were asked for.
            if part.total_pages is not None and number >= part.total_pages:
                return
            before = part

    async def _list_only(self, url: str) -> _ListPage:
        with scratch_file(self._context.resources.settings) as file:
            response = await self._download(url, file)
            listed = await in_thread(self._context.resources.short_work, self._parse, file, url, None)
        return _ListPage.of(listed, response)

    async def _read(self, url: str, parents: _Parents) -> _ListPage:
        context = self._context
        with scratch_file(context.resources.settings) as file:
            response = await self._download(url, file)
            if self._platform == "woocommerce" and parents is None and self._may_ask_wordpress:
                await self._find_locked(file, url)
            if self._platform == "woocommerce" and not self._is_net:
                await self._check_tax(file, url, parents)
            await context.writer.commit()
            return await in_thread(context.resources.short_work, self._store, file, response, url, parents)

    async def _find_locked(self, file: IO[bytes], url: str) -> None:
        """Ask WordPress which products have a password, where the list does not say."""
        resources = self._context.resources
        listed = await in_thread(resources.short_work, self._parse, file, url, None)
        if listed.tells_passwords:
            self._may_ask_wordpress = not listed.product_count
            return
        ids = ",".join(filter(str.isdecimal, (offer.variant_id or "" for offer in listed.entries)))
        posts = self.url.replace("/wc/store/v1/products", "/wp/v2/product")
        posts += f"&_fields=id,excerpt&include={ids}"
        with scratch_file(resources.settings) as answer:
            try:
                await self._download(posts, answer)
                answer.seek(0)
                self._locked |= await in_thread(
                    resources.short_work, read_protected_ids, answer.read(), posts
                )
            except (FetchError, InputError):
                self._may_ask_wordpress = False

    async def _download(self, url: str, file: IO[bytes]) -> Response:
        options = RequestOptions(
            accept="application/json",
            limit=limits.CATALOG_JSON_BYTES,
            seconds=limits.SITEMAP_SECONDS,
            file=file,
        )
        response = await self._context.session.get(url, options)
        if response.status in THROTTLING:
            raise throttled_error(url, response.status)
        if response.status != 200:
            raise _StatusError(url, response.status)
        if self._platform == "shopify":
            await self._check_market(file, url, response)
        return response

    async def _check_market(self, file: IO[bytes], url: str, response: Response) -> None:
        """Refuses a reply whose amounts may be another market's than the currency's."""
        if split_url(response.url).path != split_url(url).path:
            raise FetchError(f"{url} leads to another market, at {response.url}")
        cookie = _SHOPIFY_COOKIE.search(response.headers.get("set-cookie", ""))
        if self._currency is None:
            await self._learn_currency(file, url)
        if cookie and cookie[1] != self._currency:
            raise FetchError(f"{url} answers in {cookie[1]}, while the shop's pages are in {self._currency}")

    def _parse(self, file: IO[bytes], url: str, parents: _Parents) -> ProductListPage:
        file.seek(0)
        return read_product_list(self._platform, file.read(), url, self._currency, parents)

    async def _learn_currency(self, file: IO[bytes], url: str) -> None:
        """Take the currency from stored offers or from a product's page: Shopify's list names none."""
        context = self._context
        if context.state.has_catalog and not context.is_time_to_explore:
            of_market = offers.c.url.startswith(url.partition(".json?")[0] + "/", autoescape=True)
            known_currency = select(offers.c.currency).where(offers.c.shop_id == context.shop.id, of_market)
            latest = known_currency.order_by(offers.c.checked_at.desc()).limit(1)
            self._currency = await context.resources.read(lambda db: db.scalar(latest))
            if self._currency:
                return
        listed = await in_thread(context.resources.short_work, self._parse, file, url, None)
        for address in list(dict.fromkeys(filter(None, map(self._page_of, listed.offers))))[:3]:
            shown = await self._offers_on(address)
            self._currency = next((offer.currency for offer in shown if offer.currency), None)
            if self._currency:
                return
        raise InputError("the shop's currency is not known")

    async def _check_tax(self, file: IO[bytes], url: str, parents: _Parents) -> None:
        """Compare a listed price with its page, to find a WooCommerce list that gives net prices."""
        sample = await in_thread(self._context.resources.short_work, self._tax_sample, file, url, parents)
        if sample:
            address, listed = sample
            self._is_tax_in_doubt = False
            shown = await self._offers_on(address)
            prices = {offer.price for offer in shown if offer.price and offer.currency == listed.currency}
            self._is_net = _lacks_tax(listed.price, prices)

    def _tax_sample(self, file: IO[bytes], url: str, parents: _Parents) -> tuple[NormalizedUrl, Offer] | None:
        """An offer to compare with its page: one that falls by just the tax, or now and then the first."""
        context = self._context
        closed = self._hidden | self._locked
        listed = [offer for offer in self._parse(file, url, parents).offers if offer.variant_id not in closed]
        sightings = normalize_offers(
            context.shop.id, OfferBatch(listed, OfferSource.PLATFORM, self._started), None
        )
        places = {seen.variant_id: seen.place_key for seen in sightings}
        stored: dict[int | None, set[Decimal]] = defaultdict(set)
        with context.resources.database.read() as db:
            for chunk in chunks(set(places.values())):
                query = select(offers.c.place_key, offers.c.price).where(offers.c.place_key.in_(chunk))
                for place, price in db.execute(query.where(offers.c.price.is_not(None))):
                    stored[place].add(price)
        fallen = [offer for offer in listed if _lacks_tax(offer.price, stored[places.get(offer.variant_id)])]
        for offer in fallen or (listed if self._is_tax_in_doubt else []):
            if (address := self._page_of(offer)) and not context.scope.skip(address):
                return address, offer
        return None

    async def _offers_on(self, address: NormalizedUrl) -> Sequence[Offer]:
        entry = await self._context.frontier.ensure(address, UrlSource.CATALOG)
        answer = await self._fetcher.loader.load(entry.url)
        await self._fetcher.store(entry, answer)
        return (await self._fetcher.loader.read(answer.page)).offers if answer.page else ()

    def _store(self, file: IO[bytes], response: Response, url: str, parents: _Parents) -> _ListPage:
        """Parses and saves in one thread, so that few replies are in memory at once."""
        listed = self._parse(file, url, parents)
        part = _ListPage.of(listed, response)
        if part == self._first_hidden:
            self._hidden.clear()  # The shop ignores the filter.
        closed = self._hidden | self._locked
        hidden = [offer for offer in listed.entries if offer.variant_id in closed]
        left_out = {offer.variant_id: offer for offer in (*listed.left_out, *hidden) if offer.variant_id}
        self._withdrawn.update(left_out)
        pages = {key: address.key for key, offer in left_out.items() if (address := self._page_of(offer))}
        if parents is None:
            self._left_out.pages.update(pages.values())
            self._save_each(self._postpone_pages, left_out.values())
        else:
            self._left_out.variations.update((page, key) for key, page in pages.items())
        on_sale = [offer for offer in listed.offers if offer.variant_id not in left_out]
        variable = {key: offer for key, offer in listed.variable_products.items() if key not in left_out}
        if self._is_net:
            self._save_each(self._queue_pages, [*on_sale, *variable.values()])
            return part
        self._save_each(self._save, on_sale)
        return replace(part, variable_products=variable)

    def _save_each(self, save: Callable[..., None], listed: Iterable[Offer]) -> None:
        placed = [(offer, address) for offer in listed if (address := self._page_of(offer))]
        for chunk in chunks(placed):
            self._context.resources.database.retrying(partial(save, placed=chunk))

    def _page_of(self, offer: Offer) -> NormalizedUrl | None:
        """The product's own page, unless the shop's rules leave it out."""
        scope = self._context.scope
        address = scope.normalise(offer.url or "")
        if address is None or scope.skip_by_rules(address):
            return None
        return address.without(url_words.is_variant_name)

    def _save(self, db: Connection, placed: _Placed) -> None:
        """Save the offers, and queue each product's page to be read once for what the list lacks."""
        context = self._context
        reading = OfferBatch([offer for offer, _ in placed], OfferSource.PLATFORM, utc_now())
        ingest_offers(db, context.shop, [reading], context.resources.settings)
        _set_due(db, self._add_pages(db, placed), utc_now() + context.revisits.longest)

    def _queue_pages(self, db: Connection, placed: _Placed) -> None:
        """The pages give the prices. Those that were put off while the list gave them are due at once."""
        entries = self._add_pages(db, placed)
        if self._context.state.has_catalog:
            _set_due(db, entries, utc_now())

    def _postpone_pages(self, db: Connection, placed: _Placed) -> None:
        """Skip or postpone the pages of products that are not on sale."""
        skip_unread_pages(db, self._context.state, [address for _, address in placed])
        entries = entries_by_key(db, self._context.shop.id, {address.key for _, address in placed})
        _set_due(db, entries.values(), utc_now() + self._context.revisits.longest)

    def _add_pages(self, db: Connection, placed: _Placed) -> Iterable[FrontierEntry]:
        """Add the products' pages to the frontier, and return the entries that were known already."""
        context = self._context
        pages = {address.key: address for _, address in placed if not context.scope.skip(address)}
        intake = UrlIntake(db, context.state, pages)
        for key, address in pages.items():
            intake.add(key, FoundLink(address, UrlSource.CATALOG))
        intake.save()
        return intake.known.values()


def _set_due(db: Connection, entries: Iterable[FrontierEntry], due_at: datetime) -> None:
    """Sets when the pages that have been read are read again."""
    read = [e for e in entries if e.state == UrlState.FETCHED and not e.failures and e.body_hash]
    for entry in read:
        entry.due_at = due_at
    write_entries(db, read, ("due_at",))


def _lacks_tax(listed: Decimal | None, others: Collection[Decimal]) -> bool:
    """Whether a listed price is none of the product's other known prices, but one of them without tax."""
    return listed is not None and listed not in others and any(is_with_tax(each, listed) for each in others)


def hinted_platform(front: HtmlPage) -> str | None:
    """Guess the platform of a theme that lacks the bundled fingerprints. A wrong guess costs one request."""
    text = front.decode()
    says_shopify = "x-shopid" in front.headers or "shopify" in front.headers.get("powered-by", "").lower()
    if says_shopify or _SHOPIFY_SIGNS.search(text):
        return "shopify"
    return "woocommerce" if "/wc/store/" in text or _names_woocommerce(text) else None


def _names_woocommerce(text: str) -> bool:
    return "woocommerce" in text and _WOOCOMMERCE_SIGNS.search(text) is not None


def _number(response: Response, header: str) -> int | None:
    text = response.headers.get(header, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _shopify_url(front: HtmlPage, text: str) -> str:
    """The list of the front page's market, ready for further parameters.

    Where markets share a folder, Shopify chooses by the visitor's address, so the country is named too.
    """
    root = _SHOPIFY_ROOT.search(text)
    first = "".join(f"/{step}" for step in front.address.segments[:1] if step not in _SHOPIFY_ROUTES)
    folder = root[1].rstrip("/") if root else first
    stated = {
        "country": _SHOPIFY_COUNTRY.search(text),
        "currency": _SHOPIFY_CURRENCY.search(text),
    }
    market = "".join(f"&{name}={found[1]}" for name, found in stated.items() if found)
    return f"{front.address.origin}{folder}/products.json?limit={PAGE_SIZES['shopify']}{market}"


def _woocommerce_url(front: HtmlPage) -> str:
    """Return the Store API's product list, ready for further parameters."""
    origin, size = front.address.origin, PAGE_SIZES["woocommerce"]
    root = resolve_url(front.api_root or "", front.base_url) if front.api_root else None
    root = root if root and root.startswith(f"{origin}/") else f"{origin}/wp-json/"
    return f"{root.rstrip('/')}/wc/store/v1/products{'&' if '?' in root else '?'}per_page={size}"
