"""Assigns each product a category, by its offers' breadcrumbs and titles and the operator's overrides."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from catalog.categories.classifier import extract_features
from catalog.categories.finder import TitleKeyword, finder_for, split_breadcrumb, split_words
from catalog.categories.model import CategoryModel, load_model
from catalog.categories.tree import CategoryTree, load_tree
from catalog.offers.model import OfferStatus
from common import limits
from common.errors import InputError
from common.text import collapse_spaces, digest_of
from storage.publish_queue import mark_products_of
from storage.shops import get_shop
from storage.site_values import SiteValue
from storage.statements import chunks, lock, upsert
from storage.tables.matching import category_override
from storage.tables.offers import offer, product

_Steps = tuple[str, ...]

# Set by each of the operator's changes, and cleared when learning starts.
NEEDS_LEARNING = SiteValue("categories_need_learning", bool)

_TITLES_READ = 6
_SCAN_BATCH = 500


class Basis(IntEnum):
    """What a product's place rests on, weakest first."""

    NONE = 0
    TITLE = 1
    BREADCRUMB = 2
    OPERATORS_WORD = 3
    OVERRIDE = 4


_VOTES = {Basis.TITLE: 1, Basis.BREADCRUMB: 3, Basis.OPERATORS_WORD: 1, Basis.OVERRIDE: 1}


class CategoryChoice(NamedTuple):
    category_id: int | None
    basis: Basis


@dataclass(frozen=True, slots=True)
class Overrides:
    """The categories that the operator has set for shops' breadcrumbs."""

    by_shop: dict[int, dict[_Steps, int]]

    def category_of(self, shop_id: int, breadcrumb: str) -> int | None:
        """Return the category of the longest overridden start of the breadcrumb."""
        known = self.by_shop.get(shop_id)
        if not known:
            return None
        steps = _normalize_steps(breadcrumb)
        starts = (steps[:count] for count in range(len(steps), 0, -1))
        return next((known[start] for start in starts if start in known), None)


@dataclass(frozen=True, slots=True)
class ShopBreadcrumb:
    breadcrumb: str
    offers: int
    category_id: int | None
    """Where the breadcrumb alone leads."""
    is_override: bool
    is_collection: bool


class CategoryHint(NamedTuple):
    """The fields of one offer that point to a category."""

    shop_id: int
    breadcrumb: str | None
    title: str | None
    brand: str | None = None
    google_category: str | None = None


def section_key(shop_id: int, breadcrumb: str) -> str:
    return f"{shop_id}:{' > '.join(_normalize_steps(breadcrumb))}"


def google_key(google_category: str) -> str:
    """A Google category is one section that all shops share."""
    return f"google:{google_category}"


def product_features(hints: Sequence[CategoryHint]) -> list[str]:
    brand = next((hint.brand for hint in hints if hint.brand), None)
    return extract_features([hint.title for hint in hints[:_TITLES_READ] if hint.title], brand)


