"""Reads products and offers into the rows that the index stores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from catalog.categories.tree import Tree, load_tree
from catalog.db.tables.offers import offer, product
from catalog.money import PLACES
from catalog.offers.ranking import counts_offer
from catalog.search import document
from catalog.search.analyzer import Analyzer, analyzer_for
from catalog.search.query import CONDITIONS

# Added to a sort key: products that cannot be bought new follow the rest, and those with no amount come last.
_LATER = 1 << 60
_LAST = 1 << 62

_OTHER_TITLES = 12
_CODES = 12
_SHORTEST_SKU = 5


class _Product(NamedTuple):
    id: int
    title: str
    brand: str | None
    description: str | None
    attributes: dict[str, str] | None
    category_id: int | None
    price: Decimal | None
    shown_price: Decimal | None
    unit_price: Decimal | None
    in_stock: bool
    drop_percent: int


class _Offer(NamedTuple):
    shop_id: int
    title: str | None
    condition: str
    gtin: str | None
    mpn: str | None
    sku: str | None
    category: str | None


_PRODUCTS = select(*product.c[_Product._fields]).where(
    product.c.id.in_(bindparam("ids")), product.c.is_listed
)
_OFFERS = (
    select(offer.c.product_id, counts_offer, *offer.c[_Offer._fields])
    .where(offer.c.product_id.in_(bindparam("ids")))
    .order_by(offer.c.product_id, offer.c.id)
)


class Entry(NamedTuple):
    """A row of `search_entry`."""

    position: int
    product_id: int
    price: int | None
    by_price: int
    by_price_desc: int
    by_unit_price: int
    by_drop: int
    in_stock: bool
    conditions: int
    category_id: int | None
    brand: str | None
    shop_ids: str


class Text(NamedTuple):
    """A row of `search_text`."""

    position: int
    tokens: str
    words: str


def amount_key(amount: Decimal) -> int:
    return int(amount.scaleb(PLACES))


def condition_bits(conditions: Iterable[str]) -> int:
    return sum(1 << CONDITIONS.index(condition) for condition in set(conditions))


def read_entries(db: Connection, product_ids: Sequence[int], language: str) -> list[tuple[Entry, Text]]:
    """The rows for those of the products that are listed."""
    offers = defaultdict(list)
    # Picked here and not in SQL, where the condition could draw the planner to a worse index.
    for product_id, counts, *values in db.execute(_OFFERS, {"ids": product_ids}).all():
        if counts:
            offers[product_id].append(_Offer._make(values))
    analyzer, tree = analyzer_for(language), load_tree(db, language)
    products = db.execute(_PRODUCTS, {"ids": product_ids}).all()
    return [_rows_for(item, offers[item.id], tree, analyzer) for item in map(_Product._make, products)]


def _rows_for(item: _Product, offers: Sequence[_Offer], tree: Tree, analyzer: Analyzer) -> tuple[Entry, Text]:
    shop_ids = sorted({row.shop_id for row in offers})
    built = document.build_document(_text_of(item, offers, shop_ids, tree), analyzer)
    position = document.position_of(item.id, built, item.in_stock, len(shop_ids))
    price = None if item.shown_price is None else amount_key(item.shown_price)
    delay = _LAST if price is None else _LATER * (item.price is None)
    unit_price = _LAST + (price or _LATER) if item.unit_price is None else amount_key(item.unit_price) + delay
    entry = Entry(
        position=position,
        product_id=item.id,
        price=price,
        by_price=delay + (price or 0),
        by_price_desc=delay - (price or 0),
        by_unit_price=unit_price,
        by_drop=-item.drop_percent,
        in_stock=item.in_stock,
        conditions=condition_bits(row.condition for row in offers),
        category_id=item.category_id,
        brand=item.brand,
        shop_ids=" ".join(map(str, shop_ids)),
    )
    return entry, Text(position, built.tokens, built.words)


def _text_of(
    item: _Product, offers: Sequence[_Offer], shop_ids: Sequence[int], tree: Tree
) -> document.ProductText:
    marks = [document.shop_token(shop_id) for shop_id in shop_ids]
    if item.brand:
        marks.append(document.brand_token(item.brand))
    path = tree.path(item.category_id)
    marks += [document.category_token(node.id) for node in path]
    crumbs = _distinct(row.category for row in offers)[:3]
    # A shop's own number is often a bare row id, which would pass for a size or a model.
    skus = (row.sku for row in offers if row.sku and len(row.sku) >= _SHORTEST_SKU and not row.sku.isdigit())
    return document.ProductText(
        title=item.title,
        brand=item.brand or "",
        other_titles=_distinct(row.title for row in offers if row.title != item.title)[:_OTHER_TITLES],
        codes=_distinct([*(row.mpn for row in offers), *skus])[:_CODES],
        gtins=_distinct(row.gtin for row in offers)[:_CODES],
        category=" , ".join([*(node.name for node in path[-1:]), *crumbs]),
        description=" , ".join([*map(str, (item.attributes or {}).values()), item.description or ""]),
        marks=marks,
    )


def _distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))
