"""The background jobs of `nakup worker` and `nakup up`, on one machine or in a cluster."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from catalog.db.database import Database
from catalog.settings import Settings
from nakup.jobs.loops import running, worker_loops
from nakup.jobs.pipeline import open_pipeline


@contextmanager
def working(
    database: Database, settings: Settings, stop: threading.Event, only: str | None = None
) -> Iterator[None]:
    """Work while the block runs."""
    with open_pipeline(database, settings, f"worker ({only})" if only else "worker") as pipeline:
        if settings.broker_url:
            from nakup.jobs.cluster import cluster_loops  # It needs an extra.

            loops = cluster_loops(pipeline, stop, only)
        else:
            loops = worker_loops(pipeline, stop, only)
        with running(loops, stop):
            yield
