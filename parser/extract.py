"""A page's way from bytes to offers.

`extract_page` decodes the bytes into a `Document`. A page that one of its shop's learned templates can read
alone is read by `read_directly`. For any other, `read_parsed_page` takes its markup and text (`ParsedPage`),
classifies it (`classify_page`), chooses each value (`extract_offers`), corrects those with the template that
fits (`guide_offers`) and lays the values of the shop's rules over them (`apply_rule_overrides`).

`submit_page` does the same in a process with time and memory limits, as every page from a shop needs.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cache
from zlib import crc32

from catalog.offers.model import PageKind
from common import limits
from common.errors import InputError
from common.html.document import Document
from common.limit_notes import collect_notes
from common.process_pool import ProcessPool
from common.processes import ProcessLimitError, renew_time_limit
from parser.heuristics.page_locale import PageLocale
from parser.models import EMPTY_DRAFT, OfferDraft, ParseResult, Shopper, T
from parser.page_kind import classify_page, is_notice, needs_javascript, says_not_found
from parser.parsed_page import ParsedPage
from parser.reconcile.offers import extract_offers, finish_offer
from parser.reconcile.rule_overrides import apply_rule_overrides, with_local_currency
from parser.rules.apply import RuleResult, apply_rules
from parser.structured.meta_tags import MetaTags
from parser.templates.direct import are_same_offers, read_directly
from parser.templates.guided import choose_kind, guide_offers, use_title
from parser.templates.matching import TemplateMatch, match_template
from parser.templates.model import NO_TEMPLATES, ShopTemplates, Template
from parser.templates.plain_pages import is_plain_page
from site_rules.model import Rules
from site_rules.platforms import detect_platform, platform_rules

log = logging.getLogger(__name__)

_NO_RULES = Rules()
_CHECK_ONE_IN = 32


def extract_page(
    body: bytes,
    url: str | None,
    content_type: str | None = None,
    rules: Rules | None = None,
    shopper: Shopper | None = None,
    templates: ShopTemplates = NO_TEMPLATES,
) -> ParseResult:
    """Extract the offers of an uncompressed page in this process, with no time limit."""
    if len(body) > limits.PAGE_BYTES:
        error = f"The page is larger than the limit of {limits.PAGE_BYTES // limits.MB} MB."
        return ParseResult(kind=PageKind.OTHER, error=error)
    rules = rules or _NO_RULES
    try:
        document = Document.of(body, url, content_type, rules.encoding)
    except InputError as error:
        return ParseResult(kind=PageKind.OTHER, error=f"The page cannot be read: {error}.")
    return extract_document(document, rules, shopper, templates)


def extract_document(
    document: Document, rules: Rules, shopper: Shopper | None = None, templates: ShopTemplates = NO_TEMPLATES
) -> ParseResult:
    """Extract the offers of a decoded page. If that fails, the result is `other`, with an `error`."""
    try:
        with collect_notes() as notes:
            result = _extract(document, rules, shopper or Shopper(), templates)
    except MemoryError:
        raise
    except Exception as error:  # one page must never stop the others
        log.debug("Reading %s failed", document.url, exc_info=True)
        return ParseResult(
            kind=PageKind.OTHER, error=f"The page cannot be read: {error!r}."[: limits.RECEIPT_LENGTH]
        )
    return replace(result, notes=tuple(notes), templates_version=templates.version)


def _extract(document: Document, rules: Rules, shopper: Shopper, learned: ShopTemplates) -> ParseResult:
    """Read the page directly if a template can and no rule applies, and otherwise with the general reader."""
    ruled = apply_rules(rules, document) if rules.page else None
    templates, match, direct = learned.templates, None, None
    if templates:
        meta = MetaTags(document, shopper.at)
        match = match_template(document, templates, PageLocale(document, meta, rules.locale, rules.currency))
        # Whether a rule has stopped applying to a page is judged from what the general reader finds.
        direct = match and not rules.page and read_directly(match, meta, shopper)
    if match and direct and not _is_sampled(document):
        return ParseResult(
            kind=PageKind.PRODUCT, offers=(direct,), platform=match.platform, fits_template=True
        )
    page = ParsedPage(document, rules.locale, rules.currency, shopper)
    result = read_parsed_page(page, ruled, match, templates)
    if direct and not are_same_offers([direct], result.offers):
        return replace(result, fits_template=False)
    if rules.page and not ruled and result.kind is PageKind.PRODUCT:
        return replace(result, shown_amounts=frozenset(price.amount for price in page.region.own_prices))
    if result.offers and not (learned.version or ruled) and is_plain_page(page, result.offers):
        return replace(result, fits_template=None)
    return result


def _is_sampled(document: Document) -> bool:
    """Whether the page is one of those read both ways. The choice changes as the page does."""
    return (crc32((document.url or "").encode()) + len(document.text)) % _CHECK_ONE_IN == 0


def read_parsed_page(
    page: ParsedPage,
    ruled: RuleResult | None = None,
    match: TemplateMatch | None = None,
    templates: Sequence[Template] = (),
) -> ParseResult:
    """Classify the page, and on a product page build the offers.

    `ruled` is what the shop's rules read, and `match` the template that fits. If the shop has
    `templates`, fitting none of them counts against a guess.
    """
    document = page.document
    platform = match.platform if match else detect_platform(document)
    if match:
        match.block.locale.stated_currency = page.locale.stated_currency
    if match and match.price:
        use_title(page, match.block)
    if is_notice(page) and not (ruled and any(offer.price for offer in ruled.offers)):
        return ParseResult(kind=PageKind.OTHER, platform=platform, is_not_found=says_not_found(page))
    if ruled:
        ruled = with_local_currency(ruled, page)
    if ruled and ruled.is_listing:
        return _with_rule_health(
            ParseResult(kind=PageKind.LISTING, offers=ruled.offers, platform=platform), ruled
        )

    platform_draft = _apply_platform_rules(page, platform)
    kind = guess = PageKind.PRODUCT if ruled or platform_draft.price else classify_page(page)
    if templates and not (ruled or platform_draft.price):
        kind = choose_kind(guess, match, page)
    if kind is not PageKind.PRODUCT:
        is_scripted = kind is PageKind.OTHER and needs_javascript(document, is_product=False)
        may_be_product = guess is PageKind.PRODUCT or bool(kind is PageKind.OTHER and page.region.own_prices)
        return ParseResult(
            kind=kind,
            platform=platform,
            needs_javascript=is_scripted,
            fits_template=False if may_be_product else None,
        )

    drafts, fits = extract_offers(page, platform, platform_draft), False
    if templates:
        drafts, fits = guide_offers(drafts, match, page, templates)
    if ruled:
        drafts = apply_rule_overrides(drafts, ruled, page)
    offers = tuple(finish_offer(draft, page) for draft in drafts)
    is_unpriced = offers[0].price is None and offers[0].availability.can_be_bought
    is_scripted = is_unpriced and needs_javascript(document, is_product=True)
    result = ParseResult(
        kind=PageKind.PRODUCT,
        offers=offers,
        platform=platform,
        needs_javascript=is_scripted,
        fits_template=fits,
    )
    return _with_rule_health(result, ruled) if ruled else result


def _with_rule_health(result: ParseResult, ruled: RuleResult) -> ParseResult:
    """Record which of the rules found a value and which did not."""
    return replace(
        result, rule_hits=tuple(sorted(ruled.ruled - ruled.missed)), rule_misses=tuple(sorted(ruled.missed))
    )


def _apply_platform_rules(page: ParsedPage, platform: str | None) -> OfferDraft:
    """Read the page with its platform's bundled rules, unless the markup already agrees with the page."""
    if not platform or page.markup_agrees:
        return EMPTY_DRAFT
    ruled = apply_rules(platform_rules(platform), page.document, "platform-rule")
    return OfferDraft.from_offer(ruled.offers[0]) if ruled else EMPTY_DRAFT


