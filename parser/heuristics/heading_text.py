"""The words of a heading, and whether they can name a product at all."""

import re

from catalog import limits
from catalog.price_text import written_amounts
from parser.heuristics.page_text import Box, PageText
from parser.words import opening_topics, whole_topics

_LOOSE_MARK = re.compile(r" (?=[,®™)])|(?<=\() ")
_ICON_LETTERS = re.compile("[\ue000-\uf8ff] ?")
_TEMPLATE_SLOT = re.compile(r"\{\{|\{%|\$\{|\[\[")
_COMPANY = re.compile(r"\b(?:d\.\s?o\.\s?o|s\.\s?p|s\.\s?r\.\s?[ol]|GmbH|Ltd|LLC)\.?$")
_ASIDE_MARKS = frozenset({"hidden", "price", "aside", "button"})
_PIECES = 12


def wording_of(box: Box, text: PageText) -> str:
    """The heading's words, without a price, code, badge or hidden label inside it, and said only once."""
    positions = range(box.start, min(box.end, box.start + _PIECES))
    pieces = [text.pieces[at] for at in positions if not _is_aside(at, text, box)]
    pieces = pieces or [text.pieces[at] for at in positions]
    if pieces[: len(pieces) // 2] == pieces[len(pieces) // 2 :]:
        pieces = pieces[: len(pieces) // 2]
    return _LOOSE_MARK.sub("", _ICON_LETTERS.sub("", " ".join(pieces))).strip()[: limits.TITLE_LENGTH]


def _is_aside(position: int, text: PageText, heading: Box) -> bool:
    piece = text.pieces[position]
    for box in text.box_at(position).outwards(3):
        if box.size == heading.size:
            break
        if box.tag == "button" or (box.marks & _ASIDE_MARKS and "title" not in box.marks):
            return True
    if text.box_at(position).size == heading.size:
        return False
    label, mark, code = piece.replace("#", ":").partition(":")
    is_code = bool(mark and code and whole_topics("labels", label) & {"sku", "numbered", "gtin"})
    return is_code or (len(piece) < 15 and any(amount.sign for amount in written_amounts(piece)))


def names_nothing(wording: str) -> bool:
    """`Product details`, a label, a company, or a template's empty slot."""
    return (
        len(wording) < 2
        or wording.endswith(":")
        or "any_product" in whole_topics("page", wording)
        or bool(_TEMPLATE_SLOT.search(wording) or (len(wording) < 40 and _COMPANY.search(wording)))
    )


def is_shop_talk(piece: str) -> bool:
    """A line about the price, the stock or the page, such as stands in bold beside a product's name."""
    if whole_topics("prices", piece) or whole_topics("page", piece) or not any(map(str.isalpha, piece)):
        return True
    # A longer line may be a name with such a word in it, or with a model number that looks like a sum.
    return len(piece.split()) <= 4 and bool(
        opening_topics("stock", piece) - {"used", "refurbished"}
        or opening_topics("prices", piece) & {"price", "shipping", "free"}
        or any(
            amount.sign and piece[amount.start - 1 : amount.start] != "-" for amount in written_amounts(piece)
        )
    )
