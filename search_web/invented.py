"""Tells when a price drop rests on the demo's invented history, so that it is marked wherever it is shown."""

from collections.abc import Iterable

from sqlalchemy import Connection

from catalog.pricing.history import load_histories
from catalog.products.cards import ProductCard


def invented_drops(db: Connection, cards: Iterable[ProductCard]) -> set[int]:
    """The ids of those products. Costs no query if none of the cards has a drop."""
    products = {card.best_offer.id: card.id for card in cards if card.deal}
    histories = load_histories(db, products)
    return {products[key] for key, entries in histories.items() if any(each.is_invented for each in entries)}
