"""Sizes a shop up from a few of its sitemap files, without adding to the frontier."""

from itertools import islice
from typing import IO, NamedTuple

from catalog import limits
from catalog.errors import InputError
from crawler.clerk import in_thread
from crawler.context import VisitContext
from crawler.net.errors import FetchError
from crawler.sources.scratch import scratch_file
from crawler.sources.sitemap_format import read_sitemap
from crawler.sources.sitemaps import (
    download_sitemap,
    named_sitemaps,
    names_sitemap,
    products_first,
    usual_places,
)
from crawler.urls.normal import Address, resolve

_MOST_FILES = 3
_SAMPLE = 30


class Survey(NamedTuple):
    url: str
    pages: int
    """Files that were not read count as much as those that were, on average."""
    sample: list[Address]


async def survey_sitemaps(context: VisitContext) -> Survey | None:
    named = await named_sitemaps(context)
    for url in [*named[:_MOST_FILES], *usual_places(context.scope)]:
        if survey := await _survey(context, url, limits.SITEMAP_NESTING):
            return survey
    return None


async def _survey(context: VisitContext, url: str, nesting: int) -> Survey | None:
    try:
        with scratch_file(context.commons.settings) as file:
            reply = await download_sitemap(context, url, file, {})
            if not reply.is_success:
                return None
            pages, children = await in_thread(context.commons.short_work, _contents, file, reply.url)
    except (FetchError, InputError):
        return None
    spread = (context.scope.normalise(page, url) for page in pages[:: max(1, len(pages) // _SAMPLE)])
    sample = [address for address in spread if address and not context.scope.skip(address)]
    chosen = (
        products_first(children)[: _MOST_FILES if nesting == limits.SITEMAP_NESTING else 1] if nesting else []
    )
    parts = [part for child in chosen if (part := await _survey(context, child, nesting - 1))]
    estimate = sum(part.pages for part in parts) * len(children) // max(1, len(parts))
    return Survey(url, len(pages) + estimate, sample + [address for part in parts for address in part.sample])


def _contents(file: IO[bytes], base_url: str) -> tuple[list[str], list[str]]:
    listed = list(islice(read_sitemap(file), limits.SITEMAP_URLS))
    children = (resolve(entry.url, base_url) for entry in listed if names_sitemap(entry))
    return [entry.url for entry in listed if not names_sitemap(entry)], [url for url in children if url]
