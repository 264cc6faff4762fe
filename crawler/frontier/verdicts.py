"""Applies what the parser made of the fetched pages to the frontier."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, select, update

from catalog.clock import utc_now
from catalog.db.tables.crawl import frontier
from catalog.db.tables.pages import page, verdict
from catalog.offer import PageKind
from crawler.frontier.entries import Entry, State, entries_by_id, write_entries
from crawler.frontier.revisits import Revisits
from crawler.frontier.traps import Traps
from crawler.urls.reasons import Skip

_AT_A_TIME = 500
_GENERATIONS = 3
_WAITING = (
    select(verdict).where(verdict.c.shop_id == bindparam("shop")).order_by(verdict.c.id).limit(_AT_A_TIME)
)
_APPLIED = delete(verdict).where(verdict.c.id.in_(bindparam("ids", expanding=True)))
_PARTED = (
    update(frontier)
    .where(frontier.c.shop_id == bindparam("shop"), frontier.c.reason == Skip.DUPLICATE)
    .where(frontier.c.twin_id.in_(bindparam("ids", expanding=True)))
    .values(twin_id=None)
)
_RESUMED = (
    update(frontier)
    .where(frontier.c.shop_id == bindparam("shop"), frontier.c.reason == Skip.PAGING_ENDED)
    .where(frontier.c.parent_id.in_(bindparam("ids", expanding=True)))
    .values(state=State.QUEUED, reason=None, due_at=bindparam("now"))
)
_UNREAD = select(func.count()).select_from(
    select(page.c.id)
    .where(page.c.shop_id == bindparam("shop"), page.c.read_with < bindparam("version"))
    .limit(_AT_A_TIME)
    .subquery()
)


class Judged(NamedTuple):
    verdicts: int
    unread: int
    """Stored pages that await the parser, counted up to a limit."""

    @property
    def is_complete(self) -> bool:
        return not self.unread and self.verdicts < _AT_A_TIME


def apply_verdicts(
    db: Connection, shop_id: int, rules_version: int, traps: Traps, revisits: Revisits
) -> Judged:
    # Counted first: if no page is unread by now, every verdict is there to be seen.
    unread = db.execute(_UNREAD, {"shop": shop_id, "version": rules_version}).scalar_one()
    rows = db.execute(_WAITING, {"shop": shop_id}).all()
    if rows:
        entries = entries_by_id(db, {row.url_id for row in rows})
        known = [(entries[row.url_id], row) for row in rows if row.url_id in entries]
        fruitful = [entry for entry, row in known if _apply(entry, row, traps, revisits)]
        columns = ("kind", "has_offers", "is_hub", "is_announced", "revisit_seconds", "due_at")
        write_entries(db, entries.values(), columns)
        _credit_ancestors(db, fruitful, traps, revisits)
        _resume_paging(db, shop_id, [entry.id for entry, row in known if row.new_offers and entry.links_hash])
        _part_from_twins(db, shop_id, [entry.id for entry, row in known if not row.offers])
        db.execute(_APPLIED, {"ids": [row.id for row in rows]})
    return Judged(len(rows), unread)


def _apply(entry: Entry, row: Row[Any], traps: Traps, revisits: Revisits) -> bool:
    """Returns whether the page has borne its first fruit."""
    is_product = row.kind == PageKind.PRODUCT
    is_fruit = bool(
        row.offers and not entry.has_offers if is_product else row.new_offers and not entry.is_hub
    )
    if is_fruit:
        traps.note_fruit(entry.pattern, is_product)
        entry.is_hub |= not is_product
    if not row.is_reread:
        if entry.has_offers and row.offers:
            revisits.learn(entry, has_changed=bool(row.changed_offers or row.new_offers))
        entry.is_announced = False
    entry.kind = row.kind
    entry.has_offers |= row.offers > 0
    _reschedule(entry, revisits)
    return is_fruit


def _reschedule(entry: Entry, revisits: Revisits) -> None:
    """Unless something has made the page due already."""
    is_at_rest = entry.state == State.FETCHED and not entry.failures
    if is_at_rest and entry.fetched_at and entry.due_at and entry.due_at > utc_now():
        entry.due_at = revisits.after_fetch(entry, entry.fetched_at)


def _credit_ancestors(db: Connection, fruitful: Collection[Entry], traps: Traps, revisits: Revisits) -> None:
    for _ in range(_GENERATIONS):
        parents = entries_by_id(db, {entry.parent_id for entry in fruitful if entry.parent_id})
        fruitful = [
            parent for parent in parents.values() if not parent.is_hub and parent.kind != PageKind.PRODUCT
        ]
        for parent in fruitful:
            parent.is_hub = True
            traps.note_fruit(parent.pattern, is_product=False)
            _reschedule(parent, revisits)
        write_entries(db, fruitful, ("is_hub", "due_at"))


def _resume_paging(db: Connection, shop_id: int, parent_ids: Collection[int]) -> None:
    """The pages of a list without links all look alike to the crawler, until the parser finds new offers."""
    if parent_ids:
        db.execute(_RESUMED, {"shop": shop_id, "ids": list(parent_ids), "now": utc_now()})


def _part_from_twins(db: Connection, shop_id: int, ids: Collection[int]) -> None:
    """A page with no offer may be an error that many URLs showed alike. Each gets its own look in time."""
    if ids:
        db.execute(_PARTED, {"shop": shop_id, "ids": list(ids)})
