"""Finishes the work that a command has caused, whether this process or a running worker does it."""

import threading
from collections.abc import Callable, Collection

from sqlalchemy import Connection

from catalog.db.database import Database
from catalog.errors import DeadlockError, NakupError
from catalog.offers.presence import retire_unlisted
from catalog.products.outdated import mark_outdated
from catalog.publish import count_unmatched, count_unpublished, newest_mark, newest_offer
from catalog.settings import Settings
from catalog.wording import counted
from nakup.jobs.pipeline import Pipeline, open_pipeline
from nakup.signals import stop_signal
from nakup.terminal import progress_bar
from parser.stage.backlog import count_waiting, newest_page

_POLL_SECONDS = 0.1


class StoppedError(NakupError):
    def __init__(self) -> None:
        super().__init__("Stopped before the end. Nothing is lost: run the command again to carry on.")


def settle(database: Database, settings: Settings) -> None:
    """Match and publish what waits now."""
    with stop_signal() as stop, open_pipeline(database, settings, "command") as pipeline:
        finish(pipeline, stop, shop_ids=[])


def finish(pipeline: Pipeline, stop: threading.Event, shop_ids: Collection[int]) -> None:
    """Parse the waiting pages of these shops, then match and publish.

    Each stage ends at the newest row that it met on starting, since a busy worker keeps adding more.
    """
    _drain(
        pipeline.database,
        stop,
        "Reading pages",
        lambda: pipeline.parse(shop_ids),
        newest_page,
        lambda db, newest: sum(count_waiting(db, shop_ids, newest).values()),
    )
    for shop_id in shop_ids:
        retire_unlisted(pipeline.database, shop_id)
    mark_outdated(pipeline.database, pipeline.settings)
    _drain(pipeline.database, stop, "Matching offers", pipeline.match, newest_offer, count_unmatched)
    _drain(pipeline.database, stop, "Indexing products", pipeline.publish, newest_mark, count_unpublished)


def _drain(
    database: Database,
    stop: threading.Event,
    label: str,
    job: Callable[[], int],
    find_newest: Callable[[Connection], int],
    count_left: Callable[[Connection, int], int],
) -> None:
    with database.read() as db:
        newest = find_newest(db)
        left = count_left(db, newest)
    with progress_bar(label, left) as advance:
        while left > 0:
            if stop.is_set():
                raise StoppedError
            try:
                handled = job()
            except DeadlockError:
                handled = 0
            if 0 < handled < left:
                still_left = left - handled  # Counting after every batch would make a large import quadratic.
            else:
                stop.wait(0 if handled else _POLL_SECONDS)
                with database.read() as db:
                    still_left = count_left(db, newest)
            advance(left - still_left)
            left = still_left


def reading_summary(pipeline: Pipeline) -> str:
    unreadable = f", {pipeline.pages_failed:,} of them unreadable" if pipeline.pages_failed else ""
    return f"{counted(pipeline.pages_read, 'page')} read{unreadable}"
