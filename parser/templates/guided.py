"""Corrects what the general reader finds on a page with what is known of the page's shop."""

from collections.abc import Sequence
from typing import NamedTuple

from catalog.offers.model import Availability, PageKind
from parser.heuristics.placement import Placement
from parser.heuristics.price_scoring import same_amount
from parser.models import DraftField, ExtractedValue, OfferDraft, make_value, value_of
from parser.parsed_page import ParsedPage
from parser.templates.block import ProductBlock
from parser.templates.matching import TemplateMatch
from parser.templates.model import MarkupTrust, PriceEvidence, SlotRole, Template
from parser.templates.values import (
    CONFIDENCE,
    SOURCE,
    read_codes,
    read_prices,
    scaled,
    without_affixes,
)

EXPLAINED_KINDS = frozenset({
    "net", "unit", "member", "old", "saving", "shipping", "threshold", "instalment", "fee", "bulk", "hidden",
    "range_end", "used",
})  # fmt: skip
"""The general reader's kinds of amount that are not the selling price."""
SURE_KIND = 0.6
"""The certainty from which such a kind is believed."""

_PRICE_FIELDS: tuple[DraftField, ...] = ("price", "old_price", "is_from_price")
_DISTRUSTED = (MarkupTrust.SCALED, MarkupTrust.FORMER)
_RIVAL_REACH = 12
_SURE_SIMILARITY = 0.8


class GuidedOffers(NamedTuple):
    drafts: list[OfferDraft]
    is_explained: bool
    """False if the shop should be learned again because of this page."""


def use_title(page: ParsedPage, block: ProductBlock) -> None:
    """Make the block's title the page's heading, unless it is that already. Call it before reading prices."""
    node = block.title.node
    title = page.text.element(node)
    if node not in page.text or (page.heading and title.holds(page.heading.element.start)):
        return
    page.heading = ProductBlock(page.document, page.text, title, page.locale).heading
    page.titles = [page.heading.text, *page.titles]
    page.placement = Placement(page.document, page.text, page.heading, page.meta.url)


def choose_kind(guess: PageKind, match: TemplateMatch | None, page: ParsedPage) -> PageKind:
    """Return the kind of a page of a shop that has templates, given the general reader's guess."""
    if match and match.price:
        is_sure = guess is not PageKind.LISTING or match.can_be_bought or _fits_closely(match)
        return PageKind.PRODUCT if is_sure else guess
    if match and (match.has_swapped_slots or (match.can_be_bought and match.unknown)):
        return PageKind.PRODUCT
    has_layout = match and (match.can_be_bought or not match.unknown or _count_varying(match))
    if has_layout or guess is not PageKind.PRODUCT or _says_it_sells(page):
        return guess
    return PageKind.LISTING if len(page.region.cards) > 1 else PageKind.OTHER


def _count_varying(match: TemplateMatch) -> int:
    return sum(slot.role is not SlotRole.CONSTANT for slot, _ in match.filled)


def _fits_closely(match: TemplateMatch) -> bool:
    return _count_varying(match) > 1 or match.similarity >= _SURE_SIMILARITY


def _says_it_sells(page: ParsedPage) -> bool:
    """Whether a page that fits no template has more than an amount to show that it is a product's."""
    if page.product.shared or page.product.offers or page.meta.draft.price or page.meta.type == "product":
        return True
    if page.buttons or page.script_product:
        return True
    block = page.heading and ProductBlock(page.document, page.text, page.heading.element, page.locale)
    return bool(block and any(control.takes_order and control.form for control in block.controls))


def guide_offers(
    drafts: list[OfferDraft],
    match: TemplateMatch | None,
    page: ParsedPage,
    templates: Sequence[Template] = (),
) -> GuidedOffers:
    """Return a product page's offers as its template reads them. With none, a doubtful price is withheld."""
    if match is None:
        # A new design seldom mends the markup, which comes from the shop's software.
        is_distrusted = any(each.markup in _DISTRUSTED and not each.is_former for each in templates)
        if is_distrusted and _is_stated(drafts[0]):
            return GuidedOffers(_without_prices(drafts), is_explained=False)
        return GuidedOffers(_without_doubtful_price(drafts, page), is_explained=False)
    template = match.template
    is_explained = not match.unknown and bool(match.price or not match.filled or _is_stated(drafts[0]))
    drafts = _with_prices(drafts, match, page)
    is_explained &= match.has_title_affixes
    if len(drafts) == 1:
        drafts = [read_codes(page.document, template) | drafts[0]]
    if control := template.buy_control:
        is_explained &= match.can_be_bought is not False or control.is_removed_when_sold_out
        drafts = _with_stock(drafts, match, page)
    return GuidedOffers([without_affixes(draft, template) for draft in drafts], is_explained)


def _is_stated(draft: OfferDraft) -> bool:
    """Whether the price comes from data or a platform's rule, and is no guess from the visible text."""
    return bool(draft.price and draft.price.receipt.source != "page")


