"""What the operator is shown of the crawl."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, case, func, select

from catalog.clock import utc_now
from catalog.db.tables.crawl import crawl_state, frontier, url_pattern
from catalog.db.tables.pages import image
from catalog.db.tables.shops import shop
from crawler.frontier.entries import State
from crawler.frontier.traps import COMBINED, PAGED
from crawler.net.meter import Traffic
from crawler.traffic import traffic_totals
from crawler.urls.reasons import Skip
from crawler.urls.shapes import DATE
from site_rules.patterns import check_pattern, search_url

_EXAMPLES = 20
_PREVIEWED_URLS = 50_000
_LEAST_WASTE = 5


class Overview(NamedTuple):
    visited_at: datetime | None
    next_visit_at: datetime | None
    rest_until: datetime | None
    """Set while the shop is left alone: after a block or an outage, for its budget, or at its own request."""
    problems: list[str]
    known_urls: int
    due_urls: int
    due_images: int
    today: Traffic
    total: Traffic


def crawl_overview(db: Connection) -> dict[int, Overview]:
    """For every shop, by id, in three queries that read only indexes and one row a shop and day."""
    now = utc_now()

    def due_in(table: Table) -> ColumnElement[int]:
        return (
            select(func.count()).where(table.c.shop_id == shop.c.id, table.c.due_at <= now).scalar_subquery()
        )

    state = crawl_state.c
    query = select(
        shop.c.id,
        due_in(frontier).label("due_urls"),
        due_in(image).label("due_images"),
        *(state.visited_at, state.next_visit_at, state.rest_until, state.retry_after),
        *(state.problems, state.known_urls),
    ).outerjoin_from(shop, crawl_state)
    today, total = traffic_totals(db, now.date()), traffic_totals(db)
    return {
        row.id: Overview(
            visited_at=row.visited_at,
            next_visit_at=row.next_visit_at,
            rest_until=max((at for at in (row.rest_until, row.retry_after) if at and at > now), default=None),
            problems=row.problems or [],
            known_urls=max(row.known_urls or 0, row.due_urls),
            due_urls=row.due_urls,
            due_images=row.due_images,
            today=today.get(row.id, Traffic()),
            total=total.get(row.id, Traffic()),
        )
        for row in db.execute(query)
    }


@dataclass(slots=True)
class UrlCounts:
    fetched: int = 0
    queued: int = 0
    gone: int = 0
    failing: int = 0
    """Fetched or queued URLs whose last request failed."""
    skipped: dict[Skip, int] = field(default_factory=dict)
    """The commonest reason first."""


def url_counts(db: Connection, shop_id: int) -> UrlCounts:
    """What has become of one shop's URLs."""
    failing = func.count(case(((frontier.c.failures > 0) & (frontier.c.state != State.GONE), 1)))
    query = select(frontier.c.state, frontier.c.reason, func.count(), failing).where(
        frontier.c.shop_id == shop_id
    )
    counts = UrlCounts()
    for state, reason, urls, failed in db.execute(
        query.group_by(frontier.c.state, frontier.c.reason).order_by(func.count().desc())
    ):
        counts.failing += failed
        if reason:
            counts.skipped[Skip(reason)] = counts.skipped.get(Skip(reason), 0) + urls
        elif state == State.FETCHED:
            counts.fetched += urls
        elif state == State.GONE:
            counts.gone += urls
        else:
            counts.queued += urls
    return counts


def recent_failures(db: Connection, shop_id: int) -> list[tuple[str, str]]:
    """Some URLs whose last request failed, each with the cause."""
    query = select(frontier.c.url, frontier.c.detail).where(
        frontier.c.shop_id == shop_id, frontier.c.failures > 0, frontier.c.state != State.GONE
    )
    return [(url, cause) for url, cause in db.execute(query.order_by(frontier.c.id.desc()).limit(_EXAMPLES))]


class Waste(NamedTuple):
    pattern: str
    fetched: int
    barren: int
    """Of those, the pages that neither held a product nor led to one."""
    held: int
    """URLs that are not fetched because the pattern is stopped."""
    example: str | None
    deny: str | None
    """A deny pattern for it, if one can be written that catches no known product or way to one."""


def wasteful_patterns(db: Connection, shop_id: int, most: int = 10) -> list[Waste]:
    """The URL patterns that have cost most requests for nothing."""
    barren = url_pattern.c.fetched - url_pattern.c.products - url_pattern.c.hubs
    query = select(url_pattern.c.pattern, url_pattern.c.fetched, barren).where(
        url_pattern.c.shop_id == shop_id, barren >= _LEAST_WASTE, barren * 2 > url_pattern.c.fetched
    )
    worst = db.execute(query.order_by(barren.desc(), url_pattern.c.pattern).limit(most)).all()
    if not worst:
        return []
    of_shop = frontier.c.shop_id == shop_id
    held = func.count(case((frontier.c.reason == Skip.BARREN, 1)))
    members = select(frontier.c.pattern, held, func.max(frontier.c.url)).where(
        of_shop, frontier.c.pattern.in_([row.pattern for row in worst])
    )
    found = {
        pattern: (count, url) for pattern, count, url in db.execute(members.group_by(frontier.c.pattern))
    }
    useful = select(frontier.c.url).where(of_shop, frontier.c.has_offers | frontier.c.is_hub)
    precious = db.scalars(useful.limit(_PREVIEWED_URLS // most)).all()
    wastes = []
    for pattern, fetched, wasted in worst:
        count, example = found.get(pattern, (0, None))
        deny = _deny_pattern(pattern)
        is_safe = example and search_url(deny, example) and not any(search_url(deny, url) for url in precious)
        wastes.append(Waste(pattern, fetched, wasted, count, example, deny if is_safe else None))
    return wastes


def _deny_pattern(pattern: str) -> str:
    shape, _, query = pattern.removesuffix(PAGED).partition("?")
    path, *routes = shape.split(" ")
    parts = {"**": ".+", COMBINED: "[^/]+/.+", DATE: r"\d{4}[-/_\d]+[^/?]*", "{n}": r"\d+"}
    segments = [
        parts.get(segment, re.escape(segment).replace(r"\*", "[^/?]+")) for segment in path.split("/")
    ]
    if query == COMBINED:
        names = ".*[&,|]"
    elif query == DATE:
        names = r".*=\d"
    else:
        names = "".join(f"(?=(?:.*&)?{re.escape(name)}\\b)" for name in query.split("&") if name)
    names = "".join(f"(?=.*{re.escape(route)})" for route in routes) + names
    return f"^{'/'.join(segments).rstrip('/')}/?" + (rf"\?{names}" if names else r"(\?|$)")


class Preview(NamedTuple):
    checked: int
    caught: int
    caught_with_offers: int
    examples: list[str]
    """Those with offers first."""


def preview_pattern(db: Connection, shop_id: int, pattern: str) -> Preview:
    """Which known URLs an allow or deny pattern catches. Raises InputError if it is no valid pattern."""
    check_pattern(pattern)
    query = select(frontier.c.url, frontier.c.has_offers).where(frontier.c.shop_id == shop_id)
    rows = db.execute(query.limit(_PREVIEWED_URLS)).all()
    caught = sorted((not has_offers, url) for url, has_offers in rows if search_url(pattern, url))
    with_offers = sum(not is_bare for is_bare, _ in caught)
    return Preview(len(rows), len(caught), with_offers, [url for _, url in caught[:_EXAMPLES]])
