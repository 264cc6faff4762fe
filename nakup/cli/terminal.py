"""What commands share: results on standard output; progress, messages and the log on standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Protocol

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from common.clock import iso_time
from common.settings import Settings, load_settings

if TYPE_CHECKING:
    from storage.database import Database


# A shop's text must not steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNLIMITED_WIDTH = 10_000


class Advance(Protocol):
    def __call__(self, items: int, /, total: int | None = None) -> None:
        """Count items as done, and correct the total if it has become clearer."""


def printable(value: object) -> str:
    return "" if value is None else _CONTROL.sub("", str(value))


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: Any) -> None:
    # ASCII, since some readers split lines at the separators that Unicode adds.
    click.echo(json.dumps(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


@contextmanager
def progress_bar(label: str, total: int | None = None) -> Iterator[Advance]:
    """The bar shows on a terminal only, and leaves no trace."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    hidden = not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
    ) as progress:
        task = progress.add_task(printable(label), total=total)
        yield lambda items, total=None: progress.update(task, advance=items, total=total)


@contextmanager
def open_installation() -> Iterator[tuple[Settings, "Database"]]:
    """The settings, with the admin's choices, and their database, with logging and the search index ready."""
    # Imported here, so that commands with no database start without SQLAlchemy.
    from nakup.upgrade import finish_upgrade
    from storage.site_settings import settings_now
    from storage.startup import open_database

    settings = load_settings()
    start_logging(settings)
    with open_database(settings) as database:
        settings = settings_now(database, settings)
        finish_upgrade(database, settings)
        yield settings, database


_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "taskName"}
# At the level of information, these report every request or task.
_CHATTY = (
    "aioftp",
    "alembic",
    "celery",
    "kombu",
    "redis",
    "PIL",
    "protego",
    "waitress",
    "asyncio",
)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": iso_time(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
        }
        entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Further lines are indented, so that text from a shop cannot pose as an entry.
        return printable(super().format(record)).replace("\n", "\n    ")


class _StandardError(logging.Handler):
    """Looks the stream up for each entry, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except (OSError, ValueError):
            self.handleError(record)


_handler = _StandardError()


def start_logging(settings: Settings) -> None:
    as_text = _TextFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    _handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else as_text)
    root = logging.getLogger()
    root.addHandler(_handler)
    root.setLevel(settings.log_level.upper())
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
