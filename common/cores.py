"""Counts the processor cores that this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import ceil
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_has_one_core = ContextVar("has_one_core", default=False)


def usable_cores() -> int:
    """Return the machine's cores, or fewer where `taskset` or a container's quota says so."""
    if _has_one_core.get():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Without a quota, the file is missing or says `max`.
        quota, period = map(int, _QUOTA.read_text(encoding="ascii").split())
        cores = min(cores, ceil(quota / period))
    return cores


@contextmanager
def one_core() -> Iterator[None]:
    """Have this thread's work start no helper processes, because other work has the cores."""
    token = _has_one_core.set(True)
    try:
        yield
    finally:
        _has_one_core.reset(token)
