"""Reading a page with no rule written: its markup, checked and completed by what it shows."""

from functools import cached_property

from catalog.offer import PageKind
from parser.facts import Fact, Facts, fact, only, value_of, without
from parser.heuristics import details, product_code, stock
from parser.heuristics.heading import find_heading, is_shop_name, page_titles, without_shop_name
from parser.heuristics.labelled import labelled_values
from parser.heuristics.page_kind import is_notice, page_kind
from parser.heuristics.page_locale import PageLocale
from parser.heuristics.page_text import PageText
from parser.heuristics.placement import Placement
from parser.heuristics.price_choice import SURE, best_tag, same_amount
from parser.heuristics.view import View, look
from parser.likeness import likeness, share_in
from parser.pricing import settled, support_for
from parser.structured.markup import Markup
from parser.structured.meta_tags import MetaTags
from parser.structured.platform_variants import platform_variants
from parser.structured.product import StatedProduct
from parser.structured.schema_products import breadcrumb_names
from parser.structured.script_state import script_product
from parser.variants import are_nameless, merged, named, with_platform_id
from site_rules.document import Document

# Pieces of text before and after the heading: a glance settles most pages, and the rest get a long look.
_GLANCE = (8, 30)
_LONG_LOOK = (400, 1500)
_LABEL_REACH = 900
_LABELLED = frozenset({"sku", "gtin", "mpn", "brand", "condition"})


