"""`nakup doctor`: check what Nakup depends on.

Each check returns a sentence, or raises an error that says what to do.
"""

import asyncio
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

import click

from catalog.alerts.outbox import connect_smtp, outbox_state
from catalog.currency.rates import load_rates
from catalog.offers.rate_problems import find_rate_problems
from common import limits
from common.errors import NakupError
from common.settings import FILE_NAME, Settings, load_settings, unknown_variables
from common.text import counted
from crawler.browser.chromium import NoBrowserError, check_chromium, find_chromium
from crawler.browser.status import RENDER_STATUS
from crawler.http.connections import tls_context
from crawler.http.errors import FetchError
from nakup.cli.terminal import printable
from storage.leases import live_workers
from storage.schema import stored_revision
from storage.shops import all_shops
from storage.site_settings import with_stored_choices
from storage.startup import open_database

_LOW_DISK = 2048 * limits.MB
_NO_DISK = 100 * limits.MB
_OLDEST_SQLITE = (3, 35)
# A page is sent as one statement, and escaping can double it.
_SMALLEST_PACKET = 16 * limits.MB


class CheckResult(NamedTuple):
    subject: str
    level: Literal["ok", "warning", "failed"]
    text: str


class _Warning(NakupError):  # noqa: N818
    """Nakup runs, but not as well as it could."""


def run_checks() -> Iterator[CheckResult]:
    try:
        settings = load_settings()
    except NakupError as error:
        yield CheckResult("settings", "failed", str(error))
        return
    for subject, check in _CHECKS.items():
        try:
            yield CheckResult(subject, "ok", check(settings))
        except NakupError as error:
            yield CheckResult(subject, "warning" if isinstance(error, _Warning) else "failed", str(error))


def _settings(settings: Settings) -> str:
    if unknown := unknown_variables():
        raise _Warning(f"These variables are no settings and do nothing: {', '.join(unknown)}.")
    file = settings.data_dir / FILE_NAME
    return (
        f"Read from the environment and {file}."
        if file.exists()
        else f"Read from the environment; there is no {file}."
    )


def _address(settings: Settings) -> str:
    if settings.base_url is None:
        raise _Warning(
            "base_url is not set, so shops cannot see who crawls them, and links in mail lead to localhost."
        )
    return f"Shops are told to read {settings.base_url}/bot."


def _tls(_settings: Settings) -> str:
    try:
        tls_context()
    except FetchError as error:
        raise NakupError(f"No https shop can be crawled: {error}.") from error
    return "The certificates that shops are checked against can be read."


def _disk(settings: Settings) -> str:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=settings.data_dir):
            free = shutil.disk_usage(settings.data_dir).free
    except OSError as error:
        raise NakupError(f"{settings.data_dir} cannot be written to: {error.strerror}.") from error
    text = f"{free / 1e9:.1f} GB free in {settings.data_dir}."
    if free < _LOW_DISK:
        raise (NakupError if free < _NO_DISK else _Warning)(f"Only {text} Free some space.")
    return text


def _database(settings: Settings) -> str:
    if settings.database_url is None or settings.database_url.strip().lower().startswith("sqlite"):
        _check_sqlite_library()
    with open_database(settings) as database:
        database.check_file()
        with database.write() as db:
            packet = (
                None if database.is_sqlite else db.exec_driver_sql("SELECT @@max_allowed_packet").scalar()
            )
            shops, workers = all_shops(db), live_workers(db)
        if packet and packet < _SMALLEST_PACKET:
            raise _Warning(f"{database} would refuse large pages: set max_allowed_packet to 64M.")
        counts = f"{counted(len(shops), 'shop')}, {counted(len(workers), 'worker')} alive"
        return f"{database}, schema {stored_revision(database)}: {counts}."


def _check_sqlite_library() -> None:
    with closing(sqlite3.connect(":memory:")) as library:
        has_fts5 = ("ENABLE_FTS5",) in library.execute("PRAGMA compile_options").fetchall()
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE or not has_fts5:
        raise NakupError(
            f"This Python has SQLite {sqlite3.sqlite_version}; Nakup needs 3.35 or later with FTS5."
        )


def _rates(settings: Settings) -> str:
    with open_database(settings) as database, database.read() as db:
        settings = with_stored_choices(db, settings)
        if gaps := find_rate_problems(db, settings):
            raise _Warning(" ".join(f"{gap.headline} {gap.advice}" for gap in gaps))
        day = load_rates(db, settings).date
    return f"Every offer converts to {settings.currency}. The reference rates are of {day}."


def _mail(settings: Settings) -> str:
    if not settings.sends_mail:
        return "smtp_host is not set: no alerts and no daily digest."
    server = f"{settings.smtp_host}:{settings.smtp_port}"
    try:
        with connect_smtp(settings, timeout=20) as connection:
            connection.noop()
    except OSError as error:
        raise NakupError(
            f"{server} cannot be used with smtp_security {settings.smtp_security}: {error}"
        ) from error
    with open_database(settings) as database, database.read() as db:
        outbox = outbox_state(db)
    if outbox.error:
        raise _Warning(
            f"{server} answers, but the outbox holds {counted(outbox.waiting, 'mail')}. {outbox.error}"
        )
    return f"{server} answers."


def _broker(settings: Settings) -> str:
    if not settings.broker_url:
        return "broker_url is not set: the jobs run on one machine."
    from nakup.worker.cluster import (
        CRAWL_QUEUE,
        PARSE_QUEUE,
        celery_app,
        queue_lengths,  # It needs an extra.
    )

    waiting = sum(queue_lengths(celery_app(settings), CRAWL_QUEUE, PARSE_QUEUE))
    return f"Redis answers, with {counted(waiting, 'task')} queued."


def _browser(settings: Settings) -> str:
    try:
        program = find_chromium(settings)
    except NoBrowserError as error:
        with open_database(settings) as database, database.read() as db:
            waiting = sum(RENDER_STATUS.get(db, shop.id) is not None for shop in all_shops(db))
        if waiting:
            raise _Warning(f"JavaScript is needed for {counted(waiting, 'shop')}. {error}") from error
        if settings.chromium and settings.browser_processes:
            raise _Warning(str(error)) from error
        return f"There is none, and no shop has needed one. {error}"
    try:
        return f"{program} starts, in version {asyncio.run(check_chromium(settings))}."
    except NoBrowserError as error:
        raise _Warning(str(error)) from error


_CHECKS: dict[str, Callable[[Settings], str]] = {
    "settings": _settings,
    "address": _address,
    "tls": _tls,
    "disk": _disk,
    "database": _database,
    "rates": _rates,
    "mail": _mail,
    "broker": _broker,
    "browser": _browser,
}

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
def command() -> None:
    """Check the settings, TLS, disk, database, mail, broker and browser. Exits with 1 if any fails."""
    levels = set()
    for subject, level, text in run_checks():
        click.echo(f"{click.style(level.ljust(8), fg=_COLOURS[level])}{subject:10}{printable(text)}")
        levels.add(level)
    if "failed" in levels:
        raise SystemExit(1)
