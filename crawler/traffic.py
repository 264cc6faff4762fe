"""Requests and bytes, counted for each shop and day (UTC)."""

from dataclasses import asdict, fields
from datetime import date, timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, select

from catalog.clock import utc_now
from catalog.db.statements import upsert
from catalog.db.tables.crawl import traffic
from crawler.net.meter import Traffic

_COUNTS = [column.name for column in fields(Traffic)]
_DAYS_KEPT = 400
# Older days are folded into one row that carries this date.
_LONG_AGO = date(2000, 1, 1)


def add_traffic(db: Connection, shop_id: int, counts: Traffic) -> None:
    if counts.requests:
        upsert(db, traffic, [{"shop_id": shop_id, "day": utc_now().date(), **asdict(counts)}], add=_COUNTS)


def traffic_totals(db: Connection, since: date = _LONG_AGO) -> dict[int, Traffic]:
    """By shop id, in one query: ever, or from a day on. A shop with no request is left out."""
    return _sums(db, traffic.c.day >= since)


def traffic_today(db: Connection, shop_id: int) -> Traffic:
    return _sums(db, traffic.c.shop_id == shop_id, traffic.c.day == utc_now().date()).get(shop_id, Traffic())


def traffic_by_day(db: Connection, shop_id: int, days: int = 30) -> dict[date, Traffic]:
    """The last `days` days, oldest first, with the quiet ones too."""
    first = utc_now().date() - timedelta(days=days - 1)
    query = select(traffic.c.day, *(traffic.c[name] for name in _COUNTS))
    rows = db.execute(query.where(traffic.c.shop_id == shop_id, traffic.c.day >= first))
    counted = {day: Traffic(*counts) for day, *counts in rows}
    return {(day := first + timedelta(days=n)): counted.get(day, Traffic()) for n in range(days)}


def fold_old_traffic(db: Connection) -> None:
    old = (traffic.c.day > _LONG_AGO) & (traffic.c.day < utc_now().date() - timedelta(days=_DAYS_KEPT))
    rows = [{"shop_id": id_, "day": _LONG_AGO, **asdict(counts)} for id_, counts in _sums(db, old).items()]
    db.execute(delete(traffic).where(old))
    upsert(db, traffic, rows, add=_COUNTS)


def _sums(db: Connection, *conditions: ColumnElement[bool]) -> dict[int, Traffic]:
    query = select(traffic.c.shop_id, *(func.sum(traffic.c[name]) for name in _COUNTS)).where(*conditions)
    return {id_: Traffic(*map(int, sums)) for id_, *sums in db.execute(query.group_by(traffic.c.shop_id))}
