"""What the parser and the feed loader hand to the ledger, and what they get back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from catalog.offer import Offer


class Source(StrEnum):
    PAGE = "page"
    LISTING = "listing"
    FEED = "feed"
    PLATFORM = "platform"


@dataclass(frozen=True, slots=True)
class Reading:
    """The offers of one page version, or some of those of a feed or a platform's product list."""

    offers: Sequence[Offer]
    source: Source
    read_at: datetime
    """When the shop served it. All parts of one feed carry the same time."""
    confirmed_at: datetime | None = None
    """When the shop last served this same page version, or answered 304."""
    url_id: int | None = None
    page_id: int | None = None
    is_reread: bool = False
    """This page version was read before, under other rules: what it said then is corrected."""
    is_current: bool = True
    """False for an older version of a page."""

    @property
    def seen_at(self) -> datetime:
        """The last moment at which this is known to have held."""
        return max(self.read_at, self.confirmed_at or self.read_at)


class Outcome(NamedTuple):
    offers: int = 0
    new: int = 0
    changed: int = 0
    """Known offers whose price or stock differs, or that went or came back."""
