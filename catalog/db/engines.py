"""SQLAlchemy engines for SQLite and MySQL, set up to behave alike."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Dialect, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from catalog.errors import InputError, MissingExtraError, StorageError
from catalog.settings import Settings

BUSY_SECONDS = 30
_POOL = {"pool_size": 16, "max_overflow": 32}
_SQLITE_PRAGMAS = (
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "cache_size = -16000",
    "journal_size_limit = 67108864",
    "wal_autocheckpoint = 4000",
)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "nakup.db"))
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
