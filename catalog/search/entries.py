"""Builds what the index holds for a product. It only reads, so several processes can share a rebuild."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from catalog.attributes.reading import Specs
from catalog.attributes.specs import StoredSpecs, load_specs
from catalog.attributes.values import Attribute, split_number
from catalog.categories.finder import split_breadcrumb
from catalog.categories.tree import CategoryTree, load_tree
from catalog.offers.collections import COLLECTIONS
from catalog.offers.views import OfferView, PricingContext, rank_offers
from catalog.price_checks.outliers import drop_outliers
from catalog.products.offer_filter import counts_as_in_stock, current_total
from catalog.search import document, labels
from catalog.search.analyzer import INDEX_VERSION, analyzer_for
from catalog.search.document import SearchTextRow
from catalog.search.labels import Label
from catalog.search.matches import amount_key
from catalog.search.query import CONDITIONS
from catalog.search.segments import (
    NO_AMOUNT,
    UNIT_RANGE,
    AttributeValues,
    Entry,
    OfferValues,
    ProductValues,
    Segment,
)
from common.unit_price import PRICE_UNITS
from storage.tables.offers import product

_OTHER_TITLES = 12
_CODES = 12
_SHORTEST_SKU = 5
# An attribute's value past this length is prose, and counts as the description does.
_LONGEST_VALUE = 30


_Breadcrumbs = set[tuple[int, str]]


class _Product(NamedTuple):
    id: int
    title: str
    brand: str | None
    description: str | None
    attributes: dict[str, str] | None
    category_id: int | None
    best_offer_id: int | None
    in_stock: bool
    drop_percent: int
    family: str | None
    specs: StoredSpecs | None


_PRODUCTS = select(*product.c[_Product._fields]).where(
    product.c.id.in_(bindparam("ids")), product.c.is_listed
)


class IndexedRow(NamedTuple):
    """A row of `search_product`."""

    position: int
    product_id: int
    digest: int


class Entries(NamedTuple):
    """Products ready to be stored, in the same order in each part."""

    indexed: list[IndexedRow]
    texts: list[SearchTextRow]
    segment: Segment
    """Its labels are numbered by their place in `labels`, from 1."""
    labels: list[Label]


def build_entries(db: Connection, product_ids: Sequence[int], language: str, view: PricingContext) -> Entries:
    """Build the entries of those products that are listed and have an offer to show."""
    analyzer, tree = analyzer_for(language), load_tree(db, language)
    products = list(map(_Product._make, db.execute(_PRODUCTS, {"ids": product_ids}).all()))
    offers = view.offers_by_product(db, [item.id for item in products])
    shop_ids = {each.shop_id for group in offers.values() for each in group if each.category}
    collections = {(shop_id, crumb) for shop_id in shop_ids for crumb in COLLECTIONS.get(db, shop_id) or ()}
    label_ids: dict[Label, int] = defaultdict(count(1).__next__)
    indexed, texts, entries = [], [], {}
    for item in products:
        if ranking := rank_offers(drop_outliers(offers[item.id])):
            # By id, so that the text does not change when another shop becomes the cheapest.
            oldest_first = sorted(ranking, key=lambda each: each.id)
            built = document.build_document(_collect_text(item, oldest_first, tree, collections), analyzer)
            entry = entries[item.id] = _build_entry(item, built, ranking, load_specs(item.specs), label_ids)
            text = SearchTextRow(entry.product.position, built.tokens, built.words)
            indexed.append(IndexedRow(text.position, item.id, _digest(item, entry, text)))
            texts.append(text)
    return Entries(indexed, texts, Segment.from_entries(entries), list(label_ids))


def _digest(item: _Product, entry: Entry, text: SearchTextRow) -> int:
    """Hash all that is stored. Labels count by their source, since their numbers differ between calls."""
    values = tuple(entry.product._replace(brand=0, brand_spelling=0)), list(map(tuple, entry.offers))
    return labels.short_digest(repr((INDEX_VERSION, values, item.brand, item.specs, text.tokens, text.words)))


def _build_entry(
    item: _Product,
    built: document.SearchDocument,
    ranking: Sequence[OfferView],
    specs: Specs,
    label_ids: Mapping[Label, int],
) -> Entry:
    shop_count = len({each.shop_id for each in ranking})
    values = ProductValues(
        position=document.compute_position(item.id, built, item.in_stock, shop_count),
        family=labels.short_digest(item.family) if item.family else 0,
        category=item.category_id or 0,
        brand=label_ids[labels.brand_label(item.brand)] if item.brand else 0,
        brand_spelling=label_ids[labels.spelling_label(item.brand)] if item.brand else 0,
        shop_count=shop_count,
        in_stock=any(map(counts_as_in_stock, ranking)),
    )
    with_shipping = rank_offers(ranking, by_total=True) if len(ranking) > 1 else ranking
    by_total = {each.id: place for place, each in enumerate(with_shipping)}
    offers = [_offer_values(item, each, place, by_total[each.id]) for place, each in enumerate(ranking)]
    attributes = [
        _attribute_values(name, attribute, value, label_ids)
        for name, attribute in specs.items()
        for value in dict.fromkeys(attribute.values)
    ]
    return Entry(values, sorted(offers), attributes)


def _offer_values(item: _Product, offer: OfferView, place: int, place_by_total: int) -> OfferValues:
    def key(amount: Decimal | None) -> int:
        return NO_AMOUNT if amount is None else amount_key(amount)

    has_price = offer.current_price is not None
    per_unit = offer.unit_price if has_price else None
    return OfferValues(
        shop=offer.shop_id,
        price=key(offer.current_price),
        total=key(current_total(offer)),
        unit_price=UNIT_RANGE * PRICE_UNITS.index(per_unit.unit) + key(per_unit.amount)
        if per_unit
        else NO_AMOUNT,
        place=place,
        place_by_total=place_by_total,
        condition=CONDITIONS.index(offer.condition),
        in_stock=counts_as_in_stock(offer),
        is_buyable=offer.is_buyable,
        can_be_cheapest=offer.can_be_cheapest,
        drop=item.drop_percent if has_price and offer.id == item.best_offer_id else 0,
    )


def _attribute_values(
    name: str, attribute: Attribute, value: str, label_ids: Mapping[Label, int]
) -> AttributeValues:
    # A size such as 42 is a choice, and a number all the same.
    amount = split_number(value)
    number = float(amount[0]) if amount and amount[1] == attribute.unit else attribute.number
    return AttributeValues(
        name=label_ids[labels.name_label(name, attribute.label)],
        value=label_ids[labels.choice_label(name, value)],
        unit=0 if number is None else label_ids[labels.unit_label(attribute.unit)],
        number=number or 0,
    )


def _collect_text(
    item: _Product,
    offers: Sequence[OfferView],
    tree: CategoryTree,
    collections: _Breadcrumbs,
) -> document.ProductText:
    names = [node.name for node in tree.path(item.category_id)[-1:]]
    values = list(map(str, (item.attributes or {}).values()))
    crumbs = _distinct(row.category for row in offers if (row.shop_id, row.category) not in collections)[:3]
    # A shop's own number is often a bare row id, which would pass for a size or a model.
    skus = (row.sku for row in offers if row.sku and len(row.sku) >= _SHORTEST_SKU and not row.sku.isdigit())
    return document.ProductText(
        title=item.title,
        brand=item.brand or "",
        other_titles=_distinct(row.title for row in offers if row.title != item.title)[:_OTHER_TITLES],
        codes=_distinct([*(row.mpn for row in offers), *skus])[:_CODES],
        gtins=_distinct(row.gtin for row in offers)[:_CODES],
        category=" , ".join([*names, *crumbs]),
        category_names=[*(step for crumb in crumbs for step in split_breadcrumb(crumb)[-1:]), *names],
        attributes=" , ".join(value for value in values if len(value) <= _LONGEST_VALUE),
        description=" , ".join(
            [*(value for value in values if len(value) > _LONGEST_VALUE), item.description or ""]
        ),
    )


def _distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))
