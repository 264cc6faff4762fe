"""A decoded page, with its trees built on first use."""

from functools import cached_property

from ada_url import join_url, normalize_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from catalog import limits
from site_rules.nesting import within_nesting_limit
from site_rules.xpath_tree import XPathTree


class Document:
    def __init__(self, text: str, url: str | None = None) -> None:
        self.text = text
        self.url = url

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """The tree that a browser would build. Readers share it, so none may change it."""
        return LexborHTMLParser(within_nesting_limit(self.text))

    @cached_property
    def root(self) -> LexborNode:
        root = self.tree.root
        assert root is not None  # the HTML parser makes an <html> element of any input
        return root

    @cached_property
    def xpath_tree(self) -> XPathTree:
        return XPathTree(self.root)

    @cached_property
    def elements(self) -> list[LexborNode]:
        """Every element in document order, from `<html>` at index 0."""
        return [node for node in self.root.traverse() if node.is_element_node]

    @cached_property
    def base_url(self) -> str | None:
        """What relative links start from: the `<base href>`, else the page's URL."""
        base = self.tree.css_first("base[href]")
        return (base and _resolve(self.url, base.attrs.get("href") or "")) or self.url

    def absolute(self, href: str | None) -> str | None:
        """The http(s) URL that a browser would follow, or None if there is none."""
        return _resolve(self.base_url, href) if href and href.strip() else None


def _resolve(base: str | None, href: str) -> str | None:
    if len(href) > limits.URL_LENGTH:
        return None
    try:
        if base:
            url = join_url(base, href)
        else:
            url = normalize_url(f"https:{href}" if href.startswith("//") else href)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None
