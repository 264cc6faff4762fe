"""One page of a long list."""

from typing import NamedTuple


class Paging(NamedTuple):
    number: int
    """From 1."""
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, -(-self.total // self.size))

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def paging(wanted: int, size: int, total: int) -> Paging:
    """The nearest page that exists: a queue shrinks while it is worked on."""
    return Paging(min(max(wanted, 1), Paging(1, size, total).last), size, total)
