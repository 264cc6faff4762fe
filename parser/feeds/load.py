"""Store a feed as the whole catalogue of a shop, or of each of its merchants."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, func, select

from catalog.ingest.batch import OfferBatch
from catalog.ingest.delisting import count_waiting_delistings, delist_missing_offers
from catalog.ingest.scheduled_changes import apply_due_changes
from catalog.ingest.store import ingest_offers
from catalog.offers.model import Offer, OfferSource
from catalog.price_checks.shop_wide_change import release_partial_change
from common import limits
from common.currencies import local_currency
from common.settings import Settings
from common.tabular.files import TruncatedFileError
from common.tabular.table import IF_WHOLE
from common.text import counted
from common.urls import origin_of
from parser.feeds.feed import BadRow, Feed, FeedEntry, FeedHints, open_feed
from parser.feeds.field_report import FieldReport
from parser.feeds.merchants import assign_shops
from parser.feeds.validity import WithdrawnRow
from site_rules.model import Rules
from site_rules.stored import load_shop_rules
from storage.database import Database
from storage.shops import Shop
from storage.site_settings import feed_currency
from storage.site_values import SiteValue
from storage.tables.offers import offer

_ROWS_PER_TRANSACTION = 500
_LARGE_CATALOGUE = 100


@dataclass(slots=True, kw_only=True)
class OfferCounts:
    loaded: int = 0
    new: int = 0
    changed: int = 0
    """Offers whose price or stock differs from before."""
    retired: int = 0
    bad_rows: int = 0

    def describe(self) -> str:
        return (
            f"{counted(self.loaded, 'offer')} loaded ({self.new:,} new, {self.changed:,} changed), "
            f"{self.retired:,} delisted, {counted(self.bad_rows, 'bad row')}"
        )


@dataclass(slots=True, kw_only=True)
class LoadedShop(OfferCounts):
    shop_id: int
    name: str


@dataclass(slots=True, kw_only=True)
class FeedReport(OfferCounts):
    """What loading a feed did, for the operator. The counts cover all its shops."""

    read_at: datetime
    fields: FieldReport
    shops: list[LoadedShop] = field(default_factory=list)
    unlinked: int = 0
    """Offers without a link."""
    problems: list[str] = field(default_factory=list)
    """A sentence for each of the first bad rows, with its line."""
    notes: list[str] = field(default_factory=list)
    """Sentences about the feed as a whole."""
    next_sale_change: datetime | None = None
    """When a sale next starts or ends."""
    next_disclosure: datetime | None = None
    """When the same file must be loaded again, because it holds an offer that is secret until then."""

    def warnings(self) -> list[str]:
        """Say what the operator could mend by a mapping or a setting."""
        unlinked = (
            f"Offers without a link: {self.unlinked:,}. Shoppers cannot reach them, so they are never called "
            "the lowest price. Map a field to `link`, or for a platform's export give the shop's address."
        )
        return [unlinked] * bool(self.unlinked) + self.fields.warnings


LAST_REPORT = SiteValue("feed_report", FeedReport)
"""A shop's last load of a feed."""


@dataclass(slots=True)
class _SkippedRows:
    """What is known of the rows that gave no offer."""

    spared: set[str] = field(default_factory=set)
    withdrawn: set[str] = field(default_factory=set)
    unidentified_line: int | None = None


def load_feed(
    database: Database,
    settings: Settings,
    shop: Shop,
    path: Path,
    on_rows: Callable[[int], object] | None = None,
) -> FeedReport:
    """Read and store a feed. Raises InputError, with nothing changed, if it is cut off or has no offer."""
    with database.read() as db:
        hints = feed_hints(db, settings, shop)
    with open_feed(path, hints, settings.data_dir) as feed:
        return store_feed(database, settings, shop, feed, on_rows)


def feed_hints(
    db: Connection, settings: Settings, shop: Shop | None, rules: Rules | None = None
) -> FeedHints:
    """Collect what the settings and the shop's rules, or else `rules`, say about its feed."""
    rules = rules or (load_shop_rules(db, shop) if shop else Rules())
    currency = rules.currency or local_currency(rules.locale)
    return FeedHints(
        currency=currency or (shop and feed_currency(db, shop.id)) or settings.currency,
        is_currency_chosen=currency is not None,
        locale=rules.locale,
        legacy_encoding=rules.encoding,
        shop_url=shop.url if shop else None,
        feed_url=_public_feed_url(shop) if shop else None,
        country=settings.country,
        rules=rules.feed,
    )


def _public_feed_url(shop: Shop) -> str | None:
    """Return what relative links may be resolved against. A token in the address must not get into them."""
    if not (shop.feed_url and shop.feed_url.startswith("http")):
        return None
    return shop.feed_url if shop.feed_url == shop.shown_feed_url else f"{origin_of(shop.feed_url)}/"


def store_feed(
    database: Database,
    settings: Settings,
    source: Shop | str,
    feed: Feed,
    on_rows: Callable[[int], object] | None = None,
) -> FeedReport:
    """Save the offers in short transactions, then delist those that the feed no longer has.

    `source` is the feed's shop, or a name for it. A feed of several merchants fills a shop for each instead.
    """
    if isinstance(source, Shop):
        _refuse_truncated_feed(database, source, feed)
    assigned = database.retrying(lambda db: assign_shops(db, source, feed.survey.merchants))
    # A sale that ended before this load is dated at its end, and is no change that the feed brings.
    apply_due_changes(database)
    load = _Load(database, settings, feed, assigned)
    entries = feed.entries_by_merchant()
    while batch := list(islice(entries, _ROWS_PER_TRANSACTION)):
        load.save(batch)
        if on_rows:
            on_rows(len(batch))
    report = load.finish()
    stored = replace(report, problems=report.problems[: limits.CRAWL_PROBLEMS_KEPT])
    with database.write() as db:
        for _, shop in assigned:
            is_source = len(assigned) == 1 or shop == source
            own = [each for each in report.shops if is_source or each.shop_id == shop.id]
            LAST_REPORT.set(db, replace(stored, shops=own), shop.id)
    return report


