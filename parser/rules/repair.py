"""Proposing a repair for rules that a redesign broke. Nothing here saves anything."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from catalog.db.database import Database
from catalog.errors import InputError
from catalog.offer import Offer
from catalog.pages import load_pages
from catalog.rule_versions import rule_text
from catalog.shops import Shop
from parser.rules.apply import apply_rules, offer_field
from parser.rules.backtest import Backtest, backtest
from parser.rules.breakage import Breakage, breakages, broken_fields, recent_revisions
from parser.rules.candidates import guarded
from parser.rules.consensus import agreed_selectors
from parser.rules.examples import Example, Lesson
from parser.rules.fields import Notation, read_field
from parser.rules.gates import ProductPage, gate_for
from parser.rules.items import item_selector
from parser.rules.places import places_of
from parser.rules.repricing import repriced
from site_rules.document import Document
from site_rules.editing import set_field
from site_rules.loader import parse_rules
from site_rules.model import PageRule, Rules, Selector
from site_rules.node_text import visible_text
from site_rules.paging import fitting_block
from site_rules.selectors import Scope
from site_rules.stored import rules_for, stored_document

__all__ = ["Breakage", "Redesigned", "Repair", "broken_fields", "propose_repair", "repaired_text"]

_BACKTEST_PAGES = 500
_MOST_ITEMS = 20


class Redesigned(NamedTuple):
    """One page, before and after."""

    before: Document
    after: Document


class Repair(NamedTuple):
    text: str
    """The whole rule file, for the operator to look over and save."""
    breakages: list[Breakage]
    repaired: list[str]
    """The keys that have new selectors. A broken field that is not among them was not found again."""
    backtest: Backtest


def propose_repair(
    database: Database, shop: Shop, on_progress: Callable[[int, int], None] | None = None
) -> Repair | None:
    """None if no rule is broken, or if no safe repair was found. `on_progress` is that of `backtest`."""
    with database.read() as db:
        revisions = recent_revisions(db, shop)
        broken = breakages(revisions)
        if not broken:
            return None
        fields = {breakage.field for breakage in broken}
        pairs = [
            (each.earlier_id, each.page_id) for each in revisions if fields & each.earlier_hits - each.hits
        ]
        rules, text = rules_for(db, shop), rule_text(db, shop.id, shop.rules_version)
        stored = load_pages(db, [page_id for pair in pairs for page_id in pair])
    documents = {page.id: stored_document(page, rules) for page in stored}
    pages = [
        Redesigned(documents[old], documents[new]) for old, new in pairs if {old, new} <= documents.keys()
    ]
    text, repaired = repaired_text(text, pages)
    if not repaired:
        return None
    outcome = backtest(database, shop, parse_rules(text, "rules"), on_progress, _BACKTEST_PAGES)
    return Repair(text, broken, repaired, outcome)


def repaired_text(text: str, pages: Sequence[Redesigned]) -> tuple[str, list[str]]:
    """Rule text that reads from the new pages what `text` read from the old, and the keys that changed."""
    rules = parse_rules(text, "rules")
    repaired: list[str] = []
    for number, block in enumerate(rules.page):
        own = [page for page in pages if fitting_block(rules, page.before) is block]
        for key, selectors in _repairs(rules, block, own).items():
            text = set_field(text, number, key, selectors)
            repaired.append(key)
    return text, list(dict.fromkeys(repaired))


def _repairs(rules: Rules, block: PageRule, pages: Sequence[Redesigned]) -> dict[str, list[Selector]]:
    """New selectors go before the old ones, which stay for the pages stored before the redesign."""
    repairs: dict[str, list[Selector]] = {}
    lessons: list[Lesson] = []
    for page in pages:
        item, found = _lessons(rules, block, page)
        lessons += found
        if item and item not in block.item:
            repairs["item"] = [item, *block.item]
    for key, old in block.fields():
        known = [lesson for lesson in lessons if key in lesson.wanted][: 2 * _MOST_ITEMS]
        working = sum(bool(read_field(lesson.scope, key, old, lesson.notation)) for lesson in known)
        if 2 * working >= len(known):
            continue
        new = agreed_selectors(key, known)
        if not new and key == "price" and (likely := repriced(known)):
            new = agreed_selectors(key, likely, also_on=known)
        if new and key == "price" and not block.item:
            new = guarded(new, [lesson.scope for lesson in known], known[0].notation)
        if new:
            repairs[key] = list(dict.fromkeys([*new, *old]))
        elif key == "price":
            return {}
    shut_out = [lesson for lesson in lessons if not Scope(lesson.scope.document).has_any(block.when)]
    if block.when and shut_out:
        products = [ProductPage(lesson.scope.document, lesson.title) for lesson in shut_out]
        price = repairs.get("price", block.price)
        when = repairs.get("item", block.item) or gate_for(products, price, by_url=False).when
        repairs["when"] = list(dict.fromkeys([*when, *block.when]))
    return repairs


def _lessons(rules: Rules, block: PageRule, page: Redesigned) -> tuple[Selector | None, list[Lesson]]:
    """The new page with the old one's values; for a list, the selector of its items and each of them."""
    notation = Notation(rules.locale, rules.currency)
    result = apply_rules(rules, page.before)
    examples = [Example(page.after, _values(block, offer)) for offer in (result.offers if result else ())]
    if not block.item:
        return None, [Lesson(example, notation) for example in examples]
    by_title = {
        str(example.values["title"]).casefold(): example for example in examples if "title" in example.values
    }
    scope = Scope(page.after)
    for selector in _item_selectors(block, scope, list(by_title)[:5], notation):
        lessons = []
        for item in scope.nodes(selector)[: 5 * _MOST_ITEMS]:
            text = visible_text(item).casefold()
            if titles := [title for title in by_title if title in text]:
                lessons.append(Lesson(by_title[max(titles, key=len)], notation, item))
        if len(lessons) > 1:
            return selector, lessons[:_MOST_ITEMS]
    return None, []


def _item_selectors(
    block: PageRule, scope: Scope, titles: list[str], notation: Notation
) -> Iterator[Selector]:
    yield from block.item
    for title in titles:
        for place in places_of(scope, "title", title, notation, None)[:1]:
            try:
                yield item_selector(scope.document, place.node)
            except InputError:
                continue


def _values(block: PageRule, offer: Offer) -> dict[str, object]:
    return {
        key: getattr(offer, offer_field(key))
        for key, _ in block.fields()
        if offer_field(key) in offer.receipts
    }
