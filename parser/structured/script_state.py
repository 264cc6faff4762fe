"""The product in a page's scripts: Next.js and Nuxt state, data layers and the like.

These have no common schema. The product is the object that bears the page's title, and its fields go by
their usual names.
"""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from catalog.gtin import valid_gtin
from catalog.money import iso_currency, machine_amount, usual_places
from catalog.offer import Availability
from parser.facts import Facts, fact
from parser.likeness import likeness
from parser.structured.json_text import unescaped, value_at
from parser.structured.product import StatedProduct
from parser.structured.schema_prices import stated_amount
from parser.structured.script_objects import objects_round
from parser.values import availability_from, clean_code
from site_rules.document import Document

Json = dict[str, Any]

_CONFIDENCE = 0.7
_MOST_TEXT = 3_000_000
_MOST_SCRIPTS = 6
_MOST_VARIANTS = 300

# Keys are compared in lower case without `_` and `-`; the best comes first.
_NAMES = ("name", "title", "productname", "itemname", "producttitle", "displayname", "contentname")
_PRICES = (
    "saleprice", "finalprice", "currentprice", "sellingprice", "specialprice", "offerprice", "discountedprice",
    "price", "productprice", "productunitprice", "prices", "pricing", "priceinfo", "pricerange",
)  # fmt: skip
_AMOUNTS = (
    "current",
    "now",
    "sale",
    "final",
    "gross",
    "amount",
    "value",
    "minvariantprice",
    "minimumprice",
    "min",
)
_OLD_PRICES = ("compareatprice", "oldprice", "originalprice", "wasprice", "listprice", "regularprice")
_HUNDREDTHS = ("centamount", "pricecents", "priceincents", "cents")
_CURRENCIES = ("currency", "currencycode", "pricecurrency", "currencyiso")
_STOCK = (
    "availability",
    "instock",
    "isinstock",
    "available",
    "availableforsale",
    "isavailable",
    "stockstatus",
)
_CODES = {"sku": ("sku", "productsku", "itemid", "articlenumber"), "brand": ("brand", "brandname", "itembrand", "productbrand", "vendor"), "mpn": ("mpn",)}  # fmt: skip
_BARCODES = ("gtin", "gtin13", "ean", "upc", "barcode")

_CURRENCY = re.compile(r"""urrency(?:_?[cC]ode|Iso)?\\?["']?\s*[:=]\s*(?:\{"active":)?\\?["']([A-Z]{3})\b""")
_NUXT_FUNCTION = re.compile(r"__NUXT__\s*=\s*\(function\(([\w$,]*)\)")


def script_currencies(document: Document) -> list[str]:
    """The currencies that the page's scripts name, the most frequent first."""
    named = Counter(_CURRENCY.findall(document.text, 0, _MOST_TEXT))
    return [code for code, _ in named.most_common(20) if iso_currency(code)]


def script_product(document: Document, title: str) -> StatedProduct | None:
    """The first object with this title and a price."""
    for path, state in _named_objects(document, title):
        product = _plain_keys(state)
        name = _first(product, _NAMES)
        if isinstance(name, str) and likeness(name, title) >= 0.8:
            variants = [_variant(each, path) for each in _variants(product)]
            offers = [each for each in variants if "price" in each] or [_price(product, path)]
            if "price" in offers[0]:
                currency = _price(product, path).get("currency")
                return StatedProduct(
                    _codes(product, path) | ({"currency": currency} if currency else {}), offers
                )
    return None


def _named_objects(document: Document, title: str) -> Iterator[tuple[str, Json]]:
    # Scripts escape quotes, accents and ampersands in many ways, so the search is for a plain stretch.
    needle = max(re.findall(r"[A-Za-z0-9 ]+", title) or [""], key=len).strip()[:40]
    if len(needle) < 3:
        needle = title[:20]
    key = r"""(?:[nN]ame|[tT]itle)["']?\s{0,3}:\s{0,3}\[?["'][^"\n]{0,150}?"""
    pattern = re.compile(f"{key}(?i:{re.escape(needle)})")
    searched, room = 0, _MOST_TEXT
    for script in document.tree.tags("script"):
        text = script.text()
        room -= len(text)
        if room < 0 or searched == _MOST_SCRIPTS:
            return
        if (
            "rice" not in text
            or needle.lower() not in text.lower()
            or "ld+json" in (script.attrs.get("type") or "")
        ):
            continue
        searched += 1
        path = f"script#{script.id}" if script.id else "script"
        if script.id == "__NUXT_DATA__":
            yield from ((path, state) for state in _nuxt_objects(text, needle))
            continue
        if text.count('\\":') > text.count('":') / 2:
            text = re.sub(r'\\([\\"])', r"\1", text)  # JSON inside a string, as Next.js streams it
        yield from ((path, state) for state in objects_round(text, pattern, names=_nuxt_arguments(text)))


