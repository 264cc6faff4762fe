"""Runs the pipeline's stages as Celery tasks on Redis, for several machines that share one MySQL.

A message only points at work in the database, so losing one loses nothing.
"""

import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from catalog.publish import has_unmatched_offers, newest_mark_id
from common.errors import InputError, MissingExtraError, NakupError
from common.settings import Settings
from crawler.plan import CrawlDue
from nakup.worker.loops import Loop, attempt
from nakup.worker.maintenance import MAINTENANCE_SECONDS
from nakup.worker.pipeline import Pipeline, shops_due_for_learning
from parser.stage.backlog import shops_with_waiting_pages
from storage.database import database_url
from storage.leases import leased_names

try:
    import redis
    from celery import Celery
    from kombu.exceptions import KombuError
    from kombu.utils.url import parse_url
except ImportError as error:
    raise MissingExtraError("Setting broker_url", "cluster") from error

CRAWL_QUEUE = "nakup.crawl"
PARSE_QUEUE = "nakup.parse"
BROKER_ERRORS = (redis.RedisError, KombuError, OSError)


def celery_app(settings: Settings) -> Celery:
    address = str(settings.broker_url)
    if not _is_redis_address(address):
        raise InputError("broker_url must be a Redis address such as redis://localhost:6379/0.")
    if database_url(settings).drivername == "sqlite":
        raise InputError("A cluster needs MySQL or MariaDB: set database_url, or unset broker_url.")
    app = Celery("nakup", broker=settings.broker_url, set_as_current=False)
    app.conf.update(
        # A CELERY_BROKER_URL meant for another program would outrank `broker`, but not these.
        broker_read_url=address,
        broker_write_url=address,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 15},
    )
    if address.startswith("rediss://"):
        # Celery's own default accepts any certificate. `ssl_` options in the address replace this.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


def _is_redis_address(address: str) -> bool:
    try:
        parts = parse_url(address)
    except (ValueError, KeyError):
        return False
    has_number = (parts["virtual_host"] or "0").strip("/").isdecimal()
    return parts["transport"] == "redis+socket" or (parts["transport"] in ("redis", "rediss") and has_number)


def queue_lengths(app: Celery, *queues: str) -> list[int]:
    try:
        with app.pool.acquire(block=True) as connection:
            connection.ensure_connection(max_retries=0)
            return [connection.default_channel.client.llen(queue) for queue in queues]
    except BROKER_ERRORS as error:
        raise NakupError(f"The broker cannot be reached: {error}") from error


_QUEUES = {"crawl": [CRAWL_QUEUE], "parse": [PARSE_QUEUE], None: [CRAWL_QUEUE, PARSE_QUEUE]}
_CRAWL_SLICE_SECONDS = 300
_TASK_SECONDS = 20
_MESSAGE_LIFE_SECONDS = 60
# A silent broker can hold up Celery's own shutdown.
_SHUTDOWN_SECONDS = 20
# One each for crawling, learning, matching, publishing, mail and upkeep.
_THREADS_BESIDE_PARSERS = 6


class ClusterWorker:
    """One worker of the cluster. All run tasks; the one that holds the `dispatch` lease also sends them."""

    def __init__(self, pipeline: Pipeline, stop: threading.Event) -> None:
        self._pipeline = pipeline
        self._stop = stop
        self._crawling = threading.Lock()
        self._running_tasks = 0
        self._task_ended = threading.Condition()
        self._maintenance_due = time.monotonic()
        self._app = celery_app(pipeline.settings)
        self._add_task("crawl", self._crawl)
        self._add_task("parse", pipeline.parse_shop)
        self._add_task("learn", pipeline.learn_shop)
        self._add_task("match", pipeline.match)
        self._add_task("publish", pipeline.publish)
        self._add_task("mail", pipeline.mail)
        self._add_task("upkeep", pipeline.maintain)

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
        thread.join(timeout=_SHUTDOWN_SECONDS)
        # The worker's leases go with it, so it must not leave while a batch is under way.
        with self._task_ended:
            self._task_ended.wait_for(lambda: not self._running_tasks)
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
                "match": has_unmatched_offers(db),
                "publish": newest_mark_id(db) > 0,
                "mail": self._pipeline.settings.sends_mail,
                "upkeep": time.monotonic() >= self._maintenance_due,
            }
            shop_ids = [id_ for id_ in shops_with_waiting_pages(db) if f"parse:{id_}" not in leased]
            unlearned = [id_ for id_ in shops_due_for_learning(db) if f"learn:{id_}" not in leased]
        if waits["upkeep"]:
            self._maintenance_due = time.monotonic() + MAINTENANCE_SECONDS
        alone = [(name,) for name, is_waiting in waits.items() if is_waiting and name not in leased]
        return [*alone, *(("parse", shop_id) for shop_id in shop_ids), *(("learn", id_) for id_ in unlearned)]

    def _send(self, queue: str, name: str, *arguments: object) -> None:
        try:
            self._app.send_task(f"nakup.{name}", arguments, queue=queue, expires=_MESSAGE_LIFE_SECONDS)
        except BROKER_ERRORS as error:
            raise NakupError(f"The broker took no task: {error}") from error

    def _add_task(self, name: str, job: Callable[..., int]) -> None:
        def task(*arguments: int) -> None:
            deadline = time.monotonic() + _TASK_SECONDS
            with self._counted_as_running():
                while (
                    not self._stop.is_set()
                    and time.monotonic() < deadline
                    and attempt(name, partial(job, *arguments))
                ):
                    pass

        self._app.task(task, name=f"nakup.{name}", shared=False)

    @contextmanager
    def _counted_as_running(self) -> Iterator[None]:
        with self._task_ended:
            self._running_tasks += 1
        try:
            yield
        finally:
            with self._task_ended:
                self._running_tasks -= 1
                self._task_ended.notify_all()

    def _crawl(self) -> int:
        # One crawl a worker: it already visits many shops at once, and the next task is for an idle worker.
        if self._crawling.acquire(blocking=False):
            try:
                self._pipeline.crawl(CrawlDue(seconds=_CRAWL_SLICE_SECONDS), self._stop)
            finally:
                self._crawling.release()
        return 0


def cluster_loops(pipeline: Pipeline, stop: threading.Event, only: str | None) -> dict[str, Loop]:
    node = ClusterWorker(pipeline, stop)
    return {"consume": Loop(partial(node.consume, only), 1), "dispatch": Loop(node.dispatch, 0.5)}
