"""A feed for each invented shop. Two in five of its products are also sold by an earlier shop."""

import csv
import random
from pathlib import Path

from benchmarks.goods import as_sold
from benchmarks.search.catalogue import block_at

OFFERS_A_SHOP = 5000

_BLOCK = 1000
_OWN_BLOCKS = 3
_COLUMNS = "id title description link image_link price sale_price availability brand gtin mpn product_type"


def write_feed(folder: Path, number: int) -> Path:
    rng, first = random.Random(number), number * _OWN_BLOCKS
    shared = OFFERS_A_SHOP // _BLOCK - _OWN_BLOCKS
    earlier = range(first) if number else range(_OWN_BLOCKS, _OWN_BLOCKS + shared)
    origin, path = f"https://shop{number}.example", folder / f"shop{number}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS.split())
        for block in *range(first, first + _OWN_BLOCKS), *rng.sample(earlier, shared):
            for product in block_at(block * _BLOCK):
                good = as_sold(product, rng)
                writer.writerow(
                    [
                        good.sku,
                        good.title,
                        good.description,
                        f"{origin}/product/{good.sku}",
                        f"{origin}/media/{good.sku}.jpg",
                        f"{good.old_price or good.price} EUR",
                        f"{good.price} EUR" if good.old_price else "",
                        "in_stock" if good.in_stock else "out_of_stock",
                        good.brand,
                        good.gtin,
                        good.mpn,
                        f"Department {product.category_id} > {product.kind}",
                    ]
                )
    return path
