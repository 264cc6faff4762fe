"""Noticing a page that leaves its price to scripts."""

import re

from site_rules.document import Document

_APP_ROOTS = "#root, #app, #__next, #__nuxt, app-root, [ng-app], [data-reactroot]"
_PRICE_SLOTS = (
    "[class*=price i], [id*=price i], [data-price], [class*=cena i], [id*=cena i], [class*=preis i]"
)
_STAND_IN = re.compile(r"\W*|.*\{\{.*|\W*(?:loading|nalagam|laden)\W*|\D{0,3}0[.,]00\D{0,4}", re.IGNORECASE)


def needs_javascript(document: Document, is_product: bool) -> bool:
    """For a page that gave no price: whether it is an empty shell, or a product with an empty price slot."""
    tree = document.tree
    if tree.css_first("script:not([type*=json i])") is None:
        return False
    if any(len(root.text(strip=True)) < 30 for root in tree.css(_APP_ROOTS)[:3]) and (
        is_product or tree.css_first("h1") is None
    ):
        return True
    if not is_product:
        return False
    slots = [slot.text(strip=True)[:100] for slot in tree.css(_PRICE_SLOTS)[:10]]
    return any(_STAND_IN.fullmatch(slot) for slot in slots) or tree.css_first("h1") is None
