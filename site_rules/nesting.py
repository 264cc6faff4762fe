"""The limit on nesting. An HTML parser takes quadratic time over elements that are never closed."""

import re

from catalog import limits

_HARMLESS_TAGS = 5 * limits.HTML_NESTING
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_RAW_TEXT_END = {name: re.compile(rf"</{name}|\Z", re.IGNORECASE) for name in ("script", "style", "textarea")}
# Void elements, those that the next of their kind closes, and those that pages leave open in bulk.
_NEVER_DEEP = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track"}
    | {
        "wbr",
        "p",
        "option",
        "a",
        "b",
        "i",
        "font",
        "path",
        "circle",
        "rect",
        "line",
        "polygon",
        "stop",
        "use",
    }
)
_CLOSED_BY_NEXT = frozenset({"td", "th", "tr", "li", "dd", "dt"})
_LOOK_BACK = 16


def has_few_tags(body: bytes) -> bool:
    """Whether its tree is built quickly however it nests."""
    # Three times as fast as `count`, which does not use memchr.
    return len(body) - len(body.replace(b"<", b"")) < _HARMLESS_TAGS


def within_nesting_limit(html: str) -> str:
    """The page, cut off where its elements nest deeper than the limit."""
    stack: list[str] = []
    position = 0
    while tag := _TAG.search(html, position):
        position = tag.end()
        name = (tag[2] or "br").lower()
        if name in _NEVER_DEEP:
            continue
        if name in _RAW_TEXT_END:
            end = None if tag[1] else _RAW_TEXT_END[name].search(html, position)
            position = end.start() if end else position
            continue
        if (tag[1] or name in _CLOSED_BY_NEXT) and name in stack[-_LOOK_BACK:]:
            while stack.pop() != name:
                pass
        if not tag[1]:
            stack.append(name)
            if len(stack) > limits.HTML_NESTING:
                return html[: tag.start()]
    return html
