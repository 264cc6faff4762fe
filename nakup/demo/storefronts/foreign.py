"""A British shop with prices in pounds, no sitemap, and tracking parameters on its own links."""

from collections.abc import Mapping
from typing import Any, ClassVar

from nakup.demo.listings import Listing
from nakup.demo.products import slug
from nakup.demo.storefronts.base import Storefront, View
from nakup.demo.storefronts.schema_org import CONTEXT, product_markup


class Foreign(Storefront):
    image_folder = "/assets/products"
    disallowed = ("/basket", "/*?sort=")
    cart_path = "/basket"
    list_options: ClassVar[Mapping[str, str]] = {"Lowest price": "sort=price", "In stock": "filter=available"}

    def routes(self) -> dict[str, View]:
        return {r"/p/[\w-]+\.html": self.product, r"/shop/[\w-]+": self.department}

    def product_path(self, listing: Listing) -> str:
        return f"/p/{listing.product.key}.html"

    def department_path(self, department: str) -> str:
        return f"/shop/{slug(department)}"

    def card_path(self, listing: Listing, place: int, related: bool) -> str:
        source = "carousel" if related else "grid"
        return f"{self.product_path(listing)}?utm_source={source}&utm_content={place}#details"

    def markup(self, listing: Listing) -> dict[str, Any]:
        return CONTEXT | product_markup(listing, self.origin + self.image_path(listing))
