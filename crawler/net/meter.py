"""Counts a shop's requests and bytes, and holds them to its daily budgets."""

from dataclasses import dataclass
from datetime import timedelta

from catalog import limits
from catalog.clock import utc_now
from crawler.net.errors import HaltError

# Soon, so that a budget raised by the operator takes effect. Looking costs no request.
_LOOK_AGAIN = timedelta(minutes=10)


@dataclass(slots=True)
class Traffic:
    requests: int = 0
    bytes: int = 0
    outside_requests: int = 0
    """The part that went to other hosts than the shop's own, such as its image host."""
    outside_bytes: int = 0
    errors: int = 0
    """Requests that got no answer, a refusal or a server error."""


class Meter:
    def __init__(self, daily_pages: int, daily_megabytes: int, today: Traffic) -> None:
        self._daily_pages = daily_pages
        self._daily_megabytes = daily_megabytes
        self._day = utc_now().date()
        self._requests = today.requests - today.outside_requests
        self._bytes = today.bytes - today.outside_bytes
        self.unsaved = Traffic()

    def check(self) -> None:
        """Raises HaltError when a budget allows no further request to the shop's own hosts."""
        now = utc_now()
        if now.date() != self._day:
            self._day, self._requests, self._bytes = now.date(), 0, 0
        if self._requests >= self._daily_pages:
            budget = f"{self._daily_pages:,} pages"
        elif self._bytes >= self._daily_megabytes * limits.MB:
            budget = f"{self._daily_megabytes:,} MB"
        else:
            return
        message = f"The daily budget of {budget} is spent. Crawling goes on after midnight UTC."
        raise HaltError(message, until=now + _LOOK_AGAIN)

    def count(self, size: int, is_own: bool, is_error: bool) -> None:
        self.unsaved.requests += 1
        self.unsaved.bytes += size
        self.unsaved.errors += is_error
        if is_own:
            self._requests += 1
            self._bytes += size
        else:
            self.unsaved.outside_requests += 1
            self.unsaved.outside_bytes += size

    def take_unsaved(self) -> Traffic:
        taken, self.unsaved = self.unsaved, Traffic()
        return taken
