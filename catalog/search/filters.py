"""A query's filters as a selection from the index."""

from dataclasses import replace

from sqlalchemy import Connection, select

from catalog.db.tables.shops import shop
from catalog.search.document import brand_token, category_token, shop_token
from catalog.search.entries import amount_key, condition_bits
from catalog.search.query import Filters, whole_number
from catalog.search.selection import Selection, any_of


def with_shop_ids(db: Connection, filters: Filters) -> Filters:
    """Shops given by name are given by id instead. An unknown name becomes an id that no shop has."""
    if all(whole_number(given) for given in filters.shops):
        return filters
    ids = {name.casefold(): shop_id for shop_id, name in db.execute(select(shop.c.id, shop.c.name))}
    shops = (str(whole_number(given) or ids.get(given.casefold(), 0)) for given in filters.shops)
    return replace(filters, shops=tuple(shops))


def selection_for(filters: Filters) -> Selection:
    """Brands, shops and categories are tokens, so that a rare one can lead the search."""
    marks = [
        [brand_token(brand) for brand in filters.brands],
        [shop_token(int(shop_id)) for shop_id in filters.shops],
        [] if filters.category is None else [category_token(filters.category)],
    ]
    conditions = []
    # The tests on sort keys add nothing, but let a sorted scan start at the right place.
    if filters.min_price is not None:
        lowest = amount_key(filters.min_price)
        conditions += [f"e.price >= {lowest}", f"e.by_price >= {lowest}"]
    if filters.max_price is not None:
        highest = amount_key(filters.max_price)
        conditions += [f"e.price <= {highest}", f"e.by_price_desc >= {-highest}"]
    if filters.in_stock:
        conditions.append("e.in_stock")
    if filters.conditions:
        conditions.append(f"e.conditions & {condition_bits(filters.conditions)}")
    return Selection(tuple(any_of(tokens) for tokens in marks if tokens), tuple(conditions))
