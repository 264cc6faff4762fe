"""The log on standard error, as text or as one JSON object a line."""

import json
import logging
import sys
from datetime import UTC, datetime

from catalog.clock import iso_time
from catalog.settings import Settings
from nakup.terminal import printable

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "taskName"}
# At the level of information, these report every request or task.
_CHATTY = (
    "httpx",
    "httpcore",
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
