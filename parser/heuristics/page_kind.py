"""Telling a product's page from a list of products, and both from everything else."""

import re

from catalog.offer import PageKind
from parser.heuristics.page_text import marks_of
from parser.heuristics.price_choice import LIKELY, SURE, best_tag
from parser.heuristics.view import View
from parser.likeness import parameters_of, path_of
from parser.structured.markup import Markup
from parser.words import opening_topics, whole_topics
from site_rules.document import Document

_PRODUCT_TYPES = frozenset({"product", "product.item", "item"})
_LIST_TYPES = frozenset({"collectionpage", "searchresultspage", "offercatalog"})
_ARTICLE_TYPES = frozenset(
    {"article", "newsarticle", "blogposting", "techarticle", "discussionforumposting", "qapage", "recipe", "jobposting", "service", "course"}
)  # fmt: skip
_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?){0,2}(?:/(?:index|default|home)(?:\.\w+)?)?", re.IGNORECASE
)
_COUNT_OF_ITEMS = re.compile(
    r"\(?\d+ (?:products|items|results|artikel|produkte|produits|productos|prodotti|izdelkov)\b",
    re.IGNORECASE,
)
_PRODUCT_PARAMETERS = frozenset(
    {"product_id", "products_id", "productid", "id_product", "pid", "sku", "itemid"}
)
_ENOUGH = 3.0


def is_notice(titles: list[str]) -> bool:
    """A bot challenge, a missing page or the basket: whatever prices they show are no offers."""
    return any(
        (len(title) < 60 and opening_topics("page", title) & {"challenge", "missing"})
        or "basket" in whole_topics("page", title)
        for title in titles
    )


def page_kind(document: Document, view: View, markup: Markup, has_code: bool) -> PageKind:
    """`has_code` says that the page labels a SKU or barcode as its own."""
    listing = _listing_evidence(document, view, markup)
    score = (
        _stated_evidence(markup)
        + _shown_evidence(view, has_code)
        + _address_evidence(document, markup.meta.address)
    )
    if score - listing >= _ENOUGH:
        return PageKind.PRODUCT
    return PageKind.LISTING if len(view.cards) >= 2 or (listing >= 3 and view.cards) else PageKind.OTHER


def _stated_evidence(markup: Markup) -> float:
    score = 0.0
    if product := markup.product:
        is_range = all("is_from_price" in offer for offer in product.offers)
        score += 2.0 if not product.prices else 3.5 if is_range else 5.0
        score += 1.0 * bool(product.facts.keys() & {"sku", "gtin", "mpn", "brand"})
    if markup.meta.type in _PRODUCT_TYPES:
        score += 3.0
    if "price" in markup.meta.facts:
        score += 3.0 if score < 3 else 1.0
    if markup.types & _ARTICLE_TYPES and not (product and product.prices):
        score -= 2.0
    return score


def _shown_evidence(view: View, has_code: bool) -> float:
    best = best_tag(view, {})
    score = 0.0 if best is None else 1.5 + 1.5 * min(1.0, (best[1] - LIKELY) / (SURE - LIKELY))
    near = [
        button
        for button in view.buttons
        if view.distance(button.box.start) < 150 or (best and abs(button.box.start - best[0].start) < 40)
    ]
    if near:
        score += 1.5
    # A price list or a table of plans has many prices of its own, each with its button.
    rivals = {tag.amount for tag in view.own_tags if best and tag.score > max(2.0, best[0].score - 2.5)}
    if len(rivals) >= 3 and len(near) != 1:
        score -= 1.5 + 1.5 * (len(near) >= 3)
    return score + 1.5 * has_code - 0.5 * (view.heading is None)


def _address_evidence(document: Document, url: str | None) -> float:
    if url is None:
        return 0.0
    path, parameters = path_of(url), {name.lower() for name in parameters_of(url)}
    if parameters & _PRODUCT_PARAMETERS:
        return 2.0
    if _HOME_PATH.fullmatch(path) and not parameters & {"id", "p", "product", "route"}:
        return -2.0 if document.url else 0.0
    steps = [whole_topics("page", step) for step in path.split("/")[1:-1]]
    if any("product_path" in step for step in steps):
        return 2.0
    return -1.5 if any(step & {"listing_path", "article_path"} for step in steps) else 0.0


def _listing_evidence(document: Document, view: View, markup: Markup) -> float:
    score = 3.0 * bool(markup.types & _LIST_TYPES or markup.meta.type == "product.group")
    body = document.tree.body
    score += 3.0 * bool(body and "listing_page" in marks_of(body))
    best = best_tag(view, {})
    cards = [card for card in view.cards if "neighbours" not in view.placement.zones(card.parent or card)]
    if len(cards) >= 3 and (best is None or view.distance(cards[2].start) < view.distance(best[0].start)):
        score += 2.5
    if best is None or best[1] < SURE:
        near = [view.text.pieces[position] for position in view.nearest_first(40)]
        score += 1.5 * any(
            len(piece) < 40
            and ("list_controls" in opening_topics("page", piece) or _COUNT_OF_ITEMS.match(piece))
            for piece in near
        )
    return score
