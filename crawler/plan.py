"""What a crawl is asked to do, what it is handed, and what it reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from catalog import limits
from catalog.db.database import Database
from catalog.offer import Offer, PageKind
from catalog.settings import Settings
from catalog.shops import Shop
from site_rules.model import Rules


@dataclass(frozen=True, slots=True, kw_only=True)
class VisitNow:
    """Visit these shops at once, and end when nothing of theirs is left to fetch."""

    shop_ids: Sequence[int]
    full: bool = False
    """Fetch every known page, not only the new, changed and due ones."""
    max_pages: int | None = None
    """For each shop."""


@dataclass(frozen=True, slots=True, kw_only=True)
class VisitDue:
    """Visit shops as they come due."""

    seconds: float | None = None
    """After this long no further page is begun. None goes on until stopped."""


class PageReading(Protocol):
    @property
    def kind(self) -> PageKind: ...
    @property
    def offers(self) -> Sequence[Offer]: ...
    @property
    def needs_javascript(self) -> bool: ...


class CatalogPage(Protocol):
    @property
    def offers(self) -> Sequence[Offer]: ...
    @property
    def product_count(self) -> int: ...
    @property
    def variable_products(self) -> Mapping[str, Offer]: ...


class FeedReport(Protocol):
    @property
    def retired(self) -> int: ...
    @property
    def bad_rows(self) -> int: ...
    @property
    def problems(self) -> Sequence[str]: ...
    @property
    def notes(self) -> Sequence[str]: ...
    @property
    def next_sale_change(self) -> datetime | None: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Readers:
    """The parser's judgement, handed in because the crawler may not import it. Called in threads."""

    read_page: Callable[[bytes, str, str | None, Rules], PageReading]
    read_catalog_page: Callable[[str, bytes, str, str | None, Mapping[str, Offer] | None], CatalogPage]
    load_feed: Callable[[Database, Settings, Shop, Path, Callable[[int], object]], FeedReport]


@dataclass(slots=True, kw_only=True)
class ShopSummary:
    """What one crawl did for one shop."""

    shop_id: int
    name: str
    status: str = "new"
    reason: str | None = None
    """Why the shop is not `ok`, or why the visit ended early."""
    requests: int = 0
    bytes: int = 0
    pages: int = 0
    """Pages asked for, whatever the answer."""
    saved: int = 0
    """Pages committed, as new versions or as unchanged."""
    unchanged: int = 0
    gone: int = 0
    errors: int = 0
    images: int = 0
    waiting: int = 0
    """Pages that are due and not fetched yet."""
    problems: list[str] = field(default_factory=list)
    """Sentences for the operator; only the first few."""

    def report(self, problem: str) -> None:
        if len(self.problems) < limits.CRAWL_PROBLEMS_KEPT and problem not in self.problems:
            self.problems.append(problem)


class Progress(NamedTuple):
    """Running totals over all shops."""

    requests: int
    pages: int
    images: int
    waiting: int