@cache
def parser_pool(size: int) -> ProcessPool:
    """Return the pool that crawls, the parse stage and the admin share. Its processes start on first use."""
    return ProcessPool(size)


def submit_page(
    pool: ProcessPool,
    body: bytes,
    url: str | None,
    content_type: str | None,
    rules: Rules,
    shopper: Shopper,
    templates: ShopTemplates = NO_TEMPLATES,
) -> Future[ParseResult]:
    """Start extracting a page in the pool. Get the result with `wait_for_result`."""
    source = (body, url, content_type)
    return pool.submit(
        read_in_process, extract_document, source, rules, shopper, templates, seconds=limits.HTML_SECONDS
    )


def read_in_process(
    function: Callable[..., T], source: tuple[bytes, str | None, str | None], rules: Rules, *arguments: object
) -> T:
    """In a pool process, parse a body with its URL and content type, and call a function on the document."""
    return function(parse_html(*source, rules), rules, *arguments)


def parse_html(body: bytes, url: str | None, content_type: str | None, rules: Rules) -> Document:
    """In a pool process, build the page's tree within HTML_SECONDS, then allow PAGE_SECONDS to read it."""
    document = Document.of(body, url, content_type, rules.encoding)
    _ = document.tree
    renew_time_limit(limits.PAGE_SECONDS)
    return document


def wait_for_result(future: Future[ParseResult]) -> ParseResult:
    """Return a submitted page's result. A page that exceeded a limit is `other`, with an `error`."""
    try:
        return future.result()
    except ProcessLimitError as error:
        return limit_error_result(error)


def limit_error_result(error: ProcessLimitError) -> ParseResult:
    return ParseResult(kind=PageKind.OTHER, error=f"The page cannot be read: {error}.")
