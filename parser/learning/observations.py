"""Describes one stored page for the template learner, as plain data. Call it only in a parser process."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from catalog.offers.model import Availability, Offer, PageKind
from common.html.document import Document
from common.urls import normalize_url, split_url
from parser.extract import read_parsed_page
from parser.heuristics.page_text import Element
from parser.heuristics.price_candidates import PriceCandidate, find_price_candidates, merge_dual_prices
from parser.learning.value_sources import css_selectors, find_code_sources, find_value_sources
from parser.models import EMPTY_DRAFT, Shopper, value_of
from parser.parsed_page import ParsedPage
from parser.reconcile.offers import extract_offers, finish_offer
from parser.templates.block import Control, Path, ProductBlock, ShownAmount, Step, step_of, wording_of
from parser.templates.guided import EXPLAINED_KINDS, SURE_KIND, use_title
from parser.templates.model import ValueSource
from site_rules.model import Rules

_PERCENT = re.compile(r"(?<![\d.,])(\d{1,2})(?:[.,]\d+)? ?%|% ?(\d{1,2})\b")
_THIRTY = re.compile(r"(?<![\d.,])30(?![\d,.]\d|\d| ?%)")
_CARD_PIECES = 40
_CARD_LINKS = 4
_LIST_PIECES = 3000
_OTHER_KINDS = EXPLAINED_KINDS | {"surroundings", "neighbours"}
_STRONG_TAGS = frozenset({"strong", "b", "ins", "big", "h1", "h2", "h3"})


class AmountCues(NamedTuple):
    """What a single page suggests about one of its amounts."""

    position: int
    is_before_title: bool
    is_emphasised: bool
    is_small: bool
    is_called_price: bool
    is_called_other: bool
    """A known label or class says that it is a net price, a fee or the like."""
    mentions_30: bool
    """Its label has the figure 30, as that of the lowest price of 30 days has in any language."""


class Tile(NamedTuple):
    """What a list shows of a product."""

    amounts: frozenset[Decimal]
    """Those that are not crossed out."""
    text: str


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One page as the template learner sees it."""

    url_id: int = 0
    url: str
    kind: PageKind
    """The general reader's guess."""
    offer: Offer | None = None
    """What the general reader finds if it takes the page for a product's."""
    tiles: Mapping[str, Tile] = field(default_factory=dict)
    """The other products that it shows, by their URL's key."""
    title: str = ""
    title_steps: tuple[Step, ...] = ()
    """The title's element, then its ancestors."""
    title_selectors: tuple[str, ...] = ()
    """CSS selectors whose first match is the title, the most specific first."""
    amounts: tuple[ShownAmount, ...] = ()
    cues: tuple[AmountCues, ...] = ()
    """One for each of `amounts`."""
    percentages: frozenset[int] = frozenset()
    texts: tuple[tuple[Path, str], ...] = ()
    controls: tuple[Control, ...] = ()
    buy_labels: frozenset[str] = frozenset()
    """The labels of the buttons that the general reader takes for buy buttons."""
    stated_stock: Availability = Availability.UNKNOWN
    markup_prices: tuple[Decimal, ...] = ()
    sources: tuple[ValueSource, ...] = ()
    """The places that give the values of `offer`."""
    codes: Mapping[ValueSource, str] = field(default_factory=dict)
    """The labelled texts that look like codes."""
    tile: Tile | None = None
    """What the shop's lists show of this product. The learner fills it in, and `feed_price` too."""
    feed_price: Decimal | None = None


def observe_page(
    document: Document, rules: Rules, shopper: Shopper, repeated_headings: Collection[str] = ()
) -> Observation:
    """Describe a page. `repeated_headings` are those that many pages have, and so are not titles."""
    page = ParsedPage(document, rules.locale, rules.currency, shopper)
    title = _find_title(page, repeated_headings)
    block = title and ProductBlock(document, page.text, title, page.locale)
    if block:
        use_title(page, block)
    result = read_parsed_page(page)
    offer = result.offers[0] if result.offers else None
    seen = Observation(url=document.url or "", kind=result.kind, tiles=_find_tiles(page, result.kind))
    if not block or not (block.amounts or offer):
        return seen
    # The template may show that this is a product's page after all.
    offer = offer or finish_offer(extract_offers(page, result.platform, EMPTY_DRAFT)[0], page)
    found = (_PERCENT.findall(text) for _, text in block.texts if "%" in text)
    stated = page.product.prices or list(filter(None, [value_of(page.meta.draft.price)]))
    return replace(
        seen,
        offer=offer,
        title=block.heading.text,
        title_steps=tuple(step_of(each.node) for each in block.title.with_ancestors()),
        title_selectors=tuple(_title_selectors(document, block.title)),
        amounts=tuple(block.amounts),
        cues=tuple(_cues(page, block)),
        percentages=frozenset(int(before or after) for each in found for before, after in each),
        texts=tuple(block.texts),
        controls=tuple(block.controls),
        buy_labels=frozenset(button.label for button in page.buttons if button.sells),
        stated_stock=offer.availability,
        markup_prices=tuple(stated),
        sources=tuple(find_value_sources(page, offer, shopper, block.heading.text)),
        codes=find_code_sources(block),
    )


