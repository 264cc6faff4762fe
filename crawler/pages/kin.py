"""Remembers pages by the end of their URL, which the copies of one product's page tend to share."""

from collections.abc import Callable, Hashable

from crawler.urls import known
from crawler.urls.normal import Address

_STEPS_ADDED = 2


class Kin:
    """Only a hint: `/sale/mug` and `/kitchen/mug/reviews` may both repeat `/kitchen/mug`."""

    def __init__(self, capacity: Callable[[], int]) -> None:
        self._capacity = capacity
        self._first: dict[int, str] = {}

    @property
    def room(self) -> int:
        return max(0, self._capacity() - len(self._first))

    def remember(self, address: Address) -> None:
        if not self.room:
            del self._first[next(iter(self._first))]
        self._first.setdefault(hash(_ending(address)), str(address))

    def relative_of(self, address: Address) -> str | None:
        """The URL of an earlier page that ends alike, or that this one only adds steps to."""
        if url := self._first.get(hash(_ending(address))):
            return url
        for steps in range(1, _STEPS_ADDED + 1):
            path = "".join(f"/{segment}" for segment in address.segments[:-steps])
            url = path and self._first.get(hash(_ending(address._replace(path=path))))
            if url and url.partition("?")[0].rstrip("/").endswith(path):
                return url
        return None


def _ending(address: Address) -> Hashable:
    if any(known.is_identity_name(parameter.name) for parameter in address.parameters):
        return address.parameters
    steps = address.path.rstrip("/").rsplit("/", 2)
    says_little = steps[-1].isdecimal() or steps[-1].startswith("index.")
    return (*steps[-2 if says_little else -1 :], address.parameters)
