"""Finds the names of variants that the markup lists without any, in the page's choices and scripts.

A name is tied to its variant by an id, a code or a price, and never by its place in a list.
"""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from common import limits
from common.html.document import Document
from common.price_text import find_amounts, normalize_spacing, parse_amount
from common.urls import parameters_of
from parser.models import OfferDraft, value_of
from parser.structured.script_state import find_enclosing_objects
from parser.values import clean_code
from parser.words import whole_topics

_CHOICES = "option, input[type=radio], [data-variant-id], [data-variant], [data-sku]"
_NAME_KEYS = ("public_title", "variant_title", "title", "name", "label", "option1", "size")
_PARTS = re.compile(r"\s+[-–—|]\s+|\s*[()]\s*")
_LONGEST_NAME = 80
_SEARCHED_IN_SCRIPTS = 40


class _Choice(NamedTuple):
    """An option, radio button or swatch."""

    name: str
    keys: set[str]
    """The values of its attributes, one of which may be a variant's id or code."""
    amounts: set[Decimal]


def with_variant_names(offers: list[OfferDraft], document: Document, title: str) -> list[OfferDraft]:
    """Name the offers if nothing tells them apart yet, and the page has a different name for each."""
    known = ((each.variant, value_of(each.title), str(value_of(each.attributes))) for each in offers)
    if len(offers) < 2 or len(set(known)) > 1:
        return offers
    for names in _name_lists(offers, document, title):
        if len(set(names) - {None}) == len(offers):
            return [offer._replace(variant=name) for offer, name in zip(offers, names, strict=True)]
    return offers


def _name_lists(offers: list[OfferDraft], document: Document, title: str) -> Iterator[list[str | None]]:
    """Yield a name for each offer from one source after another, the surest first."""
    keys = [_keys(offer) for offer in offers]
    uses = Counter(key for own in keys for key in own)
    keys = [{key for key in own if uses[key] == 1} for own in keys]
    nodes = document.tree.css(_CHOICES)[: limits.CONTROLS_PER_PAGE]
    choices = [choice for node in nodes if (choice := _read_choice(node, document, title))]
    by_key = {key: choice.name for choice in reversed(choices) for key in choice.keys}
    yield [next((by_key[key] for key in sorted(own) if key in by_key), None) for own in keys]
    if len(offers) <= _SEARCHED_IN_SCRIPTS:
        names = (_name_in_scripts(own, document, title) for own in keys)
        yield list(takewhile(bool, names))  # each search reads the whole page, so the first miss ends them
    priced = [{each.name for each in choices if value_of(offer.price) in each.amounts} for offer in offers]
    yield [names.pop() if len(names) == 1 else None for names in priced]


def _keys(offer: OfferDraft) -> set[str]:
    stated = (offer.variant_id, value_of(offer.sku), value_of(offer.gtin))
    # A short number is as likely a quantity or a place in a list.
    return {key for key in (*stated, *parameters_of(value_of(offer.url)).values()) if key and len(key) > 1}


def _read_choice(node: LexborNode, document: Document, title: str) -> _Choice | None:
    attributes = node.attributes
    holder: LexborNode | None = node
    if node.tag == "input":
        holder = node.parent if node.parent and node.parent.tag == "label" else _label_for(node, document)
    words = normalize_spacing(" ".join(holder.text(separator=" ").split())) if holder else ""
    if len(words) > 2 * _LONGEST_NAME:
        return None
    amounts = set()
    for written in reversed([each for each in find_amounts(words) if each.sign]):
        amounts.add(parse_amount(written.digits))
        words = f"{words[: written.start]} - {words[written.end :]}"
    name = _clean_name(words, title)
    keys = {value for key, value in attributes.items() if value and key.startswith(("value", "data-"))}
    return _Choice(name, keys, {each for each in amounts if each}) if name else None


def _label_for(field: LexborNode, document: Document) -> LexborNode | None:
    name = field.id or ""
    return document.tree.css_first(f'label[for="{name}"]') if re.fullmatch(r"[\w-]+", name) else None


def _name_in_scripts(keys: set[str], document: Document, title: str) -> str | None:
    """Return the name in an object that has one of the keys as its id or code."""
    for key in sorted(keys):
        pattern = re.compile(rf'"(?:id|sku|variant_?[iI]d|barcode)" ?: ?"?{re.escape(key)}["\s,}}]')
        for variant in find_enclosing_objects(document.text, pattern) if key in document.text else ():
            stated = (variant.get(field) for field in _NAME_KEYS)
            names = (_clean_name(each, title) for each in stated if isinstance(each, str))
            if name := next(filter(None, names), None):
                return name
    return None


def _clean_name(words: str, title: str) -> str | None:
    """Remove the product's title and notes on stock, as in `Tea - 100 ct - Sold out`."""
    parts = [part.strip(" -–—:,+") for part in _PARTS.split(words.removeprefix(title))]
    name = clean_code(" - ".join(part for part in parts if part and not whole_topics("stock", part)))
    return name if name and len(name) <= _LONGEST_NAME and name != "Default Title" else None
