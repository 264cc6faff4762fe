"""A shop that marks up its pages with microdata, related products included, and gzips its sitemap."""

import gzip
from collections.abc import Mapping
from typing import Any, ClassVar

from nakup.demo.listings import Listing
from nakup.demo.messages import Request, Response
from nakup.demo.products import slug
from nakup.demo.storefronts.base import Storefront, View
from nakup.demo.storefronts.schema_org import offer_markup


class Microdata(Storefront):
    image_folder = "/media/image"
    disallowed = ("/checkout/", "/account/", "/*?order=")
    cart_path = "/checkout/cart"
    sitemap_path = "/sitemap.xml"
    list_options: ClassVar[Mapping[str, str]] = {
        "Lowest price": "order=price-asc",
        "In stock": "filter=stock",
    }

    def routes(self) -> dict[str, View]:
        return {
            r"/[\w-]+/\d+": self.product,
            r"/c/[\w-]+/": self.department,
            r"/sitemap\.xml": self.sitemap_index("/sitemap/products-1.xml.gz"),
            r"/sitemap/products-1\.xml\.gz": self.gzipped_sitemap,
        }

    def product_path(self, listing: Listing) -> str:
        return f"/{listing.product.key}/{listing.number}"

    def department_path(self, department: str) -> str:
        return f"/c/{slug(department)}/"

    def markup(self, listing: Listing) -> dict[str, Any]:
        return offer_markup(listing)

    def gzipped_sitemap(self, request: Request) -> Response:
        return Response(gzip.compress(self.sitemap(request).body, mtime=0), "application/gzip")
