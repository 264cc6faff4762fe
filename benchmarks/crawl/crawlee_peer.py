"""Crawlee's fastest HTML crawler: `python -m benchmarks.crawl.crawlee_peer FILE URL...`"""

import asyncio
import re
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from isal import igzip

from benchmarks.crawl.peer_job import CLOSED, Store

_CLOSED = re.compile(f".*{CLOSED}")


async def crawl(store: Store, urls: Sequence[str]) -> None:
    crawler = ParselCrawler(
        configure_logging=False,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=20, desired_concurrency=20),
        respect_robots_txt_file=True,
        use_session_pool=False,
        retry_on_blocked=False,
    )

    @crawler.router.default_handler
    async def keep(context: ParselCrawlingContext) -> None:
        body = await context.http_response.read()
        store.add(context.request.url, igzip.compress(body, 1), context.selector.root)
        # Unlike `same-domain`, this needs no list of public suffixes.
        await context.enqueue_links(strategy="same-origin", exclude=[_CLOSED])

    await crawler.run(urls)


def main(file: str, *urls: str) -> None:
    with closing(Store(Path(file))) as store:
        asyncio.run(crawl(store, urls))


if __name__ == "__main__":
    main(*sys.argv[1:])
