"""Amounts, numbers and times as a shopper reads them. Each is also a template filter."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from babel.dates import format_date, format_datetime, format_skeleton, format_timedelta
from babel.numbers import format_currency, format_decimal, format_percent

from catalog.clock import utc_now
from catalog.money import written_money
from search_web.context import current_settings
from search_web.language import current_locale, gettext, page_language


def money(amount: Decimal | None, currency: str | None = "") -> str:
    """In the site's currency unless another is given. None is an unknown currency: no sign is shown."""
    if amount is None:
        return "–"
    locale = current_locale()
    if currency is None:
        return format_decimal(amount, "#,##0.00##", locale=locale)
    return written_money(amount, currency or current_settings().currency, locale)


def round_money(amount: Decimal) -> str:
    """Without the places of a whole amount, for a chart's axis."""
    if amount % 1:
        return money(amount)
    locale = current_locale()
    pattern = locale.currency_formats["standard"].pattern.replace(".00", "")
    return format_currency(amount, current_settings().currency, pattern, locale, currency_digits=False)


def number(value: int | Decimal) -> str:
    return format_decimal(value, locale=current_locale())


def percent(hundredths: int) -> str:
    return format_percent(Decimal(hundredths) / 100, locale=current_locale())


def day(moment: date) -> str:
    return format_date(moment, "medium", locale=current_locale())


def short_day(moment: datetime) -> str:
    return format_skeleton("MMMd", moment, locale=current_locale())


def month(moment: datetime) -> str:
    return format_skeleton("yMMM", moment, locale=current_locale())


def day_and_time(moment: datetime) -> str:
    return f"{day(moment)}, {format_datetime(moment, 'HH:mm', locale=current_locale())} UTC"


def ago(moment: datetime) -> str:
    age = utc_now() - moment
    if abs(age) < timedelta(minutes=1):
        return gettext("just now")
    return format_timedelta(-age, threshold=1, add_direction=True, locale=page_language())
