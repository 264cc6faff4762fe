"""Session ids that are a whole step of the path, as in `/s/k81x7f3a/p/1`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.urls.normal import Address

_TOKEN_STEP = re.compile(r"/(?=[A-Za-z]*\d)(?=\d*[A-Za-z])([A-Za-z0-9]{8,})(?=/|$)")
# With no word before it, only its length tells an id from a name such as `/iphone15`.
_SHORTEST_UNMARKED = 16


class SessionStep(NamedTuple):
    marker: str
    """The step before the id, with its slash. Empty if the id opens the path."""
    length: int
    keeps_marker: bool
    """True of `/shop/ID/mug`, which is `/shop/mug`."""

    def cut(self, address: Address) -> Address:
        start = re.escape(self.marker) or "^"
        step = rf"({start})/(?=[A-Za-z]*\d)[A-Za-z0-9]{{{self.length}}}(?=/|$)"
        path = re.sub(step, r"\1" if self.keeps_marker else "", address.path)
        return address._replace(path=path or "/")

    def changes_between(self, first: Iterable[Address], second: Iterable[Address]) -> bool:
        """Whether two copies of a page link to the same pages under other ids, which no product's id does."""
        ours, theirs = {link for link in first if self.cut(link) != link}, set(second)
        return ours.isdisjoint(theirs) and not set(map(self.cut, ours)).isdisjoint(map(self.cut, theirs))


def possible_steps(address: Address) -> list[SessionStep]:
    """The ways to take what looks like a session id out of a path."""
    steps = []
    for found in _TOKEN_STEP.finditer(address.path):
        length = len(found[1])
        if found.start():
            marker = address.path[address.path.rfind("/", 0, found.start()) : found.start()]
            steps += [SessionStep(marker, length, keeps_marker) for keeps_marker in (False, True)]
        elif length >= _SHORTEST_UNMARKED:
            steps.append(SessionStep("", length, keeps_marker=False))
    return steps
