"""Counts the processor cores that this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import ceil
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_reserved = ContextVar("reserved_cores", default=0)


def usable_cores() -> int:
    """Return the machine's cores, or fewer where `taskset` or a container's quota says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Without a quota, the file is missing or says `max`.
        quota, period = map(int, _QUOTA.read_text(encoding="ascii").split())
        cores = min(cores, ceil(quota / period))
    return max(1, cores - _reserved.get())


@contextmanager
def reserve_cores(count: int) -> Iterator[None]:
    """Have this thread's work leave so many cores to other work."""
    token = _reserved.set(count)
    try:
        yield
    finally:
        _reserved.reset(token)
