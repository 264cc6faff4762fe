"""The invented products, spelled out from data/products.toml."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.resources import files
from itertools import product as combinations
from random import Random
from typing import Any

from anyascii import anyascii

from catalog.gtin import check_digit

_GS1_PREFIXES = ("383", "400", "500", "570", "730", "800", "871")


@dataclass(frozen=True, slots=True, kw_only=True)
class Product:
    """One thing with one barcode: a model in one colour and size."""

    key: str
    model_key: str
    """Shared by the colours and sizes of a model."""
    kind: str
    department: str
    nouns: tuple[str, ...]
    brand: str
    model: str
    code: str | None
    gtin: str
    fits: str | None
    """The model that this is an accessory for."""
    options: Mapping[str, str]
    attributes: Mapping[str, str]
    description: str
    list_price: Decimal
    """In euros."""
    sold_refurbished: bool
    paint: str
    style: int
    """Which of its kind's drawings shows it."""

    @property
    def picture_name(self) -> str:
        return slug(f"{self.model_key} {self.options.get('Colour', '')}")


@cache
def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads((files("nakup.demo") / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", anyascii(text).lower()))


@cache
def all_products() -> tuple[Product, ...]:
    """The same products, in the same order, on every run."""
    return tuple(
        product
        for name, kind in read_data("products")["kinds"].items()
        for style, series in enumerate(kind["series"])
        for tier in range(len(kind["prices"]))
        for product in _variants(name, kind, series, style, tier)
    )


def _model_name(kind: Mapping[str, Any], series: str, tier: int) -> str:
    line = series.partition(" ")[2]
    if "fits" in kind or not kind.get("numbered", True):
        return line
    chance = Random(series)
    return f"{line} {(chance.randint(2, 5) + 2 * tier) * chance.choice((1, 10, 100))}"


def _fitted_model(kind: Mapping[str, Any], brand: str) -> str | None:
    if "fits" not in kind:
        return None
    host = read_data("products")["kinds"][kind["fits"]]
    series = next(series for series in host["series"] if series.startswith(brand))
    return _model_name(host, series, len(host["prices"]) - 1)


def _gtin(brand: str, key: str) -> str:
    maker = Random(brand)
    digits = f"{maker.choice(_GS1_PREFIXES)}{maker.randrange(10**4):04}{Random(key).randrange(10**5):05}"
    return digits + check_digit(digits)


def _variants(name: str, kind: Mapping[str, Any], series: str, style: int, tier: int) -> Iterator[Product]:
    brand, model = series.partition(" ")[0], _model_name(kind, series, tier)
    chance = Random(f"{brand} {model}")
    palette = read_data("products")["colours"]
    packaging = chance.choice([colour for colour in palette if colour not in ("White", "Silver")])
    colours = chance.sample(kind["colours"], kind.get("colours_each", 1)) if "colours" in kind else [""]
    price = kind["prices"][tier] * chance.uniform(0.85, 1.2)
    stem = f"{brand[0]}{model[0]}-{chance.randint(11, 98)}{tier}{chance.choice('0258')}"
    attributes = {label: values[tier] for label, values in kind["attributes"].items()}
    facts = " ".join(f"{label}: {value}." for label, value in attributes.items())
    for colour, (size, factor) in combinations(colours, kind.get("sizes", {"": 1}).items()):
        key = slug(f"{brand} {model} {size} {colour}")
        options = {kind.get("size_name", ""): size, "Colour": colour}
        suffix = (colour[:1] + colour[-1:]).upper() + re.sub(r"\D", "", size)
        yield Product(
            key=key,
            model_key=slug(f"{brand} {model}"),
            kind=name,
            department=kind["department"],
            nouns=tuple(kind["nouns"]),
            brand=brand,
            model=model,
            code=stem + (suffix if colour else f"X{suffix}") if kind.get("numbered", True) else None,
            gtin=_gtin(brand, key),
            fits=_fitted_model(kind, brand),
            options={label: value for label, value in options.items() if value},
            attributes=attributes,
            description=f"{kind['about']} {facts}",
            list_price=Decimal(f"{price * factor:.2f}"),
            sold_refurbished=kind.get("refurbished", False),
            paint=palette[colour or packaging]["paint"],
            style=style,
        )
