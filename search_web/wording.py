"""The names that shoppers read for the catalogue's codes."""

from decimal import Decimal

from catalog.offer import Availability, Condition
from catalog.pricing.quantity import PIECE
from catalog.search.query import Sort
from catalog.visits.reports import ReportKind
from search_web.formatting import money
from search_web.language import gettext as _


def stock_name(availability: str) -> str:
    return {
        Availability.IN_STOCK: _("In stock"),
        Availability.OUT_OF_STOCK: _("Out of stock"),
        Availability.PREORDER: _("Pre-order"),
        Availability.BACKORDER: _("On order"),
        Availability.DISCONTINUED: _("Discontinued"),
        Availability.UNKNOWN: _("Stock not stated"),
    }[Availability(availability)]


def condition_name(condition: str) -> str:
    names = {Condition.NEW: _("New"), Condition.USED: _("Used"), Condition.REFURBISHED: _("Refurbished")}
    return names[Condition(condition)]


def per_unit(amount: Decimal, unit: str) -> str:
    return money(amount) + "/" + (_("piece") if unit == PIECE else unit)


def sort_names() -> dict[Sort, str]:
    return {
        Sort.RELEVANCE: _("Best match"),
        Sort.PRICE: _("Lowest price"),
        Sort.PRICE_DESC: _("Highest price"),
        Sort.UNIT_PRICE: _("Lowest unit price"),
        Sort.DROP: _("Biggest drop"),
    }


def report_kinds() -> dict[ReportKind, str]:
    return {
        ReportKind.PRICE: _("The price is wrong"),
        ReportKind.STOCK: _("The stock is wrong"),
        ReportKind.MATCH: _("An offer is for a different product"),
        ReportKind.OTHER: _("Something else"),
    }
