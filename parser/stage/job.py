"""Reads a batch of stored pages and commits the offers together with the mark that it is done."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from isal.isal_zlib import error as gzip_error

from catalog.db.database import Database
from catalog.errors import NotFoundError
from catalog.offer import PageKind
from catalog.pages import StoredPage, load_pages
from catalog.settings import Settings
from catalog.shops import get_shop
from parser.page import read_page
from parser.reading import PageReading
from parser.stage.results import save_results
from site_rules.model import Rules
from site_rules.stored import rules_for

BATCH = 50


class Parsed(NamedTuple):
    pages: int = 0
    offers: int = 0
    failures: tuple[str, ...] = ()
    """A sentence for each page that could not be read."""

    @classmethod
    def total(cls, parts: Iterable["Parsed"]) -> "Parsed":
        pages, offers, failures = zip(cls(), *parts, strict=True)
        return cls(sum(pages), sum(offers), sum(failures, ()))


def read_stored(page: StoredPage, rules: Rules) -> PageReading:
    try:
        body = page.body()
    except gzip_error as error:  # type: ignore[misc]  # the stubs declare an instance
        return PageReading(kind=PageKind.OTHER, error=f"The stored copy is damaged: {error}.")
    return read_page(body, page.url, page.content_type, rules)


def parse_pages(
    database: Database,
    settings: Settings,
    shop_id: int,
    page_ids: Sequence[int],
    read: Callable[[StoredPage, Rules], PageReading] = read_stored,
    while_reading: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Parsed:
    try:
        with database.read() as db:
            shop = get_shop(db, shop_id)
            rules = rules_for(db, shop)
            pages = load_pages(db, page_ids)
    except NotFoundError:
        return Parsed()
    with while_reading():
        readings = [(page, read(page, rules)) for page in pages]
    database.retrying(lambda db: save_results(db, shop, readings, settings))
    failures = tuple(f"{page.url}: {reading.error}" for page, reading in readings if reading.error)
    return Parsed(len(readings), sum(len(reading.offers) for _, reading in readings), failures)
