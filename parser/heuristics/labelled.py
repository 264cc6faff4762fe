"""The codes, brand and condition that the page lists under a label: `SKU: A-17`, `EAN | 4006381333931`."""

import re
from collections.abc import Collection
from functools import lru_cache

from catalog.gtin import valid_gtin
from catalog.offer import Condition
from parser.facts import Facts, fact
from parser.heuristics.view import View
from parser.values import clean_code, condition_from
from parser.words import topics, whole_topics, words_of

_LABEL_AND_REST = re.compile(
    r"(?:^|[|(,;•] ?)([^\d:：#|(,;•]{2,35}(?:-?1[03])?)(?:[:：]|(?<=[ .])(?=\S*\d)|(?=#)|$)( ?#)?[:#\s]*"
)
_CODE = re.compile(r"[^\W_](?:[\w./+-]|(?<=\d) (?=\d{2,}\b)|(?<=^[A-Z]{2}) (?=\d))*")
_FILLER = frozenset({":", "#", "-", "|", "：", ": #", ".", "\u200e", "\u200f"})
_MARKED_FIELDS = ("sku", "brand")
_LONGEST_PIECE = 120


def labelled_values(view: View, reach: int, known: Collection[str]) -> Facts:
    """Of each field that is not `known`, the value nearest the heading, within `reach` pieces after it."""
    facts: Facts = {}
    pieces = view.text.pieces
    place = min(view.places)
    span = range(max(0, place - reach // 4), min(len(pieces), place + reach))
    positions = [at for at in span if len(pieces[at]) <= _LONGEST_PIECE and _may_label(pieces[at])]
    for position in sorted(positions, key=view.distance):
        piece = pieces[position]
        for found in _LABEL_AND_REST.finditer(piece):
            field = _field_named(found[1] + (found[2] or ""))
            if field is None or field in facts or field in known:
                continue
            rest = piece[found.end() :] or _next_value(view, position)
            if (value := _value(field, rest)) and _is_of_product(view, position, field):
                facts[field] = fact(
                    value, "page", view.text.box_at(position).path, f"{found[0]} {rest}", 0.75
                )
    missing = [field for field in _MARKED_FIELDS if field not in facts and field not in known]
    return _marked_values(view, missing) | facts


@lru_cache(maxsize=8192)
def _may_label(piece: str) -> bool:
    return bool(topics("labels", piece) - {"number"}) or piece.startswith("ID")


@lru_cache(maxsize=2048)
def _field_named(label: str) -> str | None:
    words = words_of(label)
    plain = " ".join(word for word in words if "number" not in whole_topics("labels", word))
    named = whole_topics("labels", label) or whole_topics("labels", plain)
    is_numbered = len(plain.split()) < len(words)
    if {"brand", "mpn"} <= named:
        return "mpn" if is_numbered else "brand"
    if field := next(
        (field for field in ("gtin", "sku", "mpn", "brand", "condition") if field in named), None
    ):
        return field
    if not plain:
        return "sku" if "id" in words else None
    # A shop may put its own name first, as in `Fernbox item number`.
    is_item = len(plain.split()) <= 2 and "numbered" in whole_topics("labels", plain.rpartition(" ")[2])
    return "sku" if is_numbered and is_item and "mpn" not in topics("labels", plain) else None


def _next_value(view: View, position: int) -> str:
    for at in range(position + 1, min(position + 4, len(view.text.pieces))):
        if view.text.pieces[at].strip("\u200e\u200f ") not in _FILLER:
            is_beside = view.text.shared_box(position, at).size <= 6 or view.text.box_at(position).tag == "dt"
            return (
                view.text.pieces[at].lstrip(":#\u200e ")
                if is_beside or view.text.pieces[position].endswith(":")
                else ""
            )
    return ""


def _value(field: str, text: str) -> object:
    if field == "brand":
        return clean_code(text.partition("|")[0]) if len(text) <= 40 and not text.endswith(":") else None
    if field == "condition":
        return None if condition_from(text) is Condition.NEW or len(text) > 40 else condition_from(text)
    found = _CODE.match(text)
    code = found[0].rstrip("./-") if found else ""
    if field == "gtin":
        return valid_gtin(code)
    is_code = any(map(str.isdigit, code)) or (code == text and code.isupper())
    return clean_code(code) if is_code and 2 < len(code) <= 40 else None


def _is_of_product(view: View, position: int, field: str) -> bool:
    """Details often wait in a closed tab, so a hidden label counts too."""
    box = view.text.box_at(position)
    if view.placement.zones(box) - {"hidden"} or view.placement.card_round(box):
        return False
    return field != "brand" or not any(each.tag in ("a", "button", "label") for each in box.outwards(2))


def _marked_values(view: View, fields: list[str]) -> Facts:
    """Values close to the heading whose element is named for them, such as `<span class="sku">`."""
    facts: Facts = {}
    for position in view.nearest_first(8) if fields and view.heading else ():
        piece = view.text.pieces[position]
        for box in view.text.box_at(position).outwards(2):
            for field in fields:
                if (
                    field in box.marks
                    and box.size == 1
                    and field not in facts
                    and not topics("labels", piece)
                ):
                    value = _value(field, piece)
                    if value == piece and view.is_own(position):
                        facts[field] = fact(value, "page", box.path, piece, 0.6)
    return facts
