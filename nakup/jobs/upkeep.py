"""The hourly chores that keep prices fresh and the database bounded."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import Connection

from catalog.alerts import subscriptions, triggers
from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.errors import StorageError
from catalog.images import drop_unused_images
from catalog.jobs.liveness import forget_dead_workers
from catalog.jobs.stages import fold_old_counts
from catalog.settings import Settings
from catalog.site_values import get_value, set_value
from catalog.throttle import forget_past_hours
from parser.stage import retention

log = logging.getLogger(__name__)

_INTERVAL = timedelta(hours=1)
_LAST_RUN = "upkeep"


def _forget_the_past(database: Database, _settings: Settings) -> None:
    for chore in (forget_dead_workers, fold_old_counts, forget_past_hours):
        database.retrying(chore)


CHORES: tuple[Callable[[Database, Settings], object], ...] = (
    _forget_the_past,
    retention.tidy,
    subscriptions.tidy,
    triggers.tidy,
    drop_unused_images,
)


def is_upkeep_due(db: Connection, settings: Settings) -> bool:
    """After an hour, or as soon as a setting that the chores follow has changed."""
    last = get_value(db, _LAST_RUN)
    if last is None or last["settings"] != _followed(settings):
        return True
    return utc_now() - datetime.fromisoformat(last["at"]) >= _INTERVAL


def run_upkeep(database: Database, settings: Settings) -> int:
    """Do the chores if they are due, and return 1 if so."""
    with database.read() as db:
        if not is_upkeep_due(db, settings):
            return 0
    for chore in CHORES:
        try:
            chore(database, settings)
        except StorageError:
            raise
        except Exception:
            log.exception("The chore %s failed; the others go on.", chore.__module__)
    with database.write() as db:
        set_value(db, _LAST_RUN, {"at": utc_now().isoformat(), "settings": _followed(settings)})
    return 1


def _followed(settings: Settings) -> str:
    return settings.model_dump_json(include={"currency", "rates", "language", "stale_after_days"})
