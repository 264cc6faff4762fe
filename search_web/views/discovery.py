"""What search engines and browsers read: robots.txt, ads.txt, the sitemap and the OpenSearch description."""

from flask import Blueprint, Response, abort, render_template, url_for

from catalog.categories.tree import load_tree
from catalog.offers.counts import count_catalogue, count_listed_shops
from catalog.products.cards import last_product_id, list_sitemap_products
from search_web.context import current_database, current_settings
from search_web.responses import xml_response
from search_web.urls import category_path, product_path
from storage.site_pages import load_ads_txt

blueprint = Blueprint("discovery", __name__)

IDS_PER_SITEMAP = 5000

_PAGES = ("home.page", "shops.index", "about.ranking", "about.privacy", "about.contact", "bot.page")


@blueprint.get("/robots.txt")
def robots() -> Response:
    return Response(render_template("site/robots.txt"), mimetype="text/plain")


@blueprint.get("/ads.txt")
def ads() -> Response:
    with current_database().read() as db:
        text = load_ads_txt(db) or abort(404)
    return Response(f"{text}\n", mimetype="text/plain")


@blueprint.get("/opensearch.xml")
def opensearch() -> Response:
    return xml_response("site/opensearch.xml", "application/opensearchdescription+xml")


@blueprint.get("/sitemap.xml")
def sitemap() -> Response:
    parts = [url_for(".product_sitemap", part=part) for part in _product_parts()]
    return xml_response("site/sitemap_index.xml", "application/xml", paths=[url_for(".page_sitemap"), *parts])


@blueprint.get("/sitemap-pages.xml")
def page_sitemap() -> Response:
    return xml_response("site/sitemap.xml", "application/xml", pages=[(path, None) for path in _page_paths()])


@blueprint.get("/sitemap-products-<id:part>.xml")
def product_sitemap(part: int) -> Response:
    """List the products of one range of ids, which takes one indexed query however large the catalogue."""
    if part not in _product_parts():
        abort(404)
    with current_database().read() as db:
        entries = list_sitemap_products(db, (part - 1) * IDS_PER_SITEMAP + 1, part * IDS_PER_SITEMAP)
    pages = [(product_path(entry.id, entry.title), entry.changed_at) for entry in entries]
    return xml_response("site/sitemap.xml", "application/xml", pages=pages)


def _page_paths() -> list[str]:
    """Return the fixed pages, and those of the shops and categories that have offers."""
    settings = current_settings()
    with current_database().read() as db:
        shop_ids = count_listed_shops(db, settings)
        tree = load_tree(db, settings.language)
        categories = {node.id for key in count_catalogue(db, settings).by_category for node in tree.path(key)}
    return [
        *map(url_for, _PAGES),
        *(url_for("shops.page", shop_id=shop_id) for shop_id in sorted(shop_ids)),
        *(category_path(tree.require(category_id)) for category_id in sorted(categories)),
    ]


def _product_parts() -> range:
    with current_database().read() as db:
        return range(1, (last_product_id(db) - 1) // IDS_PER_SITEMAP + 2)
