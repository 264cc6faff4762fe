"""Recognises the product pages on which a template could correct nothing. Their shop need not be learned."""

import re
from collections.abc import Sequence

from catalog.offers.model import Offer
from common.gtin import valid_gtin
from parser.heuristics.buy_buttons import says_buy
from parser.parsed_page import ParsedPage
from parser.templates.guided import EXPLAINED_KINDS, SURE_KIND

_LAST_NUMBER = re.compile(r"[0-9][0-9 -]{6,18}[0-9]$")


def is_plain_page(page: ParsedPage, offers: Sequence[Offer]) -> bool:
    """Whether the markup agrees with the page, and the amounts, buttons and barcode there are understood."""
    return (
        page.markup_agrees
        and _explains_amounts(page, offers)
        and _agrees_with_buttons(page, offers)
        and (any(offer.gtin for offer in offers) or not _shows_any_barcode(page))
    )


def _explains_amounts(page: ParsedPage, offers: Sequence[Offer]) -> bool:
    """Whether every other amount near the heading is known to be no selling price.

    Beside an amount that is not understood, the markup's may be a member's or a net price.
    """
    stated = {offer.price for offer in offers}
    own = [price for price in page.region.own_prices if price.amount in stated]
    others = [price for price in page.region.own_prices if price.amount not in stated]
    if others and any(price.has_unknown_label for price in own):
        return False
    return all(any(price.kinds.get(kind, 0) >= SURE_KIND for kind in EXPLAINED_KINDS) for price in others)


def _agrees_with_buttons(page: ParsedPage, offers: Sequence[Offer]) -> bool:
    """A button in unknown words may as well say `Notify me`."""
    selling = [button.label for button in page.buttons if button.sells]
    if any(offer.availability.can_be_bought for offer in offers):
        return any(map(says_buy, selling))
    return not selling


def _shows_any_barcode(page: ParsedPage) -> bool:
    """Short barcodes and those written in groups count too, if their check digit is right."""
    texts = (piece for piece in page.text.pieces if piece[-1].isdigit() and 8 <= len(piece) < 60)
    numbers = (found[0] for text in texts if (found := _LAST_NUMBER.search(text)))
    return page.shows_barcode or any(map(valid_gtin, numbers))
