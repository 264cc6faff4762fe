"""An offer's URL, taken apart so that the links of feeds, lists and pages can be compared."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

_NAMES = tomllib.loads(files(__package__).joinpath("addresses.toml").read_text(encoding="utf-8"))
# Shopify repeats each product under every collection; servlets and ASP.NET put sessions in the path.
_PATH_NOISE = re.compile(r"/collections/[^/]+(?=/products/)|;jsessionid=[^/]*|/\(S\([^/]*\)\)")
_DIGIT = re.compile(r"\d")


class Address(NamedTuple):
    page: str
    """The same for all variants of a product, however it was linked."""
    selector: str
    """What picks a variant there, such as `variant=42`. Often empty."""

    @property
    def path(self) -> str:
        return self.page.partition("?")[0]


def address_of(url: str) -> Address:
    rest, _, fragment = url.partition("#")
    location, _, query = rest.partition("?")
    host, _, path = location.partition("://")[2].partition("/")
    page = host.lower().removeprefix("www.") + unquote(_PATH_NOISE.sub("", f"/{path}")).rstrip("/")
    if not query and not fragment:
        return Address(page, "")
    naming, choosing = [], []
    for pair in filter(None, query.replace("&amp;", "&").split("&")):
        name, _, value = pair.partition("=")
        role = _role(name.lower())
        if role == "variant":
            choosing.append(unquote_plus(pair))
        elif role is None or (role == "tracking_when_wordy" and _DIGIT.search(value)):
            naming.append(unquote_plus(pair))
    if fragment and _role(fragment.partition("=")[0].lower()) != "tracking":
        choosing.append(f"#={unquote(fragment)}")
    return Address(f"{page}?{'&'.join(sorted(naming))}" if naming else page, "&".join(sorted(choosing)))


def pick_different_variants(first: str, second: str) -> bool:
    """Whether two selectors give one parameter different values."""
    ours, theirs = (dict(pair.partition("=")[::2] for pair in text.split("&")) for text in (first, second))
    return any(theirs.get(name, value) != value for name, value in ours.items())


@lru_cache(maxsize=1024)
def _role(parameter: str) -> str | None:
    for role, names in _NAMES.items():
        if any(parameter.startswith(name[:-1]) if name[-1] == "*" else parameter == name for name in names):
            return role
    return None
