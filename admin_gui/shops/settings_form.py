"""Between a shop's settings and the text in their form."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from admin_gui.shops.editing import ShopChanges, read_changes
from catalog.money import amount_text
from catalog.shops import Shop
from site_rules.model import Rules

LABELS = {
    "name": "Name",
    "url": "Address",
    "feed_url": "Product feed",
    "delay": "Seconds between requests",
    "daily_pages": "Pages a day",
    "daily_megabytes": "Megabytes a day",
    "shipping_fee": "Shipping fee",
    "free_shipping_from": "Free shipping from",
    "locale": "Language and country",
    "currency": "Currency",
}
_FRACTIONS = {"delay", "shipping_fee", "free_shipping_from"}


def form_values(shop: Shop, rules: Rules) -> dict[str, str]:
    values = {name: getattr(shop if hasattr(shop, name) else rules, name) for name in LABELS}
    return {name: _as_text(value) for name, value in values.items()} | {
        "allow_private": "on" if shop.allow_private else ""
    }


def _as_text(value: object) -> str:
    if isinstance(value, Decimal):
        return amount_text(value, None) or ""
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def form_changes(form: Mapping[str, str]) -> ShopChanges:
    values: dict[str, Any] = {name: _typed(name, form[name].strip()) for name in LABELS if name in form}
    if not values.get("url"):
        values.pop("url", None)
    return read_changes(values | {"allow_private": "allow_private" in form}, LABELS)


def _typed(name: str, text: str) -> str | None:
    """`4,90` is a fraction. `1,000` could be either, and is refused as no number."""
    if name in _FRACTIONS and len(text.partition(",")[2]) <= 2:
        text = text.replace(",", ".")
    return text if name == "name" else text or None
