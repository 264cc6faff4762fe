"""Making and merging product rows, for the matcher and the operator alike."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, func, insert, select, update

from catalog.clock import utc_now
from catalog.db.columns import Id
from catalog.db.statements import chunks, lock
from catalog.db.tables.offers import offer, product
from catalog.matching.suggestion_queue import follow_merges
from catalog.site_values import get_value, set_value
from catalog.stale_products import mark_products

_TURN = "match_turn"
_LAST_PRODUCT = "last_product_id"


def current_turn(db: Connection) -> int:
    """Counts the transactions that regrouped offers."""
    return int(get_value(db, _TURN) or 0)


def take_turn(db: Connection) -> int:
    """Call this first in a transaction that regroups offers. Returns how many did so before."""
    lock(db, "match")
    turn = current_turn(db)
    set_value(db, _TURN, turn + 1)
    return turn


def add_products(db: Connection, families: Sequence[str | None]) -> range:
    """One product for each family given. They are numbered here, as MySQL returns no ids of a bulk insert."""
    if not families:
        return range(0)
    last = max(get_value(db, _LAST_PRODUCT) or 0, db.scalar(select(func.max(product.c.id))) or 0)
    ids, now = range(last + 1, last + 1 + len(families)), utc_now()
    rows = [{"id": new_id, "family": family} for new_id, family in zip(ids, families, strict=True)]
    db.execute(insert(product).values(created_at=now), rows)
    set_value(db, _LAST_PRODUCT, ids[-1])
    return ids


def merge_away(db: Connection, survivors: Mapping[int, int]) -> None:
    """Move each product's offers to its survivor, and leave a redirect. What was hidden stays hidden."""
    if not survivors:
        return
    rows = [{"old": old, "survivor": survivor} for old, survivor in sorted(survivors.items())]
    old, survivor = bindparam("old", type_=Id), bindparam("survivor", type_=Id)
    db.execute(update(offer).where(offer.c.product_id == old).values(product_id=survivor), rows)
    for column in (product.c.merged_into, product.c.id):
        db.execute(update(product).where(column == old).values(merged_into=survivor, family=None), rows)
    for chunk in chunks(survivors):
        hidden = db.scalars(select(product.c.id).where(product.c.id.in_(chunk), product.c.is_hidden)).all()
        if hidden:
            heirs = {survivors[product_id] for product_id in hidden}
            db.execute(update(product).where(product.c.id.in_(heirs)).values(is_hidden=True))
    follow_merges(db, survivors)
    mark_products(db, [*survivors, *survivors.values()])
