"""A shop in the manner of Shopify: variants share a page, and /products.json lists them without barcodes."""

from collections.abc import Mapping
from html import escape
from typing import Any, ClassVar
from zlib import crc32

from nakup.demo.listings import Listing, worded_title
from nakup.demo.messages import Request, Response, json_response
from nakup.demo.products import slug
from nakup.demo.storefronts.base import Storefront, View, page_of
from nakup.demo.storefronts.schema_org import CONTEXT, product_markup

_VARIANT_IDS = 44_100_000_000_000
_LARGEST_PAGE = 250


class Shopify(Storefront):
    image_folder = "/cdn/shop/files"
    disallowed = ("/cart", "/checkout", "/account", "/search", "/collections/*sort_by*")
    sitemap_path = "/sitemap.xml"
    list_options: ClassVar[Mapping[str, str]] = {
        "Lowest price": "sort_by=price-ascending",
        "In stock": "filter.v.availability=1",
    }

    def routes(self) -> dict[str, View]:
        return {
            r"/products\.json": self.catalogue,
            r"(/collections/[\w-]+)?/products/[\w-]+": self.product,
            r"/collections/[\w-]+": self.department,
            r"/sitemap\.xml": self.sitemap_index("/sitemap_products_1.xml?from=1&to=9999999999"),
            r"/sitemap_products_1\.xml": lambda ask: self.sitemap(ask) if "from" in ask.query else None,
        }

    def product_path(self, listing: Listing) -> str:
        return f"/products/{listing.product.model_key}"

    def department_path(self, department: str) -> str:
        return f"/collections/{slug(department)}"

    def offer_path(self, listing: Listing) -> str:
        if len(self._variants(listing.product.model_key)) == 1:
            return self.product_path(listing)
        return f"{self.product_path(listing)}?variant={self.variant_id(listing)}"

    def card_path(self, listing: Listing, place: int, related: bool) -> str:
        if related:
            return f"{self.product_path(listing)}?pr_prod_strat=jac&pr_seq=uniform&pr_rec_pid={place}"
        return self.department_path(listing.product.department) + self.product_path(listing)

    def card_title(self, listing: Listing) -> str:
        return worded_title(self.profile, listing.product)

    def add_to_cart_path(self, listing: Listing) -> str:
        return f"/cart?add={self.variant_id(listing)}"

    def variant_id(self, listing: Listing) -> int:
        return _VARIANT_IDS + listing.number

    def cards(self) -> list[Listing]:
        firsts: dict[str, Listing] = {}
        for listing in self.listings():
            firsts.setdefault(listing.product.model_key, listing)
        return list(firsts.values())

    def product(self, request: Request) -> Response | None:
        variants = self._variants(request.path.rpartition("/")[2])
        if not variants:
            return None
        listing = next(
            (v for v in variants if self.variant_id(v) == request.number("variant", 0)), variants[0]
        )
        markup = CONTEXT | {
            "@type": "ProductGroup",
            "name": self.card_title(listing),
            "url": self.origin + self.product_path(listing),
            "brand": {"@type": "Brand", "name": listing.product.brand},
            "category": listing.product.department,
            "hasVariant": [product_markup(v, self.origin + self.image_path(v)) for v in variants],
        }
        return self.page("product.html", listing=listing, variants=variants, markup=markup)

    def catalogue(self, request: Request) -> Response:
        size = min(request.number("limit", 30), _LARGEST_PAGE)
        cards = page_of(self.cards(), request.number("page", 1), size)
        return json_response({"products": [self._product_json(card) for card in cards]})

    def _variants(self, handle: str) -> list[Listing]:
        return [listing for listing in self.listings() if listing.product.model_key == handle]

    def _product_json(self, card: Listing) -> dict[str, Any]:
        product = card.product
        variants = self._variants(product.model_key)
        images = dict.fromkeys(self.origin + self.image_path(variant) for variant in variants)
        return {
            "id": crc32(product.model_key.encode()),
            "title": self.card_title(card),
            "handle": product.model_key,
            "body_html": f"<p>{escape(product.description)}</p>",
            "updated_at": max(variant.changed_at for variant in variants).isoformat(timespec="seconds"),
            "vendor": product.brand,
            "product_type": product.department,
            "tags": [product.nouns[0]],
            "variants": [self._variant_json(variant) for variant in variants],
            "images": [{"position": place, "src": url} for place, url in enumerate(images, 1)],
            "options": [
                {
                    "name": name,
                    "position": place,
                    "values": list(dict.fromkeys(variant.product.options[name] for variant in variants)),
                }
                for place, name in enumerate(product.options, 1)
            ],
        }

    def _variant_json(self, listing: Listing) -> dict[str, Any]:
        values = dict(enumerate(listing.product.options.values(), 1))
        return {
            "id": self.variant_id(listing),
            "title": " / ".join(values.values()),
            **{f"option{place}": values.get(place) for place in (1, 2, 3)},
            "sku": listing.sku,
            "available": listing.in_stock,
            "price": str(listing.price),
            "compare_at_price": str(listing.old_price) if listing.old_price else None,
            "featured_image": {"src": self.origin + self.image_path(listing)},
        }
