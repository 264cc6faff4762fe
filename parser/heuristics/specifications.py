"""Finds a product's specification table, whether it is a table, a definition list or a list of lines."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from selectolax.lexbor import LexborNode

from catalog.attributes.definitions import BY_NAME_KEY, IGNORED_NAMES, name_key
from catalog.attributes.values import move_unit_to_value
from common import limits
from common.limit_notes import note_limit, take_first
from common.price_text import find_amounts
from parser.heuristics.page_text import Element, PageText
from parser.heuristics.price_scoring import ScoredRegion
from parser.models import ExtractedValue, make_value

_SECTION_NAME = re.compile(
    r"spec(?!ial|(?-i:t)(?!ab))"  # `specText` and `spectable`, but not `aspect` or `inspector`.
    r"|attribut|techni|tehni|data-?sheet|propert|characteris|caracteris|eigenschaft|merkmal|lastnost",
    re.IGNORECASE,
)
_NAMED_BLOCKS = ", ".join(f"[class*={word} i]" for word in ("spec", "attribut", "techni", "propert"))
_CONTROLS = "select, input, button, textarea, table, dl"
_LETTERS = re.compile(r"[^\W\d_]{2}")
_MAX_ROW_PIECES = 8
_MAX_LABEL_LENGTH = 50
_MAX_LABEL_WORDS = 6

_Row = tuple[str, str]


def find_specifications(root: LexborNode, region: ScoredRegion) -> ExtractedValue[Mapping[str, str]] | None:
    """Return the rows of the product's own tables under `root`.

    A table counts if it has a known attribute, or if its class or id calls it a specification.
    """
    found: dict[str, str] = {}
    path = ""
    for table, rows in _find_tables(root, region.text).items():
        is_specification = (len(rows) > 1 and _is_named(table)) or any(_is_known(*row) for row in rows)
        # A label that keeps coming back is that of a list of reviews or of variants.
        if not is_specification or len(dict(rows)) <= len(rows) / 2:
            continue
        # Specifications are often behind a tab, so hidden ones count.
        if region.placement.zones(table) - {"hidden"} or region.placement.enclosing_card(table):
            continue
        for label, text in rows:
            if name_key(label) not in IGNORED_NAMES and not any(each.sign for each in find_amounts(text)):
                found.setdefault(label, text)
        path = path or table.path
    if len(found) > limits.ATTRIBUTES_PER_OFFER:
        note_limit(limits.ATTRIBUTES_PER_OFFER, "rows of specifications")
        found = dict(list(found.items())[: limits.ATTRIBUTES_PER_OFFER])
    return make_value(found, "page", path, ", ".join(found.values()), 0.6) if found else None


def _find_tables(root: LexborNode, text: PageText) -> dict[Element, list[_Row]]:
    """Return the page's pairs of label and value, by the element that holds them."""
    tables: dict[Element, list[_Row]] = {}
    for node in _candidate_rows(root, text):
        row = _read_plain_row(node, text) or _read_row(text.element(node), text)
        if row and _is_label(row[0]) and 0 < len(row[1]) <= limits.NAME_LENGTH:
            parent = text.element(node.parent)
            is_wrapped = node.tag == "dt" and parent.tag != "dl"
            tables.setdefault((parent.parent if is_wrapped else None) or parent, []).append(row)
    return tables


def _candidate_rows(root: LexborNode, text: PageText) -> Iterator[LexborNode]:
    is_table = root.tag == "table"
    # Menus hold most of a page's list items, and theirs are links.
    items = root.css("tr" if is_table else "tr, dt, li:not(:has(> a))")
    rows = take_first(items, limits.SPECIFICATION_ROWS, "table rows and list items")
    if not is_table:
        rows += take_first(_lines_of_named_blocks(root), limits.SPECIFICATION_ROWS, "lines of specifications")
    return (node for node in {node.mem_id: node for node in rows}.values() if node in text)


def _lines_of_named_blocks(root: LexborNode) -> Iterator[LexborNode]:
    for block in root.css(_NAMED_BLOCKS):
        if _SECTION_NAME.search(block.attributes.get("class") or ""):
            nodes = (block, *block.iter())
            yield from (each for each in nodes if each.tag in ("div", "p") and each.child is not None)


def _read_plain_row(node: LexborNode, text: PageText) -> _Row | None:
    """Read the commonest row, two cells with nothing but text, without building its elements."""
    cells = list(islice(node.iter(), 3)) if node.tag == "tr" else []
    if len(cells) != 2 or next(cells[0].iter(), None) or next(cells[1].iter(), None):
        return None
    start = text.position(cells[0])
    if text.position(cells[1]) != start + 1 or start + 1 >= len(text.pieces) or not cells[1].text().strip():
        return None
    name = text.pieces[start].rstrip(": ")
    return None if ":" in name else (name, text.pieces[start + 1].lstrip(": "))


def _read_row(element: Element, text: PageText) -> _Row | None:
    node = element.node
    if not 0 < element.size <= _MAX_ROW_PIECES:
        return None
    if node.tag == "dt":
        value = node.next
        while value is not None and not value.is_element_node:
            value = value.next
        cells = [node, value] if value is not None and value.tag == "dd" else []
    else:
        cells = [cell for cell in node.iter() if cell in text and text.element(cell).size]
    if len(cells) == 2 and cells[1] in text:
        label, stated = map(text.element, cells)
        if label.start == element.start and element.end <= stated.end <= label.end + _MAX_ROW_PIECES:
            name = text.text(label.start, label.end).rstrip(": ")
            if ":" in name or cells[1].css_first(_CONTROLS) is not None:
                return None
            return name, text.text(stated.start, stated.end).lstrip(": ")
    name, colon, rest = text.text(element.start, element.end).partition(": ")
    is_line = (
        colon and ": " not in rest and node.tag not in ("tr", "dt") and node.css_first(_CONTROLS) is None
    )
    return (name.strip(), rest.strip()) if is_line else None


def _is_label(label: str) -> bool:
    is_short = len(label) <= _MAX_LABEL_LENGTH and label.count(" ") < _MAX_LABEL_WORDS
    return is_short and not label[:1].isdigit() and bool(_LETTERS.search(label))


def _is_known(label: str, text: str) -> bool:
    """Whether a row names a known attribute, and is not the heading of a chart such as `Size | Width`."""
    return name_key(move_unit_to_value(label, text)[0]) in BY_NAME_KEY and name_key(text) not in BY_NAME_KEY


def _is_named(table: Element) -> bool:
    return any(
        _SECTION_NAME.search(each.node.attributes.get(name) or "")
        for each in table.with_ancestors(4)
        if each.tag not in ("body", "html")
        for name in ("class", "id")
    )
