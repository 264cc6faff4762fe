"""The list of shops, a page for each, and the links out to their offers."""

from urllib.parse import urlsplit

from flask import Blueprint, abort, redirect, render_template, request
from sqlalchemy import Connection
from werkzeug import Response

from catalog.offers.counts import count_listed_shops, count_shop_offers
from catalog.offers.views import find_outbound_link, load_pricing_context
from catalog.products.cards import ProductCard, list_shop_products
from search_web.analytics.visitors import is_shoppers_click, visitor_of
from search_web.context import current_counts, current_database, current_settings
from storage.shops import all_shops, get_shop

blueprint = Blueprint("shops", __name__)

_CARDS = 12


@blueprint.get("/shops")
def index() -> str:
    with current_database().read() as db:
        counts = count_listed_shops(db, current_settings())
        shops = [shop for shop in all_shops(db) if shop.id in counts]
    shops.sort(key=lambda shop: shop.name.casefold())
    return render_template("site/shops.html", shops=shops, counts=counts)


@blueprint.get("/shop/<id:shop_id>")
def page(shop_id: int) -> str:
    settings = current_settings()
    with current_database().read() as db:
        shop = get_shop(db, shop_id)
        counts = count_shop_offers(db, shop_id, settings)
        cards = list_shop_products(db, shop_id, settings, _CARDS)
        currency = _fee_currency(db, shop_id, cards)
    return render_template(
        "site/shop.html",
        shop=shop,
        host=urlsplit(shop.url).hostname if shop.url else None,
        counts=counts,
        cards=cards,
        currency=currency,
    )


@blueprint.get("/out/<id:offer_id>")
def to_offer(offer_id: int) -> Response:
    """Count the click and redirect to the shop. Taking an id, never a URL, keeps this from being abused."""
    with current_database().read() as db:
        link = find_outbound_link(db, offer_id)
    if link is None or not link.url.lower().startswith(("http://", "https://")):
        abort(404)
    if is_shoppers_click(request):
        current_counts().count_click(link, visitor_of(request))
    response = redirect(link.url)
    if link.is_sponsored:
        # Networks check which site a click came from. The page and its search stay unknown to them.
        response.headers["Referrer-Policy"] = "strict-origin"
    response.cache_control.no_store = True
    response.headers["X-Robots-Tag"] = "noindex, nofollow"
    return response


def _fee_currency(db: Connection, shop_id: int, cards: list[ProductCard]) -> str | None:
    """Return the currency of the shop's shipping fees, which is that of its offers."""
    offers = load_pricing_context(db, current_settings()).offers_by_product(
        db, [card.id for card in cards[:1]]
    )
    return next(
        (each.currency for group in offers.values() for each in group if each.shop_id == shop_id), None
    )
