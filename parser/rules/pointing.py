"""From a click on a page to a rule, for the rule editor."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from catalog.errors import InputError
from catalog.money import amount_text
from parser.rules.apply import PAGE_WIDE_FIELDS, items_of
from parser.rules.candidates import (
    Candidate,
    Place,
    Trial,
    ambiguity_cost,
    candidates_for,
    guarded,
    try_on,
    value_of,
)
from parser.rules.cuts import after_label
from parser.rules.fields import ADDRESS_FIELDS, MONEY_FIELDS, Notation, read_field, text_reader
from parser.rules.items import item_selector
from parser.rules.surroundings import lineage
from site_rules.document import Document
from site_rules.model import FIELDS, PageRule, Rules, Selector
from site_rules.node_text import is_crossed_out, visible_text
from site_rules.paging import fitting_block
from site_rules.selectors import Scope

POINTABLE = (*FIELDS, "item", "next")
"""The fields that can be pointed at, besides `attributes.NAME`."""

_CHECKED_ON_OTHERS = 16
_ITEMS_SHOWN = 200
_LABELLED_FIELDS = ("sku", "gtin", "mpn", "brand", "variant", "attributes")


class Pointed(NamedTuple):
    selectors: tuple[Selector, ...]
    value: str
    """What they read, for display: `42.95 EUR`, or `12 items`."""
    text: str
    """What stood on the page."""
    nodes: tuple[int, ...]
    """The indexes of the elements read, to mark them."""


def point_at(
    document: Document, index: int, field: str, rules: Rules, others: Sequence[Document] = ()
) -> Pointed:
    """A sturdy selector that reads `field` from `document.elements[index]`.

    Among equally sturdy ones, the one that does best on `others`, more pages of the same kind, wins.
    On a list whose block has `item`, the selector starts from the item. Raises InputError, with a
    sentence for the operator, when the element does not hold such a value.
    """
    check_field(field)
    if not 0 <= index < len(document.elements):
        raise InputError("That element is not on the page. Reload the editor and click again.")
    node = document.elements[index]
    block = fitting_block(rules, document) or PageRule()
    notation = Notation(rules.locale, rules.currency)
    if field == "item":
        return _shown_items(document, [item_selector(document, node)])
    scope, siblings = _scope_around(document, block, node, field)
    if field not in ADDRESS_FIELDS:
        node = _innermost(node)
    title = scope.title = None if scope.item else title_node(document, block)
    shown = visible_text(node)[:60]
    # A click on a label, a currency sign or the text of a link means the element around it.
    is_part = len(shown) < 5 or shown.endswith(":") or field in ADDRESS_FIELDS
    for holder in lineage(node)[: 3 if is_part else 1]:
        wanted = _value_in(scope, field, holder, notation)
        if wanted is not None and (
            found := candidates_for(scope, field, Place(holder), wanted, notation, title)
        ):
            pages = siblings or [Scope(other) for other in others]
            selectors = [_best_on(pages, field, found, notation).selector]
            if field == "price" and not scope.item:
                selectors = guarded(selectors, [scope], notation)
            if pointed := _shown([scope], field, selectors, notation):
                return pointed
    raise InputError(
        f"No {field.replace('_', ' ')} can be read from {f'“{shown}”' if shown else 'that element'}."
    )


def try_selectors(
    document: Document, field: str, selectors: Sequence[Selector], rules: Rules
) -> Pointed | None:
    """What selectors read on the page; on a list, in the first item where they read. None if nothing."""
    check_field(field)
    if field == "item":
        pointed = _shown_items(document, [selector for selector in selectors if selector.finds_nodes])
        return pointed if pointed.nodes else None
    page = Scope(document)
    items = [] if field == "next" else items_of(fitting_block(rules, document) or PageRule(), page)
    notation = Notation(rules.locale, rules.currency)
    found = _shown(items[:_ITEMS_SHOWN] or [page], field, selectors, notation)
    return found or (_shown([page], field, selectors, notation) if field in PAGE_WIDE_FIELDS else None)


def check_field(field: str) -> None:
    if field not in POINTABLE and not (field.startswith("attributes.") and field.partition(".")[2]):
        raise InputError(f"{field[:80]!r} is not a field of a rule.")


def title_node(document: Document, block: PageRule) -> LexborNode | None:
    title = read_field(Scope(document), "title", block.title, Notation())
    return (title.found.node if title else None) or document.tree.css_first("h1")


def _innermost(node: LexborNode) -> LexborNode:
    """A click beside a word lands on the box around it, which is the harder one to name."""
    text = visible_text(node)
    while text and (inner := next((child for child in node.iter() if visible_text(child) == text), None)):
        node = inner
    return node


def _scope_around(
    document: Document, block: PageRule, node: LexborNode, field: str
) -> tuple[Scope, list[Scope]]:
    """The item that holds the element, with some other items; else the page."""
    page = Scope(document)
    if not block.item or field == "next":
        return page, []
    items = items_of(block, page)
    holders = {holder.mem_id for holder in lineage(node)}
    for scope in items:
        if scope.item and scope.item.mem_id in holders:
            return scope, items[:20]
    if field in MONEY_FIELDS or field in ("title", "link"):
        raise InputError("This page is read as a list. Click inside one of its items.")
    return page, []


def _value_in(scope: Scope, field: str, node: LexborNode, notation: Notation) -> Any:
    if field == "price" and is_crossed_out(node):
        raise InputError("That price is crossed out. Click the price that the shopper pays.")
    if field in ADDRESS_FIELDS and not node.css_first("img" if field == "image_url" else "[href]"):
        return None
    text = text_reader(field, notation)(node)
    if field in MONEY_FIELDS and node.parent and len(whole := text_reader(field, notation)(node.parent)) < 30:
        # A click on the `42` or the `95` of `42<sup>95</sup>` means the whole price.
        digits = "".join(filter(str.isdigit, text))
        if text.strip(" .,") == digits and any(
            part in whole for mark in ".," for part in (digits + mark, mark + digits)
        ):
            text = whole
    if field.partition(".")[0] in _LABELLED_FIELDS:
        text = after_label(text) or text
    return value_of(scope, field, text, notation)


def _best_on(
    pages: Sequence[Scope], field: str, candidates: Sequence[Candidate], notation: Notation
) -> Candidate:
    """The candidates come cheapest first, and other pages only add to a cost."""
    best, least = candidates[0], inf
    for candidate in candidates[:_CHECKED_ON_OTHERS]:
        if candidate.cost >= least:
            break
        faults = sum(_fault(field, try_on(page, field, candidate.selector, notation)) for page in pages)
        if (cost := candidate.cost + faults / max(len(pages), 1)) < least:
            best, least = candidate, cost
    return best


def _fault(field: str, trial: Trial) -> float:
    if trial.is_ambiguous:
        return ambiguity_cost(field)
    if field == "old_price":
        # Most products are not on sale, so a selector that always finds something finds the price.
        return 0 if trial.value is None or (trial.node and is_crossed_out(trial.node)) else 6
    return 6 if trial.value is None else 0


def _shown_items(document: Document, selectors: Sequence[Selector]) -> Pointed:
    nodes: list[LexborNode] = next(filter(None, map(Scope(document).nodes, selectors)), [])
    first = visible_text(nodes[0])[:200] if nodes else ""
    return Pointed(tuple(selectors), f"{len(nodes)} items", first, _indexes(document, nodes))


def _shown(
    scopes: Sequence[Scope], field: str, selectors: Sequence[Selector], notation: Notation
) -> Pointed | None:
    readings = [read for scope in scopes if (read := read_field(scope, field, selectors, notation))]
    if not readings:
        return None
    first = readings[0]
    value = str(first.value)
    if field in MONEY_FIELDS:
        currency = first.value.currency or notation.currency
        value = f"{amount_text(first.value.amount, currency)} {currency or ''}".strip()
    nodes = _indexes(scopes[0].document, [read.found.node for read in readings if read.found.node])
    return Pointed(tuple(selectors), value, first.found.text[:200], nodes)


def _indexes(document: Document, nodes: Sequence[LexborNode]) -> tuple[int, ...]:
    ids = {node.mem_id for node in nodes}
    return tuple(index for index, element in enumerate(document.elements) if element.mem_id in ids)
