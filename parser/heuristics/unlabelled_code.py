"""The shop's own code for a product whose page does not label it."""

import re

from parser.facts import Fact, fact
from parser.heuristics.page_text import step_to
from parser.heuristics.view import View
from parser.likeness import parameters_of, path_of
from parser.values import clean_code
from site_rules.document import Document

_SHOWN_CODE = re.compile(r"(?<![\w.,/-])[A-Z]*\d[\dA-Z]*(?:[./-][\dA-Z]+)*(?![\w/-]|[.,]\d)")
_PUNCTUATION = re.compile(r"[\W_]")
# A long number, or capitals and digits, that ends a part of the path or opens its last part.
_ID_IN_PATH = re.compile(
    r"(?:(?<![A-Za-z\d])[a-z]{0,4}(\d{5,})|(?<![A-Za-z\d])((?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,}))(?=/|\.[a-z]{1,5}$|$|-p$)|/(\d{5,})-"
)
_ID_PARAMETERS = (
    "sku",
    "skuid",
    "productid",
    "product_id",
    "products_id",
    "pid",
    "itemid",
    "item_id",
    "goodscode",
    "goodsno",
    "prdno",
)
_CODE_ATTRIBUTES = ("data-product-sku", "data-sku", "data-product-code")
_REACH = 40


def shown_in_address(view: View, url: str | None) -> Fact | None:
    """A code near the heading that the page's address holds too."""
    address = _PUNCTUATION.sub("", path_of(url).rpartition("/")[2]).upper()
    if view.heading is None or sum(map(str.isdigit, address)) < 4:
        return None
    for position in view.nearest_first(_REACH):
        piece = view.text.pieces[position]
        for code in _SHOWN_CODE.findall(piece) if len(piece) < 60 else ():
            plain = _PUNCTUATION.sub("", code)
            if (
                len(plain) >= 6
                and plain in address
                and code not in view.heading.text
                and view.is_own(position)
            ):
                return fact(code, "page", view.text.box_at(position).path, piece, 0.65)
    return None


def in_attributes(document: Document, view: View) -> Fact | None:
    """A code that the buy form carries for the page's scripts."""
    for node in document.tree.css(", ".join(f"[{name}]" for name in _CODE_ATTRIBUTES))[:20]:
        box = view.text.box(node)
        is_near = node in view.text and (
            view.distance(box.start) < 2 * _REACH or (view.heading and view.heading.is_in(box))
        )
        if is_near and not view.placement.zones(box) and not view.placement.card_round(box):
            for name in _CODE_ATTRIBUTES:
                if code := clean_code(node.attributes.get(name)):
                    return fact(code, "page", f"{step_to(node)}[{name}]", code, 0.55)
    return None


def in_address(url: str | None) -> Fact | None:
    """The number by which the shop's address names the product."""
    for name, value in parameters_of(url).items():
        if name.lower() in _ID_PARAMETERS and len(value) >= 5 and (code := clean_code(value)):
            return fact(code, "url", name, value, 0.5)
    found = [next(filter(None, groups)) for groups in _ID_IN_PATH.findall(path_of(url))]
    return fact(found[-1][:40], "url", "path", path_of(url), 0.45) if found else None
