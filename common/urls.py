"""Resolving links, and the normal form in which URLs are compared.

The normal form drops known session ids and tracking parameters (url_words.toml). Frontier rows and offers are
stored under keys made from it, so a change here needs an upgrade step: see nakup/upgrade.py.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import SplitResult, parse_qsl, unquote, unquote_plus, urlencode, urlsplit

import ada_url

from common import limits, url_words
from common.text import digest_of

_URL_PARTS = re.compile(r"(https?)://(?:[^/]*@)?([^/]+)([^?#]*)\??([^#]*)")
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sid)=[^/;]*|/\((?:[A-Z]\(\w+\))+\)(?=/)", re.IGNORECASE
)
_TOKEN_IN_PATH = re.compile(r";(\w+)=(?=[A-Za-z]*\d)([A-Za-z0-9]{8,})(?=[/;]|$)")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_LONE_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# What is left of `&amp;` when a shop escapes its own links once more on every page.
_ESCAPED_AMPERSANDS = re.compile(r"^(?:amp(?:;|%(?:25)*3B))+")
# A URL that the standard would leave as it is. Most are, and a feed can hold millions.
_PLAIN_URL = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]+(?!.*/(?:\.|%2[eE]))/[\w\-./%?=&+,~]*", re.ASCII)
_NO_SCHEME = re.compile(r"www\.|(?:[a-z0-9-]+\.)+[a-z]{2,}/", re.IGNORECASE)
# Shopify repeats each product under every collection.
_COLLECTION = re.compile(r"/collections/[^/]+(?=/products/)")


class QueryParameter(NamedTuple):
    """Still percent-encoded. `?flag` and `?flag=` differ in `sign`."""

    name: str
    sign: str
    value: str


class NormalizedUrl(NamedTuple):
    """An http(s) URL in its normal form."""

    scheme: str
    host: str
    """With the port, unless that is the scheme's own."""
    path: str
    parameters: tuple[QueryParameter, ...]

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.target}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def site(self) -> str:
        return self.host.removeprefix("www.")

    @property
    def target(self) -> str:
        """The path and the query."""
        return f"{self.path}?{'&'.join(map(''.join, self.parameters))}" if self.parameters else self.path

    @property
    def segments(self) -> list[str]:
        return [segment for segment in self.path.split("/") if segment]

    @property
    def key(self) -> str:
        """Equal for spellings of one page that differ in scheme, `www.` or a language or currency parameter.

        A front page keeps those parameters, since it may offer nothing but the choice of one.
        """
        is_front = self.path == "/" or self.path.startswith("/index.")
        page = self.without(url_words.is_locale_name)
        return digest_of(self.site + (self if is_front and not page.parameters else page).target)

    def without(self, is_unwanted: Callable[[str], bool]) -> Self:
        """Without the parameters of certain names."""
        if not self.parameters:
            return self
        return self._replace(parameters=tuple(p for p in self.parameters if not is_unwanted(p.name)))


class OfferUrl(NamedTuple):
    """An offer's link, split so that the links of feeds, lists and pages can be compared."""

    page: str
    """The same for all variants of a product, however it was linked."""
    selector: str
    """What picks a variant on that page, such as `variant=42`. Often empty."""

    @property
    def path(self) -> str:
        return self.page.partition("?")[0]


def resolve_url(href: str, base: str | None = None, *, keep_fragment: bool = False) -> str | None:
    """Return the URL that a browser would request, without credentials, or None if it is not http(s)."""
    if len(href) > limits.URL_LENGTH:
        return None
    if _PLAIN_URL.fullmatch(href):
        return href
    return _parse_url(href, base, keep_fragment)


@lru_cache(maxsize=256)
def _parse_url(href: str, base: str | None, keep_fragment: bool) -> str | None:
    """Cached, since reading a page resolves its own URL many times."""
    try:
        url: str = ada_url.join_url(base, href) if base else ada_url.normalize_url(href)
    except ValueError:
        return None
    parts = _URL_PARTS.match(url)
    if parts is None or len(url) > limits.URL_LENGTH:
        return None
    return f"{parts[1]}://{url[parts.start(2) : None if keep_fragment else parts.end()]}"


def resolve_feed_url(value: object, base: str | None = None) -> str | None:
    """Resolve a link from a feed or product list, which may lack its scheme or still be escaped as HTML."""
    if not isinstance(value, str) or not (text := value.strip().replace("&amp;", "&")):
        return None
    if _NO_SCHEME.match(text) or (text.startswith("//") and not base):
        text = f"https://{text.lstrip('/')}"
    return resolve_url(text, base, keep_fragment=True)


def normalize_url(href: str, base: str | None = None) -> NormalizedUrl | None:
    """Resolve a link and return its normal form."""
    url = resolve_url(href, base)
    if url is None:
        return None
    normal = split_url(url)
    # Escaping a lone `%` makes a URL longer.
    return None if "%" in url and len(str(normal)) > limits.URL_LENGTH else normal


