"""Finding the repeated element of a list page."""

from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

from catalog.errors import InputError
from catalog.price_text import even_spacing, written_amounts
from parser.rules.anchors import paths_to
from parser.rules.surroundings import lineage
from site_rules.document import Document
from site_rules.model import Selector
from site_rules.node_text import price_text, visible_text
from site_rules.selectors import Scope


def item_selector(document: Document, node: LexborNode) -> Selector:
    """For the nearest element around the click that has a link and a price, and repeats."""
    for is_filled in (_has_price, _has_number):
        for holder in lineage(node):
            if holder.tag == "td" or not holder.css_first("a[href]") or not is_filled(holder):
                continue
            # A name that only some items have, such as a stripe's colour or `sale`, would lose the rest.
            twins = _twins(holder, is_filled)
            fallback = None
            for selector, ids in _repeating(document, holder):
                if twins <= ids:
                    return selector
                fallback = fallback or selector
            if fallback:
                return fallback
    raise InputError("Nothing around that element repeats. Click one product of the list.")


def _has_price(node: LexborNode) -> bool:
    amounts = written_amounts(even_spacing(price_text(node)[:2000]))
    return any(written.sign or written.digits[-3:-2] in (".", ",") for written in amounts)


def _has_number(node: LexborNode) -> bool:
    return any(map(str.isdigit, visible_text(node)))


def _twins(holder: LexborNode, is_filled: Callable[[LexborNode], bool]) -> set[int]:
    siblings = holder.parent.iter() if holder.parent else ()
    return {
        each.mem_id
        for each in siblings
        if each.tag == holder.tag and each.css_first("a[href]") and is_filled(each)
    }


def _repeating(document: Document, holder: LexborNode) -> Iterator[tuple[Selector, set[int]]]:
    """Selectors of several elements at the holder's depth, the sturdiest first, with what they find."""
    for path in sorted(paths_to(holder, "item")):
        selector = Selector(xpath=path.xpath if holder.tag == "a" else f"{path.xpath}[.//a]")
        found = Scope(document).nodes(selector)
        if len(found) > 1 and len({len(lineage(each)) for each in found}) == 1:
            yield selector, {each.mem_id for each in found}
