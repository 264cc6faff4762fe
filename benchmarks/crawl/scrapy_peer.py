"""Two Scrapy spiders: `python -m benchmarks.crawl.scrapy_peer crawlspider|tuned FILE URL...`"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit

from isal import igzip
from lxml import etree
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from benchmarks.crawl.peer_job import CLOSED, Store

# As Scrapy's guide to broad crawls advises. With cookies off it also fetches no list of public suffixes.
_SETTINGS = {
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": 100,
    # Also the size of a host's pool: with a smaller one it keeps opening new connections.
    "CONCURRENT_REQUESTS_PER_DOMAIN": 100,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "WARNING",
    "COOKIES_ENABLED": False,
    "RETRY_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "REFERER_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
_HREFS = etree.XPath("//a/@href", smart_strings=False)


class RuleSpider(CrawlSpider):
    """The documented way to follow links."""

    name = "crawlspider"
    rules = (Rule(LinkExtractor(deny=CLOSED), callback="keep", follow=True),)
    store: Store

    async def start(self) -> Any:
        for url in self.start_urls:
            yield Request(url)

    def parse_start_url(self, response: Response, **_: Any) -> list[Any]:
        return self.keep(response)

    def keep(self, response: Response) -> list[Any]:
        self.store.add(response.url, igzip.compress(response.body, 1), response.selector.root)
        return []


class TunedSpider(Spider):
    """Looks at each href once a shop, keeps the shop's own gzip bytes, and goes straight to lxml."""

    name = "tuned"
    custom_settings: ClassVar = {"COMPRESSION_ENABLED": False}
    store: Store

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        self._parser = etree.HTMLParser(encoding="utf-8", collect_ids=False)

    async def start(self) -> Any:
        for url in self.start_urls:
            yield self._request(url)

    def parse(self, response: Response) -> Iterator[Request]:
        root = etree.fromstring(igzip.decompress(response.body), self._parser)
        self.store.add(response.url, response.body, root)
        host = urlsplit(response.url).netloc
        fresh = set(_HREFS(root)) - self._seen[host]
        self._seen[host] |= fresh
        for href in fresh:
            url = urljoin(response.url, href)
            if not href.startswith("#") and urlsplit(url).netloc == host and not re.search(CLOSED, url):
                yield self._request(url)

    def _request(self, url: str) -> Request:
        return Request(url, headers={"Accept-Encoding": "gzip"})


def main(name: str, file: str, *urls: str) -> None:
    spider = {spider.name: spider for spider in (RuleSpider, TunedSpider)}[name]
    with closing(Store(Path(file))) as store:
        process = AsyncCrawlerProcess(_SETTINGS)
        hosts = [urlsplit(url).hostname for url in urls]
        process.crawl(spider, start_urls=urls, allowed_domains=hosts, store=store)
        process.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
