"""Runs the stages for a command that someone waits for, until its offers are searchable.

A running worker may do part of the work; the command then waits for it.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from sqlalchemy import Connection

from admin_gui.site_settings.country import follow_country
from catalog.categories.learning import learn_categories
from catalog.ingest.delisting import count_waiting_delistings, delist_after_crawl, describe_waiting_delisting
from catalog.maintenance import queue_outdated_products
from catalog.offers.counts import ShopCounts, count_offers_by_shop
from catalog.publish import count_unmatched, count_unpublished, newest_mark_id, newest_offer_id
from common.cores import reserve_cores
from common.errors import DeadlockError, NakupError
from common.processes import ProcessStartError, stop_idle_processes
from common.settings import Settings
from common.text import counted
from crawler.plan import CrawlNow, CrawlProgress, ShopSummary
from nakup.cli.hints import with_flag_hint
from nakup.cli.signals import stop_signal
from nakup.cli.terminal import progress_bar, say
from nakup.worker.loops import reading_loops, running
from nakup.worker.pipeline import Pipeline, open_pipeline, shops_due_for_learning
from parser.stage.backlog import count_waiting, newest_page_id
from storage.database import Database

_POLL_SECONDS = 0.1
_LEARNING_ROUNDS = 4
_MANY_PAGES = 1000


class StoppedError(NakupError):
    def __init__(self) -> None:
        super().__init__("Stopped before the end. Nothing is lost: run the command again to carry on.")


def match_and_publish(database: Database, settings: Settings) -> None:
    """Match and publish what waits now."""
    with stop_signal() as stop, open_pipeline(database, settings, "command") as pipeline:
        drain_pipeline(pipeline, stop, shop_ids=[])


def drain_pipeline(pipeline: Pipeline, stop: threading.Event, shop_ids: Collection[int]) -> None:
    """Parse the waiting pages of these shops and learn their templates, then match and publish.

    Each stage ends at the newest row that it met on starting, since a busy worker keeps adding more.
    """
    _read_and_learn(pipeline, stop, shop_ids)
    if pipeline.pages_read >= _MANY_PAGES:
        stop_idle_processes()  # Learning categories and matches from so many offers needs their memory.
    for shop_id in shop_ids:
        delist_after_crawl(pipeline.database, shop_id)
    queue_outdated_products(pipeline.database, pipeline.settings)
    _drain(pipeline.database, stop, "Matching offers", pipeline.match, newest_offer_id, count_unmatched)
    learn_categories(pipeline.database, pipeline.settings)
    # Publishing a product queues those of earlier batches that join its family.
    for label in "Indexing products", "Grouping variants":
        _drain(pipeline.database, stop, label, pipeline.publish, newest_mark_id, count_unpublished)


def _read_and_learn(pipeline: Pipeline, stop: threading.Event, shop_ids: Collection[int]) -> None:
    """Parse and learn in turn, since learning has pages reread, and those may show more to learn."""

    def count_unlearned(db: Connection, _newest: int = 0) -> int:
        return len(set(shops_due_for_learning(db)).intersection(shop_ids))

    for rounds_left in reversed(range(_LEARNING_ROUNDS + 1)):
        _drain(
            pipeline.database,
            stop,
            "Reading pages",
            lambda: pipeline.parse(shop_ids),
            newest_page_id,
            lambda db, newest: sum(count_waiting(db, shop_ids, newest).values()),
        )
        if rounds_left and shop_ids:
            learn = partial(pipeline.learn, shop_ids)
            _drain(pipeline.database, stop, "Learning templates", learn, newest_page_id, count_unlearned)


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


def crawl_now(database: Database, settings: Settings, plan: CrawlNow, stop: threading.Event) -> None:
    started = time.monotonic()
    follow_country(database, settings)
    # Left to the end, a first crawl would publish again every product that it had published on the way.
    queue_outdated_products(database, settings)
    with open_pipeline(database, settings, "crawl") as pipeline:
        with _reading_beside(pipeline, stop), progress_bar("Crawling") as advance:
            shown = 0

            def show(progress: CrawlProgress) -> None:
                nonlocal shown
                advance(progress.requests - shown, progress.requests + progress.waiting)
                shown = progress.requests

            summaries = pipeline.crawl(plan, stop, show)
        for summary in summaries:
            pipeline.count_pages(summary.read, summary.unreadable)
        if stop.is_set():
            _summarise(database, settings, summaries)
            raise StoppedError
        drain_pipeline(pipeline, stop, plan.shop_ids)
        # Some operators run crawls from cron and have no worker to do the rest.
        if pipeline.maintain():
            drain_pipeline(pipeline, stop, [])
        pipeline.mail()
    _summarise(database, settings, summaries)
    say(f"Done in {time.monotonic() - started:.1f} s: {reading_summary(pipeline)}.")


@contextmanager
def _reading_beside(pipeline: Pipeline, stop: threading.Event) -> Iterator[None]:
    """Reread, match and publish while the block runs. If no parser can start, stop the crawl and raise.

    Matching and publishing leave a core to the crawl. On two cores they then start no child process.
    """
    errors: list[ProcessStartError] = []

    def parse() -> int:
        try:
            return pipeline.parse()
        except ProcessStartError as error:
            errors.append(error)
            stop.set()
            return 0

    beside = reserve_cores(1)
    jobs = {"parse": parse, "match": beside(pipeline.match), "publish": beside(pipeline.publish)}
    loops = reading_loops(pipeline)
    with running(loops | {name: loops[name]._replace(job=job) for name, job in jobs.items()}):
        yield
    if errors:
        raise errors[0]


def _summarise(database: Database, settings: Settings, summaries: Sequence[ShopSummary]) -> None:
    with database.read() as db:
        stock = count_offers_by_shop(db, settings, exact=True)
        delistings = count_waiting_delistings(db)
    for shop in summaries:
        counts = [
            counted(stock.get(shop.shop_id, ShopCounts()).offers, "offer"),
            counted(shop.requests, "request"),
        ]
        counts.append(f"{shop.bytes / 1e6:.1f} MB")
        held = stock.get(shop.shop_id, ShopCounts()).held
        others = ((held, "held"), (shop.gone, "gone"), (shop.errors, "failed"))
        counts += [f"{count:,} {what}" for count, what in others if count]
        say(f"{shop.name}: {shop.status}, {', '.join(counts)}.")
        for line in dict.fromkeys(filter(None, [shop.reason, *shop.problems])):
            say(f"  {with_flag_hint(line)}")
        if waiting := delistings.get(shop.shop_id):
            say(f"  {describe_waiting_delisting(waiting)}")
