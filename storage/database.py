"""Connections and transactions that behave alike on SQLite and MySQL, with errors in Nakup's own words."""

import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import URL, Connection, Dialect, Engine, create_engine, event, exc, make_url
from sqlalchemy.exc import ArgumentError

from common.errors import DeadlockError, InputError, MissingExtraError, StorageError
from common.settings import Settings

BUSY_SECONDS = 30
# The connection used last has the warmest cache, and those that are never needed hold none.
_POOL = {"pool_size": 16, "max_overflow": 32, "pool_use_lifo": True}
_SQLITE_PRAGMAS = (
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "cache_size = -16000",
    "journal_size_limit = 67108864",
    "wal_autocheckpoint = 4000",
)
_SMALL_CACHE = "PRAGMA cache_size = -4000"


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.sqlite_file))
    try:
        url = make_url(settings.database_url.strip())
    except (ArgumentError, ValueError) as error:
        raise InputError(
            "database_url is not an address such as mysql://user:password@host/nakup."
        ) from error
    backend = url.get_backend_name().lower()
    if backend not in ("sqlite", "mysql", "mariadb"):
        raise InputError(f"database_url names {backend}; Nakup runs on sqlite, mysql and mariadb.")
    if url.database in (None, "", ":memory:"):
        raise InputError("database_url must name a database, as in mysql://host/nakup or sqlite:///nakup.db.")
    if backend == "sqlite":
        return url.set(drivername="sqlite")
    return url.set(drivername="mysql+mysqldb").update_query_dict({"charset": "utf8mb4"})


def make_engine(url: URL) -> Engine:
    try:
        return _sqlite_engine(url) if url.drivername == "sqlite" else _mysql_engine(url)
    except ValueError as error:
        raise InputError(f"database_url has a wrong option: {error}.") from error


def _sqlite_engine(url: URL) -> Engine:
    file = Path(str(url.database))
    folder = file.parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"The data folder {folder} cannot be made: {error.strerror}.") from error
    # It will hold the admin's keys and shoppers' addresses. Connecting explains any failure here.
    with suppress(OSError):
        file.touch(mode=0o600, exist_ok=False)
    # With no isolation level the driver starts no transaction of its own; `Database` does that.
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **_POOL)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _record: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        _use_write_ahead_log(connection)

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # When two processes switch a new file at once, one is refused without the busy timeout.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _mysql_engine(url: URL) -> Engine:
    try:
        engine = create_engine(
            url,
            isolation_level="READ COMMITTED",  # No gap locks, so stages rarely deadlock.
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10},
            hide_parameters=True,
            **_POOL,
        )
    except ImportError as error:
        raise MissingExtraError("MySQL or MariaDB", "mysql") from error

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, _record: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        # The address's query goes to the driver as keyword arguments.
        try:
            return dialect.connect(*arguments, **options)
        except TypeError as error:
            raise InputError(f"database_url has a wrong option: {error}.") from error

    return engine


T = TypeVar("T")

_MYSQL_DEADLOCKS = (1205, 1213)
_DEADLOCK_TRIES = 5
_RESTORE = " Stop Nakup, move this file and its -wal and -shm files away, and run: nakup db restore BACKUP"
# By words in the driver's message.
_ADVICE = {
    " is full": " Free some space; nothing stored is lost.",
    "disk I/O error": " Check that its disk is sound and has room.",
    "readonly database": " This user must be able to write to the file and its folder.",
    "unable to open database file": " This user must be able to write to the file and its folder.",
    "disk image is malformed": _RESTORE,
    "file is not a database": _RESTORE,
}


class Database:
    """Safe to share between threads."""

    def __init__(self, url: URL, engine: Engine | None = None) -> None:
        self.url = url
        self.engine = engine or make_engine(url)
        self.is_sqlite = url.drivername == "sqlite"
        # SQLite's busy handler polls, so a busy thread could starve the others. They queue here instead.
        self._writer: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        return (
            str(self.url.database)
            if self.is_sqlite
            else self.url.set(drivername="mysql", query={}).render_as_string()
        )

    def close(self) -> None:
        self.engine.dispose()

    def use_small_caches(self) -> None:
        """For a process that mostly writes: each commit empties its other SQLite connections' caches."""
        if self.is_sqlite:
            event.listen(self.engine, "connect", lambda connection, _: connection.execute(_SMALL_CACHE))
            self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection for queries; each sees what was committed when it began."""
        with self._own_errors(), self.engine.connect() as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits when the block ends. Keep it short: SQLite has one writer."""
        with self._writer, self._own_errors(), self.engine.begin() as db:
            if self.is_sqlite:
                # Taking the lock at once lets the busy timeout apply; upgrading a reader would fail instead.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def retrying(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, and again if MySQL rolls it back to end a deadlock."""
        for attempt in range(1, _DEADLOCK_TRIES):
            try:
                with self.write() as db:
                    return work(db)
            except DeadlockError:
                time.sleep(random.uniform(0, 0.05 * attempt))
        with self.write() as db:
            return work(db)

    def check_file(self) -> None:
        """Read the whole of an SQLite file, and raise StorageError if it is damaged."""
        if self.is_sqlite:
            with self.read() as db:
                if db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise StorageError(f"The database {self} is damaged.{_RESTORE}")

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError as error:
            raise StorageError(f"The database {self} is too busy: no connection is free.") from error
        except exc.DBAPIError as error:
            details = error.orig.args if error.orig else ()
            if details and details[0] in _MYSQL_DEADLOCKS:
                raise DeadlockError(f"The database {self} is busy: {details[-1]}.") from error
            cause = str(details[-1] if details else error).rstrip(".")
            advice = next((advice for words, advice in _ADVICE.items() if words in cause), "")
            raise StorageError(f"The database {self} reports: {cause}.{advice}") from error
