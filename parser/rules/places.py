"""Where on a page a known value stands."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from selectolax.lexbor import LexborNode

from catalog.price_text import amount_of, even_spacing, written_amounts
from parser.rules.candidates import Place, folded, value_of
from parser.rules.fields import MONEY_FIELDS, Notation, text_reader
from parser.rules.surroundings import ancestors, belongs_to_neighbour, common_ancestor, lineage
from site_rules.node_text import UNSEEN_TAGS, is_crossed_out
from site_rules.selectors import Scope

_MOST_PLACES = 5
_VALUE_ATTRIBUTE = re.compile(r"content|value|data-[a-z-]+")
_ADDRESS_HOLDERS = {"image_url": "img, a[href], meta[content]", "link": "a[href], link[href]"}
_WORDED_FIELDS = ("availability", "condition", "currency")
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden")


def places_of(
    scope: Scope, field: str, wanted: Any, notation: Notation, title: LexborNode | None
) -> list[Place]:
    """The smallest elements and the attributes that hold the value, the likeliest to be its source first."""
    if field in _ADDRESS_HOLDERS:
        read = text_reader(field, notation)
        places = [
            Place(node, attribute)
            for node in (scope.item or scope.document.root).css(_ADDRESS_HOLDERS[field])
            for attribute in ("content" if node.tag == "meta" else "href" if node.tag != "img" else None,)
            if value_of(scope, field, node.attrs.get(attribute) or "" if attribute else read(node), notation)
            == wanted
        ]
    else:
        places = [*_in_text(scope, field, wanted, notation), *_in_attributes(scope, field, wanted, notation)]
    if field == "price":
        places = [place for place in places if not is_crossed_out(place.node)]
    weighed = [
        place._replace(cost=place.cost + _remoteness(scope, field, place, title)) for place in places[:50]
    ]
    return sorted(weighed, key=lambda place: place.cost)[:_MOST_PLACES]


def _in_text(scope: Scope, field: str, wanted: Any, notation: Notation) -> Iterator[Place]:
    read = text_reader(field, notation)
    hint = _hint(field, wanted)
    taken: set[int] = set()
    for node in (scope.item or scope.document.root).traverse(include_text=True):
        parent = node.parent if node.is_text_node else None
        text = folded(node.text_content or "") if parent else ""
        if not parent or not text or parent.tag in UNSEEN_TAGS or not hint.search(text):
            continue
        # A value may be spread over several elements, as in `42<sup>95</sup>`.
        for holder in lineage(parent)[: 1 if field in _WORDED_FIELDS else 3]:
            if holder.mem_id in taken or holder.tag == "body":
                break
            if _holds(scope, field, read(holder), wanted, notation):
                taken.update(around.mem_id for around in lineage(holder))
                yield Place(holder)
                break


def _hint(field: str, wanted: Any) -> re.Pattern[str]:
    """Something that one run of text must have to be the start of the value."""
    if field in MONEY_FIELDS:
        whole = str(int(wanted))
        return re.compile(rf"(?<!\d){whole[: len(whole) % 3 or 3]}" if wanted else ".")
    if field in _WORDED_FIELDS:
        return re.compile(r"^.{1,80}$")
    first_word = re.search(r"\w+", wanted)
    return re.compile(re.escape(first_word[0]) if first_word else ".")


def _holds(scope: Scope, field: str, text: str, wanted: Any, notation: Notation) -> bool:
    if field in MONEY_FIELDS:
        amounts = written_amounts(even_spacing(text[:3000]))
        found = any(amount_of(written.digits, *notation) == wanted for written in amounts)
        return found or (len(text) < 40 and value_of(scope, field, text, notation) == wanted)
    if field in _WORDED_FIELDS:
        return bool(value_of(scope, field, text, notation) == wanted)
    if field == "category" and value_of(scope, field, text, notation) == wanted.split(" > ")[0]:
        return True
    return bool(re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", folded(text)))


def _in_attributes(scope: Scope, field: str, wanted: Any, notation: Notation) -> Iterator[Place]:
    hint = _hint(field, wanted)
    for node in scope.item.css("*") if scope.item else scope.document.elements:
        for name, value in node.attributes.items():
            if not value or len(value) > 500 or not _VALUE_ATTRIBUTE.fullmatch(name):
                continue
            if isinstance(wanted, Decimal) and len(value) > 20:
                continue
            if field in _WORDED_FIELDS and name != "content":
                continue
            if hint.search(folded(value)) and value_of(scope, field, value, notation, name) == wanted:
                # What the shopper sees is what the shop keeps right.
                yield Place(node, name, 2)


def _remoteness(scope: Scope, field: str, place: Place, title: LexborNode | None) -> float:
    """A cost for standing hidden, far from the title, or in another product's card."""
    node = place.node
    around = lineage(node)
    if any("hidden" in part.attrs or _HIDDEN.search(part.attrs.get("style") or "") for part in around[:4]):
        return 4
    if field == "title":
        tags = {part.tag for part in around[:3]}
        return (
            0 if "h1" in tags else 0.5 if "h2" in tags else 2.5 if tags & {"a", "li", "nav", "title"} else 1
        )
    if belongs_to_neighbour(scope.document, node, title) and field != "brand":
        return 6
    if title is None:
        return 0
    shared_depth = len(lineage(common_ancestor(node, title)))
    return min(1.5, 0.1 * (len(around) + len(list(ancestors(title))) + 1 - 2 * shared_depth))
