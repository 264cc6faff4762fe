"""Clicks and standings as CSV downloads, and a standing as JSON.

Rows are sent as they are read, in short reads, so that a slow download holds nothing open.
"""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from flask import Response

from catalog.offers.views import PricingContext, load_pricing_context
from catalog.products.standing import (
    GAP_BANDS,
    Position,
    ProductStanding,
    Standing,
    load_comparisons,
    load_standing,
)
from common.money import format_amount
from common.tabular.writing import format_csv
from search_web.analytics.clicks import Period, clicks_by_day, clicks_by_product
from search_web.context import current_database, current_settings
from search_web.urls import slugify
from storage.database import Database
from storage.shops import Shop, all_shops
from storage.statements import chunks

_CLICK_COLUMNS = ("day", "shop", "product_id", "title", "sku", "clicks")
_STANDING_COLUMNS = (
    "product_id", "title", "sku", "gtin", "url", "position", "currency", "price", "other_price", "other_shop",
    "gap", "gap_percent",
)  # fmt: skip


def clicks_csv(period: Period, shop: Shop | None) -> Response:
    name = f"clicks-{slugify(shop.name) + '-' if shop else ''}{period.first}-to-{period.last}"
    return _download(name, _CLICK_COLUMNS, _click_rows(current_database(), period, shop))


def statement_csv(month: Period, shop: Shop) -> Response:
    name = f"statement-{slugify(shop.name)}-{month.first:%Y-%m}"
    return _download(name, _CLICK_COLUMNS, _click_rows(current_database(), month, shop))


def standing_csv(shop: Shop) -> Response:
    with current_database().read() as db:
        context = load_pricing_context(db, current_settings())
        standing = load_standing(db, context, shop.id)
    name = f"standing-{slugify(shop.name)}-{context.now.date()}"
    return _download(name, _STANDING_COLUMNS, _standing_rows(current_database(), context, standing))


def standing_json(standing: Standing, comparisons: Iterable[ProductStanding]) -> dict[str, Any]:
    bands = zip([*GAP_BANDS, None], standing.gap_bands, strict=True)
    return {
        "compared": standing.compared,
        **{position.value: len(standing.pairs[position]) for position in Position},
        "median_gap_percent": standing.median_gap_percent,
        "gap_bands": [{"up_to_percent": end, "products": count} for end, count in bands],
        "products": [
            {
                name: str(value) if isinstance(value, Decimal) else value
                for name, value in _fields(each).items()
            }
            for each in comparisons
        ],
    }


def _click_rows(database: Database, period: Period, shop: Shop | None) -> Iterator[Sequence[object]]:
    shop_id = shop.id if shop else None
    with database.read() as db:
        names = {each.id: each.name for each in all_shops(db)}
        days = [day for day, sums in clicks_by_day(db, period, shop_id).items() if sums.clicks]
    for day in days:
        with database.read() as db:
            found = clicks_by_product(db, Period(day, day), shop_id)
        for of_shop, *cells in found:
            yield day.isoformat(), names.get(of_shop), *cells


def _standing_rows(
    database: Database, context: PricingContext, standing: Standing
) -> Iterator[Iterable[object]]:
    for pairs in chunks(chain(*standing.pairs.values())):
        with database.read() as db:
            comparisons = list(load_comparisons(db, context, standing.shop_id, pairs))
        yield from (_fields(each).values() for each in comparisons)


def _fields(comparison: ProductStanding) -> dict[str, object]:
    product_id, position, own, other, gap, gap_percent = comparison

    def amount(value: Decimal | None) -> Decimal | None:
        return None if value is None else Decimal(format_amount(value, own.site_currency) or 0)

    values = (
        product_id, own.title, own.sku, own.gtin, own.url, position.value, own.site_currency,
        amount(own.site_price), amount(other.site_price if other else None), other.shop if other else None,
        amount(gap), gap_percent,
    )  # fmt: skip
    return dict(zip(_STANDING_COLUMNS, values, strict=True))


def _download(name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    response = Response(format_csv(columns, rows), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.csv")
    return response
