"""Which source is believed for a product's title, code, picture and other details."""

from parser.evidence import Evidence
from parser.facts import Fact, Facts, fact, only, value_of, without
from parser.heuristics import details, unlabelled_code
from parser.heuristics.heading import Heading, bold_line_before
from parser.heuristics.heading_text import names_nothing
from parser.heuristics.price_choice import best_tag
from parser.heuristics.title_text import (
    bare_name,
    is_shop_name,
    name_in_window_title,
    only_advertises,
    without_shop_name,
)
from parser.likeness import likeness, path_of, share_in, word_set
from parser.structured.schema_products import breadcrumb_names

_DESCRIBING = ("image_url", "brand", "gtin", "mpn", "condition", "currency", "shipping")


def product_title(page: Evidence, bundled: Facts) -> Fact | None:
    """The markup's name, unless it was written for search engines and the heading says otherwise."""
    heading, stated = page.heading, page.product.facts.get("title")
    if stated and (names_nothing(stated.value) or is_shop_name(stated.value, page.meta, exactly=True)):
        stated = None
    if stated:
        if heading and heading.text == stated.value:
            return Fact(bare_name(stated.value), stated.receipt)
        name = without_shop_name(stated.value, page.meta)
        if heading is None or not _outranks(heading, name, page):
            return Fact(bare_name(name), stated.receipt)
    if "title" in bundled:
        return bundled["title"]
    names_product = page.meta.type == "product" and page.meta.get("og:title")
    if heading and (heading.agrees or stated or not names_product or _is_addressed(heading, page)):
        confidence = 0.85 if heading.agrees else 0.6
        return fact(bare_name(heading.text), "page", heading.box.path, heading.text, confidence)
    if heading is None and page.scripted and "title" in page.scripted.facts:
        return page.scripted.facts["title"]
    if heading is None and not names_product and (line := _bold_line(page)):
        return line
    titles = page.titles[1:] if heading else page.titles
    return fact(name_in_window_title(titles[0]), "page", "title", titles[0], 0.5) if titles else None


def _is_addressed(heading: Heading, page: Evidence) -> bool:
    return share_in(heading.text, path_of(page.meta.address)) >= 0.6


def _bold_line(page: Evidence) -> Fact | None:
    best = best_tag(page.view, {})
    box = bold_line_before(best.tag.start, page.text) if best else None
    if box is None:
        return None
    line = page.text.text(box.start, box.end)
    return fact(line, "page", box.path, line, 0.45)


def _outranks(heading: Heading, name: str, page: Evidence) -> bool:
    """A name that adds to the heading, such as a colour or a model, is the better title, unless it is only
    the window's title, padded for search engines."""
    alike = likeness(name, heading.text)
    if heading.box.tag != "h1" or not (heading.agrees or alike >= 0.25):
        return False
    if share_in(heading.text, name) < 1:
        return alike < 0.7
    is_slug = " " not in name and " " in heading.text
    # Markup on the heading's element takes in the badges and codes inside it too.
    is_whole_element = word_set(name) == word_set(page.text.text(heading.box.start, heading.box.end))
    if is_slug or (is_whole_element and alike < 1) or only_advertises(name, heading.text):
        return True
    is_padded = len(heading.text.split()) > 1 and share_in(name, heading.text) < 0.45
    return is_padded and any(likeness(name, title) >= 0.9 for title in page.titles[1:])


def product_code(page: Evidence, offer: Facts, fallback: Facts) -> Fact | None:
    """The SKU. Markup often holds a row id, so a code that the page shows goes before an unseen one."""
    own, general = offer.get("sku"), page.product.facts.get("sku")
    stated = [code for code in ((own, general) if "variant_id" in offer else (general, own)) if code]
    address = page.meta.address
    addressed = unlabelled_code.in_address(address)
    shown = (code for code in (*stated, addressed) if code and page.text.mentions(code.value))
    if (seen := next(shown, None)) and (seen in stated or value_of(page.labelled, "sku") != seen.value):
        return seen
    return (
        page.labelled.get("sku")
        or next((code for code in stated if code.value.lower() in (address or "").lower()), None)
        or unlabelled_code.shown_in_address(page.view, address)
        or next(iter(stated), None)
        or fallback.get("sku")
        or page.meta.facts.get("sku")
        or page.product.facts.get("product_id")
        or addressed
        or unlabelled_code.in_attributes(page.document, page.view)
        or page.meta.facts.get("product_id")
    )


def product_facts(page: Evidence, title: str, fallback: Facts) -> Facts:
    """What holds for every variant, but for the title and SKU."""
    stated = without(page.product.facts, "url", "title", "sku", "availability")
    facts: Facts = {}
    for source in (
        only(fallback, *_DESCRIBING, "category", "description"),
        only(page.meta.facts, *_DESCRIBING),
        without(page.labelled, "sku"),
        stated,
    ):
        is_stand_in = "image_url" in source and details.is_decoration(source["image_url"].value)
        facts |= without(source, "image_url") if is_stand_in else source
    found = {
        "condition": facts.get("condition") or details.condition_in(title),
        "category": _stated_category(page, title)
        or facts.get("category")
        or details.shown_category(page.document, page.view, title),
        "image_url": facts.get("image_url") or details.shown_image(page.document, page.view, title),
        "description": facts.get("description")
        or details.shown_description(page.document, page.view)
        or page.meta.facts.get("description"),
    }
    return facts | {name: each for name, each in found.items() if each}


def _stated_category(page: Evidence, title: str) -> Fact | None:
    trail = breadcrumb_names(page.things)
    if trail is None:
        return None
    names, thing = trail
    steps = names[1:] if is_shop_name(names[0], page.meta, exactly=True) else names
    category = details.category_from(steps, title)
    return fact(category, thing.source, thing.path, " > ".join(names), 0.9) if category else None
