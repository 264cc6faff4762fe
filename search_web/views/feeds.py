"""Atom feeds of a product's prices, of a saved search and of the day's drops."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from flask import Blueprint, Response, request, url_for

from catalog.clock import utc_now
from catalog.products.cards import ProductCard
from catalog.products.listings import price_drops
from catalog.search.query import SearchQuery
from catalog.search.service import search
from search_web.addresses import ID, path_with, product_path
from search_web.context import current_database, current_settings
from search_web.feed_entries import FeedEntry, card_entry, change_entry
from search_web.invented import invented_drops
from search_web.language import gettext as _
from search_web.views.product import load_product
from search_web.xml_files import xml_file

blueprint = Blueprint("feeds", __name__, url_prefix="/feeds")

_ENTRIES = 50


@blueprint.get(f"/product/<{ID}:product_id>.atom")
def product(product_id: int) -> Response:
    found = load_product(product_id)
    entries = (change_entry(found, change) for change in found.changes[-_ENTRIES:])
    return _feed(found.title, request.path, product_path(found.id, found.title), entries)


@blueprint.get("/search.atom")
def saved_search() -> Response:
    query = SearchQuery.from_arguments(request.args)
    with current_database().read() as db:
        results = search(db, replace(query, page=1, limit=_ENTRIES), current_settings())
    # Someone who waits for a product is not told of those that only resemble it.
    cards = [] if results.dropped else [card for card in results.cards if card.id not in results.near_ids]
    title = _("Results for “%(text)s”") % {"text": query.text} if query.text else _("Products")
    own, page = (path_with(endpoint, query.arguments()) for endpoint in (".saved_search", "results.page"))
    return _feed(title, own, page, _card_entries(cards))


@blueprint.get("/drops.atom")
def drops() -> Response:
    with current_database().read() as db:
        cards = price_drops(db, current_settings(), _ENTRIES, within=timedelta(days=1))
    return _feed(_("Price drops"), request.path, url_for("results.page", sort="drop"), _card_entries(cards))


def _card_entries(cards: list[ProductCard]) -> list[FeedEntry]:
    with current_database().read() as db:
        invented = invented_drops(db, cards)
    return [card_entry(card, card.id in invented) for card in cards]


def _feed(title: str, own_path: str, page_path: str, entries: Iterable[FeedEntry]) -> Response:
    newest_first = sorted(entries, key=lambda entry: entry.updated, reverse=True)
    today = utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
    return xml_file(
        "site/atom.xml",
        "application/atom+xml",
        title=title,
        own_path=own_path,
        page_path=page_path,
        entries=newest_first,
        updated=newest_first[0].updated if newest_first else today,
    )
