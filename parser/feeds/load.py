"""Store a feed as a shop's whole catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, func, select

from catalog import limits
from catalog.currency_signs import local_currency
from catalog.db.database import Database
from catalog.db.tables.offers import offer
from catalog.offer import Offer
from catalog.offers.presence import retire_missing
from catalog.offers.reading import Reading, Source
from catalog.offers.store import save_readings
from catalog.pricing.shifts import free_partial_shift
from catalog.settings import Settings
from catalog.shops import Shop
from catalog.tabular.source import CutOffError
from catalog.tabular.table import IF_WHOLE
from parser.feeds.feed import BadRow, Feed, FeedHints, open_feed
from site_rules.model import Rules
from site_rules.stored import rules_for

_ROWS_PER_TRANSACTION = 500
_LARGE_CATALOGUE = 100


@dataclass(slots=True, kw_only=True)
class FeedReport:
    loaded: int = 0
    new: int = 0
    changed: int = 0
    """Offers whose price or stock differs from before."""
    retired: int = 0
    bad_rows: int = 0
    problems: list[str] = field(default_factory=list)
    """A sentence for each of the first bad rows, with its line."""
    notes: list[str] = field(default_factory=list)
    """Sentences about the feed as a whole."""
    next_sale_change: datetime | None = None
    """When the same file must be loaded again, because a sale starts or ends."""


def load_feed(
    database: Database,
    settings: Settings,
    shop: Shop,
    path: Path,
    on_rows: Callable[[int], object] | None = None,
) -> FeedReport:
    """Raises InputError, with nothing changed, for a file that is cut off, empty or no feed."""
    with database.read() as db:
        hints = feed_hints(db, settings, shop)
    with open_feed(path, hints, settings.data_dir) as feed:
        return store_feed(database, settings, shop, feed, on_rows)


def feed_hints(db: Connection, settings: Settings, shop: Shop | None) -> FeedHints:
    rules = rules_for(db, shop) if shop else Rules()
    return FeedHints(
        currency=rules.currency or local_currency(rules.locale) or settings.currency,
        locale=rules.locale,
        legacy_encoding=rules.encoding,
        shop_url=(shop.url or shop.feed_url) if shop else None,
        country=settings.country,
    )


def store_feed(
    database: Database,
    settings: Settings,
    shop: Shop,
    feed: Feed,
    on_rows: Callable[[int], object] | None = None,
) -> FeedReport:
    """Save the offers in short transactions, then retire those that the feed no longer lists."""
    _refuse_unended_fraction(database, shop, feed)
    report = FeedReport(next_sale_change=feed.survey.next_sale_change)
    spared: set[str] = set()
    nameless_line = None
    entries = feed.entries()
    while batch := list(islice(entries, _ROWS_PER_TRANSACTION)):
        offers = tuple(entry for entry in batch if isinstance(entry, Offer))
        if offers:
            _save(database, settings, shop, Reading(offers, Source.FEED, feed.read_at), report)
        for bad in (entry for entry in batch if isinstance(entry, BadRow)):
            report.bad_rows += 1
            if len(report.problems) < limits.FEED_PROBLEMS_KEPT:
                report.problems.append(str(bad))
            if bad.variant_ids is None:
                nameless_line = nameless_line or bad.line
            spared.update(bad.variant_ids or ())
        if on_rows:
            on_rows(len(batch))
    free_partial_shift(database, shop.id, feed.read_at, report.loaded - report.new)
    if nameless_line:
        report.notes.append(f"Nothing was delisted, because line {nameless_line} could be any offer.")
    else:
        report.retired = retire_missing(database, shop.id, Source.FEED, feed.read_at, spared)
    if feed.survey.rounded_barcodes:
        report.notes.append(
            f"Barcodes left out because a spreadsheet rounded them, as in 4.00638E+12: "
            f"{feed.survey.rounded_barcodes:,}. Format that column as text and enter them again."
        )
    return report


def _save(database: Database, settings: Settings, shop: Shop, reading: Reading, report: FeedReport) -> None:
    (outcome,) = database.retrying(lambda db: save_readings(db, shop, [reading], settings))
    report.loaded += outcome.offers
    report.new += outcome.new
    report.changed += outcome.changed


def _refuse_unended_fraction(database: Database, shop: Shop, feed: Feed) -> None:
    """A missing last line break proves nothing, and nor does a shorter list, but the two together do."""
    if feed.survey.has_last_line_break:
        return
    with database.read() as db:
        listed = (
            db.scalar(select(func.count()).where(offer.c.shop_id == shop.id, offer.c.status == "active")) or 0
        )
    if listed >= _LARGE_CATALOGUE and feed.survey.rows < listed / 2:
        raise CutOffError(f"it stops in mid-line after {feed.survey.rows:,} of {listed:,} offers; {IF_WHOLE}")
