"""Imports Google's or Shopify's product taxonomy from its text file."""

import re
import unicodedata
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from catalog.categories.editing import mark_tree_changed, open_tree, replace_category, reserve_ids
from catalog.categories.model import save_model
from catalog.categories.successors import record_successors
from catalog.categories.tree import Category, CategoryTree, find_successor
from common import limits
from common.errors import InputError
from common.tabular.files import detect_file_encoding, read_text
from common.text import collapse_spaces, digest_of
from storage.statements import update_by_id
from storage.tables.matching import category, category_override

_NUMBERED = re.compile(r"([0-9]{1,12}) ?[-–—] (.+)|gid://shopify/\S*?Category/([a-z0-9-]{1,60}) ?: (.+)")
_INVISIBLE = re.compile("[\\x00\\ufeff]")
_UNNUMBERED_CODE = "path:"

_Steps = tuple[str, ...]


class TaxonomyEntry(NamedTuple):
    code: str
    parent_code: str | None
    name: str


class ImportReport(NamedTuple):
    added: int
    kept: int
    removed: int


def read_taxonomy(path: Path) -> list[TaxonomyEntry]:
    """Return a file's categories, parents first. A file with a bad line is refused whole."""
    parts, size = [], 0
    for part in read_text(path, detect_file_encoding(path)):
        parts.append(part)
        if (size := size + len(part)) > limits.TAXONOMY_BYTES:
            raise InputError(f"A taxonomy can take {limits.TAXONOMY_BYTES // limits.MB} MB at most.")
    return parse_taxonomy("".join(parts))


def parse_taxonomy(text: str) -> list[TaxonomyEntry]:
    """Read lines such as `187 - A > B`, `gid://shopify/TaxonomyCategory/aa-8 : A > B` or just `A > B`."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    lines = [
        (number, line)
        for number, line in enumerate(map(collapse_spaces, text.splitlines()), 1)
        if line and not line.startswith("#")
    ]
    if len(lines) > limits.CATEGORIES:
        raise InputError(f"A taxonomy can have {limits.CATEGORIES:,} categories at most.")
    has_codes = any(_NUMBERED.fullmatch(line) for _, line in lines)
    paths: dict[str, _Steps] = {}
    for number, line in lines:
        code, steps = _parse_line(number, line, has_codes)
        if paths.setdefault(code, steps) != steps:
            raise InputError(f"Line {number} repeats the id {code}.")
    if not paths or not (has_codes or any(len(steps) > 1 for steps in paths.values())):
        raise InputError("This is not a taxonomy: no line is like `187 - Apparel & Accessories > Shoes`.")
    return _link_parents(paths)


def _parse_line(number: int, line: str, has_codes: bool) -> tuple[str, _Steps]:
    code = None
    if match := _NUMBERED.fullmatch(line):
        code, line = match[1] or match[3], match[2] or match[4]
    elif has_codes or line.startswith(("gid://", "<", "{")):
        raise InputError(f"Line {number} is not a category's id and path.")
    # A bare sign belongs to a name, as in `Screens >40"`.
    steps = tuple(step.strip() for step in f" {line} ".split(" > "))
    if not all(0 < len(step) <= limits.NAME_LENGTH for step in steps):
        raise InputError(f"Line {number}: a category's name needs 1 to {limits.NAME_LENGTH} characters.")
    if len(steps) > limits.CATEGORY_NESTING:
        raise InputError(f"Line {number}: the tree can be {limits.CATEGORY_NESTING} levels deep at most.")
    return code or _code_of_path(steps), steps


def _code_of_path(steps: _Steps) -> str:
    return _UNNUMBERED_CODE + digest_of(" > ".join(steps))


def _link_parents(paths: dict[str, _Steps]) -> list[TaxonomyEntry]:
    """Find each category's parent, and add the ancestors that an excerpt leaves out."""
    codes: dict[_Steps, str] = {}
    entries = []
    for code, steps in sorted(paths.items(), key=lambda item: len(item[1])):
        # A translation may give two siblings one name. Shopify's ids still tell whose child this is.
        parent_code = code.rpartition("-")[0]
        if paths.get(parent_code) != steps[:-1]:
            for depth in range(1, len(steps)):
                if (start := steps[:depth]) not in codes:
                    codes[start] = _code_of_path(start)
                    entries.append(TaxonomyEntry(codes[start], codes.get(start[:-1]), start[-1]))
            parent_code = codes.get(steps[:-1], "")
        codes.setdefault(steps, code)
        entries.append(TaxonomyEntry(code, parent_code or None, steps[-1]))
    return entries


def import_taxonomy(db: Connection, entries: list[TaxonomyEntry]) -> ImportReport:
    """Make the entries the tree. The operator's categories, words, names and overrides are kept.

    A category whose code was imported before keeps its id, so another language or release can follow.
    """
    old = open_tree(db)
    ids = {entry.code: old.by_code[entry.code].id for entry in entries if entry.code in old.by_code}
    added = [entry.code for entry in entries if entry.code not in ids]
    ids.update(zip(added, reserve_ids(db, len(added)), strict=True))
    outdated = [node for node in old if node.is_bundled or (node.code and node.code not in ids)]
    if len(old) + len(added) - len(outdated) > limits.CATEGORIES:
        raise InputError(f"The tree can hold {limits.CATEGORIES:,} categories at most.")
    nodes = {}
    for code, parent_code, name in entries:
        before = old.get(ids[code]) or Category(ids[code], None, name, ())
        shown = before.name if before.is_renamed else name
        nodes[ids[code]] = asdict(
            Category(ids[code], ids.get(parent_code or ""), shown, before.words, code, before.is_renamed)
        )
    new = CategoryTree(Category(**row) for row in nodes.values())
    successors = {}
    overridden = set(db.scalars(select(category_override.c.category_id)))
    by_label = {new.label(node.id): node.id for node in new}
    # Children go first, so that what the operator put below them passes to the nearest successor.
    for node in reversed(outdated):
        successor = find_successor(new, node.id) if node.is_bundled else by_label.get(old.label(node.id))
        if successor:
            nodes[successor]["words"] = tuple(dict.fromkeys([*nodes[successor]["words"], *node.own_words]))
        elif node.own_words or node.id in overridden or (node.is_learned and node.is_renamed):
            continue
        successors[node.id] = successor or node.parent_id
        replace_category(db, node.id, successors[node.id])
    record_successors(db, successors)
    update_by_id(db, category, [row for row in nodes.values() if old.get(row["id"])])
    if added:
        db.execute(insert(category), [nodes[ids[code]] for code in added])
    save_model(db, None)
    mark_tree_changed(db)
    return ImportReport(len(added), len(entries) - len(added), len(successors))