class UnaidedReading:
    def __init__(
        self, document: Document, platform: str | None, locale: str | None, currency: str | None
    ) -> None:
        self._document = document
        self._platform = platform
        self.meta = meta = MetaTags(document)
        self.locale = PageLocale(document, meta, locale, currency)
        self._markup = markup = Markup(document, meta)
        self._text = text = PageText(document.tree.body or document.root)
        self._titles = page_titles(meta)
        names = {product.title for product in markup.products} - {""}
        self._heading = heading = find_heading(
            document, text, meta, self._titles + (list(names) if len(names) == 1 else [])
        )
        holders = [
            each
            for each in markup.products
            if heading and each.node is not None and heading.is_in(text.box(each.node))
        ]
        markup.choose(([heading.text] if heading else []) + self._titles, holders)
        self._product = markup.product or StatedProduct({})
        currencies = (value_of(facts, "currency") for facts in (*self._product.offers, meta.facts))
        self.locale.stated_currency = next(filter(None, currencies), None)
        self._placement = Placement(document, text, heading, meta.address)

    def _look(self, before: int, after: int) -> View:
        places = self._heading.places if self._heading else (0,)
        last = min(max(places), places[0] + _LONG_LOOK[1]) if after > _GLANCE[1] else places[0]
        span = range(max(0, places[0] - before), min(len(self._text.pieces), last + after))
        return look(self._document, self._text, self._heading, self._placement, self.locale, span)

    @cached_property
    def _glance(self) -> View:
        return self._look(*_GLANCE)

    @cached_property
    def is_plain(self) -> bool:
        """The markup's product is the heading's, and the price beside the heading is the markup's."""
        if not (
            self._heading
            and self._product.prices
            and likeness(self._product.title, self._heading.text) >= 0.55
        ):
            return False
        best = best_tag(self._glance, support_for(self._product.offers, []))
        if best is None or best[0].kinds.keys() & {"net", "unit", "old", "hidden", "card", "member"}:
            return False
        return any(same_amount(best[0].amount, price) for price in self._product.prices)

    @cached_property
    def _view(self) -> View:
        return self._glance if self.is_plain else self._look(*_LONG_LOOK)

    @cached_property
    def kind(self) -> PageKind:
        if (
            is_notice([self._heading.text, *self._titles] if self._heading else self._titles)
            and not self._product.prices
        ):
            return PageKind.OTHER
        if self.is_plain and not all("is_from_price" in offer for offer in self._product.offers):
            return PageKind.PRODUCT
        if self._opens_with_cards():
            return PageKind.LISTING
        has_code = bool(self._labelled.keys() & {"sku", "gtin"})
        return page_kind(self._document, self._view, self._markup, has_code)

    def _opens_with_cards(self) -> bool:
        """Other products' tiles follow the heading at once, and nothing speaks of a product of its own."""
        if not self._heading or self._markup.product or "product" in self.meta.type.split(".")[-1:]:
            return False
        view = self._glance
        cards = [card for card in view.cards if card.start > self._heading.box.start]
        if len(cards) < 3 or view.buttons or best_tag(view, {}):
            return False
        return "neighbours" not in view.placement.zones(cards[0].parent or cards[0])

    @cached_property
    def _labelled(self) -> Facts:
        stated = self._product.facts.keys() | (
            self._product.offers[0].keys() if self._product.offers else set()
        )
        wanted = set(_LABELLED - stated) | (
            set() if self.is_plain and "sku" in self._product.facts else {"sku"}
        )
        return labelled_values(self._view, _LABEL_REACH, wanted)

    def offers(self, bundled: Facts) -> list[Facts]:
        """Each offer of the page's product. `bundled` is what the platform's rules read."""
        title = self._title(bundled)
        name = title.value if title else ""
        offers = self._stated_offers(name)
        witnesses = [bundled, self.meta.facts]
        scripted: Facts = {}
        if not any("price" in offer for offer in offers) and name and (state := self._script_product(name)):
            scripted = state.facts
            witnesses.append(state.facts | state.offers[0])
            if len(state.offers) > 1:
                offers = named([self._absolute(offer) for offer in state.offers], name)
        offers = settled(offers, witnesses, self._view, self.locale, self.meta.address)
        shared = scripted | self._shared(name, bundled) | ({"title": title} if title else {})
        if are_nameless(offers) and (code := self._shown_code()):
            offers = [without(offers[0], "variant", "gtin", "mpn") | {"sku": code}]
        if len(offers) > 1:
            shared = without(shared, "gtin")
        first = self._with_stock(offers[0], bundled | scripted, len(offers))
        if len(offers) == 1 and (code := self._code(first, scripted | bundled)):
            first["sku"] = code
        return [self._joined(shared, offer) for offer in (first, *offers[1:])]

    def _joined(self, shared: Facts, offer: Facts) -> Facts:
        joined = shared | without(offer, "title")
        if "title" in offer:
            joined["own_name"] = offer["title"]
        if "attributes" in shared and "attributes" in offer:
            joined["attributes"] = Fact(
                shared["attributes"].value | offer["attributes"].value, offer["attributes"].receipt
            )
        if "price" in joined and "currency" not in joined and (currency := self.locale.currency(None)):
            joined["currency"] = fact(currency, "page", "the page's currency", currency, 0.6)
        return joined

    def _absolute(self, facts: Facts) -> Facts:
        if "url" not in facts:
            return facts
        url = self._document.absolute(facts["url"].value)
        return facts | {"url": Fact(url, facts["url"].receipt)} if url else without(facts, "url")

    def _stated_offers(self, name: str) -> list[Facts]:
        offers = [with_platform_id(self._absolute(offer), self._platform) for offer in self._product.offers]
        embedded = platform_variants(self._document, self._platform, name, self.meta.address)
        return named(merged(offers, embedded) if embedded else offers, name)

    def _script_product(self, name: str) -> StatedProduct | None:
        return script_product(self._document, name)

    def _title(self, bundled: Facts) -> Fact | None:
        heading, stated = self._heading, self._product.facts.get("title")
        if stated:
            name = (
                without_shop_name(stated.value, self.meta)
                if heading and heading.text != stated.value
                else stated.value
            )
            if (
                not heading
                or not heading.agrees
                or likeness(name, heading.text) >= 0.7
                or share_in(heading.text, name) == 1
                or heading.box.tag != "h1"
            ):
                return Fact(name, stated.receipt)
        if "title" in bundled:
            return bundled["title"]
        if heading and (heading.agrees or not self.meta.get("og:title") or self.meta.type != "product"):
            return fact(heading.text, "page", heading.box.path, heading.text, 0.85 if heading.agrees else 0.6)
        if self._titles:
            name = self._titles[0].partition(" | ")[0]
            return fact(name, "page", "title", self._titles[0], 0.5)
        return None

    def _shared(self, name: str, bundled: Facts) -> Facts:
        """What holds for every offer, from the weakest source to the strongest."""
        document, view = self._document, self._view
        described = ("image_url", "brand", "gtin", "mpn", "condition", "currency", "shipping")
        stated = without(self._product.facts, "url", "title", "availability")
        facts = (
            only(self.meta.facts, *described)
            | self._labelled
            | only(bundled, *described, "category", "description")
        )
        if "image_url" in facts and details.is_decoration(facts["image_url"].value):
            del facts["image_url"]
        if "image_url" in stated and details.is_decoration(stated["image_url"].value):
            del stated["image_url"]
        facts |= stated
        if trail := breadcrumb_names(self._markup.things):
            steps = [step for step in trail[0] if not is_shop_name(step, self.meta, exactly=True)]
            if category := details.category_from(steps, name):
                facts["category"] = fact(category, trail[1].source, trail[1].path, " > ".join(trail[0]), 0.9)
        if "category" not in facts and (shown := details.shown_category(document, view, name)):
            facts["category"] = shown
        if "image_url" not in facts and (shown := details.shown_image(document, view, name)):
            facts["image_url"] = shown
        if "description" not in facts and (
            shown := details.shown_description(document, view) or self.meta.facts.get("description")
        ):
            facts["description"] = shown
        return facts

    def _with_stock(self, offer: Facts, fallback: Facts, siblings: int) -> Facts:
        stated = offer.get("availability") or self._product.facts.get("availability")
        if stated is None or stated.value.can_be_bought:
            refusal = stock.refusal(self._view)
            if refusal and self.is_plain:
                refusal = stock.refusal(self._look(*_LONG_LOOK))
            stated = refusal or stated
        stated = (
            stated
            or fallback.get("availability")
            or self.meta.facts.get("availability")
            or stock.shown_stock(self._view)
        )
        return offer | ({"availability": stated} if stated else {})

    def _shown_code(self) -> Fact | None:
        return (
            self._labelled.get("sku")
            or product_code.shown_in_address(self._view, self.meta.address)
            or self._product.facts.get("sku")
        )

    def _code(self, offer: Facts, fallback: Facts) -> Fact | None:
        """The SKU of a page with one offer. A labelled code beats markup that holds a row id."""
        stated = self._product.facts.get("sku") or offer.get("sku")
        if "variant_id" in offer:
            return offer.get("sku") or stated or self._labelled.get("sku")
        labelled = self._labelled.get("sku")
        if stated and (
            not labelled or stated.value in self._text.text(self._view.span.start, self._view.span.stop)
        ):
            return stated
        return (
            labelled
            or fallback.get("sku")
            or self.meta.facts.get("sku")
            or product_code.shown_in_address(self._view, self.meta.address)
            or self._product.facts.get("product_id")
            or product_code.in_address(self.meta.address)
            or product_code.in_attributes(self._document, self._view)
            or self.meta.facts.get("product_id")
        )
