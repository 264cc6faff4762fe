"""Puts the history right when a stored page is read again, or later than a newer one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Self

from sqlalchemy import Connection, delete, select

from catalog.db.statements import chunks, update_by_id
from catalog.db.tables.offers import offer
from catalog.db.tables.pages import page
from catalog.offers.reading import Reading
from catalog.offers.record import GONE, Record
from catalog.pricing.doubts import is_jump
from catalog.pricing.history import Entry, State, load_histories, replace_histories, without_repeats


@dataclass(frozen=True, slots=True)
class Correction:
    record: Record
    page_id: int | None
    read_at: datetime
    state: State | None
    """What the page version says of the offer; None if it turns out not to show it."""
    is_reread: bool
    misread: Decimal | None = None
    """The price that it was taken to say, if that was the offer's."""

    @classmethod
    def of(
        cls, record: Record, reading: Reading, state: State | None, misread: Decimal | None = None
    ) -> Self:
        return cls(record, reading.page_id, reading.read_at, state, reading.is_reread, misread)


def correct_history(db: Connection, corrections: Sequence[Correction]) -> list[Record]:
    """The records must be stored as they now stand. Returns those whose history changed."""
    if not corrections:
        return []
    records = {correction.record.id: correction.record for correction in corrections}
    stored = load_histories(db, records)
    cited = {entry.page_id for entries in stored.values() for entry in entries if entry.page_id}
    lost = cited.difference(
        *(db.scalars(select(page.c.id).where(page.c.id.in_(ids))) for ids in chunks(cited))
    )
    histories = dict(stored)
    for correction in corrections:
        histories[correction.record.id] = _corrected(histories[correction.record.id], correction, lost)
    histories = {key: _ending_now(entries, records[key]) for key, entries in histories.items()}
    changed = {key: entries for key, entries in histories.items() if entries != stored[key]}
    replace_histories(db, changed)
    update_by_id(
        db, offer, [{"id": key, "changed_at": new[-1].changed_at} for key, new in changed.items() if new]
    )
    # An offer that only the wrong rule ever saw was never on sale.
    phantoms = [key for key, new in changed.items() if not new and records[key].status == GONE]
    for ids in chunks(phantoms):
        db.execute(delete(offer).where(offer.c.id.in_(ids), ~offer.c.is_hidden))
    return [records[key] for key in changed]


def _corrected(entries: list[Entry], correction: Correction, lost_pages: Collection[int]) -> list[Entry]:
    page_id, state = correction.page_id, correction.state
    if state is None:
        return [entry for entry in entries if entry.page_id != page_id]
    if any(entry.page_id == page_id and entry.price for entry in entries):
        if not correction.is_reread:
            return entries
        entries = [
            Entry(entry.changed_at, *state, page_id) if entry.page_id == page_id else entry
            for entry in entries
        ]
    elif _belongs(entries, correction):
        added = Entry(correction.read_at, *state, page_id)
        entries = sorted([*entries, added], key=lambda entry: entry.changed_at)
    # A page that is no longer stored cannot be reread, but the same wrong price came from the same mistake.
    return [
        entry._replace(price=state[0], currency=state[1])
        if correction.misread and entry.price == correction.misread and entry.page_id in lost_pages
        else entry
        for entry in entries
    ]


def _belongs(entries: Sequence[Entry], correction: Correction) -> bool:
    """Whether a page version that has no entry should get one."""
    record, state = correction.record, correction.state
    if state == record.state and record.page_id == correction.page_id:
        return True
    if correction.is_reread or not entries or not state or not state[0]:
        return False
    # A reading that comes late is not reviewed, so one that looks wrong is left out.
    before = [entry for entry in entries if entry.changed_at <= correction.read_at]
    neighbour = before[-1] if before else entries[0]
    if not neighbour.price or neighbour.currency != state[1] or neighbour.price == state[0]:
        return False
    return not is_jump(state[0] / neighbour.price)


def _ending_now(entries: list[Entry], record: Record) -> list[Entry]:
    """Whatever was corrected, the last entry is the offer's present state."""
    if record.price and record.read_at:
        at = max(record.read_at, entries[-1].changed_at) if entries else record.read_at
        entries = [*entries, Entry(at, *record.state, record.page_id)]
    return without_repeats(entries)
