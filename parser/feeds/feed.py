"""Read a feed file into offers, in two passes.

Only the end shows whether a file is complete, and only a whole column shows how its numbers are written.
So the first pass profiles the rows and spools them to disk, and the second converts them to offers.
"""

import marshal
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import urlsplit

from babel.numbers import get_territory_currencies
from isal import isal_zlib

from catalog.offers.model import Offer
from common.clock import utc_now
from common.errors import InputError, StorageError
from common.tabular.table import TableRow
from parser.feeds.columns import KEY_COLUMNS
from parser.feeds.field_report import report_fields
from parser.feeds.first_pass import FeedProfile, merchant_key
from parser.feeds.formats import main_country, open_feed_file
from parser.feeds.mapping import FieldMap
from parser.feeds.offers import RowReader, stock_of
from parser.feeds.prices import BadRowError, NoPriceError, PartPriceError, PriceFormat
from parser.feeds.validity import WithdrawnRow, find_withdrawal
from site_rules.model import FeedRules

_ROWS_PER_BLOCK = 100


_PROBLEMS_QUOTED = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class FeedHints:
    """What is known about a feed from outside it."""

    currency: str
    """For prices that name none."""
    is_currency_chosen: bool = False
    """Whether the operator gave `currency` for this shop. If not, a dialect's own currency wins."""
    locale: str | None = None
    decimal_mark: str | None = None
    """Decides how `1.299` is read, whatever the other prices suggest."""
    legacy_encoding: str | None = None
    shop_url: str | None = None
    feed_url: str | None = None
    country: str | None = None
    """Where shipping goes."""
    rules: FeedRules = field(default_factory=FeedRules)


class BadRow(NamedTuple):
    """A row that cannot be an offer, and why."""

    line: int
    cause: str
    variant_ids: frozenset[str] | None
    """The offers that the row may stand for. None if it could be any."""
    keeps_offer: bool = True
    """False if the row shows that the price or stock known from before no longer holds."""
    unit: str = "Line"

    def __str__(self) -> str:
        return f"{self.unit} {self.line}: {self.cause}."


FeedEntry = Offer | WithdrawnRow | BadRow


@contextmanager
def open_feed(
    path: Path,
    hints: FeedHints,
    folder: Path | None = None,
    on_rows: Callable[[int], object] | None = None,
) -> Iterator["Feed"]:
    """Run the first pass, spooling to `folder`. Raises InputError if the file is cut off or has no offer."""
    with map_fields(path, hints, folder) as mapping, read_mapped(mapping, hints, folder, on_rows) as feed:
        _require_an_offer(feed)
        yield feed


@contextmanager
def map_fields(path: Path, hints: FeedHints, folder: Path | None = None) -> Iterator[FieldMap]:
    """Recognise the file and map its fields, from its first records alone."""
    if folder:
        # If this fails, so does the spool, which says why.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    with open_feed_file(path, hints.rules, hints.legacy_encoding, _guess_country(hints), folder) as file:
        yield FieldMap(file, hints.rules, hints.shop_url)


@contextmanager
def read_mapped(
    mapping: FieldMap,
    hints: FeedHints,
    folder: Path | None = None,
    on_rows: Callable[[int], object] | None = None,
    row_count: int | None = None,
) -> Iterator["Feed"]:
    """Run the first pass over all rows, or for a preview over the first `row_count`."""
    read_at = utc_now()
    mapping.require_title_and_price()
    profile = FeedProfile(mapping.headings)
    rows = profile.observe_rows(islice(mapping.rows(), row_count), mapping.last_column)
    with closing(profile.parents), _spool_rows(rows, folder, on_rows) as spool:
        yield Feed(spool, profile, mapping, hints, read_at)


