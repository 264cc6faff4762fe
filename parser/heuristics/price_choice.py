"""Choosing the selling price from what the page shows and what its markup states."""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from parser.facts import Fact, Facts, fact
from parser.heuristics.page_locale import PageLocale
from parser.heuristics.price_tags import PriceTag
from parser.heuristics.view import View

LIKELY = 3.0
"""With less evidence than this, a page gets no price."""
SURE = 5.2
"""A shown price with this much evidence of its own overrules markup that the page does not bear out."""

_STATED, _WITNESS, _MOST_SUPPORT = 2.6, 1.4, 3.5
_CENT = Decimal("0.01")
_OLD_KINDS = frozenset({"struck", "old", "outdone"})
_NEVER_OLD = frozenset({"unit", "net", "saving", "hidden", "card", "neighbours", "instalment", "range_end"})


class Choice(NamedTuple):
    tag: PriceTag
    score: float
    """With what other sources add."""


def support_for(offers: list[Facts], witnesses: list[Facts]) -> dict[Decimal, float]:
    """What the markup's offers and weaker sources add to the score of a shown price that agrees."""
    support = {offer["price"].value: _STATED for offer in offers if "price" in offer}
    for price in (witness["price"] for witness in witnesses if "price" in witness):
        weight = _STATED if price.receipt.source == "platform-rule" else _WITNESS
        support[price.value] = min(_MOST_SUPPORT, support.get(price.value, 0.0) + weight)
    return support


def same_amount(one: Decimal, other: Decimal) -> bool:
    """Markup often keeps the digits that the page rounds away."""
    return abs(one - other) < _CENT


def best_tag(view: View, support: Mapping[Decimal, float]) -> Choice | None:
    """The likeliest selling price, if any is likely enough."""
    rounded = {amount.quantize(_CENT): weight for amount, weight in support.items()}
    seen = Counter(tag.amount for tag in view.own_tags if tag.score > 1)

    def total(tag: PriceTag) -> float:
        repeats = min(2, max(0, seen[tag.amount] - 1))
        return tag.score + 0.25 * repeats + rounded.get(tag.amount.quantize(_CENT), 0.0)

    candidates = [tag for tag in view.tags if "struck" not in tag.kinds]
    best = max(candidates, key=total, default=None)
    return Choice(best, total(best)) if best and total(best) >= LIKELY else None


def shown_price(tag: PriceTag, score: float, view: View, locale: PageLocale) -> Facts:
    """The price of a tag, with its currency and the old price beside it."""
    facts = {"price": _shown(tag.amount, tag, score)}
    if currency := locale.currency(tag.sign):
        facts["currency"] = _shown(currency, tag, score if tag.sign else LIKELY)
    if tag.kinds.get("from"):
        facts["is_from_price"] = _shown(True, tag, score)
    beside = [
        other
        for other in view.tags
        if abs(other.start - tag.start) <= 8
        and tag.amount < other.amount <= 20 * tag.amount
        and other.kinds.keys() & _OLD_KINDS
        and (other.kinds.keys() & _NEVER_OLD) <= tag.kinds.keys()
        and (other.kinds.keys() & {"struck", "old", "regular"} or "current" in tag.kinds)
    ]
    if beside:
        old = min(beside, key=lambda other: ("struck" not in other.kinds, abs(other.start - tag.start)))
        facts["old_price"] = _shown(old.amount, old, score)
    return facts


def _shown(value: object, tag: PriceTag, score: float) -> Fact:
    confidence = round(min(0.95, 0.35 + 0.06 * score), 2)
    return fact(value, "page", tag.box.path, f"{tag.before} {tag.written} {tag.after}", confidence)
