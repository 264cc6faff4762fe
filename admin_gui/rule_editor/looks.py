"""The little of a shop's styling that its copy keeps. Every value is checked and written anew."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from PIL import ImageColor

from catalog import limits

Colour = tuple[int, int, int]

_BLACK: Colour = (21, 27, 38)
_WHITE: Colour = (255, 255, 255)
_LEAST_CONTRAST = 4.5
_KEPT = {
    "font-weight": re.compile(r"bold|normal|[1-9]00"),
    "font-style": re.compile(r"italic|normal"),
    "font-size": re.compile(r"(?:1[1-9]|[23][0-9])(?:px|pt)"),
    "text-align": re.compile(r"left|right|center"),
    "text-decoration": re.compile(r"line-through|underline"),
}


class Ink(NamedTuple):
    """The colours that an element hands down."""

    text: Colour = _BLACK
    ground: Colour = _WHITE


def declarations(attributes: Mapping[str, str | None]) -> dict[str, str]:
    style = (attributes.get("style") or "")[: limits.STYLE_LENGTH].lower().replace("!important", "")
    pairs = (part.partition(":") for part in style.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}


def is_hidden(attributes: Mapping[str, str | None]) -> bool:
    style = declarations(attributes)
    return "hidden" in attributes or style.get("display") == "none" or style.get("visibility") == "hidden"


def safe_style(attributes: Mapping[str, str | None], around: Ink) -> tuple[str, Ink]:
    """A `style` value, and the colours within. Text whose ground came from a stylesheet stays legible."""
    style = declarations(attributes)
    kept = {name: value for name, value in style.items() if name in _KEPT and _KEPT[name].fullmatch(value)}
    ground = _colour(style.get("background-color") or style.get("background") or attributes.get("bgcolor"))
    text = _colour(style.get("color") or attributes.get("color"))
    if not (ground or text):
        return _written(kept), around
    ground, text = ground or around.ground, text or around.text
    if _contrast(text, ground) < _LEAST_CONTRAST:
        text = max(_BLACK, _WHITE, key=lambda plain: _contrast(plain, ground))
    kept["color"] = _hex(text)
    if ground != around.ground:
        kept["background"] = _hex(ground)
    return _written(kept), Ink(text, ground)


def _written(style: Mapping[str, str]) -> str:
    return ";".join(f"{name}:{value}" for name, value in style.items())


def _colour(written: str | None) -> Colour | None:
    with suppress(ValueError):
        red, green, blue, *alpha = (min(part, 255) for part in ImageColor.getrgb((written or "").strip()))
        return None if alpha and alpha[0] < 255 else (red, green, blue)
    return None


def _hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def _contrast(first: Colour, second: Colour) -> float:
    darker, lighter = sorted(map(_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Colour) -> float:
    weights = (0.2126, 0.7152, 0.0722)
    return float(sum(weight * (part / 255) ** 2.2 for weight, part in zip(weights, colour, strict=True)))
