"""The crawl job: the crawler, handed the parser's functions."""

import asyncio
import threading
from collections.abc import Callable

from crawler.plan import Progress, Readers, ShopSummary, VisitDue, VisitNow
from crawler.run import crawl
from nakup.jobs.pipeline import Pipeline
from parser.feeds.load import load_feed
from parser.page import read_page
from parser.platform_json import read_catalog_page

_READERS = Readers(read_page=read_page, read_catalog_page=read_catalog_page, load_feed=load_feed)


def crawl_shops(
    pipeline: Pipeline,
    plan: VisitNow | VisitDue,
    stop: threading.Event,
    on_progress: Callable[[Progress], None] | None = None,
) -> list[ShopSummary]:
    return asyncio.run(
        crawl(pipeline.database, pipeline.settings, pipeline.worker, _READERS, plan, stop, on_progress)
    )