def _with_prices(drafts: list[OfferDraft], match: TemplateMatch, page: ParsedPage) -> list[OfferDraft]:
    first, shown, trust = drafts[0], read_prices(match), match.template.markup
    is_trusted = _is_stated(first) and trust not in _DISTRUSTED
    guess = value_of(first.price)
    if not (match.price and shown.price):
        if is_trusted:
            return drafts
        is_refuted = _is_stated(first) or any(price.amount == guess for _, price in match.filled)
        return _without_prices(drafts) if is_refuted else _without_doubtful_price(drafts, page)
    agrees = guess is not None and same_amount(guess, shown.price.value)
    if len(drafts) > 1:
        return (
            drafts if is_trusted or (agrees and trust is not MarkupTrust.FORMER) else _variants(drafts, match)
        )
    if agrees and is_trusted:
        return [first._replace(old_price=first.old_price or shown.old_price)]
    if agrees:
        # The general reader may know an old price in a slot that is new, but not one that means otherwise.
        others = {price.amount for slot, price in match.filled if slot.role is not SlotRole.OLD}
        kept = None if value_of(first.old_price) in others else first.old_price
        return [(first | shown)._replace(old_price=shown.old_price or kept)]
    if is_trusted and match.price[0].evidence is PriceEvidence.LAYOUT:
        return drafts
    # A lower amount in a new slot may be a kind of sale that the template has not seen.
    if any(each.amount < shown.price.value and "saving" not in each.kinds for each in match.unknown):
        return drafts if is_trusted else _without_prices(drafts)
    return [first.without(*_PRICE_FIELDS) | shown]


def _variants(drafts: list[OfferDraft], match: TemplateMatch) -> list[OfferDraft]:
    """Correct variants whose prices come from distrusted markup. A price that does not follow is withheld."""
    shown, factor = read_prices(match), match.template.markup_factor
    if factor:
        return [
            draft._replace(price=draft.price and scaled(draft.price, factor), old_price=None)
            for draft in drafts
        ]
    if not shown.old_price:
        return drafts
    known = (value_of(shown.price), shown.old_price.value)
    return [
        draft.without(*_PRICE_FIELDS) | (shown if value_of(draft.price) in known else OfferDraft())
        for draft in drafts
    ]


def _without_prices(drafts: list[OfferDraft]) -> list[OfferDraft]:
    return [draft.without(*_PRICE_FIELDS) for draft in drafts]


def _without_doubtful_price(drafts: list[OfferDraft], page: ParsedPage) -> list[OfferDraft]:
    """Withhold a guessed price if an amount beside it has nothing to show that it is something else."""
    first = drafts[0]
    if not first.price or _is_stated(first):
        return drafts
    own, amounts = page.region.own_prices, (first.price.value, value_of(first.old_price))
    places = [price.start for price in own if price.amount == first.price.value]
    has_rival = any(
        price.amount not in amounts
        and not price.kinds.keys() & EXPLAINED_KINDS
        and any(abs(price.start - place) <= _RIVAL_REACH for place in places)
        for price in own
    )
    return _without_prices(drafts) if has_rival else drafts


def _with_stock(drafts: list[OfferDraft], match: TemplateMatch, page: ParsedPage) -> list[OfferDraft]:
    stated = value_of(drafts[0].availability) or Availability.UNKNOWN
    # Beside a disabled control or its notice, a working button is a wish list's unless it says `Preorder`.
    others = (each for each in page.buttons if each.sells)
    if match.can_be_bought is False and any(
        each.availability is not Availability.UNKNOWN or not match.refuses_sale for each in others
    ):
        return drafts
    stock = learned_stock(match, stated)
    if stock is None or (len(drafts) > 1 and not match.template.has_constant_stock):
        return drafts
    return [draft._replace(availability=stock) for draft in drafts]


def learned_stock(match: TemplateMatch, stated: Availability) -> ExtractedValue[Availability] | None:
    """Return the stock that the buy control shows, if that overrules what the page states."""
    control, is_constant = match.template.buy_control, match.template.has_constant_stock
    if control is None or match.can_be_bought is None:
        return None
    says_nothing = stated is Availability.UNKNOWN or is_constant
    if match.can_be_bought:
        is_news = control.is_removed_when_sold_out and (
            stated is Availability.UNKNOWN or not stated.can_be_bought
        )
        state, text = Availability.IN_STOCK, control.label
    else:
        # Where the stated stock follows the control, or has yet to be compared with it, markup is believed.
        is_news = stated.can_be_bought
        says_nothing |= match.template.markup is MarkupTrust.ABSENT and stated is Availability.IN_STOCK
        state, text = Availability.OUT_OF_STOCK, f"no working “{control.label}”"
    return make_value(state, SOURCE, "the buy form", text, CONFIDENCE) if is_news and says_nothing else None
