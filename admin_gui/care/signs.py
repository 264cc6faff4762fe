"""What a shop's stored pages say of it: whether they are read, and what reading them gives."""

import time
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, func, select

from catalog.db.tables.offers import offer
from catalog.db.tables.pages import UNREAD, page
from catalog.db.tables.shops import shop as shop_table
from catalog.offers.ranking import counts_offer
from catalog.shops import Shop
from parser.rules.breakage import Breakage, broken_fields

_RECENT_PAGES = 40
# While hundreds of shops are being crawled, each look refreshes only those seen longest ago.
_REFRESHED_AT_ONCE = 20


class PageSigns(NamedTuple):
    """Of the pages read last."""

    pages: int = 0
    with_offers: int = 0
    need_javascript: int = 0
    lost: int = 0
    """Pages that an offer on the site came from, and that now give none."""
    breakages: tuple[Breakage, ...] = ()


class _Remembered(NamedTuple):
    seen_at: float
    state: tuple[int, ...]
    signs: PageSigns


_remembered: WeakKeyDictionary[Engine, dict[int, _Remembered]] = WeakKeyDictionary()


def page_signs(db: Connection, shops: list[Shop], waiting: dict[int, int]) -> dict[int, PageSigns]:
    """By shop id, for shops with pages. A shop is looked at again only when more of its pages are read."""
    known = _remembered.setdefault(db.engine, {})
    newest = _newest_read_pages(db)
    shops = [shop for shop in shops if shop.id in newest]
    states = {shop.id: (shop.rules_version, newest[shop.id], waiting.get(shop.id, 0)) for shop in shops}
    unknown = [shop for shop in shops if shop.id not in known]
    changed = [shop for shop in shops if shop.id in known and known[shop.id].state != states[shop.id]]
    for shop in unknown + sorted(changed, key=lambda shop: known[shop.id].seen_at)[:_REFRESHED_AT_ONCE]:
        known[shop.id] = _Remembered(time.monotonic(), states[shop.id], _read_signs(db, shop))
    return {shop.id: known[shop.id].signs for shop in shops}


def unread_since(db: Connection, shop_ids: list[int]) -> dict[int, datetime]:
    """When the oldest page that the parser has never seen was fetched, for those shops that have one."""
    oldest = (
        select(page.c.fetched_at)
        .where(page.c.shop_id == shop_table.c.id, page.c.read_with == UNREAD)
        .order_by(page.c.id)
        .limit(1)
    )
    query = select(shop_table.c.id, oldest.scalar_subquery()).where(shop_table.c.id.in_(shop_ids))
    return {shop_id: moment for shop_id, moment in db.execute(query) if moment}


def _newest_read_pages(db: Connection) -> dict[int, int]:
    newest = (
        select(page.c.id)
        .where(page.c.shop_id == shop_table.c.id, page.c.read_with == shop_table.c.rules_version)
        .order_by(page.c.id.desc())
        .limit(1)
    )
    rows = db.execute(select(shop_table.c.id, newest.scalar_subquery()))
    return {shop_id: page_id for shop_id, page_id in rows if page_id}


def _read_signs(db: Connection, shop: Shop) -> PageSigns:
    recent = db.execute(
        select(page.c.url_id, page.c.offer_count, page.c.needs_javascript)
        .where(page.c.shop_id == shop.id, page.c.read_with == shop.rules_version, page.c.is_current)
        .order_by(page.c.id.desc())
        .limit(_RECENT_PAGES)
    ).all()
    empty = [row for row in recent if not row.offer_count]
    sources = select(func.count(offer.c.url_id.distinct())).where(
        offer.c.url_id.in_([row.url_id for row in empty]), counts_offer
    )
    return PageSigns(
        pages=len(recent),
        with_offers=len(recent) - len(empty),
        need_javascript=sum(row.needs_javascript for row in empty),
        lost=db.execute(sources).scalar_one() if empty else 0,
        breakages=tuple(broken_fields(db, shop)),
    )
