"""Writes the search index: stores the entries that changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, select

from catalog.offers.views import load_pricing_context
from catalog.search.analyzer import INDEX_VERSION
from catalog.search.document import SearchTextRow
from catalog.search.entries import Entries, IndexedRow, build_entries
from catalog.search.labels import Label, assign_label_ids
from catalog.search.segments import (
    Entry,
    Segment,
    write_segment,
)
from catalog.search.vocabulary import update_counts
from common.settings import Settings
from storage.site_values import SiteValue
from storage.statements import chunks, insertion, is_sqlite, lock
from storage.tables.search import search_product, search_text

INDEX_LOCK = "search"

_INDEXED = select(search_product).where(search_product.c.product_id.in_(bindparam("ids")))
_TEXTS = select(search_text).where(search_text.c.position.in_(bindparam("positions")))


@dataclass(frozen=True, slots=True)
class IndexState:
    """The language and version that the index was built with, and the progress of a rebuild."""

    language: str
    version: int = INDEX_VERSION
    rebuilt_up_to: int | None = None
    """While a rebuild is under way, the last product id that it has done."""
    is_upgrade: bool = False
    """Whether the rebuild under way replaces another release's index, which searches cannot use."""


_STATE = SiteValue("search_index", IndexState)

_Row = IndexedRow | SearchTextRow


def index_products(db: Connection, product_ids: Iterable[int], settings: Settings) -> None:
    """Update these products in the index, after their summaries. Unlisted products leave it."""
    lock(db, INDEX_LOCK)
    state = load_index_state(db)
    if state is None:
        state = IndexState(settings.language)
        save_index_state(db, state)
    view = load_pricing_context(db, settings)
    for chunk in chunks(product_ids, 2000):
        store_entries(db, chunk, build_entries(db, chunk, state.language, view))


def store_entries(db: Connection, product_ids: Sequence[int], entries: Entries) -> None:
    """Store the entries that changed, and remove the products that have none. The caller holds the lock."""
    old = set(map(IndexedRow._make, db.execute(_INDEXED, {"ids": product_ids})))
    gone = sorted(old.difference(entries.indexed))
    is_changed = [each not in old for each in entries.indexed]
    stored = db.execute(_TEXTS, {"positions": [each.position for each in gone]}) if gone else ()
    old_texts, texts = set(map(SearchTextRow._make, stored)), set(compress(entries.texts, is_changed))
    _replace(db, search_product, gone, sorted(compress(entries.indexed, is_changed)))
    _replace_texts(db, sorted(old_texts - texts), sorted(texts - old_texts))
    changed = entries.segment.keep(np.array(is_changed, bool))
    _number_labels(db, changed, entries.labels)
    removed = {each.product_id for each in gone} - {each.product_id for each in entries.indexed}
    write_segment(db, Segment.join([changed, Segment.from_entries(dict.fromkeys(sorted(removed), Entry()))]))


def load_index_state(db: Connection) -> IndexState | None:
    return _STATE.get(db)


def save_index_state(db: Connection, state: IndexState) -> None:
    _STATE.set(db, state)


def index_language(db: Connection, settings: Settings) -> str:
    """Return the language to analyze queries in: the index's own, until it is rebuilt."""
    return (load_index_state(db) or settings).language


def _number_labels(db: Connection, segment: Segment, labels: Sequence[Label]) -> None:
    """Replace the segment's places in `labels` by stored ids."""
    columns = [segment.products[name] for name in ("brand", "brand_spelling")]
    columns += [segment.attributes[name] for name in ("name", "value", "unit")]
    used = np.setdiff1d(np.concatenate(columns), [0])
    ids = np.zeros(len(labels) + 1, np.int32)
    ids[used] = assign_label_ids(db, [labels[place - 1] for place in used.tolist()])
    for column in columns:
        column[:] = ids[column]


def _replace_texts(db: Connection, old: Sequence[SearchTextRow], new: Sequence[SearchTextRow]) -> None:
    _replace(db, search_text, old, new)
    if is_sqlite(db):
        # The FTS5 table keeps no text of its own, so it must be told what it is forgetting.
        forget = "INSERT INTO search_fts (search_fts, rowid, tokens) VALUES ('delete', ?, ?)"
        for statement, texts in (forget, old), ("INSERT INTO search_fts (rowid, tokens) VALUES (?, ?)", new):
            if texts:
                db.exec_driver_sql(statement, [(text.position, text.tokens) for text in texts])
    update_counts(db, old, new)


def _replace(db: Connection, table: Table, old: Sequence[_Row], new: Sequence[_Row]) -> None:
    if old:
        db.execute(delete(table).where(table.c.position.in_(sorted({row.position for row in old}))))
    if new:
        db.exec_driver_sql(insertion(db, table), list(map(tuple, new)))
