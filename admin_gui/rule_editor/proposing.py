"""Makes and back-tests proposals. It runs apart (see isolation.py), and each result is a Proposal as JSON."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from admin_gui.rule_editor.drafting import SOURCE, documents_of
from admin_gui.rule_editor.field_report import shown_value
from admin_gui.rule_editor.fields import label_of
from admin_gui.rule_editor.isolation import OnProgress
from admin_gui.rule_editor.stored_pages import sample_around, shop_page
from catalog.db.database import Database
from catalog.db.engines import database_url
from catalog.offer import Offer
from catalog.rule_versions import rule_text
from catalog.settings import Settings
from catalog.shops import Shop, get_shop
from parser.rules.backtest import Backtest, Difference, backtest
from parser.rules.learn import Example, learn_rules
from parser.rules.repair import propose_repair
from site_rules.loader import parse_rules
from site_rules.patterns import path_and_query

QUICK_TEST_PAGES = 500


def tested_text(
    settings: Settings, shop_id: int, text: str, base: int, note: str, is_full: bool, on_progress: OnProgress
) -> dict[str, Any]:
    rules = parse_rules(text, SOURCE)
    with _opened(settings, shop_id) as (database, shop):
        outcome = backtest(database, shop, rules, on_progress, None if is_full else QUICK_TEST_PAGES)
    return {"text": text, "base": base, "note": note, "backtest": _backtest_json(outcome)}


def learned_text(
    settings: Settings, shop_id: int, values: Mapping[int, Mapping[str, str]], on_progress: OnProgress
) -> dict[str, Any]:
    """`values` has the right values of each example, by page id."""
    with _opened(settings, shop_id) as (database, shop), database.read() as db:
        base_text = rule_text(db, shop.id, shop.rules_version)
        pages = [shop_page(db, shop.id, page_id) for page_id in values]
        sample = sample_around(db, pages[0])
    rules = parse_rules(base_text, SOURCE)
    examples = [
        Example(document, values[page.id], path_and_query(page.url))
        for page, document in zip(pages, documents_of(pages, rules), strict=True)
    ]
    others = [page for page in (*sample.peers, *sample.lists) if page.id not in values]
    learned = learn_rules(examples, documents_of(others, rules), base_text)
    note = "Learned from examples"
    proposal = tested_text(settings, shop_id, learned.text, shop.rules_version, note, False, on_progress)
    return proposal | {"remarks": learned.notes}


def repaired_text(settings: Settings, shop_id: int, on_progress: OnProgress) -> dict[str, Any]:
    with _opened(settings, shop_id) as (database, shop):
        repair = propose_repair(database, shop, on_progress)
    proposal = {"text": None, "base": shop.rules_version, "note": "Repaired after a redesign"}
    if repair is None:
        return proposal
    found = [label_of(key) for key in repair.repaired]
    lost = [label for breakage in repair.breakages if (label := label_of(breakage.field)) not in found]
    remarks = [f"Found again: {', '.join(found).lower()}. Compare a few values with the shop’s pages."]
    if lost:
        remarks.append(f"Not found again: {', '.join(lost).lower()}. Point at that in the editor.")
    return proposal | {"text": repair.text, "remarks": remarks, "backtest": _backtest_json(repair.backtest)}


@contextmanager
def _opened(settings: Settings, shop_id: int) -> Iterator[tuple[Database, Shop]]:
    with Database(database_url(settings)) as database:
        with database.read() as db:
            shop = get_shop(db, shop_id)
        yield database, shop


def _backtest_json(outcome: Backtest) -> dict[str, Any]:
    counts = {name: getattr(outcome, name) for name in ("pages", "gained", "lost", "changed", "unchanged")}
    # A changed price matters most, so those come first.
    differences = sorted(outcome.differences, key=lambda difference: "price" not in difference.fields)
    return counts | {"differences": list(map(_difference_json, differences))}


def _difference_json(difference: Difference) -> dict[str, Any]:
    before, after = difference.before or Offer(), difference.after or Offer()
    offer = difference.after or before
    return {
        "change": difference.change,
        "page_id": difference.page_id,
        "url": difference.url,
        "title": offer.title,
        "price": shown_value(offer, "price"),
        "fields": [
            [label_of(name), shown_value(before, name), shown_value(after, name)]
            for name in difference.fields
        ],
    }
