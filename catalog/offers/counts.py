"""Counts offers and products for the home page, the shop pages and the dashboard."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, case, func, literal_column, select

from catalog.offers.views import OFFER_IS_HELD, OFFER_IS_SHOWN
from common.clock import utc_now
from common.errors import StorageError
from common.settings import Settings
from common.text import counted
from storage.database import Database
from storage.tables.offers import offer, product

T = TypeVar("T")

_EXACT_UP_TO = 50_000
_CACHE_SECONDS = 60
# No index has the currency, so counting by it reads every offer.
_CURRENCY_CACHE_SECONDS = 900
_cache: WeakKeyDictionary[Engine, dict[str, tuple[float, Any]]] = WeakKeyDictionary()
_recounting: dict[str, threading.Lock] = {}


class ShopCounts(NamedTuple):
    offers: int = 0
    """Active, priced and not hidden."""
    stale: int = 0
    """Those of `offers` that were not confirmed in time."""
    held: int = 0
    last_checked_at: datetime | None = None
    oldest_checked_at: datetime | None = None


class CatalogueCounts(NamedTuple):
    shops: int
    """Those with an offer to show."""
    offers: int
    products: int
    by_category: dict[int | None, int]
    """Listed products directly in each category."""


def count_offers_by_shop(db: Connection, settings: Settings, *, exact: bool = False) -> dict[int, ShopCounts]:
    """Count each shop's offers. In a large catalogue the counts may be a minute old, unless `exact`."""
    count = partial(_count_shown, settings=settings)
    shown = count(db) if exact else _count_cached(db, "shops", count, _CACHE_SECONDS)
    held = count_held_by_shop(db)
    return {key: shown.get(key, ShopCounts())._replace(held=held.get(key, 0)) for key in shown | held}


def count_listed_shops(db: Connection, settings: Settings) -> dict[int, int]:
    """Count the offers of the shops that show any. Old counts are given until new ones are made."""
    count = partial(_count_shown, settings=settings)
    by_shop = _count_cached(db, "shops", count, _CACHE_SECONDS, may_wait=False)
    return {shop_id: counts.offers for shop_id, counts in by_shop.items()}


def count_shop_offers(db: Connection, shop_id: int, settings: Settings) -> ShopCounts:
    """As `count_offers_by_shop`, in a time that follows this shop's size alone."""
    count = partial(_count_shown, settings=settings, only_shop_id=shop_id)
    shown = _count_cached(db, f"shop {shop_id}", count, _CACHE_SECONDS).get(shop_id, ShopCounts())
    return shown._replace(held=count_held_by_shop(db).get(shop_id, 0))


def count_foreign_offers(
    db: Connection, settings: Settings, may_wait: bool = True
) -> dict[tuple[str | None, int], int]:
    """Count the shown offers that are not in the site's currency, by currency and shop id. May be cached.

    Unless `may_wait`, a large catalogue has none until a thread has counted them.
    """
    is_foreign = offer.c.currency.is_distinct_from(settings.currency)
    keys = (offer.c.currency, offer.c.shop_id)
    query = select(*keys, func.count()).where(OFFER_IS_SHOWN, is_foreign).group_by(*keys)

    def count(db: Connection) -> dict[tuple[str | None, int], int]:
        return {(currency, shop_id): offers for currency, shop_id, offers in db.execute(query)}

    name = f"other than {settings.currency}"
    return _count_cached(db, name, count, _CURRENCY_CACHE_SECONDS, may_wait, meanwhile={})


def describe_held_prices(db: Connection, shop_id: int) -> str | None:
    """Return the sentence that commands print about a shop's held prices, if it has any."""
    if count := count_held_by_shop(db).get(shop_id):
        return f"{counted(count, 'price')} held as doubtful. Accept or reject in the admin, under Review."
    return None


def count_catalogue(db: Connection, settings: Settings) -> CatalogueCounts:
    """Count shops, offers and products. A large catalogue's old counts are given until new ones are made."""
    query = (
        select(product.c.category_id, func.count()).where(product.c.is_listed).group_by(product.c.category_id)
    )
    by_category: dict[int | None, int] = _count_cached(
        db, "categories", lambda db: dict(db.execute(query).all()), _CACHE_SECONDS, may_wait=False
    )
    offers = count_listed_shops(db, settings).values()
    return CatalogueCounts(len(offers), sum(offers), sum(by_category.values()), dict(by_category))


def _count_shown(
    db: Connection, settings: Settings, only_shop_id: int | None = None
) -> dict[int, ShopCounts]:
    is_stale = offer.c.checked_at <= utc_now() - timedelta(days=settings.stale_after_days)
    query = select(
        offer.c.shop_id,
        func.count(),
        func.count(case((is_stale, 1))),
        func.max(offer.c.checked_at),
        func.min(offer.c.checked_at),
    )
    if only_shop_id is not None:
        query = query.where(offer.c.shop_id == only_shop_id)
    return {
        shop_id: ShopCounts(offers, stale, 0, last, oldest)
        for shop_id, offers, stale, last, oldest in db.execute(
            query.where(OFFER_IS_SHOWN).group_by(offer.c.shop_id)
        )
    }


def count_held_by_shop(db: Connection) -> dict[int, int]:
    """Count the held prices of the shops that have any."""
    # Grouping by a sum keeps the database on the small index of held prices, off that of all offers.
    shop_id = (offer.c.shop_id + literal_column("0")).label("of_shop")
    query = select(shop_id, func.count()).where(OFFER_IS_HELD).group_by("of_shop")
    return dict(db.execute(query).all())


def _count_cached(
    db: Connection,
    name: str,
    count: Callable[[Connection], T],
    seconds: float,
    may_wait: bool = True,
    meanwhile: T | None = None,
) -> T:
    """Call `count`, or in a large catalogue reuse its result of the last `seconds`.

    Unless `may_wait`, an older result is reused too, and a thread replaces it. `meanwhile` then stands in for
    the first.
    """
    if (db.scalar(select(func.max(offer.c.id))) or 0) <= _EXACT_UP_TO:
        return count(db)
    known, engine = _cache.setdefault(db.engine, {}), db.engine
    recounting = _recounting.setdefault(name, threading.Lock())

    def recount() -> None:
        try:
            with suppress(StorageError), Database(engine.url, engine).read() as own:
                known[name] = (time.monotonic(), count(own))
        finally:
            recounting.release()

    if meanwhile is not None:
        known.setdefault(name, (-inf, meanwhile))
    is_old = name in known and time.monotonic() - known[name][0] > seconds
    if name not in known or (is_old and may_wait):
        known[name] = (time.monotonic(), count(db))
    result: T = known[name][1]
    if is_old and not may_wait and recounting.acquire(blocking=False):
        threading.Thread(target=recount, name="counts", daemon=True).start()
    return result
