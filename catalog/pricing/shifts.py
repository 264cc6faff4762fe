"""Notices a whole shop's prices moving at once, as when its pages turn to net prices or another currency."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection, func, select

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import chunks, lock
from catalog.db.tables.offers import offer
from catalog.offers.ranking import is_held
from catalog.offers.record import ACTIVE
from catalog.pricing.doubts import Reason
from catalog.pricing.holds import accept_held, take_back
from catalog.site_values import get_value, set_value

_FEWEST_MOVES = 8
_ENOUGH_MOVES = 200
"""In a large shop this many decide, so that half its prices need not go out first."""
_STEADY_WEIGHT = 2
"""One steady price cancels this many large moves, so the score rises only while over two thirds move."""
_MEMORY = timedelta(days=1)
_MOST_REMEMBERED = 2000


def watch_for_shift(db: Connection, shop_id: int, moves: Sequence[int | None]) -> None:
    """`moves` holds, in the order read, the id of each offer that moved a lot and None for each steady one.

    A crawl saves a few pages at a time, so the tally is kept between calls.
    """
    if not moves:
        return
    stored = get_value(db, tally_name(shop_id))
    if not stored and not any(moves):
        return
    now = utc_now()
    is_recent = stored and now - datetime.fromisoformat(stored["at"]) < _MEMORY
    score, moved = (stored["score"], list(stored["moved"])) if is_recent else (0, [])
    needed = _moves_needed(db, shop_id)
    shifted: list[int] = []
    for offer_id in moves:
        if offer_id is None:
            score = max(0, score - _STEADY_WEIGHT)
            moved = moved if score else []
            continue
        if offer_id in moved:
            continue  # One price that swings is no shop that shifts.
        score = min(score + 1, 2 * needed)
        moved.append(offer_id)
        if score >= needed:
            shifted += moved
            moved = []
    at = now.isoformat() if any(moves) else stored["at"]
    tally = {"score": score, "moved": moved[-_MOST_REMEMBERED:], "at": at}
    set_value(db, tally_name(shop_id), tally if score else None)
    take_back(db, shifted, Reason.SHIFT)


def free_partial_shift(database: Database, shop_id: int, since: datetime, known: int) -> None:
    """A run of cut prices looks like a shift until the rest of the feed shows that it is one range's sale.

    Call it after a complete feed that began at `since` and had `known` offers that were not new.
    """
    held = (offer.c.shop_id == shop_id) & is_held
    with database.read() as db:
        if not 0 < 2 * db.execute(select(func.count()).where(held)).scalar_one() <= known:
            return
        holds = db.execute(select(offer.c.id, offer.c.hold).where(held).execution_options(yield_per=1000))
        # What is left of an earlier shift gains nothing from the same feed again.
        doubted = [
            offer_id
            for offer_id, hold in holds
            if hold["reason"] == Reason.SHIFT and datetime.fromisoformat(hold["read_at"]) >= since
        ]

    def free(db: Connection, offer_ids: list[int]) -> None:
        lock(db, f"offers:{shop_id}")
        accept_held(db, offer_ids, is_vouched=False)
        set_value(db, tally_name(shop_id), None)

    for chunk in chunks(doubted):
        database.retrying(partial(free, offer_ids=chunk))


def tally_name(shop_id: int) -> str:
    return f"price_moves:{shop_id}"


def _moves_needed(db: Connection, shop_id: int) -> int:
    priced = select(offer.c.id).where(offer.c.shop_id == shop_id, offer.c.status == ACTIVE, offer.c.price > 0)
    return max(_FEWEST_MOVES, len(db.scalars(priced.limit(2 * _ENOUGH_MOVES)).all()) // 2)
