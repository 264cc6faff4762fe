"""Reads a page's links, robots directives and offers from one tree, and recognises challenge pages.

`parse_page` and `parse_text` run in a parser process. The crawler's own process parses no HTML.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from selectolax.lexbor import LexborNode

from common import limits
from common.compression import gunzip_body
from common.decoding import decode_page
from common.html.document import Document
from common.html.text import visible_text
from common.limit_notes import add_note, collect_notes, take_first
from common.urls import NormalizedUrl, origin_of, resolve_url
from crawler.http.robots import ROBOTS_TOKEN
from crawler.pages.logo_links import find_logo_links
from crawler.pages.script_signs import awaits_scripts, has_scripts
from parser.extract import extract_document, parse_html
from parser.models import ParseResult, Shopper
from parser.templates.model import NO_TEMPLATES, ShopTemplates
from site_rules.model import Rules
from site_rules.page_blocks import next_urls
from site_rules.platforms import detect_platform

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
    """Return the lower-case text, if the page is bare enough to be a challenge or maintenance page."""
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


_AGENTS = ("robots", ROBOTS_TOKEN.lower())
_WORDS = re.compile(r"[\w-]+")
_FOR_AGENT = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
_REFRESH = re.compile(r"""\s*\d+\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
_LINKING = "a[href], area[href], link[href], meta[content], base[href], frame[src]"
_WORDPRESS_API = "https://api.w.org/"


@dataclass(kw_only=True)
class PageMarkup:
    """What a parser process finds in a page. Links are as the page writes them, relative to `base_url`."""

    base_url: str = ""
    hrefs: list[str] = field(default_factory=list)
    nofollow_hrefs: list[str] = field(default_factory=list)
    ruled_next: list[str] = field(default_factory=list)
    """What the rules' `next` finds."""
    canonical: str | None = None
    translations: list[str] = field(default_factory=list)
    api_root: str | None = None
    logo_links: list[str] = field(default_factory=list)
    """Looked for on a front page only."""
    directives: set[str] = field(default_factory=set)
    language: str | None = None
    platform: str | None = None
    is_challenge: bool = False
    is_maintenance: bool = False
    has_scripts: bool = False
    notes: list[str] = field(default_factory=list)
    """Sentences on links that a limit left out."""
    readings: dict[NormalizedUrl, ParseResult] = field(default_factory=dict)
    """The offers, by the address that the page was read under: it can select a variant, or a rule."""

    @property
    def is_not_found(self) -> bool:
        return any(reading.is_not_found for reading in self.readings.values())

    @property
    def is_noindex(self) -> bool:
        return not self.directives.isdisjoint(("noindex", "none"))

    @property
    def is_nofollow(self) -> bool:
        return not self.directives.isdisjoint(("nofollow", "none"))


@dataclass(kw_only=True)
class HtmlPage(PageMarkup):
    """A fetched page, with what was found in it."""

    address: NormalizedUrl
    gzipped: bytes
    """Hundreds of pages can be in memory at once, and few are looked at again."""
    headers: Mapping[str, str]
    encoding: str | None = None
    """The rule file's."""

    @property
    def body(self) -> bytes:
        return gunzip_body(self.gzipped)

    def decode(self) -> str:
        return decode_page(self.body, self.headers.get("content-type"), self.encoding, str(self.address))


def is_html(content_type: str) -> bool:
    """Whether a Content-Type is HTML. A missing one passes, and `looks_like_html` decides."""
    media_type = content_type.partition(";")[0].partition("\n")[0].strip().lower()
    return media_type in ("text/html", "application/xhtml+xml", "")


def looks_like_html(body: bytes) -> bool:
    return bool(re.search(rb"<(?:!doctype html|html|head|body|title|a )", body[:2048], re.IGNORECASE))


