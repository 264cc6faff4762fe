"""The list of shops, and a page for each."""

from urllib.parse import urlsplit

from flask import Blueprint, render_template

from catalog.offers.counts import counts_of_shop, shop_counts
from catalog.offers.shown import viewpoint
from catalog.products.listings import shop_products
from catalog.shops import all_shops, get_shop
from search_web.addresses import ID
from search_web.context import current_database, current_settings

blueprint = Blueprint("shops", __name__)

_CARDS = 12


@blueprint.get("/shops")
def index() -> str:
    with current_database().read() as db:
        counts = shop_counts(db, current_settings())
        shops = [shop for shop in all_shops(db) if shop.id in counts and counts[shop.id].offers]
    shops.sort(key=lambda shop: shop.name.casefold())
    return render_template("site/shops.html", shops=shops, counts=counts)


@blueprint.get(f"/shop/<{ID}:shop_id>")
def page(shop_id: int) -> str:
    settings = current_settings()
    with current_database().read() as db:
        shop = get_shop(db, shop_id)
        counts = counts_of_shop(db, shop_id, settings)
        cards = shop_products(db, shop_id, settings, _CARDS)
        # A shop's fees are in the currency of its offers.
        offers = viewpoint(db, settings).offers_by_product(db, [card.id for card in cards[:1]])
    currencies = (each.currency for group in offers.values() for each in group if each.shop_id == shop_id)
    return render_template(
        "site/shop.html",
        shop=shop,
        host=urlsplit(shop.url).hostname if shop.url else None,
        counts=counts,
        cards=cards,
        currency=next(currencies, None),
    )
