"""One row of a feed as an offer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from catalog import limits
from catalog.offer import Availability, Offer, Receipt
from catalog.tabular.barcodes import cell_gtin, is_rounded
from parser.feeds.identity import GROUP_VARIANT_COLUMNS, VARIANT_COLUMNS
from parser.feeds.prices import Amount, BadRowError, PriceFormat, sale_period
from parser.feeds.shipping import shipping_fee
from parser.links import absolute_url
from parser.values import availability_from, clean_text, condition_from, plain_text

Values = Mapping[str, str]

_ATTRIBUTES = (*GROUP_VARIANT_COLUMNS[1:], "multipack", "unit_pricing_measure")
_INTERPRETED = {name: name for name in ("currency", "availability", "condition", "shipping")}
_COUNT = re.compile(r"([<>]?)\s*(-?\d[\d.,]*)\+?")
_NEXT_ADDRESS = re.compile(r"\s*[,;|\s]\s*(?=https?://)")
_BETWEEN_DETAILS = re.compile(r"\n|,(?=[^:,]*:[^:,]+:)")


@dataclass(frozen=True, slots=True, kw_only=True)
class RowReader:
    prices: PriceFormat
    now: datetime
    shop_url: str | None
    country: str | None
    """Where shipping goes."""

    def offer(self, values: Values, variant_id: str | None) -> Offer:
        """Raises BadRowError unless the row has a title and a price that can be trusted."""
        title = _title(values.get("title", ""))
        if not title:
            raise BadRowError("it has no title")
        sku = values.get("id") or values.get("sku")
        if sku and is_rounded(sku):
            raise BadRowError(f"a spreadsheet rounded the id to {sku}; format that column as text")
        url = absolute_url(values.get("link"), self.shop_url)
        if "link" in values and not url:
            raise BadRowError(f"the link {values['link'][:80]!r} is not a web address")
        column, price, old_price = self._price(values)
        shipping = values.get("shipping")
        attributes = _attributes(values)
        return Offer(
            title=title,
            url=url,
            price=price.value,
            old_price=old_price,
            currency=price.currency,
            availability=_stock(values.get("availability") or values.get("quantity")),
            condition=condition_from(values.get("condition")),
            sku=clean_text(sku, limits.NAME_LENGTH),
            gtin=cell_gtin(values["gtin"]) if "gtin" in values else None,
            mpn=_part_number(values.get("mpn")),
            brand=_name(values.get("brand")),
            description=plain_text(values.get("description"), limits.DESCRIPTION_LENGTH),
            category=_category(values.get("product_type") or values.get("google_product_category")),
            image_url=self._picture(values.get("image_link")),
            attributes=attributes,
            variant_id=variant_id,
            variant=_variant(values),
            is_from_price=price.is_lowest,
            shipping=shipping_fee(shipping, price.currency, self.country, self.prices) if shipping else None,
            receipts=self._receipts(values, column, has_old_price=old_price is not None),
        )

    def _receipts(self, values: Values, price_column: str, has_old_price: bool) -> dict[str, Receipt]:
        """For the values that are interpreted. Those copied as they stand are their own receipt."""
        columns = {"price": price_column, **_INTERPRETED}
        if has_old_price:
            columns["old_price"] = "price" if price_column == "sale_price" else "old_price"
        if "availability" not in values:
            columns["availability"] = "quantity"
        headings = self.prices.headings
        return {
            name: Receipt("feed", headings.get(column, column), values[column], 1.0)
            for name, column in columns.items()
            if column in values
        }

    def _price(self, values: Values) -> tuple[str, Amount, Decimal | None]:
        """The column that holds today's price, that price, and the one crossed out."""
        sign = values.get("currency")
        if "price" not in values:
            raise BadRowError("it has no price")
        if values.get("subscription_cost", "").strip("0.,:"):
            raise BadRowError("it comes with a subscription, so its price is only the part paid at checkout")
        regular = self.prices.amount("price", values["price"], sign)
        if not regular.value:
            raise BadRowError("its price is zero")
        if "sale_price" in values and self._is_sale_on(values.get("sale_price_effective_date")):
            sale = self.prices.amount("sale_price", values["sale_price"], regular.currency)
            if sale.value and sale.currency != regular.currency:
                raise BadRowError(f"its price is in {regular.currency} and its sale price in {sale.currency}")
            if 0 < sale.value < regular.value:
                return "sale_price", sale, regular.value
        return "price", regular, self._old_price(values.get("old_price"), regular)

    def _is_sale_on(self, dates: str | None) -> bool:
        start, end = sale_period(dates) if dates else (None, None)
        return (start is None or start <= self.now) and (end is None or self.now < end)

    def _old_price(self, text: str | None, price: Amount) -> Decimal | None:
        if not text:
            return None
        try:
            old = self.prices.amount("old_price", text, price.currency)
        except BadRowError:
            return None
        return old.value if old.currency == price.currency and old.value > price.value else None

    def _picture(self, text: str | None) -> str | None:
        if text and "http" in text[1:]:
            text = _NEXT_ADDRESS.split(text[: limits.URL_LENGTH + 1], 1)[0]
        return absolute_url(text, self.shop_url)


def _title(text: str) -> str | None:
    """Angle brackets are markup only where a tag closes: `Cable <USB-C>` keeps them."""
    return (plain_text if "</" in text or "<br" in text else clean_text)(text, limits.TITLE_LENGTH)


@lru_cache(maxsize=1024)
def _stock(text: str | None) -> Availability:
    count = _COUNT.fullmatch(text or "")
    if not count:
        return availability_from(text and text.rstrip(".!"))
    is_none = count[2].startswith("-") or not count[2].strip("0.,")
    return Availability.OUT_OF_STOCK if is_none and count[1] != ">" else Availability.IN_STOCK


def _part_number(text: str | None) -> str | None:
    return None if not text or is_rounded(text) else clean_text(text, limits.NAME_LENGTH)


@lru_cache(maxsize=4096)
def _name(text: str | None) -> str | None:
    return clean_text(text, limits.NAME_LENGTH)


@lru_cache(maxsize=4096)
def _category(text: str | None) -> str | None:
    """Google's categories may come as bare numbers, which say nothing to a shopper."""
    path = clean_text(text, limits.CATEGORY_LENGTH)
    if not path or path.isdigit():
        return None
    return " > ".join(filter(None, map(str.strip, path.split(">")))) or None


def _attributes(values: Values) -> dict[str, str]:
    found = {name: value for name in _ATTRIBUTES if name in values and (value := _name(values[name]))}
    if "product_detail" in values:
        for detail in _BETWEEN_DETAILS.split(values["product_detail"])[: limits.ATTRIBUTES_PER_OFFER]:
            name, value = (clean_text(part, limits.NAME_LENGTH) for part in ["", *detail.split(":", 2)][-2:])
            if name and value:
                found.setdefault(name, value)
    return found


def _variant(values: Values) -> str | None:
    """Within an item group, any of Google's variant attributes can be what differs."""
    columns = GROUP_VARIANT_COLUMNS if "item_group_id" in values else VARIANT_COLUMNS
    return _name(" / ".join([values[column] for column in columns if column in values]))
