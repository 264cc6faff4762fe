"""The entries of the price history: one for each change of an offer's price or stock."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from catalog.db.statements import chunks
from catalog.db.tables.offers import price_change
from catalog.offer import Availability
from catalog.offers.bulk import insert_rows
from catalog.offers.record import Record

State = tuple[Decimal | None, str | None, str]


class Entry(NamedTuple):
    changed_at: datetime
    price: Decimal | None
    """None when the offer went."""
    currency: str | None
    availability: str
    page_id: int | None = None
    is_invented: bool = False

    @property
    def state(self) -> State:
        return self.price, self.currency, self.availability

    @property
    def can_be_bought(self) -> bool:
        return self.price is not None and Availability(self.availability).can_be_bought


def next_entry(record: Record, at: datetime, page_id: int | None) -> Entry:
    """The entry for the offer's present state. It is never dated before the last one."""
    record.changed_at = max(at, record.changed_at or at)
    return Entry(record.changed_at, *record.state, page_id)


def append_entries(db: Connection, entries: Sequence[tuple[int, Entry]]) -> None:
    """Each comes with its offer's id."""
    rows = [(offer_id, *entry) for offer_id, entry in entries]
    insert_rows(db, price_change, ("offer_id", *Entry._fields), rows)


def load_histories(db: Connection, offer_ids: Collection[int]) -> dict[int, list[Entry]]:
    """Each offer's entries, oldest first."""
    query = select(price_change.c.offer_id, *(price_change.c[name] for name in Entry._fields)).order_by(
        price_change.c.offer_id, price_change.c.changed_at, price_change.c.id
    )
    histories: dict[int, list[Entry]] = {offer_id: [] for offer_id in offer_ids}
    for chunk in chunks(histories):
        for offer_id, *values in db.execute(query.where(price_change.c.offer_id.in_(chunk))):
            histories[offer_id].append(Entry(*values))
    return histories


def replace_histories(db: Connection, histories: dict[int, list[Entry]]) -> None:
    for chunk in chunks(histories):
        db.execute(delete(price_change).where(price_change.c.offer_id.in_(chunk)))
    append_entries(db, [(offer_id, entry) for offer_id, entries in histories.items() for entry in entries])


def without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    """Only the entries that change something. A history never opens with the offer's going."""
    kept: list[Entry] = []
    for entry in entries:
        if entry.state != kept[-1].state if kept else entry.price is not None:
            kept.append(entry)
    return kept
