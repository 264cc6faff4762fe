"""A listing in schema.org's words."""

from typing import Any

from catalog.offer import Condition
from nakup.demo.listings import Listing

CONTEXT = {"@context": "https://schema.org/"}


def offer_markup(listing: Listing) -> dict[str, Any]:
    condition = "New" if listing.condition is Condition.NEW else "Refurbished"
    return {
        "@type": "Offer",
        "url": listing.url,
        "price": str(listing.price),
        "priceCurrency": listing.currency,
        "availability": f"https://schema.org/{'InStock' if listing.in_stock else 'OutOfStock'}",
        "itemCondition": f"https://schema.org/{condition}Condition",
    }


def product_markup(listing: Listing, image_url: str) -> dict[str, Any]:
    product = listing.product
    markup = {
        "@type": "Product",
        "name": listing.title,
        "description": product.description,
        "image": image_url,
        "brand": {"@type": "Brand", "name": product.brand},
        "sku": listing.sku,
        "mpn": product.code,
        "gtin13": listing.gtin,
        "offers": offer_markup(listing),
    }
    return {name: value for name, value in markup.items() if value}


def breadcrumb_markup(urls_by_name: dict[str, str]) -> dict[str, Any]:
    crumbs = [
        {"@type": "ListItem", "position": place, "name": name, "item": url}
        for place, (name, url) in enumerate(urls_by_name.items(), 1)
    ]
    return {"@type": "BreadcrumbList", "itemListElement": crumbs}
