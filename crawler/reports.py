"""What the operator is shown of the crawl."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from catalog.db.tables.crawl import frontier, url_pattern
from crawler.frontier.entries import State
from crawler.frontier.traps import COMBINED, PAGED
from crawler.urls.reasons import Skip
from crawler.urls.shapes import DATE
from site_rules.patterns import search_url

_EXAMPLES = 20
_USEFUL_URLS_CHECKED = 5000
_LEAST_WASTE = 5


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
    precious = db.scalars(useful.limit(_USEFUL_URLS_CHECKED)).all()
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
