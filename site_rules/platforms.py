"""The bundled rule files, one for each shop platform, and the fingerprints that choose among them."""

from functools import cache
from pathlib import Path

from site_rules.document import Document
from site_rules.loader import load_rules
from site_rules.model import Rules

_FOLDER = Path(__file__).parent
# Every page is fingerprinted, so only its start and the surroundings of its <body> tag are searched.
_START = 10_000
_AROUND_BODY = 2_000


@cache
def platform_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


@cache
def platform_rules(name: str) -> Rules:
    """The bundled rules of a platform. A platform without a file has the empty rules."""
    path = platform_files().get(name)
    return load_rules(path) if path else Rules()


@cache
def _fingerprints() -> list[tuple[str, str]]:
    return [(mark, name) for name in platform_files() for mark in platform_rules(name).fingerprint]


def detect_platform(document: Document) -> str | None:
    """The name of the shop software that made the page, if it is one with bundled rules."""
    text = document.text
    body = text.find("<body")
    searched = text[:_START] + text[max(body - _AROUND_BODY, _START) : body + _AROUND_BODY]
    return next((name for mark, name in _fingerprints() if mark in searched), None)
