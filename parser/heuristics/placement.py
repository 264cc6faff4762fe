"""Decides whether an element belongs to the page's product, to another product, or to the site's layout."""

import re

from selectolax.lexbor import LexborNode

from common.html.document import Document
from common.price_text import find_amounts, normalize_spacing
from common.urls import may_be_same_page, path_of
from parser.heuristics.heading import Heading
from parser.heuristics.page_text import Element, PageText
from parser.words import opening_topics, topics, whole_topics

_ZONES = frozenset({"hidden", "surroundings", "neighbours", "reviews"})
_SECTION_TAGS = frozenset({"h2", "h3", "h4", "h5", "legend", "caption", "th"})
_DIGITS = re.compile(r"\d+")
_CENTS = re.compile(r"\d[.,]\d\d\b")
_SMALL_PRINT = frozenset({"shipping", "gross", "net", "instalment", "member", "price"})
_CARD_PIECES = 40


class Placement:
    """Answers, and caches, which zone of the page an element is in and whether a product card holds it."""

    def __init__(self, document: Document, text: PageText, heading: Heading | None, url: str | None) -> None:
        self._document = document
        self._text = text
        self._heading = heading
        self._url = url
        self._name = (
            (url or "").partition("?")[0].rstrip("/").rpartition("/")[2] if url and "%" not in url else ""
        )
        self._zones: dict[Element, frozenset[str]] = {}
        self._cards: dict[Element, bool] = {}
        self._linked: dict[int, tuple[set[str], set[str]]] = {}

    def zones(self, element: Element) -> frozenset[str]:
        """Return those of `hidden`, `surroundings`, `neighbours` and `reviews` that apply to an element."""
        unknown = []
        zones: frozenset[str] = frozenset()
        for each in element.with_ancestors():
            if each in self._zones or self._holds_main(each):
                zones = self._zones.get(each, zones)
                break
            unknown.append(each)
        for each in reversed(unknown):
            zones = self._zones[each] = zones | self._own_zones(each)
        return zones

    def _holds_main(self, element: Element) -> bool:
        if self._heading:
            return self._heading.is_in(element)
        return element.size > len(self._text.pieces) / 2

    def _own_zones(self, element: Element) -> frozenset[str]:
        zones = element.hints & (_ZONES - {"reviews"} if "price" in element.hints else _ZONES)
        if element.tag == "header" and element.parent and element.parent.size > len(self._text.pieces) / 2:
            zones |= {"surroundings"}
        if (element.size > 2 and self._opens_neighbours(element)) or self._follows_neighbours_heading(
            element
        ):
            zones |= {"neighbours"}
        return zones

    def _opens_neighbours(self, element: Element) -> bool:
        first = self._text.pieces[element.start]
        if len(first) > 70 or not (
            "neighbours" in topics("page", first) or "extras" in whole_topics("page", first)
        ):
            return False
        near = list(self._text.element_at(element.start).with_ancestors(8))
        # The heading speaks for the smallest block that it opens, not for the column that starts with it.
        if any(2 < each.size < element.size for each in near):
            return False
        return any(each.tag in _SECTION_TAGS for each in near[:2]) or "neighbours" in opening_topics(
            "page", first
        )

    def _follows_neighbours_heading(self, element: Element) -> bool:
        """Whether a heading such as `Related products` comes just before the element."""
        if element.start == 0 or element.size < 2 or len(line := self._text.pieces[element.start - 1]) > 70:
            return False
        if "extras" not in whole_topics("page", line) and "neighbours" not in topics("page", line):
            return False
        near = self._text.element_at(element.start - 1).with_ancestors(2)
        return any(each.tag in _SECTION_TAGS and each.parent is element.parent for each in near)

    def enclosing_card(self, element: Element) -> Element | None:
        """Return the card of another product that holds the element: a small block that links to it."""
        for each in element.with_ancestors(8):
            if each.size > _CARD_PIECES or self._holds_main(each):
                break
            if each.tag == "a" and each.size > 1 and self._leads_away(each.node.attributes.get("href")):
                return each
            if each.size > 1 and self._is_card(each):
                return each
        return None

    def _is_card(self, element: Element) -> bool:
        if element not in self._cards:
            named, pictured = self._links(element.node)
            # One page linked from both a picture and a name is a card even when it stands alone.
            is_card_sized = bool(pictured) or (element.size <= _CARD_PIECES // 2 and element.tag != "td")
            self._cards[element] = bool(named & pictured) or (
                is_card_sized and self._has_similar_sibling(element, named | pictured)
            )
        return self._cards[element]

    def _links(self, node: LexborNode) -> tuple[set[str], set[str]]:
        """Return the other pages that an element links to by name, and those it links to by a picture."""
        if node.mem_id not in self._linked:
            named: set[str] = set()
            pictured: set[str] = set()
            self._linked[node.mem_id] = named, pictured
            for link in node.css("a[href]")[:6]:
                href, name = link.attrs.get("href") or "", link.text(strip=True)
                if self._leads_away(href):
                    if any(each.tag == "img" for each in link.traverse()):
                        pictured.add(href)
                    if len(name) > 2 and (len(name) > 30 or not topics("prices", name) & _SMALL_PRINT):
                        named.add(href)
        return self._linked[node.mem_id]

    def _has_similar_sibling(self, element: Element, links: set[str]) -> bool:
        """Whether an adjacent element has the same tag and class, and a link and a price of its own."""
        for step in ("next", "prev") if links else ():
            node = getattr(element.node, step)
            while node is not None and not node.is_element_node:
                node = getattr(node, step)
            if node is not None and node.tag == element.tag and class_stem(node) == class_stem(element.node):
                sibling = self._text.element(node)
                is_alike = element.size / 2 <= sibling.size <= element.size * 2 and not self._holds_main(
                    sibling
                )
                if is_alike and set.union(*self._links(node)) - links and self._shows_price(sibling):
                    return True
        return False

    def _shows_price(self, element: Element) -> bool:
        words = normalize_spacing(self._text.text(element.start, element.end)[:600])
        return bool(_CENTS.search(words)) or any(amount.sign for amount in find_amounts(words, lenient=True))

    def _leads_away(self, href: str | None) -> bool:
        if not href or href.startswith(("#", "?", "javascript:", "mailto:", "tel:")):
            return False
        if href.startswith("/") and self._name not in href:
            return True
        if self._name not in href and "%" not in href and "://" in href and path_of(self._url):
            return True
        return not may_be_same_page(self._document.absolute(href), self._url)


def class_stem(node: LexborNode) -> list[str]:
    return _DIGITS.sub("", node.attributes.get("class") or "").split()[:1]
