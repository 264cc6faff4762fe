"""A running demo shop: its stock, its log of requests, and ways to change it."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from urllib.parse import parse_qsl

from nakup.demo.listings import Listing, Profile, opening_stock
from nakup.demo.messages import Request, Response
from nakup.demo.storefronts.base import Storefront
from nakup.demo.storefronts.foreign import Foreign
from nakup.demo.storefronts.microdata import Microdata
from nakup.demo.storefronts.shopify import Shopify
from nakup.demo.storefronts.single_page import SinglePage
from nakup.demo.storefronts.tables import Tables
from nakup.demo.storefronts.woocommerce import WooCommerce

_STOREFRONTS: dict[str, type[Storefront]] = {
    "shopify": Shopify,
    "woocommerce": WooCommerce,
    "microdata": Microdata,
    "foreign": Foreign,
    "single_page": SinglePage,
    "tables": Tables,
}


class DemoShop:
    def __init__(self, profile: Profile, origin: str) -> None:
        self.key = profile.key
        self.name = profile.name
        self.url = f"{origin}/"
        self.currency = profile.currency
        self.shipping_fee = profile.shipping_fee
        self.free_shipping_from = profile.free_shipping_from
        rule_file = files("nakup.demo") / "rules" / f"{self.key}.toml"
        self.rules = rule_file.read_text(encoding="utf-8") if rule_file.is_file() else None
        self.requests: list[str] = []
        """The path and query of every request, in order."""
        self._stock = {listing.number: listing for listing in opening_stock(self.key)}
        self._storefront = _STOREFRONTS[self.key](profile, origin, self._stock)
        for listing in self.listings:
            self._stock[listing.number] = replace(listing, url=origin + self._storefront.offer_path(listing))

    @property
    def listings(self) -> list[Listing]:
        """Every offer as it stands now."""
        return list(self._stock.values())

    def set_price(self, listing: Listing, price: Decimal | str, old_price: Decimal | None = None) -> Listing:
        """Reprice an offer; it is on sale only if `old_price` is given."""
        return self._store(replace(self._stock[listing.number], price=Decimal(price), old_price=old_price))

    def remove(self, listing: Listing) -> None:
        """Take an offer off every page. Its own page answers 404 unless other variants share it."""
        del self._stock[listing.number]

    def respond(self, target: str) -> Response:
        self.requests.append(target)
        path, _, query = target.partition("?")
        return self._storefront.respond(Request(path, dict(parse_qsl(query))))

    def _store(self, listing: Listing) -> Listing:
        self._stock[listing.number] = replace(listing, changed_at=datetime.now(UTC))
        return self._stock[listing.number]
