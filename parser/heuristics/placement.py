"""Whether a part of the page belongs to its main product, to a neighbour, or to the shop's frame."""

import re
from functools import cached_property

from selectolax.lexbor import LexborNode

from parser.heuristics.heading import Heading
from parser.heuristics.page_text import Box, PageText
from parser.likeness import same_page
from parser.words import opening_topics, topics
from site_rules.document import Document

_ZONES = frozenset({"hidden", "surroundings", "neighbours", "reviews"})
_SECTION_TAGS = frozenset({"h2", "h3", "h4", "h5", "legend", "caption", "th"})
_DIGITS = re.compile(r"\d+")
_CARD_PIECES = 40


class Placement:
    def __init__(self, document: Document, text: PageText, heading: Heading | None, url: str | None) -> None:
        self._document = document
        self._text = text
        self._heading = heading
        self._url = url
        self._zones: dict[Box, frozenset[str]] = {}

    def zones(self, box: Box) -> frozenset[str]:
        """Any of `hidden`, `surroundings`, `neighbours` and `reviews`; none for the product's own parts."""
        unknown = []
        zones: frozenset[str] = frozenset()
        for each in box.outwards():
            if each in self._zones or self._holds_main(each):
                zones = self._zones.get(each, zones)
                break
            unknown.append(each)
        for each in reversed(unknown):
            zones = self._zones[each] = zones | self._own_zones(each)
        return zones

    def _holds_main(self, box: Box) -> bool:
        if self._heading:
            return self._heading.is_in(box)
        return box.size > len(self._text.pieces) / 2

    def _own_zones(self, box: Box) -> frozenset[str]:
        zones = box.marks & _ZONES
        if box.tag == "header" and box.parent and box.parent.size > len(self._text.pieces) / 2:
            zones |= {"surroundings"}
        if box.size > 2 and self._opens_neighbours(box):
            zones |= {"neighbours"}
        return zones

    def _opens_neighbours(self, box: Box) -> bool:
        first = self._text.pieces[box.start]
        if len(first) > 70 or "neighbours" not in topics("page", first):
            return False
        near = self._text.box_at(box.start).outwards(2)
        return any(each.tag in _SECTION_TAGS for each in near) or "neighbours" in opening_topics(
            "page", first
        )

    def card_round(self, box: Box) -> Box | None:
        """The tile that shows another product: a small block that links to it, among others of its kind."""
        for each in box.outwards(8):
            if each.size > _CARD_PIECES or self._holds_main(each):
                break
            if each.tag == "a" and each.size > 1 and self._leads_away(each.node.attributes.get("href")):
                return each
            if each.size > 1 and self._is_card(each):
                return each
        return None

    def _is_card(self, box: Box) -> bool:
        if box not in self._cards:
            links = [
                link for link in box.node.css("a[href]")[:8] if self._leads_away(link.attributes["href"])
            ]
            pictured = [link for link in links if link.css_first("img") is not None]
            targets = [link.attributes["href"] for link in links]
            # The same page linked from both a picture and a name is a tile even when it stands alone.
            self._cards[box] = any(targets.count(link.attributes["href"]) > 1 for link in pictured) or (
                any(link in pictured or len(link.text().strip()) > 3 for link in links)
                and self._has_twin(box)
            )
        return self._cards[box]

    @cached_property
    def _cards(self) -> dict[Box, bool]:
        return {}

    def _has_twin(self, box: Box) -> bool:
        """Whether the element next to it has the same make, a link and a number of its own."""
        for step in ("next", "prev"):
            node = getattr(box.node, step)
            while node is not None and not node.is_element_node:
                node = getattr(node, step)
            if node is not None and node.tag == box.tag and _make(node) == _make(box.node):
                twin = self._text.box(node)
                alike = box.size / 2 <= twin.size <= box.size * 2 and not self._holds_main(twin)
                if (
                    alike
                    and node.css_first("a[href]")
                    and _MONEY.search(self._text.text(twin.start, twin.end))
                ):
                    return True
        return False

    def _leads_away(self, href: str | None) -> bool:
        if not href or href.startswith(("#", "?", "javascript:", "mailto:", "tel:")):
            return False
        return not same_page(self._document.absolute(href), self._url)


_MONEY = re.compile(r"\d[.,]\d\d\b|[$€£¥₹] ?\d|\d ?(?:[$€£₽円원]|,-|kr|zł|Kč|Ft|lei|руб|грн|EUR)")


def _make(node: LexborNode) -> list[str]:
    return _DIGITS.sub("", node.attributes.get("class") or "").split()[:1]
