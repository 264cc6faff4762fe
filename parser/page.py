"""From the bytes of a page to its offers."""

import json

from catalog.money import iso_currency, machine_amount
from catalog.offer import Offer, PageKind
from parser.reading import PageReading
from site_rules.document import Document


def read_page(
    body: bytes, url: str | None, content_type: str | None = None, rules: object = None
) -> PageReading:
    """Read a plain (not gzipped) page. Never raises."""
    document = Document(body.decode("utf-8", "replace"), url)
    for script in document.tree.css('script[type="application/ld+json"]'):
        try:
            item = json.loads(script.text())
            stated = item["offers"][0] if isinstance(item["offers"], list) else item["offers"]
            price, currency = machine_amount(stated["price"]), iso_currency(stated.get("priceCurrency"))
            offer = Offer(title=item["name"], url=url, price=price, currency=currency, sku=item.get("sku"))
        except (ValueError, LookupError, TypeError):
            continue
        return PageReading(kind=PageKind.PRODUCT, offers=(offer,))
    return PageReading(kind=PageKind.OTHER)
