"""Quick ways to put offers and pages into a test's database."""

import json
from decimal import Decimal

from catalog.ingest.batch import OfferBatch
from catalog.ingest.store import ingest_offers
from catalog.offers.model import Availability, Offer, OfferSource
from catalog.publish import publish_all
from common.clock import utc_now
from common.compression import gzip_body
from common.text import digest_of
from storage.pages import FetchedPage, store_pages


def sell(database, settings, shop, title, price, availability=Availability.IN_STOCK, **fields):
    """The shop's feed offers this now, and the site shows it."""
    url = f"{shop.url}p/{digest_of(title)}"
    offer = Offer(
        title=title, url=url, price=Decimal(price), currency="EUR", availability=availability, **fields
    )
    with database.write() as db:
        ingest_offers(db, shop, [OfferBatch([offer], OfferSource.FEED, utc_now())], settings)
    publish_all(database, settings)


def product_page(title, price):
    markup = {"@type": "Product", "name": title, "offers": {"price": price, "priceCurrency": "EUR"}}
    return (
        f'<html lang="en"><script type="application/ld+json">{json.dumps(markup)}</script>'
        f'<h1>{title}</h1><p class="price">€{price}</p><button>Add to cart</button></html>'
    )


def store_page(database, shop, url_id, html, fetched_at=None):
    """As the crawler would. Returns the page's id."""
    page = FetchedPage(
        url_id=url_id,
        url=f"{shop.url}item/{url_id}",
        headers={"content-type": "text/html; charset=utf-8"},
        gzipped=gzip_body(html.encode()),
        body_hash=digest_of(html),
        fetched_at=fetched_at or utc_now(),
    )
    with database.write() as db:
        return store_pages(db, shop.id, [page])[0]
