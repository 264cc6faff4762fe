"""A process's presence in the database, and the leases that it holds.

A lease lasts as long as its worker lives. One heartbeat renews them all, and a worker that died on this
machine loses them at once.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from sqlalchemy import Connection, bindparam, delete, select, update

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import upsert
from catalog.db.tables.jobs import lease, worker
from catalog.errors import StorageError
from catalog.jobs.liveness import SILENCE, is_worker_alive, this_process

log = logging.getLogger(__name__)

_BEAT_SECONDS = 10
# A worker gives its leases up well before others may take them.
_TRUSTED_SECONDS = SILENCE.total_seconds() * 0.75
_HOLDER = select(lease.c.worker_id).where(lease.c.name == bindparam("lease"))
_RELEASE = delete(lease).where(lease.c.name == bindparam("lease"), lease.c.worker_id == bindparam("holder"))


class Worker:
    """Use as a context manager. Safe to share between threads, which then exclude each other too."""

    def __init__(self, database: Database, role: str) -> None:
        self.database = database
        self.id = secrets.token_hex(16)
        self._record = this_process(self.id, role)
        self._held: set[str] = set()
        self._guard = threading.Lock()
        self._last_beat = 0.0
        self._leaving = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self.beat()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._heart.join()
        with suppress(StorageError), self.database.write() as db:
            db.execute(delete(lease).where(lease.c.worker_id == self.id))
            db.execute(delete(worker).where(worker.c.id == self.id))

    def acquire(self, name: str) -> bool:
        """Take the lease unless it is held. Does not wait for it."""
        if not self._is_trusted():
            self.beat()
        with self._guard:
            if name in self._held or not self.database.retrying(lambda db: self._take(db, name)):
                return False
            self._held.add(name)
            return True

    def release(self, name: str) -> None:
        with self._guard:
            self._held.discard(name)
            # If the database is away, the next heartbeat clears the row.
            with suppress(StorageError), self.database.write() as db:
                db.execute(_RELEASE, {"lease": name, "holder": self.id})

    @contextmanager
    def lease(self, name: str) -> Iterator[bool]:
        """Yields whether the lease was free."""
        acquired = self.acquire(name)
        try:
            yield acquired
        finally:
            if acquired:
                self.release(name)

    def holds(self, name: str) -> bool:
        """False once heartbeats have failed for so long that the lease may be lost. Asks no database."""
        return name in self._held and self._is_trusted()

    def beat(self) -> None:
        with self._guard:
            if not self._is_trusted():
                self._held.clear()
            started = time.time()
            with self.database.write() as db:
                upsert(db, worker, [self._record._replace(beat_at=utc_now())._asdict()], replace=["beat_at"])
                db.execute(delete(lease).where(lease.c.worker_id == self.id, lease.c.name.not_in(self._held)))
            self._last_beat = started

    def _is_trusted(self) -> bool:
        # The wall clock, since the monotonic one stands still while a laptop sleeps.
        return time.time() - self._last_beat < _TRUSTED_SECONDS

    def _take(self, db: Connection, name: str) -> bool:
        upsert(db, lease, [{"name": name, "worker_id": self.id}])
        holder = db.execute(_HOLDER, {"lease": name}).scalar_one()
        if holder == self.id:
            return True
        if is_worker_alive(db, holder):
            return False
        db.execute(update(lease).where(lease.c.name == name).values(worker_id=self.id))
        return True

    def _keep_beating(self) -> None:
        while not self._leaving.wait(_BEAT_SECONDS):
            try:
                self.beat()
            except StorageError as error:
                log.warning("No heartbeat could be written. %s", error)