class _Load:
    """The storing of one feed in its shops."""

    def __init__(
        self, database: Database, settings: Settings, feed: Feed, assigned: list[tuple[str | None, Shop]]
    ) -> None:
        self._database = database
        self._settings = settings
        self._feed = feed
        self._assigned = assigned
        self._shops = dict(assigned)
        self._counts = {shop.id: LoadedShop(shop_id=shop.id, name=shop.name) for _, shop in assigned}
        self._report = FeedReport(read_at=feed.read_at, fields=feed.fields)
        self._skipped: dict[str | None, _SkippedRows] = defaultdict(_SkippedRows)
        self._withdrawals: Counter[str] = Counter()

    def save(self, entries: list[tuple[str, FeedEntry]]) -> None:
        offers: dict[str, list[Offer]] = defaultdict(list)
        for merchant, entry in entries:
            if isinstance(entry, Offer) and merchant not in self._shops:
                self._withdrawals["of shops that asked to be left out"] += 1
                continue
            self._record(merchant, entry)
            if isinstance(entry, Offer):
                offers[merchant].append(entry)
        for merchant, group in offers.items():
            self._ingest(self._shops[merchant], OfferBatch(group, OfferSource.FEED, self._feed.read_at))

    def finish(self) -> FeedReport:
        """Delist what each shop no longer has, and sum up."""
        report, survey = self._report, self._feed.survey
        for merchant, shop in self._assigned:
            counts = self._delist(merchant, shop)
            if merchant is not None or counts.retired or shop.id in self._waiting():
                report.shops.append(counts)
            report.loaded += counts.loaded
            report.new += counts.new
            report.changed += counts.changed
            report.retired += counts.retired
        if line := min(filter(None, (each.unidentified_line for each in self._skipped.values())), default=0):
            report.notes.append(f"Any delisting waits, because line {line} could be any offer.")
        if self._withdrawals:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self._withdrawals.items())
            report.notes.append(f"Rows that are not on offer: {reasons}.")
        if survey.rounded_barcodes:
            report.notes.append(
                f"Barcodes left out because a spreadsheet rounded them, as in 4.00638E+12: "
                f"{survey.rounded_barcodes:,}. Format that column as text and enter them again."
            )
        return report

    def _waiting(self) -> Container[int]:
        """Return the shops in which a mass delisting waits."""
        with self._database.read() as db:
            return count_waiting_delistings(db)

    def _ingest(self, shop: Shop, batch: OfferBatch) -> None:
        (result,) = self._database.retrying(lambda db: ingest_offers(db, shop, [batch], self._settings))
        counts = self._counts[shop.id]
        counts.loaded += result.offers
        counts.new += result.new
        counts.changed += result.changed

    def _delist(self, merchant: str | None, shop: Shop) -> LoadedShop:
        counts, feed = self._counts[shop.id], self._feed
        # A bad row whose merchant is not known may be any shop's.
        own, anyones = self._skipped[merchant], self._skipped[""]
        release_partial_change(self._database, shop.id, feed.read_at, counts.loaded - counts.new)
        counts.retired = delist_missing_offers(
            self._database,
            shop.id,
            OfferSource.FEED,
            feed.read_at,
            own.spared | anyones.spared,
            own.withdrawn,
            feed.survey.digest,
            bool(own.unidentified_line or anyones.unidentified_line),
        )
        return counts

    def _record(self, merchant: str, entry: FeedEntry) -> None:
        report, skipped = self._report, self._skipped[merchant]
        if isinstance(entry, Offer):
            changes_at = entry.coming_sale.starts_at if entry.coming_sale else entry.sale_ends_at
            report.next_sale_change = _earliest(report.next_sale_change, changes_at)
            report.unlinked += not (entry.url or entry.tracking_url)
        elif isinstance(entry, WithdrawnRow):
            self._withdrawals[entry.reason] += 1
            skipped.withdrawn.update(filter(None, [entry.variant_id]))
            report.next_disclosure = _earliest(report.next_disclosure, entry.until)
        else:
            self._record_bad_row(merchant, entry, skipped)

    def _record_bad_row(self, merchant: str, row: BadRow, skipped: _SkippedRows) -> None:
        self._report.bad_rows += 1
        if shop := self._shops.get(merchant):
            self._counts[shop.id].bad_rows += 1
        if len(self._report.problems) < limits.FEED_PROBLEMS_KEPT:
            self._report.problems.append(str(row))
        if row.variant_ids is None:
            skipped.unidentified_line = skipped.unidentified_line or row.line
        elif row.keeps_offer:
            skipped.spared.update(row.variant_ids)


def _earliest(first: datetime | None, second: datetime | None) -> datetime | None:
    return min(first, second) if first and second else first or second


def _refuse_truncated_feed(database: Database, shop: Shop, feed: Feed) -> None:
    """Raise if the file both lacks its last line break and has under half of the listed offers."""
    if feed.survey.has_last_line_break:
        return
    with database.read() as db:
        listed = (
            db.scalar(select(func.count()).where(offer.c.shop_id == shop.id, offer.c.status == "active")) or 0
        )
    if listed >= _LARGE_CATALOGUE and feed.survey.rows < listed / 2:
        raise TruncatedFileError(
            f"it stops in mid-line after {feed.survey.rows:,} of {listed:,} offers; {IF_WHOLE}"
        )