def split_url(url: str) -> NormalizedUrl:
    """The normal form of a URL that is resolved already, as every stored one is."""
    parts = _URL_PARTS.match(url)
    if parts is None:
        raise ValueError(f"{url!r} is not an absolute http(s) URL")
    scheme, host, path, query = parts.groups()
    return NormalizedUrl(scheme, host, _normal_path(path), _normal_parameters(query) if query else ())


def origin_of(url: str) -> str:
    """The scheme, host and port of a resolved URL."""
    return "/".join(url.split("/", 3)[:3])


def site_of(url: str | None) -> str:
    """Return the host and port without `www.`, or an empty string for what is no web address."""
    resolved = resolve_url(url or "")
    return resolved.split("/", 3)[2].removeprefix("www.") if resolved else ""


def offer_url_of(url: str) -> OfferUrl:
    """Split an offer's link into its page and its variant. Scheme, `www.` and a last `/` do not count."""
    normal = normalize_url(url)
    if normal is None:
        return OfferUrl(url, "")
    naming: list[str] = []
    choosing: list[str] = []
    for parameter in normal.parameters:
        if url_words.is_variant_selector(parameter.name):
            choosing.append(unquote_plus("".join(parameter)))
        elif not url_words.is_referrer_name(parameter.name) or any(map(str.isdigit, parameter.value)):
            naming.append(unquote_plus("".join(parameter)))
    fragment = url.partition("#")[2]
    if fragment and not url_words.is_dropped(*fragment.partition("=")[::2]):
        choosing.append(f"#={unquote(fragment)}")
    page = normal.site + unquote(_COLLECTION.sub("", normal.path)).rstrip("/")
    return OfferUrl(f"{page}?{'&'.join(sorted(naming))}" if naming else page, "&".join(sorted(choosing)))


def pick_different_variants(first: str, second: str) -> bool:
    """Whether two selectors give one parameter different values."""
    ours, theirs = (dict(pair.partition("=")[::2] for pair in text.split("&")) for text in (first, second))
    return any(theirs.get(name, value) != value for name, value in ours.items())


def may_be_same_page(one: str | None, other: str | None) -> bool:
    """Whether two links have one path, and no parameter to which they give different values."""
    ours, theirs = normalize_url(one or ""), normalize_url(other or "")
    if not (ours and theirs) or ours.path.rstrip("/") != theirs.path.rstrip("/"):
        return False
    values = {parameter.name: parameter.value for parameter in theirs.parameters}
    return all(values.get(name, value) == value for name, _, value in ours.parameters)


@lru_cache(maxsize=256)
def path_of(link: str | None) -> str:
    """Return the decoded path of a link as it is written, even a relative one, without a last `/`."""
    return unquote(_split_link(link).path).rstrip("/")


def parameters_of(link: str | None) -> dict[str, str]:
    """Return all of a link's decoded parameters, in the order in which they are written."""
    return dict(parse_qsl(_split_link(link).query))


def with_parameters(url: str, parameters: dict[str, str]) -> str:
    """Add or replace parameters, and drop the fragment."""
    return _split_link(url)._replace(query=urlencode(parameters_of(url) | parameters), fragment="").geturl()


def _split_link(link: str | None) -> SplitResult:
    try:
        return urlsplit(link or "")
    except ValueError:
        return urlsplit("")


def _normal_path(path: str) -> str:
    path = _normal_escapes(path)
    while (";" in path or "(" in path) and (plain := _without_sessions(path)) != path:
        # Cutting can bare a dot segment, as in `/a/..;jsessionid=1`.
        path = ada_url.join_url("http://host/", f"http://host{plain}").removeprefix("http://host")
    return path or "/"


def _without_sessions(path: str) -> str:
    """A servlet's session id goes by any name that its shop gives it."""
    path = _SESSION_IN_PATH.sub("", path)
    return _TOKEN_IN_PATH.sub(_unless_session, path) if ";" in path else path


def _unless_session(found: re.Match[str]) -> str:
    name, value = found.groups()
    return (
        found[0]
        if url_words.is_identity_name(name) or url_words.is_variant_name(name) or value.isdecimal()
        else ""
    )


def _normal_parameters(query: str) -> tuple[QueryParameter, ...]:
    pairs = (_ESCAPED_AMPERSANDS.sub("", pair) for pair in _normal_escapes(query).split("&"))
    parameters = (QueryParameter(*pair.partition("=")) for pair in dict.fromkeys(pairs) if pair)
    # By name alone: the order of one name's values can carry meaning.
    return tuple(
        sorted((p for p in parameters if not url_words.is_dropped(p.name, p.value)), key=lambda p: p.name)
    )


def _normal_escapes(text: str) -> str:
    # A lone `%` is escaped first, or decoding what follows it could spell a new escape.
    return _ESCAPE.sub(_normal_escape, _LONE_PERCENT.sub("%25", text)) if "%" in text else text


def _normal_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()
