"""A shopper's list of products, priced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from catalog import limits
from catalog.errors import InputError
from catalog.offers.shown import viewpoint
from catalog.pricing.basket import Line, Plan, Planner
from catalog.pricing.peers import believable
from catalog.products.cards import ProductCard, product_cards
from catalog.products.detail import live_product_id
from catalog.settings import Settings


class ListItem(NamedTuple):
    card: ProductCard
    quantity: int
    can_be_bought: bool
    """If not, the plans leave it out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PricedList:
    items: list[ListItem]
    """Products that are no longer listed are left out."""
    single_shops: list[Plan]
    """One for each shop that has everything, cheapest first."""
    split: Plan | None
    """The cheapest way, which may be a single shop. None if nothing can be bought."""


def price_list(db: Connection, quantities: Mapping[int, int], settings: Settings) -> PricedList:
    """`quantities` is by product id. Only new, fresh offers that can be bought and converted are used."""
    if len(quantities) > limits.SHOPPING_LIST_ITEMS:
        raise InputError(f"A shopping list holds at most {limits.SHOPPING_LIST_ITEMS} products.")
    wanted: dict[int, int] = {}
    for product_id, quantity in quantities.items():
        if quantity > 0 and (live_id := live_product_id(db, product_id)):
            wanted[live_id] = wanted.get(live_id, 0) + quantity
    cards = product_cards(db, list(wanted), settings)
    view = viewpoint(db, settings)
    lines = {
        product_id: [Line(each, wanted[product_id]) for each in believable(offers) if each.competes]
        for product_id, offers in view.offers_by_product(db, [card.id for card in cards]).items()
    }
    options = [each for each in lines.values() if each]
    planner = Planner(options, view.rates)
    singles = planner.single_shops()
    return PricedList(
        items=[ListItem(card, wanted[card.id], bool(lines[card.id])) for card in cards],
        single_shops=singles,
        split=planner.split(singles) if options else None,
    )
