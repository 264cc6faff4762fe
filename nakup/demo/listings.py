"""Which shop sells what, under which title and at what price."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from random import Random

from pydantic import BaseModel, ConfigDict

from catalog.offer import Availability, Condition
from nakup.demo.products import Product, all_products, read_data

_SHOPS_FOR_A_MODEL = {2: 80, 3: 13, 4: 4, 5: 3}
"""Weights. Most models are in two shops, which keeps the whole crawl short."""
_ON_SALE = 0.16
_SOLD_OUT = 0.08
_REFURBISHED = 0.2
_SELLS_REFURBISHED = ("microdata", "single_page")


class Profile(BaseModel):
    """One table of data/shops.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    key: str
    name: str
    tagline: str
    colour: str
    currency: str = "EUR"
    locale: str = "en_IE"
    per_euro: Decimal = Decimal(1)
    share: float
    markup: float
    ending: Decimal
    noun: int
    title: str
    fits_word: str = "for"
    shows_gtin: bool = True
    shipping_fee: Decimal | None = None
    free_shipping_from: Decimal | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing:
    """The truth about one offer, against which a crawl can be checked."""

    number: int
    product: Product
    title: str
    url: str = ""
    """Known once the shop has a port."""
    price: Decimal
    old_price: Decimal | None
    currency: str
    availability: Availability
    condition: Condition
    gtin: str | None
    """None where the shop does not show it."""
    changed_at: datetime = datetime(2025, 3, 3, 8, 30, tzinfo=UTC)

    @property
    def product_key(self) -> str:
        return self.product.key

    @property
    def sku(self) -> str:
        return str(self.number)

    @property
    def in_stock(self) -> bool:
        return self.availability is Availability.IN_STOCK


@cache
def profiles() -> Mapping[str, Profile]:
    return {key: Profile(key=key, **table) for key, table in read_data("shops").items()}


@cache
def opening_stock(shop_key: str) -> tuple[Listing, ...]:
    """What a shop sells when it starts."""
    first_number = Random(shop_key).randrange(10, 90) * 1000
    return tuple(
        _listing(profiles()[shop_key], product, first_number + place)
        for place, product in enumerate(all_products())
        if shop_key in _sellers(product.model_key)
    )


def worded_title(profile: Profile, product: Product) -> str:
    """The product's title in a shop's own words."""
    options = dict(product.options)
    if profile.locale == "sl_SI" and "Colour" in options:
        options["Colour"] = read_data("products")["colours"][options["Colour"]]["slovene"]
    title = profile.title.format(
        brand=product.brand,
        brand_capitals=product.brand.upper(),
        model=product.model,
        noun=product.nouns[profile.noun],
        fits=f"{profile.fits_word} {product.fits}" if product.fits else "",
        code=product.code or "",
        options=", ".join(options.values()),
    )
    return " ".join(title.split()).replace(" ,", ",")


@cache
def _sellers(model_key: str) -> tuple[str, ...]:
    chance = Random(f"sellers {model_key}")
    [count] = chance.choices(list(_SHOPS_FOR_A_MODEL), list(_SHOPS_FOR_A_MODEL.values()))
    return tuple(sorted(profiles(), key=lambda key: chance.expovariate(profiles()[key].share))[:count])


def _shelf_price(profile: Profile, product: Product, factor: float) -> Decimal:
    amount = product.list_price * profile.per_euro * Decimal(factor)
    return int(amount) + profile.ending


def _listing(profile: Profile, product: Product, number: int) -> Listing:
    chance = Random(f"{profile.key} {product.key}")
    level = profile.markup * Random(f"{profile.key} {product.model_key}").uniform(0.93, 1.08)
    refurbished = (
        product.sold_refurbished and profile.key in _SELLS_REFURBISHED and chance.random() < _REFURBISHED
    )
    regular = _shelf_price(profile, product, level * (0.72 if refurbished else 1))
    on_sale = not refurbished and chance.random() < _ON_SALE
    price = _shelf_price(profile, product, level * chance.uniform(0.75, 0.9)) if on_sale else regular
    title = worded_title(profile, product)
    if "{options}" not in profile.title:
        title += " - " + " / ".join(product.options.values())
    return Listing(
        number=number,
        product=product,
        title=f"{title} (refurbished)" if refurbished else title,
        price=price,
        old_price=regular if price < regular else None,
        currency=profile.currency,
        availability=Availability.OUT_OF_STOCK if chance.random() < _SOLD_OUT else Availability.IN_STOCK,
        condition=Condition.REFURBISHED if refurbished else Condition.NEW,
        gtin=product.gtin if profile.shows_gtin else None,
    )
