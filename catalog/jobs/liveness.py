"""Which workers are alive."""

import os
import socket
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
from sqlalchemy import Connection, delete, select

from catalog.clock import utc_now
from catalog.db.columns import digest_of
from catalog.db.tables.jobs import lease, worker

SILENCE = timedelta(seconds=60)
"""A worker on another machine counts as dead after this long without a heartbeat."""


class WorkerRecord(NamedTuple):
    id: str
    host: str
    machine: str
    pid: int
    process_started: int
    role: str
    started_at: datetime
    beat_at: datetime

    @property
    def is_alive(self) -> bool:
        if utc_now() - self.beat_at > SILENCE:
            return False
        return self.machine != this_machine() or process_start(self.pid) == self.process_started


@cache
def this_machine() -> str:
    """Equal for processes that can see each other's process ids. Containers may share a host name."""
    try:
        scope = Path("/proc/sys/kernel/random/boot_id").read_text() + str(
            Path("/proc/self/ns/pid").readlink()
        )
    except OSError:
        scope = ""
    return digest_of(socket.gethostname() + scope)


def process_start(pid: int) -> int | None:
    """What tells a process from a later one with the same id; None if it has ended."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # Linux counts from the boot, whose time moves whenever the clock is set.
        return round(100 * (process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)))
    except psutil.Error:
        return None


def this_process(worker_id: str, role: str) -> WorkerRecord:
    now, pid = utc_now(), os.getpid()
    return WorkerRecord(
        worker_id, socket.gethostname(), this_machine(), pid, process_start(pid) or 0, role, now, now
    )


def is_worker_alive(db: Connection, worker_id: str) -> bool:
    row = db.execute(select(worker).where(worker.c.id == worker_id)).first()
    return row is not None and WorkerRecord(*row).is_alive


def live_workers(db: Connection) -> list[WorkerRecord]:
    records = (WorkerRecord(*row) for row in db.execute(select(worker).order_by(worker.c.started_at)))
    return [record for record in records if record.is_alive]


def leased_names(db: Connection) -> set[str]:
    """The leases that a live worker holds."""
    alive = [record.id for record in live_workers(db)]
    return set(db.scalars(select(lease.c.name).where(lease.c.worker_id.in_(alive))))


def forget_dead_workers(db: Connection) -> None:
    db.execute(delete(worker).where(worker.c.beat_at < utc_now() - 10 * SILENCE))
    db.execute(delete(lease).where(lease.c.worker_id.not_in(select(worker.c.id))))
