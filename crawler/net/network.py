"""What all shops of one process share: DNS answers, and the caps on each address and image host."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from catalog.settings import Settings
from crawler.net.guard import Resolver
from crawler.net.robots import Robots

_REMEMBERED_HOSTS = 2000
_OPEN_FILES = 8192


class Network:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.resolver = Resolver()
        self.outside_robots: dict[str, Robots] = {}
        """By origin, for hosts that are no shop's own."""
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        _allow_many_sockets()

    def slots(self, place: str) -> asyncio.Semaphore:
        """Caps the requests in flight to one address or host."""
        slots = self._slots.get(place)
        if slots is None:
            slots = self._slots[place] = asyncio.Semaphore(self.settings.requests_per_address)
        return slots

    def remember_robots(self, origin: str, robots: Robots) -> None:
        if len(self.outside_robots) >= _REMEMBERED_HOSTS:
            self.outside_robots.clear()
        self.outside_robots[origin] = robots

    def close(self) -> None:
        self.resolver.close()


def _allow_many_sockets() -> None:
    """The usual limit of 256 or 1024 open files is too low for hundreds of shops. Windows has none."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES, hard)
            )
