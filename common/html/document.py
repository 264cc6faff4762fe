"""A decoded HTML page with its lazily built trees, and CSS selectors for Lexbor."""

import re
from functools import cached_property, lru_cache
from typing import Self

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from common.decoding import decode_html
from common.html.xpath import XPathTree
from common.urls import resolve_url

_CSS_TOKEN = re.compile(
    r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![^\s>+~,(])(?P<bare>:(?:is|where|not|has)\()""",
    re.IGNORECASE | re.DOTALL,
)


class Document:
    """A page's text and URL, shared by everything that reads the page."""

    def __init__(self, text: str, url: str | None = None, utf8: bytes | None = None) -> None:
        """`utf8` is the same text encoded, if that is at hand."""
        self.text = text
        self.url = url
        self._utf8 = utf8

    @classmethod
    def of(cls, body: bytes, url: str | None, content_type: str | None, encoding: str | None) -> Self:
        """Decode a page's bytes. `encoding` is the rule file's."""
        text, is_plain_utf8 = decode_html(body, content_type, encoding, url)
        return cls(text, url, body if is_plain_utf8 else None)

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """The tree that a browser would build. Readers share it, so none may change it.

        A hostile page takes any amount of time and memory here: see common/processes.py.
        """
        body = self._utf8 or self.text.encode(errors="ignore")
        try:
            return LexborHTMLParser(body, options=LexborDocumentOptions.WO_EVENTS)
        except SelectolaxError as error:  # any input is HTML, so only an allocation can fail
            raise MemoryError from error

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
        """Resolve a link to an http(s) URL as a browser would, or return None."""
        if not (href and href.strip()):
            return None
        return _resolve(None if href.startswith(("https://", "http://")) else self.base_url, href)


def _resolve(base: str | None, href: str) -> str | None:
    return resolve_url(
        f"https:{href}" if href.startswith("//") and not base else href, base, keep_fragment=True
    )


@lru_cache(maxsize=4096)
def adapt_selector(query: str) -> str:
    """Rewrite a bare `:is()` or its like as `*:is()`. Lexbor tries the bare form on the parent alone."""
    return _CSS_TOKEN.sub(lambda token: f"*{token[0]}" if token["bare"] else token[0], query)
