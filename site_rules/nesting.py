"""The limit on nesting. An HTML parser takes quadratic time over elements that are never closed."""

import re

from catalog import limits

_HARMLESS_TAGS = 5 * limits.HTML_NESTING
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""
_TAG = re.compile(rf"<(/?)([a-z][\w:-]*+){_ATTRIBUTES}|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_RAW_TEXT_END = {name: re.compile(rf"</{name}|\Z", re.IGNORECASE) for name in ("script", "style", "textarea")}
# The end tag of any heading closes any other.
_SAME_AS = dict.fromkeys(("h2", "h3", "h4", "h5", "h6"), "h1")


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Void elements, and those that cannot hold their own kind.
_NEVER_DEEP = _names(
    "area base basefont br col embed frame hr img input keygen link meta param source track wbr "
    "body form head html option"
)
# Pages leave these open in bulk, so they are only counted, and get more room.
_LOOSE = _names("b i font path circle ellipse rect line polygon polyline image stop use")
_MAY_CLOSE_ITSELF = _LOOSE | _names("svg g text")
_ENDS_ITS_KIND = _names("p a button nobr")
_ENDS_ITS_SIBLING = _names("h1 optgroup rp rt")
_CLOSED_BY_NEXT = _names("td th tr li dd dt")
_LISTS = _names("table ul ol dl")
_BLOCKS = (
    _CLOSED_BY_NEXT
    | _LISTS
    | _names(
        "address article aside blockquote button caption center details dialog div fieldset figcaption "
        "figure footer h1 header main menu nav noscript object pre section select summary "
        "svg tbody template tfoot thead"
    )
)
_LOOK_BACK = 16


def has_few_tags(body: bytes) -> bool:
    """Whether its tree is built quickly however it nests."""
    # Three times as fast as `count`, which does not use memchr.
    return len(body) - len(body.replace(b"<", b"")) < _HARMLESS_TAGS


def within_nesting_limit(html: str) -> str:
    """The page, cut off where its elements nest deeper, or are more, than the limit."""
    opened = _OpenElements()
    position = elements = 0
    while tag := _TAG.search(html, position):
        position = tag.end()
        name = (tag[2] or "br").lower()
        name = _SAME_AS.get(name, name)
        if tag[1]:
            opened.close(name)
            continue
        elements += 1
        if name in _RAW_TEXT_END:
            end = _RAW_TEXT_END[name].search(html, position)
            position = end.start() if end else position
        elif name not in _NEVER_DEEP and not (name in _MAY_CLOSE_ITSELF and tag[0].endswith("/")):
            opened.open(name)
        if (
            len(opened.names) > limits.HTML_NESTING
            or opened.loose > limits.HTML_LOOSE_NESTING
            or elements > limits.HTML_ELEMENTS
        ):
            return html[: tag.start()]
    return html


class _OpenElements:
    """An estimate of the parser's stack. In doubt it errs low, since a sound page must not be cut."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.loose = 0
        self._loose_before: list[int] = []

    def open(self, name: str) -> None:
        if name in _LOOSE:
            self.loose += 1
            return
        if name in _ENDS_ITS_KIND or (name in _ENDS_ITS_SIBLING and self.names[-1:] == [name]):
            self.close(name)
        elif name in _CLOSED_BY_NEXT:
            place = self._place_of(name)
            if place is not None and _LISTS.isdisjoint(self.names[place:]):
                self._close_from(place)
        self.names.append(name)
        self._loose_before.append(self.loose)

    def close(self, name: str) -> None:
        if name in _LOOSE:
            self.loose = max(0, self.loose - 1)
        elif (place := self._place_of(name)) is None:
            return
        elif name in _BLOCKS or _BLOCKS.isdisjoint(self.names[place:]):
            self._close_from(place)
        else:  # `</span>` leaves a `<div>` inside it open
            del self.names[place], self._loose_before[place]

    def _place_of(self, name: str) -> int | None:
        recent = self.names[: -_LOOK_BACK - 1 : -1]
        return len(self.names) - 1 - recent.index(name) if name in recent else None

    def _close_from(self, place: int) -> None:
        self.loose = self._loose_before[place]
        del self.names[place:], self._loose_before[place:]
