"""A decoded page, with its trees built on first use."""

from functools import cached_property

from selectolax.lexbor import LexborHTMLParser


class Document:
    def __init__(self, text: str, url: str | None = None) -> None:
        self.text = text
        self.url = url

    @cached_property
    def tree(self) -> LexborHTMLParser:
        return LexborHTMLParser(self.text)