def _nuxt_arguments(text: str) -> Json:
    """Nuxt 2 moves repeated values into the arguments of a function round its state."""
    function = _NUXT_FUNCTION.search(text, 0, 20_000)
    call = text.rfind("}(")
    if function is None or call < 0:
        return {}
    arguments = text[call + 2 :].rstrip("); \n").replace("void 0", "null")
    return dict(zip(function[1].split(","), value_at(f"[{arguments}]", 0)[0] or [], strict=False))


def _nuxt_objects(text: str, needle: str) -> Iterator[Json]:
    """Nuxt 3 writes one flat array, in which objects and lists hold the positions of their values."""
    table = value_at(text.lstrip(), 0)[0]
    if not isinstance(table, list):
        return
    room = 5000

    def resolved(position: object, depth: int) -> Any:
        nonlocal room
        room -= 1
        if (
            room < 0
            or depth > 5
            or not (isinstance(position, str) and position.isdecimal() and len(position) < 9)
        ):
            return None
        value = table[int(position)] if int(position) < len(table) else None
        if isinstance(value, dict):
            return {key: resolved(each, depth + 1) for key, each in value.items()}
        return [resolved(each, depth + 1) for each in value] if isinstance(value, list) else value

    named = {
        str(at)
        for at, value in enumerate(table)
        if isinstance(value, str) and needle.lower() in value.lower()
    }
    for at, value in enumerate(table):
        if isinstance(value, dict) and any(str(value.get(key)) in named for key in ("name", "title")):
            yield resolved(str(at), 0) or {}


def _plain_keys(state: Json) -> Json:
    return {key.lower().replace("_", "").replace("-", ""): value for key, value in state.items()}


def _first(state: Json, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = state.get(key)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if value not in (None, "", [], "0"):
            return value
    return None


def _amount(state: Json, keys: tuple[str, ...], depth: int = 0) -> tuple[Decimal | None, str | None]:
    """An amount and its currency, from the first of the keys, however deeply the shop wraps it."""
    currency = iso_currency(_first(state, _CURRENCIES))
    if keys is not _OLD_PRICES and (minor := machine_amount(_first(state, _HUNDREDTHS))):
        return minor.scaleb(-usual_places(currency)), currency
    value = _first(state, keys)
    if isinstance(value, dict) and depth < 3:
        amount, inner = _amount(_plain_keys(value), _PRICES + _AMOUNTS, depth + 1)
        return amount, inner or currency
    amount = stated_amount(unescaped(value)) if isinstance(value, str) else None
    if amount and value.isdigit():
        places = str(_first(state, ("currencyminorunit", "fractiondigits", "precision")))
        # An object with a handle is Shopify's, whose whole numbers are hundredths.
        amount = amount.scaleb(-int(places) if places in ("1", "2", "3") else -2 if "handle" in state else 0)
    return amount, currency


def _stated(path: str, values: dict[str, object]) -> Facts:
    return {
        name: fact(value, "script", f"{path} {name}", value, _CONFIDENCE)
        for name, value in values.items()
        if value
    }


def _price(state: Json, path: str) -> Facts:
    amount, currency = _amount(state, _PRICES)
    stock = _first(state, _STOCK)
    availability = availability_from(str(stock)) if isinstance(stock, str | bool) else Availability.UNKNOWN
    return _stated(
        path,
        {
            "price": amount,
            "currency": currency,
            "old_price": _amount(state, _OLD_PRICES)[0],
            "availability": None if availability is Availability.UNKNOWN else availability,
        },
    )


def _codes(state: Json, path: str) -> Facts:
    values: dict[str, object] = {"gtin": valid_gtin(_first(state, _BARCODES))}
    for field, keys in _CODES.items():
        value = _first(state, keys)
        value = value.get("name") if isinstance(value, dict) else value
        values[field] = clean_code(value) if isinstance(value, str) else None
    return _stated(path, values)


def _variants(product: Json) -> list[Json]:
    listed = product.get("variants")
    if isinstance(listed, dict):
        listed = listed.get("nodes") or listed.get("edges")
    if not isinstance(listed, list):
        return []
    nodes = [each.get("node", each) for each in listed[:_MOST_VARIANTS] if isinstance(each, dict)]
    inherited = {"handle": product["handle"]} if "handle" in product else {}
    return [inherited | _plain_keys(node) for node in nodes if isinstance(node, dict)]


def _variant(state: Json, path: str) -> Facts:
    label, url = _first(state, (*_NAMES, "label", "size", "color")), state.get("url")
    own: dict[str, object] = {
        "title": clean_code(label) if isinstance(label, str) and label != "Default Title" else None,
        "url": url if isinstance(url, str) else None,
    }
    return _price(state, path) | _codes(state, path) | _stated(path, own)
