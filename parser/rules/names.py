"""Which ids and class names a rule can rest on, and what they say about an element."""

import re

_GENERATED_PREFIX = re.compile(r"(?:css|sc|jsx|jss|svelte|emotion|astro|ng|tw)-|_", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[^\W\d_]+(?:[-_.]+[^\W\d_]+)*")
_NUMBERED_NAME = re.compile(r"[a-z]{4,}\d")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_CONSONANT_RUN = re.compile(r"[^\W\daeiouyr_]{5}", re.IGNORECASE)
# `Price_value__3xK9a`, `price-1042`: the author's name, then what a bundler or a database added.
_NAME_AND_SUFFIX = re.compile(r"([A-Za-z]{4,}(?:[-_]+[A-Za-z]{3,})*[-_]+)(?=[\w-]*[\dA-Z])[\w-]{2,12}")
_LOOKS = re.compile(
    r"(?:row|col|flex|grid|d|w|h|[mp][trblxy]?|text|font|bg|align|justify|items|float|pull|clearfix|container"
    r"|wrapper|inner|left|right|center|bold|small|large|big|red|green|active|selected|first|last|odd|even|is|has"
    r"|hidden|visible|js|no|border|relative|block|inline)(?:-.*)?",
    re.IGNORECASE,
)

_SAYS = {
    "title": "title|name|heading|naslov|naziv|titel|titre|titolo|nazev|nazwa|nombre",
    "price": "price|amount|cena|cijena|preis|prix|prezzo|precio|preco|prijs|pris|hinta",
    "old_price": "old|was|regular|list|compare|strike|before|stara|alt",
    "sku": "sku|code|number|ref|model|sifra|artikel",
    "gtin": "gtin|ean|upc|barcode|isbn",
    "mpn": "mpn|part",
    "brand": "brand|manufacturer|vendor|maker|mark|hersteller",
    "availability": "stock|avail|zaloga|lager",
    "image_url": "image|photo|picture|main|zoom|slika|bild",
    "description": "desc|opis",
    "category": "crumb|categor",
    "next": "next",
}
_NET = r"net|netto|ex(?:cl?)?\.?[ -]?(?:vat|tax)|without[ -]?(?:vat|tax)|brez ddv|bez dph"
NET_AFTER_AMOUNT = re.compile(rf" ?\(?(?:{_NET})(?![a-z])(?! ?:)", re.IGNORECASE)
OTHER_PRICE = re.compile(
    r"(?<![a-z])(?:rrp|msrp|uvp|was|old|list ?price|compare|original|before|previous"
    r"|sav(?:e|ings?)|shipping|delivery|statt|stara|prej|unit"
    rf"|{_NET})(?![a-z])",
    re.IGNORECASE,
)
"""A name or label of an amount that is not the one to pay."""

ABOUT_PRODUCT = re.compile(
    r"produ[ck]t(?!s|e\b)|pdp|detail|artikel|izdelek|proizvod|produit|prodotto|buy", re.IGNORECASE
)
ABOUT_SALES = re.compile(r"sale|special|discount|promo|akcij|aktion|\bins\b", re.IGNORECASE)
ABOUT_LISTS = re.compile(r"list|grid|categor|catalog|collection|result|card|tile", re.IGNORECASE)
ABOUT_NEIGHBOURS = re.compile(
    r"related|recommend|carousel|up-?sell|cross-?sell|similar|recent|also|suggest|accessor|mini-?cart|best-?sell",
    re.IGNORECASE,
)


def is_stable(name: str) -> bool:
    """Whether a person wrote this name, so that it will outlast the shop's next deployment."""
    if _NUMBERED_NAME.fullmatch(name):
        return True
    if len(name) > 60 or _GENERATED_PREFIX.match(name) or not _PLAIN_NAME.fullmatch(name):
        return False
    words = _WORD.findall(name)
    scraps = sum(len(word) < 3 for word in words)
    mixed_case = name not in (name.lower(), name.upper())
    return not (mixed_case and scraps >= 2) and not any(_CONSONANT_RUN.search(word) for word in words)


def stable_start(name: str) -> str | None:
    """The part that a person wrote, of a name with a generated end."""
    found = _NAME_AND_SUFFIX.fullmatch(name)
    return found[1] if found and is_stable(found[1].rstrip("-_")) else None


def weakness(name: str, field: str) -> float:
    """0 for a name that says what the field is, up to 2.5 for one that only says how it looks."""
    if field in _SAYS and re.search(_SAYS[field], name, re.IGNORECASE):
        return 0
    if _LOOKS.fullmatch(name):
        return 2.5
    return 0.5 if ABOUT_PRODUCT.search(name) else 1
