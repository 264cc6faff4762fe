"""Tells a challenge, block or maintenance page from the shop's own. Nakup never tries to pass one."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from site_rules.document import Document
from site_rules.node_text import visible_text

_SIGNS = tomllib.loads(Path(__file__).with_name("challenges.toml").read_text(encoding="utf-8"))
_TITLE_PARTS = re.compile(r"\s[|–—·-]\s")
_SELLS = re.compile(r'schema\.org/(?:Product|Offer)|"@type"\s*:\s*"(?:Product|Offer)|product:price:amount')
_PRICE = re.compile(r"[€$£]\s?\d|\d\s?[€$£]|\d[.,]\d\d\s?[A-Z]{3}\b")
# Such a page has little on it. A shop's own may use the same words, in a title or beside a form.
_MOST_LINKS = 10
_LONGEST_TEXT = 2500


def has_challenge_header(headers: Mapping[str, str]) -> bool:
    return any(name in headers and word in headers[name].lower() for name, word in _SIGNS["headers"].items())


def sparse_text(document: Document, link_count: int) -> str | None:
    """The text in lower case, if the page is bare enough to be a stand-in."""
    if link_count > _MOST_LINKS or _SELLS.search(document.text):
        return None
    text = visible_text(document.root)
    return None if len(text) > _LONGEST_TEXT or _PRICE.search(text) else text.lower().replace("’", "'")


def is_maintenance(text: str) -> bool:
    return any(phrase in text for phrase in _SIGNS["maintenance"]["phrases"])


def is_challenge(document: Document, text: str) -> bool:
    title = document.tree.css_first("title")
    parts = _TITLE_PARTS.split(title.text().lower()) if title else []
    source = document.text.lower()
    return (
        any(part.strip(" \n\t.…!?") in _SIGNS["page"]["titles"] for part in parts)
        or any(phrase in text for phrase in _SIGNS["page"]["phrases"])
        or any(mark in source for mark in _SIGNS["page"]["marks"])
    )
