"""An lxml copy of a selectolax tree, since selectolax has no XPath.

It is copied node by node. Parsing the page again would let libxml2 nest some elements differently,
and then neither a browser's XPath nor a clicked node would be sure to mean the same element.
"""

import re
import time
from contextlib import suppress

from lxml import etree
from selectolax.lexbor import LexborNode

from catalog import limits
from catalog.errors import InputError
from site_rules.xpaths import spellings

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Elements made by an HTML parser accept names such as `o:p` and `@click`.
_FACTORY = etree.HTMLParser()


class SlowXPathError(InputError):
    """An XPath ran out of time on a page."""


class XPathTree:
    def __init__(self, root: LexborNode) -> None:
        self._nodes: dict[etree._Element, LexborNode] = {}
        self._elements: dict[int, etree._Element] = {}
        self._spent: dict[str, tuple[etree._Element, float]] = {}
        """For each path, the first element that it started from, and its seconds since."""
        self.root = self._add(None, root)
        pending = [(root, self.root, 1)]
        while pending:
            node, element, depth = pending.pop()
            previous = None
            for child in node.iter(include_text=True):
                if child.is_text_node:
                    _append_text(element, previous, child.text_content or "")
                elif child.is_element_node and depth < limits.HTML_NESTING:
                    previous = self._add(element, child)
                    pending.append((child, previous, depth + 1))

    def evaluate(self, path: str, item: LexborNode | None = None) -> list[object]:
        """What the path gives on the page, or within an item. All the items share one path's time."""
        start = self.element_of(item) if item else self.root
        if start is None:
            return []
        first, spent = self._spent.get(path, (start, 0))
        # Coming back to the first element begins another reading of the page.
        started = time.thread_time() - (0 if start is first or not item else spent)
        deadline = started + limits.XPATH_SECONDS
        try:
            if time.thread_time() > deadline:
                raise TimeoutError
            results = (spelling(start, deadline=deadline) for spelling in spellings(path, item is not None))
            result: object = next(filter(None, results), [])
        except etree.XPathError:  # a type error inside a predicate shows only on a page that reaches it
            result = []
        except TimeoutError:
            message = f"An XPath was stopped after {limits.XPATH_SECONDS:g} s on one page: {path[:80]}"
            raise SlowXPathError(message) from None
        if item:
            self._spent[path] = first, time.thread_time() - started
        return result if isinstance(result, list) else [result]

    def node_of(self, element: etree._Element) -> LexborNode:
        return self._nodes[element]

    def element_of(self, node: LexborNode) -> etree._Element | None:
        """None for a node past the nesting limit."""
        return self._elements.get(node.mem_id)

    def _add(self, parent: etree._Element | None, node: LexborNode) -> etree._Element:
        tag = (node.tag or "").lower()
        try:
            element = _FACTORY.makeelement(tag) if parent is None else etree.SubElement(parent, tag)
        except ValueError:
            assert parent is not None  # the root is always <html>
            element = etree.SubElement(parent, "unknown")
        for name, value in node.attributes.items():
            try:
                element.set(name, value or "")
            except ValueError:
                with suppress(ValueError):
                    element.set(name, _NOT_XML.sub(" ", value or ""))
        self._nodes[element] = node
        self._elements[node.mem_id] = element
        return element


def _append_text(parent: etree._Element, previous: etree._Element | None, text: str) -> None:
    try:
        if previous is None:
            parent.text = (parent.text or "") + text
        else:
            previous.tail = (previous.tail or "") + text
    except ValueError:
        _append_text(parent, previous, _NOT_XML.sub(" ", text))
