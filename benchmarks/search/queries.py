"""The mix of queries. Each is made from a product drawn at random, so common words are asked for often."""

import random
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.search.catalogue import Product, block_at

Arguments = dict[str, str]


class Query(NamedTuple):
    kind: str
    arguments: Arguments
    """As in the URL."""


def _words(item: Product) -> list[str]:
    return [word for word in item.title.split() if word != "for" and word != item.code]


def _rare(rng: random.Random, item: Product) -> Arguments:
    return {"q": f"{item.brand} {item.code}" if item.code else " ".join(_words(item)[:3])}


def _common(rng: random.Random, item: Product) -> Arguments:
    return {"q": item.kind}


def _many_words(rng: random.Random, item: Product) -> Arguments:
    """Half of them have a word from another product, and so match nothing in full."""
    stray = [_words(rng.choice(block_at(0)))[1]] if rng.random() < 0.5 else []
    return {"q": " ".join([*_words(item)[1:][-4:], item.brand, *stray])}


def _misspelt(rng: random.Random, item: Product) -> Arguments:
    word, place = item.kind, rng.randrange(1, len(item.kind) - 1)
    swapped = word[:place] + word[place + 1] + word[place] + word[place + 2 :]
    return {"q": rng.choice([swapped, f"{item.brand} {word[:place]}{word[place + 1 :]}"])}


def _filtered(rng: random.Random, item: Product) -> Arguments:
    best = item.offers[0]
    filters = [
        {"brand": item.brand},
        {"shop": str(best.shop_id), "in_stock": "1"},
        {"min_price": str(best.cents // 200), "max_price": str(best.cents // 100 + 1)},
        {"category": str(item.category_id), "in_stock": "1"},
    ]
    return {"q": item.kind, **rng.choice(filters)}


def _price_sorted(rng: random.Random, item: Product) -> Arguments:
    return {"q": item.kind, "sort": "price"}


KINDS: dict[str, Callable[[random.Random, Product], Arguments]] = {
    "rare": _rare,
    "common": _common,
    "many_words": _many_words,
    "misspelt": _misspelt,
    "filtered": _filtered,
    "price_sorted": _price_sorted,
}


def query_mix(of_each_kind: int, seed: int) -> list[Query]:
    rng, items = random.Random(seed), block_at(0)
    mix = [
        Query(kind, make(rng, rng.choice(items))) for kind, make in KINDS.items() for _ in range(of_each_kind)
    ]
    rng.shuffle(mix)
    return mix