class Assigner:
    """Places products in one tree, by the operator's overrides, the keywords and what was learned."""

    def __init__(self, tree: CategoryTree, overrides: Overrides, model: CategoryModel) -> None:
        self.tree = tree
        self.overrides = overrides
        self.model = model
        self.finder = finder_for(tree)

    def assign(self, hints: Sequence[CategoryHint]) -> int | None:
        """Return the product's category. The classifier fills gaps, and narrows a broad place."""
        stated, basis = self.count_votes(hints)
        is_final = basis >= Basis.OPERATORS_WORD or (
            basis is Basis.BREADCRUMB and not self.tree.children(stated)
        )
        if is_final or not self.model.classifier:
            return stated
        guess = self.model.classifier.predict(product_features(hints))
        if stated is None or not self.tree.get(guess):
            return guess if self.tree.get(guess) else stated
        if self.tree.is_within(guess, stated):
            return guess
        return guess if basis is Basis.TITLE and guess and not self.tree.is_within(stated, guess) else stated

    def count_votes(self, hints: Sequence[CategoryHint]) -> CategoryChoice:
        """Return the place that the offers state, without the classifier."""
        keywords = [self.find_keyword(hint) for hint in hints]
        votes = [vote for pair in zip(hints, keywords, strict=True) for vote in self._vote(*pair)]
        basis = max((vote.basis for vote in votes), default=Basis.NONE)
        tally: Counter[int] = Counter()
        for voted, own_basis in votes:
            if voted and (own_basis is basis or basis < Basis.OPERATORS_WORD):
                tally[voted] += _VOTES[own_basis]
        # A category counts its ancestors' votes too, so a title can narrow a breadcrumb.
        chosen = min(
            tally,
            key=lambda each: (-sum(tally[node.id] for node in self.tree.path(each)), each),
            default=None,
        )
        if basis < Basis.OPERATORS_WORD:
            for keyword in filter(None, keywords):
                moved = self.model.kinds.get(keyword.phrase, {}).get(chosen or 0)
                if self.tree.get(moved):
                    return CategoryChoice(moved, basis)
        return CategoryChoice(chosen, basis)

    def find_keyword(self, hint: CategoryHint) -> TitleKeyword | None:
        return self.finder.find_keyword(split_words(hint.title)) if hint.title else None

    def in_breadcrumb(self, shop_id: int, breadcrumb: str) -> int | None:
        """Return where a shop's breadcrumb leads without an override."""
        key = section_key(shop_id, breadcrumb)
        if key in self.model.collections:
            return None
        return self._learned_place(key) or self.finder.in_breadcrumb(breadcrumb)

    def find_filed(self, hint: CategoryHint) -> int | None:
        """Return where the shop files an offer. Its Google category leads, unless the breadcrumb is finer."""
        filed = self.in_breadcrumb(hint.shop_id, hint.breadcrumb) if hint.breadcrumb else None
        if not (code := hint.google_category):
            return filed
        google = self.finder.in_google_category(code) or self._learned_place(google_key(code))
        return google if google and not self.tree.is_within(filed, google) else filed

    def _learned_place(self, key: str) -> int | None:
        place = self.model.sections.get(key)
        return place if self.tree.get(place) else None

    def _vote(self, hint: CategoryHint, keyword: TitleKeyword | None) -> Iterator[CategoryChoice]:
        breadcrumb = hint.breadcrumb
        if breadcrumb and (chosen := self.overrides.category_of(hint.shop_id, breadcrumb)):
            yield CategoryChoice(chosen, Basis.OVERRIDE)
        elif keyword and keyword.is_operators:
            yield CategoryChoice(keyword.category_id, Basis.OPERATORS_WORD)
        elif breadcrumb and (chosen := self.finder.own_in_breadcrumb(breadcrumb)):
            yield CategoryChoice(chosen, Basis.OPERATORS_WORD)
        else:
            if filed := self.find_filed(hint):
                yield CategoryChoice(filed, Basis.BREADCRUMB)
            if keyword and (not filed or self.tree.children(filed)):
                yield CategoryChoice(keyword.category_id, Basis.TITLE)


def load_assigner(db: Connection, shop_ids: Collection[int] | None = None) -> Assigner:
    """Return the current assigner, with the overrides of these shops or of all."""
    if shop_ids is None:
        shop_ids = db.scalars(select(category_override.c.shop_id).distinct()).all()
    return Assigner(load_tree(db), load_overrides(db, shop_ids), load_model(db))


def assign_categories(
    db: Connection, products: Mapping[int, Sequence[CategoryHint]]
) -> dict[int, int | None]:
    """The category id of each product, or None where nothing fits."""
    assigner = load_assigner(db, {hint.shop_id for hints in products.values() for hint in hints})
    return {product_id: assigner.assign(hints) for product_id, hints in products.items()}


def load_hints(db: Connection, product_ids: Collection[int]) -> dict[int, list[CategoryHint]]:
    """Return the hints of the products' current offers, oldest first."""
    columns = offer.c["product_id", "shop_id", "category", "title", "brand", "google_category"]
    query = select(*columns).where(offer.c.status == OfferStatus.ACTIVE, ~offer.c.is_hidden)
    hints: dict[int, list[CategoryHint]] = {}
    for chunk in chunks(product_ids):
        for product_id, *fields in db.execute(
            query.where(offer.c.product_id.in_(chunk)).order_by(offer.c.id)
        ):
            hints.setdefault(product_id, []).append(CategoryHint(*fields))
    return hints


