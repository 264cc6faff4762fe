"""Finds the offers that depend on exchange rates, and says which of them have none or an old one."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from catalog.currency.rates import load_last_download, load_rates
from catalog.offers.counts import count_foreign_offers
from common.clock import utc_now
from common.currencies import FIXED_PER_EURO
from common.settings import Settings
from common.text import counted
from storage.shops import all_shops

# Longer than the bank's longest holiday.
_OLD_RATES = timedelta(days=7)
_SHOPS_NAMED = 5


class RateProblem(NamedTuple):
    """What is wrong and what to do about it, in sentences for the operator."""

    headline: str
    advice: str


def find_floating_currencies(db: Connection, settings: Settings) -> set[str]:
    """Return the offers' currencies whose rate is neither fixed nor set by the operator."""
    return _floating_among(count_foreign_offers(db, settings), settings)


def _floating_among(counts: dict[tuple[str | None, int], int], settings: Settings) -> set[str]:
    currencies = {currency for currency, _ in counts if currency}
    tied = {"EUR", *FIXED_PER_EURO}
    return currencies - settings.rates.keys() - (tied if settings.currency in tied else set())


def find_rate_problems(db: Connection, settings: Settings, may_wait: bool = True) -> list[RateProblem]:
    """Return a problem for each currency that has no rate, and one if the rates in use are overdue.

    `may_wait` is as for `count_foreign_offers`.
    """
    rates, counts = load_rates(db, settings), count_foreign_offers(db, settings, may_wait)
    unconverted: dict[str | None, dict[int, int]] = {}
    for (currency, shop_id), count in counts.items():
        if currency not in rates.per_unit:
            unconverted.setdefault(currency, {})[shop_id] = count
    names = {shop.id: shop.name for shop in all_shops(db)} if unconverted else {}
    problems = [
        _describe_missing_rate(currency, unconverted[currency], names, settings)
        for currency in sorted(unconverted, key=str)
    ]
    is_overdue = settings.rates_url is not None and utc_now().date() - rates.date > _OLD_RATES
    if is_overdue and _floating_among(counts, settings) & rates.per_unit.keys():
        problems.append(RateProblem(f"The exchange rates are those of {rates.date}.", _refresh_advice(db)))
    return problems


def _describe_missing_rate(
    currency: str | None, counts: dict[int, int], names: dict[int, str], settings: Settings
) -> RateProblem:
    largest = sorted(counts, key=counts.__getitem__, reverse=True)
    shops = ", ".join(f"{names.get(key, key)} ({counts[key]:,})" for key in largest[:_SHOPS_NAMED])
    if len(largest) > _SHOPS_NAMED:
        shops += f" and {len(largest) - _SHOPS_NAMED:,} more"
    offers = counted(sum(counts.values()), "offer")
    effect = f"Prices at {shops} are not compared."
    if currency is None:
        return RateProblem(
            f"No currency is known for {offers}.", f"{effect} Set “currency” in the shop's rules."
        )
    return RateProblem(
        f"No exchange rate for {offers} in {currency}.",
        f"{effect} In the setting “rates”, say how many {currency} one {settings.currency} buys.",
    )


def _refresh_advice(db: Connection) -> str:
    last = load_last_download(db)
    cause = last.error if last and last.error else "A running worker refreshes them within the hour."
    return f"{cause} Run “nakup rates refresh” to try now."