class Feed:
    """A feed after its first pass. Get one from `open_feed`."""

    def __init__(
        self, spool: "_Spool", profile: FeedProfile, mapping: FieldMap, hints: FeedHints, read_at: datetime
    ) -> None:
        self.survey = profile
        self.read_at = read_at
        self._spool = spool
        self._unit = mapping.file.unit
        implied = None if hints.is_currency_chosen else _implied_currency(mapping, hints)
        self.fields = report_fields(mapping, hints.rules, None if "currency" in mapping.headings else implied)
        marks = profile.decimal_marks(hints.decimal_mark, hints.locale)
        self._reader = RowReader(
            prices=PriceFormat(implied or hints.currency, hints.locale, marks, profile.headings),
            now=read_at,
            # Several merchants' links cannot be relative to one address.
            shop_url=None if len(profile.merchants) > 1 else hints.shop_url or hints.feed_url,
            country=hints.country,
            has_own_ids=mapping.file.dialect.has_own_ids,
        )

    def entries(self) -> Iterator[FeedEntry]:
        """Yield an offer, a withdrawal or a bad row for each row, in the file's order."""
        return (entry for _, entry in self.entries_by_merchant())

    def entries_by_merchant(self) -> Iterator[tuple[str, FeedEntry]]:
        """As `entries`, with the key of each one's merchant. It is empty if that is not known."""
        seen: set[int] = set()
        merchants = self.survey.merchants
        only = next(iter(merchants)) if len(merchants) == 1 else ""
        for row in self._spool:
            merchant = only if row.problem or len(merchants) < 2 else merchant_key(row.values)
            try:
                if merchants and not (merchant or row.problem):
                    raise BadRowError("it names no merchant")
                yield merchant, self._read_row(row, merchant, seen)
            except BadRowError as error:
                ends_offer = isinstance(error, NoPriceError | PartPriceError) or not (
                    row.problem or stock_of(row.values)[1].can_be_bought
                )
                yield (
                    merchant,
                    BadRow(row.line, str(error), self._possible_ids(row), not ends_offer, self._unit),
                )

    def _read_row(self, row: TableRow, merchant: str, seen: set[int]) -> Offer | WithdrawnRow:
        if row.problem:
            raise BadRowError(row.problem)
        variant_id = self.survey.identities.variant_id(row.values)
        if withdrawn := find_withdrawal(row.values, variant_id, self.read_at, self.survey.withdrawn_parents):
            return withdrawn
        offer = self._reader.offer(self.survey.parents.complete(row.values), variant_id)
        if (fingerprint := hash((merchant, variant_id))) in seen:
            raise BadRowError(f"an earlier row is the same offer, {offer.sku or offer.title!r}")
        seen.add(fingerprint)
        return offer

    def _possible_ids(self, row: TableRow) -> frozenset[str] | None:
        """Return the ids of the offers that a bad row may stand for, or None if it could be any."""
        variants = (row.values, *row.guesses)
        ids = frozenset(filter(None, map(self.survey.identities.variant_id, variants)))
        if not row.problem and not any(map(str.isdigit, row.values.get("price", ""))):
            # A heading or a note, unless it names an offer.
            return ids
        lost_its_key = self.survey.has_keys and all(
            values.keys().isdisjoint(KEY_COLUMNS) for values in variants
        )
        return ids if ids and not lost_its_key else None


def _guess_country(hints: FeedHints) -> str | None:
    """Guess where the file was written, as a hint for its code page."""
    if hints.locale and not hints.locale.isalpha():
        return hints.locale[-2:]
    host = urlsplit(hints.shop_url or hints.feed_url or "").hostname or ""
    return host[-2:] if host[-3:-2] == "." else hints.country


def _implied_currency(mapping: FieldMap, hints: FeedHints) -> str | None:
    """Return the dialect's currency in the country that the feed is for, if the dialect implies one.

    The country is the first of these that the dialect serves: that of its links, the one that its
    values name, that of the shop's address, and of the site.
    """
    dialect, sample = mapping.file.dialect, mapping.file.sample
    if not dialect.currencies:
        return None
    text = " ".join(part for fields in sample for pair in fields.items() for part in pair)
    named = [country for country, sign in dialect.country_signs.items() if re.search(sign, text)]
    sources = [name for name, columns in mapping.used.items() if "link" in columns]
    links = [fields[name] for fields in sample for name in sources if name in fields]

    # Shops in other countries borrow these formats, and keep their own currency.
    if any(each != "EU" and hints.currency in get_territory_currencies(each) for each in main_country(links)):
        return hints.currency
    for country in (*main_country(links), *named, *main_country([hints.shop_url or ""]), hints.country):
        if country in dialect.currencies:
            return dialect.currencies[country or ""]
    # A site in euros could be anywhere, while one in another currency shows its country.
    if hints.currency != "EUR" and hints.currency in dialect.currencies.values():
        return hints.currency
    return next(iter(dialect.currencies.values()))


def _require_an_offer(feed: Feed) -> None:
    first_problems: list[str] = []
    for entry in feed.entries():
        if not isinstance(entry, BadRow):
            return
        if len(first_problems) < _PROBLEMS_QUOTED:
            first_problems.append(str(entry))
    if not first_problems:
        raise InputError("The feed is empty: it lists no offers.")
    raise InputError(" ".join(["No row of the feed can be read.", *first_problems]))


@dataclass(frozen=True, slots=True)
class _Spool:
    """Rows in a temporary file. They can be read any number of times, by one reader at a time."""

    file: IO[bytes]
    block_sizes: list[int]

    def __iter__(self) -> Iterator[TableRow]:
        self.file.seek(0)
        for size in self.block_sizes:
            yield from map(TableRow._make, marshal.loads(isal_zlib.decompress(self.file.read(size))))


@contextmanager
def _spool_rows(
    rows: Iterator[TableRow], folder: Path | None, on_rows: Callable[[int], object] | None
) -> Iterator[_Spool]:
    """Write rows to an unnamed temporary file, which disappears even if the process is killed."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            sizes = []
            while block := [tuple(row) for row in islice(rows, _ROWS_PER_BLOCK)]:
                sizes.append(file.write(isal_zlib.compress(marshal.dumps(block), 1)))
                if on_rows:
                    on_rows(len(block))
            file.flush()
        except OSError as error:
            with suppress(OSError):
                stack.close()
            place = folder or tempfile.gettempdir()
            raise StorageError(f"The feed's rows cannot be written to {place}: {error.strerror}.") from error
        yield _Spool(file, sizes)
