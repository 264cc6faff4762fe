"""Writes the shops as gzipped files, a folder for each loopback address."""

import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.crawl.theme import TILES, Markup, Theme, path_of
from benchmarks.goods import Good, as_sold
from benchmarks.search.catalogue import Product, products, words
from common.compression import gzip_body

# The peers make no thumbnails, so the pictures are closed to all.
CLOSED_PATHS = ("/cart", "/account", "/search", "/media")
ELSEWHERE = "127.0.0.1"
"""The host of outward links, which nobody should follow."""

_DEPARTMENTS = 16
_REDUCED = Decimal("0.95")
_MARKUPS = [Markup.JSON_LD] * 7 + [Markup.MICRODATA] * 2 + [Markup.NONE]


class Found(NamedTuple):
    """What every contender must read from a product page."""

    url: str
    title: str
    price: Decimal
    currency: str
    in_stock: bool


class Shop(NamedTuple):
    host: str
    url: str
    pages: int
    page_bytes: int
    offers: list[Found]


class Repricing(Enum):
    """Which pages show it when a tenth of the prices change."""

    OWN_PAGES = "own-pages"
    """The product's page and the lists. Suggestions on other pages stay, as if cached or drawn by scripts."""
    ALL_PAGES = "all-pages"
    """The suggestions too, which changes nine pages in ten."""


def host_of(number: int) -> str:
    """An address for each shop, since Nakup caps the requests in flight to one address."""
    return f"127.1.{number // 250}.{number % 250 + 1}"


def write_shops(
    folder: Path, port: int, shops: int, products_each: int, repricing: Repricing | None = None
) -> list[Shop]:
    """On average a product is sold by two shops. `repricing` changes shops that are written already."""
    write = partial(_write_shop, folder, port, products_each, max(2, shops // 2) * products_each, repricing)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        return list(processes.map(write, range(shops)))


def _write_shop(
    folder: Path, port: int, count: int, out_of: int, repricing: Repricing | None, number: int
) -> Shop:
    host = host_of(number)
    origin, rng = f"http://{host}:{port}", random.Random(number)
    goods = [as_sold(product, rng) for product in rng.sample(_all_products(out_of), count)]
    if repricing:
        goods[::10] = [good._replace(price=round(good.price * _REDUCED, 2)) for good in goods[::10]]
    changed = ("/category/", *map(path_of, goods[::10]))
    names = rng.sample(words().kinds.items, _DEPARTMENTS)
    departments = {name: goods[place::_DEPARTMENTS] for place, name in enumerate(names)}
    theme = Theme(origin, f"http://{ELSEWHERE}:{port}", _MARKUPS[number % len(_MARKUPS)], departments)
    for part in "product", "category", "info":
        (folder / host / part).mkdir(parents=True, exist_ok=True)
    closed = "".join(f"Disallow: {path}\n" for path in CLOSED_PATHS)
    (folder / host / "robots.txt").write_text(f"User-agent: *\n{closed}")
    sizes = []
    for path, text in _pages(theme, departments, goods, rng):
        body = text.encode()
        sizes.append(len(body))
        file, gzipped = folder / host / f"{path[1:] or 'index.html'}.gz", gzip_body(body)
        may_change = repricing is not Repricing.OWN_PAGES or path == "/" or path.startswith(changed)
        # nginx makes the ETag from the file's time, so a page that has not changed is not touched.
        if not repricing or (may_change and file.read_bytes() != gzipped):
            file.write_bytes(gzipped)
    offers = [Found(origin + path_of(good), good.title, good.price, "EUR", good.in_stock) for good in goods]
    return Shop(host, f"{origin}/", len(sizes), sum(sizes), offers)


@cache
def _all_products(count: int) -> list[Product]:
    return list(chain.from_iterable(products(count)))


def _pages(
    theme: Theme, departments: dict[str, list[Good]], goods: list[Good], rng: random.Random
) -> Iterator[tuple[str, str]]:
    yield "/", theme.list_page("/", "Welcome", goods[:TILES], [])
    yield from theme.info_pages(goods[:TILES]).items()
    for name, own in departments.items():
        starts = range(0, len(own), TILES)
        paths = [f"/category/{name}{f'-page-{start // TILES + 1}' if start else ''}.html" for start in starts]
        for place, (start, path) in enumerate(zip(starts, paths, strict=True)):
            # A short list is filled up with suggestions.
            shown = (own[start : start + TILES] + rng.sample(goods, TILES))[:TILES]
            yield path, theme.list_page(path, name.title(), shown, paths[max(0, place - 2) : place + 3])
        for good in own:
            yield path_of(good), theme.product_page(good, name, rng.sample(goods, TILES))