def with_witnesses(
    observations: Sequence[Observation], feed_prices: Mapping[int, Decimal]
) -> list[Observation]:
    """Add to each page what the lists among them, and the feed, say of its product. Prices are by URL id."""
    lists_last = sorted(observations, key=lambda seen: seen.kind is not PageKind.PRODUCT)
    tiles = {key: tile for seen in lists_last for key, tile in seen.tiles.items()}
    return [
        replace(seen, tile=tiles.get(split_url(seen.url).key), feed_price=feed_prices.get(seen.url_id))
        for seen in observations
    ]


def _find_title(page: ParsedPage, repeated: Collection[str]) -> Element | None:
    """Return the general reader's heading, or else the window title's text, or the first other heading."""
    text = page.text

    def is_candidate(element: Element) -> bool:
        wording = text.text(element.start, element.end)
        is_link = any(each.tag == "a" for each in element.with_ancestors(2))
        return bool(wording) and wording not in repeated and not is_link

    if page.heading and text.text(page.heading.element.start, page.heading.element.end) not in repeated:
        return page.heading.element
    window = page.meta.page_title
    short = (at for at in text.span(0, _LIST_PIECES) if 3 < len(text.pieces[at]) <= len(window))
    named = [text.element_at(at) for at in short if text.pieces[at] in window]
    headings = [
        text.element(node) for tag in ("h1", "h2", "h3") for node in page.document.tree.tags(tag)[:10]
    ]
    return next(
        filter(is_candidate, [*(each for each in reversed(named) if each.size == 1), *headings]), None
    )


def _title_selectors(document: Document, title: Element) -> Iterator[str]:
    for selector in dict.fromkeys(css_selectors(title.node)):
        first: LexborNode | None = document.tree.css_first(selector)
        if first is not None and first.mem_id == title.node.mem_id:
            yield selector


def _cues(page: ParsedPage, block: ProductBlock) -> Iterator[AmountCues]:
    kinds = {(price.start, price.amount): price.kinds for price in page.region.prices}
    for price, amount in zip(block.prices, block.amounts, strict=True):
        known = kinds.get((price.start, price.amount), {})
        around = [
            each for each in price.element.with_ancestors(min(3, len(amount.path.steps))) if each.size < 5
        ]
        yield AmountCues(
            price.start,
            price.start < block.title.start,
            "emphasised" in known or any(each.tag in _STRONG_TAGS for each in around),
            any(each.tag == "small" for each in around),
            bool(known.keys() & {"price", "current", "gross"}),
            any(known.get(kind, 0) >= SURE_KIND for kind in _OTHER_KINDS),
            _mentions_30(block, price, amount),
        )


def _mentions_30(block: ProductBlock, price: PriceCandidate, amount: ShownAmount) -> bool:
    beside = (block.text.pieces[at] for at in (price.start - 1, price.end) if at in block.span)
    labels = [piece for piece in beside if amount.outer_label and wording_of(piece) == amount.outer_label]
    return any(_THIRTY.search(label) for label in (price.before, price.after, *labels))


def _find_tiles(page: ParsedPage, kind: PageKind) -> dict[str, Tile]:
    """Pair each amount with the links of the elements around it, while those are small.

    On a product's page, only the amounts in other products' cards count, and only if its markup is in doubt.
    """
    if kind is PageKind.PRODUCT and page.markup_agrees:
        return {}
    text, tiles = page.text, dict[str, Tile]()
    found = list(find_price_candidates(text, text.span(0, _LIST_PIECES), page.locale))
    for price in merge_dual_prices(found, text):
        if any("struck" in each.hints for each in price.element.with_ancestors(3)):
            continue
        card = page.placement.enclosing_card(price.element)
        if kind is PageKind.PRODUCT and card is None:
            continue
        for element in price.element.with_ancestors(8):
            if element.size > (card.size if card and kind is PageKind.PRODUCT else _CARD_PIECES):
                break
            hrefs = {link.attrs.get("href") or "" for link in element.node.css("a[href]")}
            if len(hrefs) > _CARD_LINKS:
                break
            for url in filter(None, (normalize_url(href, page.document.base_url) for href in hrefs)):
                tile = tiles.get(url.key) or Tile(frozenset(), text.text(element.start, element.end))
                tiles[url.key] = tile._replace(amounts=tile.amounts | {price.amount})
    return tiles
