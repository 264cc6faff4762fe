"""The pipeline's jobs as Celery tasks, for several machines on one MySQL."""

import threading
import time
from collections.abc import Callable
from functools import partial

from catalog.errors import NakupError
from catalog.jobs.liveness import leased_names
from catalog.publish import newest_mark, offers_wait
from crawler.plan import VisitDue
from nakup.jobs.broker import BROKER_ERRORS, CRAWL_QUEUE, PARSE_QUEUE, celery_app, queue_lengths
from nakup.jobs.crawling import crawl_shops
from nakup.jobs.loops import Loop, attempt
from nakup.jobs.pipeline import Pipeline
from nakup.jobs.upkeep import UPKEEP_SECONDS
from parser.stage.backlog import shops_with_waiting_pages

_QUEUES = {"crawl": [CRAWL_QUEUE], "parse": [PARSE_QUEUE], None: [CRAWL_QUEUE, PARSE_QUEUE]}
_CRAWL_SLICE_SECONDS = 300
_TASK_SECONDS = 20
_MESSAGE_LIFE_SECONDS = 60
# One each for crawling, matching, publishing, mail and upkeep.
_THREADS_BESIDE_PARSERS = 5


class Node:
    """One worker of the cluster. All run tasks; the one that holds the `dispatch` lease also sends them."""

    def __init__(self, pipeline: Pipeline, stop: threading.Event) -> None:
        self._pipeline = pipeline
        self._stop = stop
        self._crawling = threading.Lock()
        self._upkeep_due = time.monotonic()
        self._app = celery_app(pipeline.settings)
        self._add_task("crawl", self._crawl)
        self._add_task("parse", pipeline.parse_shop)
        self._add_task("match", pipeline.match)
        self._add_task("publish", pipeline.publish)
        self._add_task("mail", pipeline.mail)
        self._add_task("upkeep", pipeline.upkeep)

    def consume(self, only: str | None) -> int:
        """Run tasks until the stop."""
        from celery.worker import state

        self._app.set_default()  # The pool's threads look tasks up in the default application.
        controller = self._app.WorkController(
            pool_cls="threads",
            concurrency=self._pipeline.settings.parser_processes + _THREADS_BESIDE_PARSERS,
            queues=_QUEUES[only],
            hostname=f"nakup@{self._pipeline.worker.id}",
            # The event loop notices late that a thread has finished its task.
            use_eventloop=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        thread = threading.Thread(target=controller.start, name="celery", daemon=True)
        thread.start()
        while not self._stop.wait(1):
            if not thread.is_alive():
                raise NakupError("The Celery worker ended.")
        state.should_stop = 0  # Celery's own way to ask for a warm shutdown; the value is an exit code.
        thread.join(timeout=_TASK_SECONDS)
        return 0

    def dispatch(self) -> int:
        """Send a task for whatever the database shows to be waiting, once the last ones have been taken."""
        worker = self._pipeline.worker
        if not (worker.holds("dispatch") or worker.acquire("dispatch")):
            return 0
        crawl_length, parse_length = queue_lengths(self._app, CRAWL_QUEUE, PARSE_QUEUE)
        if not crawl_length:
            self._send(CRAWL_QUEUE, "crawl")
        if not parse_length:
            for name, *arguments in self._waiting_jobs():
                self._send(PARSE_QUEUE, name, *arguments)
        return 0

    def _waiting_jobs(self) -> list[tuple[str] | tuple[str, int]]:
        with self._pipeline.database.read() as db:
            leased = leased_names(db)
            waits = {
                "match": offers_wait(db),
                "publish": newest_mark(db) > 0,
                "mail": self._pipeline.settings.sends_mail,
                "upkeep": time.monotonic() >= self._upkeep_due,
            }
            shop_ids = [id_ for id_ in shops_with_waiting_pages(db) if f"parse:{id_}" not in leased]
        if waits["upkeep"]:
            self._upkeep_due = time.monotonic() + UPKEEP_SECONDS
        alone = [(name,) for name, is_waiting in waits.items() if is_waiting and name not in leased]
        return [*alone, *(("parse", shop_id) for shop_id in shop_ids)]

    def _send(self, queue: str, name: str, *arguments: object) -> None:
        try:
            self._app.send_task(f"nakup.{name}", arguments, queue=queue, expires=_MESSAGE_LIFE_SECONDS)
        except BROKER_ERRORS as error:
            raise NakupError(f"The broker took no task: {error}") from error

    def _add_task(self, name: str, job: Callable[..., int]) -> None:
        def task(*arguments: int) -> None:
            deadline = time.monotonic() + _TASK_SECONDS
            while (
                not self._stop.is_set()
                and time.monotonic() < deadline
                and attempt(name, partial(job, *arguments))
            ):
                pass

        self._app.task(task, name=f"nakup.{name}", shared=False)

    def _crawl(self) -> int:
        # One crawl a worker: it already visits many shops at once, and the next task is for an idle worker.
        if self._crawling.acquire(blocking=False):
            try:
                crawl_shops(self._pipeline, VisitDue(seconds=_CRAWL_SLICE_SECONDS), self._stop)
            finally:
                self._crawling.release()
        return 0


def cluster_loops(pipeline: Pipeline, stop: threading.Event, only: str | None) -> dict[str, Loop]:
    node = Node(pipeline, stop)
    return {"consume": Loop(partial(node.consume, only), 1), "dispatch": Loop(node.dispatch, 0.5)}
