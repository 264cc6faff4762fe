"""Numbers the brands and attributes, in the table `search_label`, so that arrays can hold them."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from catalog.search.document import brand_key
from common.text import digest_of
from storage.quick_reads import fetch_among
from storage.statements import insertion
from storage.tables.search import search_label

_MOST_CACHED = 50_000
_LAST_ID = select(func.max(search_label.c.id))


class Label(NamedTuple):
    kind: str
    value: str
    wording: str = ""
    """How a shop wrote it. Labels that differ only in this share an id, and the first wording is kept."""


def brand_label(brand: str) -> Label:
    return Label("brand", brand_key(brand))


def spelling_label(brand: str) -> Label:
    return Label("spelling", brand)


def name_label(name: str, wording: str = "") -> Label:
    return Label("attribute", name, wording)


def choice_label(name: str, value: str) -> Label:
    return Label(f"value of {name}", value)


def unit_label(unit: str) -> Label:
    return Label("unit", unit)


def short_digest(text: str) -> int:
    """Hash text to a number that fits a signed 64-bit column."""
    return int(digest_of(text)[:16], 16) >> 1


def find_label_ids(db: Connection, labels: Iterable[Label]) -> dict[Label, int]:
    """Return the ids of those labels that have one."""
    digests = {label: _digest(label) for label in labels}
    ids = _find_ids(db, digests.values())
    return {label: ids[digest] for label, digest in digests.items() if digest in ids}


def assign_label_ids(db: Connection, labels: Sequence[Label]) -> list[int]:
    """Return each label's id, storing the new ones. The caller holds the index's lock."""
    digests = list(map(_digest, labels))
    ids, rows = _find_ids(db, digests), list[tuple[int, int, str, str]]()
    first = (db.scalar(_LAST_ID) or 0) + 1
    for label, digest in zip(labels, digests, strict=True):
        if digest not in ids:
            ids[digest] = first + len(rows)
            rows.append((ids[digest], digest, label.value, label.wording))
    if rows:
        db.exec_driver_sql(insertion(db, search_label), rows)
    return [ids[digest] for digest in digests]


def _find_ids(db: Connection, digests: Iterable[int]) -> dict[int, int]:
    return dict(fetch_among(db, "SELECT digest, id FROM search_label WHERE digest IN ({})", digests))


class LabelCache:
    """The labels that searches have shown. An id keeps its label until the index is emptied."""

    def __init__(self) -> None:
        self._known: dict[int, Label] = {}

    def load(self, db: Connection, ids: Collection[int]) -> dict[int, Label]:
        """Return labels by id, without their kind. An id is missing if the index was emptied meanwhile."""
        if len(self._known) > _MOST_CACHED:
            self._known = {}
        known = self._known
        query = "SELECT id, value, label FROM search_label WHERE id IN ({})"
        for key, value, wording in fetch_among(
            db, query, [key for key in ids if key > 0 and key not in known]
        ):
            known[key] = Label("", value, wording)
        return {key: known[key] for key in ids if key in known}


def _digest(label: Label) -> int:
    return short_digest(f"{label.kind}\n{label.value}")
