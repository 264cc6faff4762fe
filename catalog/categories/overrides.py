"""The operator's word on where a shop's breadcrumb belongs."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select

from catalog import limits
from catalog.categories.finder import finder_for, steps_of
from catalog.categories.tree import load_tree
from catalog.db.columns import digest_of
from catalog.db.statements import chunks, lock, upsert
from catalog.db.tables.categories import category_override
from catalog.db.tables.offers import offer
from catalog.errors import InputError
from catalog.shops import get_shop
from catalog.stale_products import mark_products_of

Steps = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Overrides:
    by_shop: dict[int, dict[Steps, int]]

    def category_of(self, shop_id: int, breadcrumb: str) -> int | None:
        """An override also holds below its breadcrumb. The longest that fits wins."""
        known = self.by_shop.get(shop_id)
        if not known:
            return None
        steps = _steps(breadcrumb)
        starts = (steps[:count] for count in range(len(steps), 0, -1))
        return next((known[start] for start in starts if start in known), None)


@dataclass(frozen=True, slots=True)
class ShopBreadcrumb:
    breadcrumb: str
    offers: int
    category_id: int | None
    """Where the breadcrumb alone leads."""
    is_override: bool


def load_overrides(db: Connection, shop_ids: Collection[int]) -> Overrides:
    by_shop: dict[int, dict[Steps, int]] = {}
    for chunk in chunks(shop_ids):
        for row in db.execute(select(category_override).where(category_override.c.shop_id.in_(chunk))):
            by_shop.setdefault(row.shop_id, {})[_steps(row.breadcrumb)] = row.category_id
    return Overrides(by_shop)


def shop_breadcrumbs(db: Connection, shop_id: int, limit: int = 200) -> list[ShopBreadcrumb]:
    """The shop's most used breadcrumbs, then any others that have an override."""
    used = (
        select(offer.c.category, func.count())
        .where(offer.c.shop_id == shop_id, offer.c.status == "active", offer.c.category.is_not(None))
        .group_by(offer.c.category)
        .order_by(func.count().desc(), offer.c.category)
    )
    counts = {row[0]: row[1] for row in db.execute(used.limit(limit))}
    shown = set(map(_steps, counts))
    overridden = db.scalars(
        select(category_override.c.breadcrumb).where(category_override.c.shop_id == shop_id)
    )
    counts |= {breadcrumb: 0 for breadcrumb in sorted(overridden) if _steps(breadcrumb) not in shown}
    overrides, finder = load_overrides(db, [shop_id]), finder_for(load_tree(db))
    return [
        ShopBreadcrumb(
            breadcrumb,
            offers,
            overrides.category_of(shop_id, breadcrumb) or finder.in_breadcrumb(breadcrumb),
            _steps(breadcrumb) in overrides.by_shop.get(shop_id, ()),
        )
        for breadcrumb, offers in counts.items()
    ]


def set_override(db: Connection, shop_id: int, breadcrumb: str, category_id: int | None) -> None:
    """None removes the override. The shop's products are mapped again."""
    lock(db, "categories")
    get_shop(db, shop_id)
    steps = _steps(breadcrumb)
    if not steps or len(breadcrumb) > limits.CATEGORY_LENGTH:
        raise InputError(f"A breadcrumb needs 1 to {limits.CATEGORY_LENGTH} characters.")
    key = {"shop_id": shop_id, "digest": digest_of(" > ".join(steps))}
    if category_id is None:
        db.execute(delete(category_override).filter_by(**key))
    else:
        row = key | {"breadcrumb": breadcrumb.strip(), "category_id": load_tree(db).require(category_id).id}
        upsert(db, category_override, [row], replace=["category_id"])
    mark_products_of(db, (offer.c.shop_id == shop_id) & offer.c.category.is_not(None))


def _steps(breadcrumb: str) -> Steps:
    return tuple(" ".join(step.casefold().split()) for step in steps_of(breadcrumb) if step.strip())