def parse_page(
    url: str,
    address: NormalizedUrl,
    gzipped: bytes,
    headers: Mapping[str, str],
    rules: Rules,
    shopper: Shopper | None,
    templates: ShopTemplates = NO_TEMPLATES,
    with_logo: bool = False,
) -> PageMarkup:
    """Parse the page that `url` served. Without a shopper its offers are not read."""
    document = parse_html(gunzip_body(gzipped), str(address), headers.get("content-type"), rules)
    markup = PageMarkup(directives=_header_directives(headers), language=document.root.attrs.get("lang"))
    with collect_notes() as markup.notes:
        _read_links(markup, document, url)
        markup.ruled_next = next_urls(rules, document)
    if with_logo:
        markup.logo_links = find_logo_links(document)
    if (text := sparse_text(document, len(markup.hrefs))) is not None:
        markup.is_challenge = is_challenge(document, text)
        markup.is_maintenance = is_maintenance(text)
    if shopper and not (markup.is_challenge or markup.is_maintenance):
        reading = markup.readings[address] = extract_document(document, rules, shopper, templates)
        markup.platform, markup.has_scripts = reading.platform, has_scripts(document)
        if markup.has_scripts and awaits_scripts(document, reading, len(markup.hrefs)):
            markup.readings[address] = replace(reading, needs_javascript=True)
    else:
        markup.platform = detect_platform(document)
    return markup


def parse_text(body: bytes, url: str, content_type: str | None, rules: Rules) -> str:
    """The text that a page shows."""
    return visible_text(parse_html(body, url, content_type, rules).root)


def _read_links(markup: PageMarkup, document: Document, url: str) -> None:
    base = None
    for node in _linking_elements(document):
        attributes, tag = node.attributes, node.tag
        href = attributes.get("href") or attributes.get("src") or ""
        if tag == "meta":
            _read_meta(markup, attributes)
        elif tag == "link":
            _read_link(markup, href, attributes)
        elif tag == "base":
            base = href if base is None else base
        elif "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower():
            markup.nofollow_hrefs.append(href)
        else:
            markup.hrefs.append(href)
    too_long = [href for href in markup.hrefs if len(href) > limits.URL_LENGTH]
    if any(href.startswith(("/", "?", origin_of(url))) for href in too_long):
        add_note(f"Links of over {limits.URL_LENGTH:,} characters were left out.")
    markup.base_url = (base and resolve_url(base, url)) or url
    markup.hrefs, markup.nofollow_hrefs = _within_limit(markup.hrefs), _within_limit(markup.nofollow_hrefs)


def _linking_elements(document: Document) -> Iterator[LexborNode]:
    yield from document.tree.css(_LINKING)
    # A template's content is outside the tree, and some themes keep their menus in one.
    templates = "".join(node.html or "" for node in document.tree.tags("template"))
    if "href" in templates:
        yield from Document(templates.replace("<template", "<div").replace("</template", "</div")).tree.css(
            "a[href]"
        )


def _within_limit(hrefs: list[str]) -> list[str]:
    if len(hrefs) <= limits.LINKS_PER_PAGE:
        return hrefs
    return take_first(dict.fromkeys(hrefs), limits.LINKS_PER_PAGE, "links")


def _read_meta(page: PageMarkup, attributes: Mapping[str, str | None]) -> None:
    content = attributes.get("content") or ""
    if (attributes.get("name") or "").strip().lower() in _AGENTS:
        page.directives |= _directives(content)
    elif (attributes.get("http-equiv") or "").lower() == "refresh" and (target := _REFRESH.match(content)):
        page.hrefs.append(target[1])


def _read_link(page: PageMarkup, href: str, attributes: Mapping[str, str | None]) -> None:
    relation = (attributes.get("rel") or "").strip().lower()
    if relation == "canonical":
        page.canonical = page.canonical or href
    elif relation == "next":
        page.hrefs.append(href)
    elif relation == "alternate" and (attributes.get("hreflang") or "x-default") != "x-default":
        page.translations.append(href)
    elif relation == _WORDPRESS_API:
        page.api_root = href


def _header_directives(headers: Mapping[str, str]) -> set[str]:
    """Return the X-Robots-Tag directives that are for all robots or for Nakup."""
    found: set[str] = set()
    for line in headers.get("x-robots-tag", "").lower().splitlines():
        is_for_us = True
        for part in line.split(","):
            if addressed := _FOR_AGENT.match(part):
                is_for_us = addressed[1] in _AGENTS
            if is_for_us:
                found |= _directives(addressed[2] if addressed else part)
    return found


def _directives(text: str) -> set[str]:
    """Split robots directives, leaving out those with a value such as `max-image-preview: none`."""
    return {word for part in text.lower().split(",") if ":" not in part for word in _WORDS.findall(part)}
