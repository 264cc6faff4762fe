"""Which category a product belongs to, by its offers' breadcrumbs and titles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from catalog.categories.finder import Finder, finder_for
from catalog.categories.overrides import Overrides, load_overrides
from catalog.categories.tree import Tree, load_tree

_OVERRIDE_VOTES = 10_000
_BREADCRUMB_VOTES = 3
_TITLE_VOTES = 1


class Clue(NamedTuple):
    """What one offer says of its category."""

    shop_id: int
    breadcrumb: str | None
    title: str | None


def categories_for(db: Connection, products: Mapping[int, Sequence[Clue]]) -> dict[int, int | None]:
    """The category id of each product, or None where nothing fits."""
    tree = load_tree(db)
    overrides = load_overrides(db, {clue[0] for clues in products.values() for clue in clues})
    return {
        product_id: _elected(tree, _votes(clues, finder_for(tree), overrides, tree))
        for product_id, clues in products.items()
    }


def _votes(clues: Sequence[Clue], finder: Finder, overrides: Overrides, tree: Tree) -> Counter[int]:
    votes: Counter[int] = Counter()
    for shop_id, breadcrumb, title in clues:
        if breadcrumb and (chosen := overrides.category_of(shop_id, breadcrumb)):
            votes[chosen] += _OVERRIDE_VOTES
            continue
        filed = finder.in_breadcrumb(breadcrumb) if breadcrumb else None
        if filed:
            votes[filed] += _BREADCRUMB_VOTES
        if title and (not filed or tree.children(filed)) and (named := finder.in_title(title)):
            votes[named] += _TITLE_VOTES
    return votes


def _elected(tree: Tree, votes: Counter[int]) -> int | None:
    """A vote for a category also counts for those below it, so a title can narrow a broad breadcrumb."""
    if len(votes) <= 1:
        return next(iter(votes), None)
    favourite, most = min(votes.items(), key=lambda vote: (-vote[1], vote[0]))
    if most >= _OVERRIDE_VOTES:
        return favourite
    return min(votes, key=lambda voted: (-sum(votes[node.id] for node in tree.path(voted)), voted))
