"""From the bytes of a page to its offers."""

import logging
from dataclasses import replace

from catalog import limits
from catalog.offer import Offer, PageKind
from parser.evidence import Evidence
from parser.facts import Fact, Facts, facts_of, offer_of, only, value_of, without
from parser.heuristics.javascript import needs_javascript
from parser.page_kind import page_kind
from parser.reading import PageReading
from parser.rules.apply import RuleResult, apply_rules
from parser.unaided import unaided_offers
from parser.variants import selected_by, variant_title
from site_rules.decoding import decode_page
from site_rules.document import Document
from site_rules.model import Rules
from site_rules.platforms import detect_platform, platform_rules

log = logging.getLogger(__name__)

_NO_RULES = Rules()
_OF_THE_PRODUCT = ("title", "brand", "description", "category", "currency", "condition", "shipping")


def read_page(
    body: bytes, url: str | None, content_type: str | None = None, rules: Rules | None = None
) -> PageReading:
    """Read a plain (not gzipped) page. One that cannot be read is `other`, with an `error`."""
    if len(body) > limits.PAGE_BYTES:
        error = f"The page is larger than the limit of {limits.PAGE_BYTES // limits.MB} MB."
        return PageReading(kind=PageKind.OTHER, error=error)
    rules = rules or _NO_RULES
    try:
        return _read(Document(decode_page(body, content_type, rules.encoding, url), url), rules)
    except Exception as error:
        log.debug("Reading %s failed", url, exc_info=True)
        return PageReading(
            kind=PageKind.OTHER, error=f"The page cannot be read: {error!r}."[: limits.RECEIPT_LENGTH]
        )


def _read(document: Document, rules: Rules) -> PageReading:
    platform = detect_platform(document)
    page = Evidence(document, rules.locale, rules.currency)
    ruled = apply_rules(rules, document) if rules.page else None
    if ruled and ruled.is_listing:
        offers = tuple(_listed(offer, page) for offer in ruled.offers)
        return _with_health(PageReading(kind=PageKind.LISTING, offers=offers, platform=platform), ruled)
    bundled = None
    if platform and not page.is_plain:
        bundled = apply_rules(platform_rules(platform), document, "platform-rule")
    by_platform = facts_of(bundled.offers[0]) if bundled else {}
    kind = PageKind.PRODUCT if ruled or "price" in by_platform else page_kind(page)
    if kind is not PageKind.PRODUCT:
        waits = kind is PageKind.OTHER and needs_javascript(document, is_product=False)
        return PageReading(kind=kind, platform=platform, needs_javascript=waits)
    found = unaided_offers(page, platform, by_platform)
    if ruled:
        found = _under_rules(found, ruled, rules, document.url)
    offers = tuple(_finished(facts, document, page.meta.address) for facts in found)
    is_unpriced = offers[0].price is None and offers[0].availability.can_be_bought
    waits = is_unpriced and needs_javascript(document, is_product=True)
    reading = PageReading(kind=PageKind.PRODUCT, offers=offers, platform=platform, needs_javascript=waits)
    return _with_health(reading, ruled) if ruled else reading


def _with_health(reading: PageReading, ruled: RuleResult) -> PageReading:
    return replace(
        reading, rule_hits=tuple(sorted(ruled.ruled - ruled.missed)), rule_misses=tuple(sorted(ruled.missed))
    )


def _listed(offer: Offer, page: Evidence) -> Offer:
    if offer.price and not offer.currency:
        return replace(offer, currency=page.locale.currency(None))
    return offer


def _under_rules(offers: list[Facts], ruled: RuleResult, rules: Rules, url: str | None) -> list[Facts]:
    """An operator's rule has the last word on its field, even when it found nothing."""
    read = facts_of(ruled.offers[0])
    first = offers[0]
    if "price" in ruled.ruled:
        agreeing = [
            offer for offer in offers if "price" in read and value_of(offer, "price") == read["price"].value
        ]
        if not agreeing:
            # The other prices come from the very sources that the rule was written to correct.
            first = without(
                first, "old_price", "is_from_price", *(("variant", "own_name") if len(offers) > 1 else ())
            )
            offers = [first]
        elif not selected_by(url, offers):
            first = agreeing[0]
        else:
            read, ruled = without(read, "price"), replace(ruled, ruled=ruled.ruled - {"price"})
        if agreeing and "currency" in first and "currency" not in ruled.ruled and not rules.currency:
            read = without(read, "currency")
    shared = [name for name in _OF_THE_PRODUCT if name in ruled.ruled]
    dropped = ["own_name"] if "title" in ruled.ruled else []
    others = [
        without(offer, *shared, *dropped) | only(read, *shared) for offer in offers if offer is not first
    ]
    return [without(first, *ruled.ruled, *dropped) | read, *others]


def _finished(facts: Facts, document: Document, address: str | None) -> Offer:
    facts = dict(facts)
    if title := facts.get("title"):
        facts["title"] = Fact(
            variant_title(title.value, value_of(facts, "own_name"), value_of(facts, "variant")), title.receipt
        )
    if image := facts.get("image_url"):
        facts["image_url"] = Fact(document.absolute(image.value), image.receipt)
    price, old_price = value_of(facts, "price"), value_of(facts, "old_price")
    if old_price is not None and (price is None or old_price <= price):
        del facts["old_price"]
    offer = offer_of(facts)
    return offer if offer.url else replace(offer, url=address)
