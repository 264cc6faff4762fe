"""The table of offers that `nakup match` reads."""

from pathlib import Path
from typing import NamedTuple

from catalog.matching.offline import PlainOffer
from catalog.matching.profile import Facts
from catalog.tabular.barcodes import cell_gtin
from catalog.tabular.numbers import NumberColumn
from catalog.tabular.table import read_table

_COLUMNS = {
    "id": ["offer id"],
    "shop": ["store", "merchant", "seller", "shop name"],
    "title": ["name", "product name"],
    "brand": ["manufacturer"],
    "mpn": ["part number"],
    "gtin": ["ean", "upc", "barcode"],
    "price": [],
    "currency": [],
    "condition": [],
}


class OfferFile(NamedTuple):
    ids: list[str]
    offers: list[PlainOffer]
    problems: list[str]


def read_offer_file(path: Path) -> OfferFile:
    """A row that cannot be trusted keeps its id and nothing else, so it ends in a group of its own."""
    rows, problems, prices = [], [], NumberColumn()
    for row in read_table(path, _COLUMNS, required=["id", "shop", "title"]).rows():
        missing = next((name for name in ("id", "shop", "title") if name not in row.values), None)
        if problem := row.problem or (missing and f"it has no {missing}"):
            problems.append(f"Line {row.line} is not matched: {problem}.")
        if "id" in row.values:
            rows.append((row.line, {"id": row.values["id"]} if problem else row.values))
            prices.observe(rows[-1][1].get("price", ""))
    offers = []
    for line, values in rows:
        try:
            price = float(prices.amount(values["price"])) if "price" in values else 0.0
        except ValueError as error:
            price = 0.0
            problems.append(f"Line {line} is matched without its price: {values['price'][:40]!r} {error}.")
        offers.append(_offer(values, price))
    return OfferFile([values["id"] for _, values in rows], offers, problems)


def _offer(values: dict[str, str], price: float) -> PlainOffer:
    gtin = cell_gtin(values["gtin"]) if "gtin" in values else None
    return PlainOffer(
        shop=" ".join(values.get("shop", "").casefold().split()),
        facts=Facts(values.get("title"), values.get("brand"), gtin, values.get("mpn")),
        price=price,
        currency=values.get("currency", "").upper(),
        condition=values.get("condition", "new").lower(),
    )
