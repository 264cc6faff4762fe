"""Keeping the stored suggestions true while products change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, union

from catalog.db.statements import chunks, upsert
from catalog.db.tables.matching import kept_apart, match_suggestion
from catalog.db.tables.offers import offer
from catalog.matching.entry import seat_of
from catalog.offers.record import ACTIVE


class Queued(NamedTuple):
    product_id: int
    other_id: int
    percent: int
    reason: str
    is_by_barcode: bool


def queue_suggestions(db: Connection, suggestions: Iterable[Queued]) -> None:
    rows = [
        each._asdict() | {"product_id": min(each[:2]), "other_id": max(each[:2])}
        for each in suggestions
        if each.product_id != each.other_id
    ]
    upsert(db, match_suggestion, rows, replace=["percent", "reason", "is_by_barcode"])


def drop_suggestions_of(db: Connection, product_ids: Collection[int]) -> None:
    _drop(db, _suggestions_of(db, product_ids))


def follow_merges(db: Connection, survivors: Mapping[int, int]) -> None:
    moved = _suggestions_of(db, survivors)
    _drop(db, moved)
    queue_suggestions(
        db,
        [
            each._replace(
                product_id=survivors.get(each.product_id, each.product_id),
                other_id=survivors.get(each.other_id, each.other_id),
            )
            for each in moved
        ],
    )


def drop_overtaken(db: Connection, product_ids: Collection[int]) -> None:
    """Drop these products' suggestions where one shop now sells both sides, or they are kept apart."""
    suggestions = _suggestions_of(db, product_ids)
    seats: dict[int, set[int]] = defaultdict(set)
    apart = set()
    other = offer.alias()
    for chunk in chunks({product_id for each in suggestions for product_id in each[:2]}):
        here = offer.c.product_id.in_(chunk)
        offers = select(offer.c.product_id, offer.c.shop_id, offer.c.condition, offer.c.status).where(here)
        for product_id, shop_id, condition, status in db.execute(offers):
            if status == ACTIVE:
                seats[product_id].add(seat_of(shop_id, condition))
        pairs = (
            select(offer.c.product_id, other.c.product_id)
            .join(kept_apart, kept_apart.c.offer_id == offer.c.id)
            .join(other, other.c.id == kept_apart.c.other_id)
        )
        apart |= {tuple(row) for row in db.execute(pairs.where(here))}
    _drop(
        db,
        [
            each
            for each in suggestions
            if each[:2] in apart or (seats[each.product_id] & seats[each.other_id] and not each.is_by_barcode)
        ],
    )


def _suggestions_of(db: Connection, product_ids: Collection[int]) -> list[Queued]:
    sides = (match_suggestion.c.product_id, match_suggestion.c.other_id)
    found = {
        Queued(*row)
        for chunk in chunks(product_ids)
        for row in db.execute(union(*(select(match_suggestion).where(side.in_(chunk)) for side in sides)))
    }
    return sorted(found)


def _drop(db: Connection, suggestions: list[Queued]) -> None:
    if suggestions:
        pair = delete(match_suggestion).where(
            match_suggestion.c.product_id == bindparam("one"),
            match_suggestion.c.other_id == bindparam("other"),
        )
        db.execute(pair, [{"one": each.product_id, "other": each.other_id} for each in suggestions])