class ListedProduct(NamedTuple):
    id: int
    title: str
    category_id: int | None
    hints: list[CategoryHint]


def load_listed_products(db: Connection, after_id: int, stride: int = 1) -> list[ListedProduct]:
    """Return the next batch of listed products by id, taking one in `stride`."""
    query = select(*product.c["id", "title", "category_id"]).where(
        product.c.id > after_id, product.c.is_listed, product.c.id % stride == 0
    )
    rows = db.execute(query.order_by(product.c.id).limit(_SCAN_BATCH)).all()
    hints = load_hints(db, [row.id for row in rows])
    return [ListedProduct(row.id, row.title, row.category_id, hints.get(row.id, [])) for row in rows]


def list_shop_breadcrumbs(db: Connection, shop_id: int, limit: int = 200) -> list[ShopBreadcrumb]:
    """The shop's most used breadcrumbs, then any others that have an override."""
    used = (
        select(offer.c.category, func.count())
        .where(
            offer.c.shop_id == shop_id, offer.c.status == OfferStatus.ACTIVE, offer.c.category.is_not(None)
        )
        .group_by(offer.c.category)
        .order_by(func.count().desc(), offer.c.category)
    )
    counts = {row[0]: row[1] for row in db.execute(used.limit(limit))}
    shown = set(map(_normalize_steps, counts))
    overridden = db.scalars(
        select(category_override.c.breadcrumb).where(category_override.c.shop_id == shop_id)
    )
    counts |= {
        breadcrumb: 0 for breadcrumb in sorted(overridden) if _normalize_steps(breadcrumb) not in shown
    }
    assigner = load_assigner(db, [shop_id])
    overrides = assigner.overrides
    return [
        ShopBreadcrumb(
            breadcrumb,
            offers,
            overrides.category_of(shop_id, breadcrumb) or assigner.in_breadcrumb(shop_id, breadcrumb),
            _normalize_steps(breadcrumb) in overrides.by_shop.get(shop_id, ()),
            section_key(shop_id, breadcrumb) in assigner.model.collections,
        )
        for breadcrumb, offers in counts.items()
    ]


def set_override(db: Connection, shop_id: int, breadcrumb: str, category_id: int | None) -> None:
    """Set a breadcrumb's category, or remove it with None. The shop's products are assigned again."""
    lock(db, "categories")
    get_shop(db, shop_id)
    steps = _normalize_steps(breadcrumb)
    if not steps or len(breadcrumb) > limits.CATEGORY_LENGTH:
        raise InputError(f"A breadcrumb needs 1 to {limits.CATEGORY_LENGTH} characters.")
    key = {"shop_id": shop_id, "digest": digest_of(" > ".join(steps))}
    if category_id is None:
        db.execute(delete(category_override).filter_by(**key))
    else:
        row = key | {"breadcrumb": breadcrumb.strip(), "category_id": load_tree(db).require(category_id).id}
        upsert(db, category_override, [row], replace=["category_id"])
    NEEDS_LEARNING.set(db, True)
    mark_products_of(db, (offer.c.shop_id == shop_id) & offer.c.category.is_not(None))


def load_overrides(db: Connection, shop_ids: Collection[int]) -> Overrides:
    by_shop: dict[int, dict[_Steps, int]] = {}
    for chunk in chunks(shop_ids):
        for row in db.execute(select(category_override).where(category_override.c.shop_id.in_(chunk))):
            by_shop.setdefault(row.shop_id, {})[_normalize_steps(row.breadcrumb)] = row.category_id
    return Overrides(by_shop)


def _normalize_steps(breadcrumb: str) -> _Steps:
    return tuple(collapse_spaces(step.casefold()) for step in split_breadcrumb(breadcrumb) if step.strip())
