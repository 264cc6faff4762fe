"""A page's markup, text, heading and prices. The costly parts are computed on first use."""

import re
from functools import cached_property

from common.html.document import Document
from parser.heuristics.buy_buttons import BuyButton, find_buy_buttons
from parser.heuristics.codes import find_labelled_values
from parser.heuristics.heading import find_heading
from parser.heuristics.page_locale import PageLocale
from parser.heuristics.page_text import Element, PageText
from parser.heuristics.placement import Placement
from parser.heuristics.price_scoring import (
    ScoredRegion,
    choose_price,
    price_support,
    same_amount,
    score_region,
)
from parser.heuristics.title_cleaning import page_titles
from parser.models import EMPTY_DRAFT, OfferDraft, ProductDraft, Shopper
from parser.structured.meta_tags import MetaTags
from parser.structured.schema_items import read_json_ld, read_microdata
from parser.structured.schema_products import (
    choose_main_product,
    read_loose_offers,
    read_products,
    read_shop_name,
    with_loose_offers,
)
from parser.structured.script_state import find_script_product
from parser.words import title_similarity, word_overlap

# Distances from the heading, in pieces of text. The narrow region is enough for most pages.
_NARROW_BEFORE, _NARROW_AFTER = 6, 24
_WIDE_BEFORE, _WIDE_AFTER = 400, 800
_BUTTONS_BEFORE, _BUTTONS_AFTER = 40, 160
_LABELS_NEAR, _LABELS_FAR = 60, 1500
_BARCODE = re.compile(r"[0-9]{12}|97[89]-")
_DOUBTFUL_KINDS = frozenset({"net", "unit", "old", "superseded", "hidden", "card", "member"})


class ParsedPage:
    """Everything that the structured readers and the heuristics find on one page."""

    def __init__(
        self, document: Document, locale: str | None, currency: str | None, shopper: Shopper | None = None
    ) -> None:
        """`locale` and `currency` come from the shop's rule file."""
        self.document = document
        self._shopper = shopper or Shopper()
        self.meta = MetaTags(document, self._shopper.at)
        self.locale = PageLocale(document, self.meta, locale, currency)
        self.items = read_json_ld(document) + read_microdata(document)
        self.text = PageText(document.tree.body or document.root)
        products = read_products(self.items, self._shopper)
        names = {product.title for product in products} - {""}
        shop_name = read_shop_name(self.items)
        # Some themes give each page's own title as the site's name.
        if shop_name and not any(title_similarity(shop_name, name) >= 0.8 for name in names):
            self.meta.shop_names.append(shop_name)
        titles = page_titles(self.meta)
        self.heading = find_heading(
            document, self.text, self.meta, titles + (list(names) if len(names) == 1 else [])
        )
        self.titles = [self.heading.text, *titles] if self.heading else titles
        """The heading, then the OpenGraph and window titles."""
        self.placement = Placement(document, self.text, self.heading, self.meta.url)
        self.product = self._main_product(products) or ProductDraft()
        """The page's own product in the schema.org markup; empty if there is none."""
        currencies = (
            draft.currency.value for draft in (*self.product.offers, self.meta.draft) if draft.currency
        )
        self.locale.stated_currency = next(currencies, None)

    def _main_product(self, products: list[ProductDraft]) -> ProductDraft | None:
        heading = self.heading
        around_heading = [
            each for each in products if heading and each.node and heading.is_in(self.text.element(each.node))
        ]
        product = choose_main_product(products, self.titles, self.meta.url, around_heading)
        if product and heading and len(product.offers) > 1:
            # A product that is marked around the whole page includes the offers in other products' cards.
            product.offers = [offer for offer in product.offers if not self._is_among_neighbours(offer)]
        if product and product.prices:
            return product
        return with_loose_offers(product, read_loose_offers(self.items, self._shopper))

    def _is_among_neighbours(self, offer: OfferDraft) -> bool:
        if offer.node is None:
            return False
        element = self.text.element(offer.node)
        if "neighbours" in self.placement.zones(element):
            return True
        # A variant's row may link to a page of its own too, but has no picture or repeats the name.
        card = self.placement.enclosing_card(element)
        return card is not None and card.node.css_first("img") is not None and not self._names_product(card)

    def _names_product(self, card: Element) -> bool:
        return word_overlap(self.titles[0], self.text.text(card.start, card.end)) >= 0.6

    @property
    def region(self) -> ScoredRegion:
        """The scored prices and buttons around the heading: from further away if the markup is in doubt."""
        return self._narrow_region if self.markup_agrees else self._wide_region

    @cached_property
    def _narrow_region(self) -> ScoredRegion:
        position = self.heading.element.start if self.heading else 0
        return self._score_region(position - _NARROW_BEFORE, position + _NARROW_AFTER)

    @cached_property
    def _wide_region(self) -> ScoredRegion:
        if self.heading is None:
            return self._score_region(0, 3 * _WIDE_AFTER)
        first, last = min(self.heading.positions), max(self.heading.positions)
        return self._score_region(first - _WIDE_BEFORE, min(last, first + _WIDE_AFTER) + _WIDE_AFTER)

    def _score_region(self, start: int, stop: int) -> ScoredRegion:
        span = self.text.span(start, stop)
        return score_region(self.document, self.text, self.heading, self.placement, self.locale, span)

    @cached_property
    def markup_agrees(self) -> bool:
        """Whether the markup's title matches the heading, and its price the one shown beside the heading."""
        product = self.product
        if not (
            self.heading and product.prices and title_similarity(product.title, self.heading.text) >= 0.55
        ):
            return False
        best = choose_price(self._narrow_region, price_support(product.offers, []))
        if best is None or best.price.kinds.keys() & _DOUBTFUL_KINDS:
            return False
        return any(same_amount(best.price.amount, price) for price in product.prices)

    @cached_property
    def labelled_values(self) -> OfferDraft:
        """The codes, brand and condition that the page lists under a label."""
        shared = self.product.shared
        stated = shared | self.product.offers[0] if self.product.offers else shared
        lacks_code = not stated.sku or (not stated.gtin and self.shows_barcode)
        reach = _LABELS_FAR if lacks_code or not self.markup_agrees else _LABELS_NEAR
        # Markup that agrees with the page needs no label, except for a SKU that the page does not show.
        known = shared if self.markup_agrees else EMPTY_DRAFT
        if known.sku and not self.text.mentions(known.sku.value):
            known = known.without("sku")
        return find_labelled_values(self.region, reach, known)

    @cached_property
    def shows_barcode(self) -> bool:
        """Whether a short text ends in a number, and has one that is as long as a barcode."""
        numbered = [piece for piece in self.text.pieces if piece[-1].isdigit()]
        return any(12 <= len(piece) < 60 and _BARCODE.search(piece) for piece in numbered)

    @cached_property
    def buttons(self) -> list[BuyButton]:
        """The product's buy buttons. If the narrow region has none that sells, a wider span is searched."""
        if any(button.sells for button in self.region.buttons) or not (self.markup_agrees and self.heading):
            return self.region.buttons
        position = self.heading.element.start
        span = self.text.span(position - _BUTTONS_BEFORE, position + _BUTTONS_AFTER)
        return find_buy_buttons(self.text, span, self.placement)

    @cached_property
    def script_product(self) -> ProductDraft | None:
        """The page's product in the state of its scripts."""
        names = self.titles[:2] + [title.partition(" | ")[0] for title in self.titles[-1:]]
        return find_script_product(
            self.document, list(dict.fromkeys(names)), has_heading=self.heading is not None
        )
