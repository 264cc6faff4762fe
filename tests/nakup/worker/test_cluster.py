"""Three real workers on Redis and MariaDB, while each of the three kinds of process fails."""

import threading
import time
from collections import Counter
from itertools import pairwise

import pytest
from sqlalchemy import select

from catalog.publish import count_unmatched, count_unpublished
from common.settings import Settings
from nakup.demo.server import DemoShops
from nakup.worker import pipeline as pipeline_module
from nakup.worker.loops import running
from storage.leases import leased_names
from storage.rule_versions import save_rules
from storage.shops import add_shop
from storage.startup import open_database
from storage.tables.jobs import lease, worker
from tests.support.commands import Nakup
from tests.support.mariadb import MariaDB
from tests.support.marks import sqlite_only
from tests.support.programs import wait_until
from tests.support.redis_server import Redis

DELAY = 0.05
SHOPS = ("microdata", "foreign", "tables")


@pytest.fixture
def cluster(tmp_path):
    with MariaDB() as mariadb, Redis(tmp_path) as redis:
        settings = Settings(data_dir=tmp_path, database_url=mariadb.new_database())
        nakup = Nakup(settings)
        nakup.env |= {"NAKUP_BROKER_URL": redis.url, "NAKUP_PARSER_PROCESSES": "1"}
        with open_database(settings) as database:
            yield mariadb, redis, nakup, database
        nakup.close()


def time_requests(shop):
    """The times at which the shop is asked for something."""
    times, respond = [], shop.respond

    def timed(path):
        times.append(time.monotonic())
        return respond(path)

    shop.respond = timed
    return times


@pytest.mark.timeout(400)
def test_a_cluster_ends_with_every_offer_exactly_once_whatever_fails(cluster):
    mariadb, redis, nakup, database = cluster

    def crawling_pid():
        query = select(worker.c.pid).join_from(worker, lease, lease.c.worker_id == worker.c.id)
        with database.read() as db:
            return db.scalar(query.where(lease.c.name.startswith("crawl:")))

    def offers():
        return Counter(
            (offer["shop"], offer["title"], offer["price"]) for offer in nakup.json_lines("export")
        )

    def is_published():
        with database.read() as db:
            return count_unmatched(db) + count_unpublished(db) == 0

    with DemoShops() as demo:
        shops = [demo[key] for key in SHOPS]
        times = [time_requests(shop) for shop in shops]

        def wait_for_requests(more):
            wanted = sum(map(len, times)) + more
            wait_until(lambda: sum(map(len, times)) >= wanted, f"{more} more requests")

        def add(shop):
            with database.write() as db:
                added = add_shop(db, shop.url, name=shop.name, delay=DELAY, allow_private=True)
                save_rules(db, added.id, shop.rules or "")

        add(shops[0])
        workers = [nakup.start("worker"), nakup.start("worker", "--only", "crawl"), nakup.start("worker")]
        wait_for_requests(15)
        victim = next(process for process in workers if process.pid == crawling_pid())
        victim.kill()
        workers.remove(victim)
        wait_for_requests(15)

        redis.kill()
        redis.start()
        add(shops[1])
        wait_until(lambda: len(times[1]) > 15, "the second shop to be crawled")

        mariadb.stop()
        mariadb.start()
        add(shops[2])

        truth = Counter(
            (shop.name, item.title, f"{item.price:.2f}") for shop in shops for item in shop.listings
        )
        wait_until(lambda: time.sleep(0.5) or offers().total() >= truth.total(), "every offer", seconds=240)
        assert offers() == truth
        wait_until(is_published, "the index")
        assert nakup.json_lines("search", shops[2].listings[0].title, "--json")[0]["results"]
        assert min(later - earlier for shop in times for earlier, later in pairwise(shop)) > DELAY * 0.9

        for process in workers:
            process.terminate()
        assert [process.wait(timeout=60) for process in workers] == [0, 0]


@sqlite_only
def test_a_cluster_on_sqlite_is_refused(nakup, tmp_path):
    with Redis(tmp_path) as redis:
        nakup.env["NAKUP_BROKER_URL"] = redis.url
        assert "A cluster needs MySQL" in nakup("worker", exit_code=1).stderr


@sqlite_only
def test_a_stopping_worker_keeps_its_lease_until_a_long_batch_ends(settings, database, tmp_path, monkeypatch):
    stop, has_begun, has_left = threading.Event(), threading.Event(), threading.Event()
    leases_at_the_end = []

    def outlast_the_stop(*_):
        has_begun.set()
        stop.wait()
        has_left.wait(1.5)
        with database.read() as db:
            leases_at_the_end.append(leased_names(db))
        return 0

    monkeypatch.setattr(pipeline_module, "run_maintenance", outlast_the_stop)
    with Redis(tmp_path) as redis:
        from nakup.worker.cluster import cluster_loops  # It needs the extra, which `Redis` has checked.

        monkeypatch.setattr("nakup.worker.cluster._SHUTDOWN_SECONDS", 0)
        monkeypatch.setattr("celery.worker.state.should_stop", None)
        monkeypatch.setattr("celery._state.default_app", None)
        # Celery is only told of a MySQL. The leases are in the test's own database.
        clustered = settings.model_copy(update={"broker_url": redis.url, "database_url": "mysql://unused/db"})
        with (
            pipeline_module.open_pipeline(database, clustered, "worker") as pipeline,
            running(cluster_loops(pipeline, stop, "parse"), stop),
        ):
            wait_until(has_begun.is_set)
        has_left.set()
        wait_until(lambda: all(thread.name != "celery" for thread in threading.enumerate()))
    assert "upkeep" in leases_at_the_end[0]
