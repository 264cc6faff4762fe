"""The normal form of a URL: one spelling for all the links that lead to one page."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

from ada_url import join_url, normalize_url

from catalog import limits
from catalog.db.columns import digest_of
from crawler.urls import known

_PARTS = re.compile(r"(https?)://(?:[^/]*@)?([^/]+)([^?#]*)\??([^#]*)")
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sid)=[^/;]*|/\((?:[A-Z]\(\w+\))+\)(?=/)", re.IGNORECASE
)
_TOKEN_IN_PATH = re.compile(r";(\w+)=(?=[A-Za-z]*\d)([A-Za-z0-9]{8,})(?=[/;]|$)")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_LONE_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# What is left of `&amp;` when a shop escapes its own links once more on every page.
_ESCAPED_AMPERSANDS = re.compile(r"^(?:amp(?:;|%(?:25)*3B))+")


class Parameter(NamedTuple):
    """Still percent-encoded. `?flag` and `?flag=` differ in `sign`."""

    name: str
    sign: str
    value: str


class Address(NamedTuple):
    """An http(s) URL in its normal form."""

    scheme: str
    host: str
    """With the port, unless that is the scheme's own."""
    path: str
    parameters: tuple[Parameter, ...]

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
        page = self.without(known.is_locale_name)
        return digest_of(self.site + (self if is_front and not page.parameters else page).target)

    def without(self, is_unwanted: Callable[[str], bool]) -> Self:
        """Without the parameters of certain names."""
        if not self.parameters:
            return self
        return self._replace(parameters=tuple(p for p in self.parameters if not is_unwanted(p.name)))


def resolve(href: str, base: str | None = None) -> str | None:
    """The URL that a browser would request, or None if it is not http(s)."""
    if len(href) > limits.URL_LENGTH:
        return None
    try:
        url: str = join_url(base, href) if base else normalize_url(href)
    except ValueError:
        return None
    parts = _PARTS.match(url)
    if parts is None or len(url) > limits.URL_LENGTH:
        return None
    return f"{parts[1]}://{url[parts.start(2) : parts.end()]}"


def normalise(href: str, base: str | None = None) -> Address | None:
    url = resolve(href, base)
    if url is None:
        return None
    address = address_of(url)
    # Escaping a lone `%` makes a URL longer.
    return None if "%" in url and len(str(address)) > limits.URL_LENGTH else address


def address_of(url: str) -> Address:
    """The normal form of a URL that is resolved already, as every stored one is."""
    parts = _PARTS.match(url)
    if parts is None:
        raise ValueError(f"{url!r} is not an absolute http(s) URL")
    scheme, host, path, query = parts.groups()
    return Address(scheme, host, _normal_path(path), _normal_parameters(query) if query else ())


def origin_of(url: str) -> str:
    """The scheme, host and port of a resolved URL."""
    return "/".join(url.split("/", 3)[:3])


def _normal_path(path: str) -> str:
    path = _normal_escapes(path)
    while (plain := _without_sessions(path)) != path:
        # Cutting can bare a dot segment, as in `/a/..;jsessionid=1`.
        path = join_url("http://host/", f"http://host{plain}").removeprefix("http://host")
    return path or "/"


def _without_sessions(path: str) -> str:
    """A servlet's session id goes by any name that its shop gives it."""
    path = _SESSION_IN_PATH.sub("", path)
    return _TOKEN_IN_PATH.sub(_unless_session, path) if ";" in path else path


def _unless_session(found: re.Match[str]) -> str:
    name, value = found.groups()
    return (
        found[0] if known.is_identity_name(name) or known.is_variant_name(name) or value.isdecimal() else ""
    )


def _normal_parameters(query: str) -> tuple[Parameter, ...]:
    pairs = (_ESCAPED_AMPERSANDS.sub("", pair) for pair in _normal_escapes(query).split("&"))
    parameters = (Parameter(*pair.partition("=")) for pair in dict.fromkeys(pairs) if pair)
    # By name alone: the order of one name's values can carry meaning.
    return tuple(
        sorted((p for p in parameters if not known.is_dropped(p.name, p.value)), key=lambda p: p.name)
    )


def _normal_escapes(text: str) -> str:
    # A lone `%` is escaped first, or decoding what follows it could spell a new escape.
    return _ESCAPE.sub(_normal_escape, _LONE_PERCENT.sub("%25", text)) if "%" in text else text


def _normal_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()
