"""A product as schema.org describes it, for search engines."""

from typing import Any

from catalog.money import amount_text
from catalog.products.detail import ProductDetail
from search_web.addresses import absolute, product_path


def product_markup(product: ProductDetail) -> dict[str, Any]:
    """Its prices are those that the page ranks: new, to be had, and confirmed lately."""
    values = {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": product.title,
        "url": absolute(product_path(product.id, product.title)),
        "image": product.thumbnail and absolute(product.thumbnail),
        "description": product.description,
        "brand": product.brand and {"@type": "Brand", "name": product.brand},
        "gtin": product.gtin,
        "mpn": product.mpn,
        "offers": _aggregate_offer(product),
    }
    return {name: value for name, value in values.items() if value}


def _aggregate_offer(product: ProductDetail) -> dict[str, Any] | None:
    offers = [offer for offer in product.offers if offer.competes]
    prices = [offer.site_price for offer in offers if offer.site_price is not None]
    if not prices:
        return None
    aggregate = {
        "@type": "AggregateOffer",
        "lowPrice": amount_text(min(prices), product.currency),
        "highPrice": amount_text(max(prices), product.currency),
        "priceCurrency": product.currency,
        "offerCount": len(prices),
        "itemCondition": "https://schema.org/NewCondition",
    }
    is_in_stock = any(offer.availability == "in_stock" for offer in offers)
    return aggregate | ({"availability": "https://schema.org/InStock"} if is_in_stock else {})
