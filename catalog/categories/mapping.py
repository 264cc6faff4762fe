"""Which category a product belongs to, by its offers' breadcrumbs and titles."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from catalog.categories.tree import load_tree


class Clue(NamedTuple):
    """What one offer says of its category."""

    shop_id: int
    breadcrumb: str | None
    title: str | None


def categories_for(db: Connection, products: Mapping[int, Sequence[Clue]]) -> dict[int, int | None]:
    """The category id of each product, or None where nothing fits."""
    known = {word: node.id for node in load_tree(db) for word in node.words}
    return {
        product_id: next(
            (known[word] for clue in clues for word in (clue[1] or "").lower().split() if word in known), None
        )
        for product_id, clues in products.items()
    }
