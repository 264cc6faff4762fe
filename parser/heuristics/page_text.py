"""A page's visible text as a list of pieces, with the elements around them.

A piece is one text node. Its position in the list approximates its place on the screen. An `Element` is built
only when asked for, since most of a page's elements never matter.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from common import limits
from common.limit_notes import note_limit
from parser.words import name_topics

_UNREAD_TAGS = frozenset(
    {"script", "style", "option", "textarea", "title", "noscript", "iframe", "noframes", "desc"}
)
_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "data-testid", "data-test", "data-qa", "data-price-type")
_ONLY_CLASS = frozenset({"class"})
_TAG_HINTS = {
    "del": "struck",
    "s": "struck",
    "strike": "struck",
    "nav": "surroundings",
    "footer": "surroundings",
}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MAX_ANCESTORS = 60


class Element:
    """An HTML element, which holds the pieces from `start` up to `end`."""

    __slots__ = ("_hints", "end", "node", "parent", "size", "start", "tag")

    def __init__(self, node: LexborNode, parent: "Element | None", start: int, end: int) -> None:
        self.node = node
        self.tag = node.tag or ""
        self.parent = parent
        self.start = start
        self.end = end
        self.size = end - start
        self._hints: frozenset[str] | None = None

    @property
    def hints(self) -> frozenset[str]:
        """The topics of its class names and id, and `hidden` or `struck` where its tag or style says so."""
        if self._hints is None:
            self._hints = hints_of(self.node)
        return self._hints

    @property
    def path(self) -> str:
        """A short CSS path to the element, for receipts."""
        return " > ".join(css_step(element.node) for element in reversed(list(self.with_ancestors(3))))

    def holds(self, position: int) -> bool:
        return self.start <= position < self.end

    def with_ancestors(self, limit: int = _MAX_ANCESTORS) -> Iterator["Element"]:
        """Yield this element, then its ancestors: `limit` elements at most."""
        element: Element | None = self
        while element is not None and limit:
            yield element
            element, limit = element.parent, limit - 1


def css_step(node: LexborNode) -> str:
    classes = (node.attrs.get("class") or "").split()
    return f"{node.tag}#{node.id}" if node.id else ".".join([node.tag or "", *classes[:1]])


def hints_of(node: LexborNode) -> frozenset[str]:
    """Return the topics of an element's names, and what its tag and style add: see `Element.hints`."""
    attributes, tag = node.attributes, node.tag
    if attributes.keys() <= _ONLY_CLASS:
        return _hints_of_class(tag, attributes.get("class"))
    return _hints(tag, attributes)


@lru_cache(maxsize=4096)
def _hints_of_class(tag: str | None, classes: str | None) -> frozenset[str]:
    return _hints(tag, {"class": classes} if classes else {})


def _hints(tag: str | None, attributes: Mapping[str, str | None]) -> frozenset[str]:
    hints: frozenset[str] = frozenset()
    if attributes:
        hints = name_topics(" ".join([name for key in _NAMING_ATTRIBUTES if (name := attributes.get(key))]))
        if "hidden" in hints and ("shown" in hints or not _is_called_hidden(attributes.get("class") or "")):
            hints -= {"hidden"}
        style = attributes.get("style") or ""
        if "hidden" in attributes or (style and _HIDING_STYLE.search(style)):
            hints |= {"hidden"}
        if "line-through" in style:
            hints |= {"struck"}
        if "bold" in style or attributes.get("size") in ("4", "5", "6", "+1", "+2"):
            hints |= {"emphasised"}
    by_tag = _TAG_HINTS.get(tag or "")
    return hints | {by_tag} if by_tag else hints


def _is_called_hidden(classes: str) -> bool:
    """Whether a class hides its element, as `is-hidden` does and `hide-on-scroll` does not."""
    return any(name.lower().endswith(("hidden", "hide", "none", "invisible")) for name in classes.split())


class PageText:
    """The pieces of text under a root element, and the way from a piece to its elements."""

    def __init__(self, root: LexborNode) -> None:
        self.root = root
        self.pieces: list[str] = []
        self._parents: list[LexborNode] = []
        self._starts: dict[int, int] = {}
        self._read(root)
        self._root = Element(root, None, 0, len(self.pieces))
        self._elements = {root.mem_id: self._root}
        self._holders: dict[int, Element] = {}

    def _read(self, root: LexborNode) -> None:
        pieces, parents, starts = self.pieces, self._parents, self._starts
        count = 0
        walk = root.traverse(include_text=True, skip_empty=True)
        for node in islice(walk, limits.NODES_PER_PAGE):
            starts[node.mem_id] = count
            if not node.is_text_node or (parent := node.parent) is None or parent.tag in _UNREAD_TAGS:
                continue
            if text := (node.text_content or "").strip():
                is_single_spaced = text.isprintable() and "  " not in text
                pieces.append(text if is_single_spaced else " ".join(text.split()))
                parents.append(parent)
                count += 1
                if count == limits.TEXTS_PER_PAGE:
                    note_limit(limits.TEXTS_PER_PAGE, "pieces of text")
                    return
        if next(walk, None):
            note_limit(limits.NODES_PER_PAGE, "elements and texts")

    @cached_property
    def controls(self) -> list[tuple[int, LexborNode]]:
        """The buttons and inputs, with their positions."""
        return [(self.position(node), node) for node in self.root.css("button, input") if node in self]

    def __contains__(self, node: LexborNode) -> bool:
        return node.mem_id in self._starts

    def position(self, node: LexborNode) -> int:
        """Return the position of the element's first piece, or where that would be."""
        return self._starts.get(node.mem_id, len(self.pieces))

    def span(self, start: int, stop: int) -> range:
        """Return the positions from `start` up to `stop` that exist on the page."""
        return range(max(0, start), min(len(self.pieces), stop))

    def element_at(self, position: int) -> Element:
        """Return the element that directly holds a piece."""
        element = self._holders.get(position)
        if element is None:
            element = self._holders[position] = self.element(self._parents[position])
        return element

    def element(self, node: LexborNode | None) -> Element:
        unknown = []
        while node is not None and node.mem_id not in self._elements:
            unknown.append(node)
            node = node.parent
        if node is None:
            return self._root
        element = self._elements[node.mem_id]
        for node in reversed(unknown):
            following = node.next
            while following is not None and following.mem_id not in self._starts:
                following = following.next
            end = element.end if following is None else self._starts[following.mem_id]
            element = self._elements[node.mem_id] = Element(node, element, self.position(node), end)
        return element

    def common_ancestor(self, one: int, other: int) -> Element:
        """Return the smallest element that holds both pieces."""
        for element in self.element_at(one).with_ancestors():
            if element.start <= other < element.end:
                return element
        return self._root

    @cached_property
    def whole(self) -> str:
        return " ".join(self.pieces)

    def mentions(self, code: str) -> bool:
        """Whether the code occurs in the text, and not as a part of a longer one."""
        text = self.whole
        at = text.find(code)
        return at >= 0 and not (text[at - 1 : at] + text[at + len(code) : at + len(code) + 1]).strip(
            " :#.,()|;"
        )

    def text(self, start: int, end: int) -> str:
        return " ".join(self.pieces[start:end])
