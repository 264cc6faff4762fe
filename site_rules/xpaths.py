"""XPath 1.0 as people copy it from a browser or write it from the page source."""

import re
import time
from functools import lru_cache

from lxml import etree

from catalog import limits
from site_rules.xpath_clock import timed_xpath

_LITERAL = r"""("[^"]*"|'[^']*')"""
_ID_CALL = re.compile(rf"^\s*id\(\s*{_LITERAL}\s*\)")
_CALL = re.compile(r"([a-z][\w:.-]*)\s*\(")
_FUNCTIONS = re.compile(
    r"(?:.*::)?(?:text|node|comment|processing-instruction)|and|or|div|mod|last|position|count|id|local-name"
    r"|namespace-uri|name|string|concat|starts-with|contains|substring(?:-before|-after)?|string-length"
    r"|normalize-space|translate|boolean|not|true|false|lang|number|sum|floor|ceiling|round"
)


def check_xpath(path: str) -> None:
    """Raise ValueError, saying why, unless this is XPath 1.0."""
    outside_quotes = re.sub(_LITERAL, "''", path).lower()
    # libxml2 notices an unknown function only on a page that reaches the call.
    for name in _CALL.findall(outside_quotes):
        if not _FUNCTIONS.fullmatch(name):
            raise ValueError(f"XPath 1.0 has no function {name}()")
    try:
        for spelling in spellings(path, False):
            spelling(etree.Element("html"), deadline=time.thread_time() + limits.XPATH_SECONDS)
    except etree.XPathError as error:
        raise ValueError(f"not a valid XPath: {error}") from None
    except TimeoutError:
        raise ValueError(f"the XPath takes over {limits.XPATH_SECONDS:g} s even on an empty page") from None


@lru_cache(maxsize=4096)
def spellings(path: str, in_item: bool) -> tuple[etree.XPath, ...]:
    """The path compiled, then the same with the `tbody` that a browser adds to the source's tables.

    Names lose their capitals, as they do in a browser. Within an item, `//` starts at the item.
    """
    parts = re.split(_LITERAL, _ID_CALL.sub(r"//*[@id=\1]", path))
    parts[::2] = [part.lower() for part in parts[::2]]
    if in_item:
        parts = _start_at_item(parts)
    with_tbody = [
        part if place % 2 else re.sub(r"(?<![/.])/tr\b", "/tbody/tr", part)
        for place, part in enumerate(parts)
    ]
    return tuple(timed_xpath(text) for text in dict.fromkeys(("".join(parts), "".join(with_tbody))))


def _start_at_item(parts: list[str]) -> list[str]:
    return [
        part if place % 2 else re.sub(r"(^|[|(,])(\s*)//", r"\1\2.//", part)
        for place, part in enumerate(parts)
    ]


def literal(text: str) -> str:
    """`text` as an XPath string, whatever quotes it holds."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat('" + text.replace("'", "', \"'\", '") + "')"
