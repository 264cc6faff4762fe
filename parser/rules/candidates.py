"""Selectors that might read a field: made from the elements that hold its value, and tried on pages."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from pydantic import ValidationError
from selectolax.lexbor import LexborNode

from catalog.price_text import written_amounts
from parser.rules.anchors import Anchored, boxes_around, counts_places, path_from_title, paths_to, steps_to
from parser.rules.cuts import Cut, amount_cuts, text_cuts
from parser.rules.fields import (
    ADDRESS_FIELDS,
    MONEY_FIELDS,
    Notation,
    convert,
    matches,
    read_field,
    text_reader,
)
from parser.rules.names import ABOUT_SALES, OTHER_PRICE
from parser.rules.surroundings import common_ancestor, lineage
from parser.words import name_topics, topics
from site_rules.model import Selector
from site_rules.node_text import squeeze
from site_rules.selectors import Found, Scope

_LONGEST_HOLDER = 3000
_MOST_TRIED = 60
_WHOLE_UNITS = re.compile(r"\d+(?:[ .,']\d{3})*[.,]?")
_HOLDERS_TRIED = 3


class Candidate(NamedTuple):
    cost: float
    selector: Selector


class Place(NamedTuple):
    """Where a page shows a value."""

    node: LexborNode
    attribute: str | None = None
    cost: float = 0


class Trial(NamedTuple):
    """What a selector reads on one page."""

    value: Any
    """In the form that `comparable` gives; None if it reads nothing."""
    is_ambiguous: bool = False
    """It also finds other values, so it owes its answer to their order."""
    node: LexborNode | None = None


def folded(text: str) -> str:
    """One spelling for texts that differ only in case, spacing or how their accents are composed."""
    return unicodedata.normalize("NFC", squeeze(text)).casefold()


def comparable(field: str, value: Any) -> Any:
    """A value in the form in which two readings of it are equal."""
    if field in MONEY_FIELDS:
        return value if isinstance(value, Decimal) else value.amount
    return value if field in ADDRESS_FIELDS else folded(str(value))


def value_of(scope: Scope, field: str, text: str, notation: Notation, attribute: str | None = None) -> Any:
    """What a rule would make of this text, in comparable form, or None."""
    value = convert(field, Found(text, text, None, attribute), scope, notation) if text else None
    return None if value is None else comparable(field, value)


def try_on(scope: Scope, field: str, selector: Selector, notation: Notation) -> Trial:
    read = read_field(scope, field, [selector], notation)
    if read is None:
        return Trial(None)
    value = comparable(field, read.value)
    if field in ("category", "description"):  # these join all that they find
        return Trial(value, False, read.found.node)
    findings = islice(matches(scope, field, selector, notation), 12)
    others = (value_of(scope, field, found.value, notation, found.attribute) for found in findings)
    return Trial(value, any(other not in (None, value) for other in others), read.found.node)


def candidates_for(
    scope: Scope, field: str, place: Place, wanted: Any, notation: Notation, title: LexborNode | None = None
) -> list[Candidate]:
    """Selectors that read `wanted` on this page, the sturdiest first. `title` is the product's heading."""
    costs: dict[tuple[str, str | None], float] = {}
    for height, holder in enumerate(lineage(place.node)[: 1 if place.attribute else _HOLDERS_TRIED]):
        if holder.tag in ("body", "head", "html"):
            break
        if cuts := list(_cuts(scope, field, Place(holder, place.attribute), wanted, notation)):
            for path in _paths(holder, field, scope.item, title):
                for cut in cuts:
                    cost = (
                        place.cost
                        + path.cost
                        + cut.cost
                        + height * 0.3
                        + _doubt(field, path.xpath + cut.regex)
                    )
                    key = (path.xpath, cut.regex or None)
                    costs[key] = min(cost, costs.get(key, cost))
        if scope.item and holder.mem_id == scope.item.mem_id:
            break
    ranked = sorted(costs, key=lambda key: (costs[key], len(key[0])))
    # The path by position is costly, but the only one that is sure to tell the element from its twins.
    counted = [key for key in ranked[_MOST_TRIED:] if counts_places(key[0])]
    found = []
    for xpath, regex in ranked[:_MOST_TRIED] + counted[:4]:
        with suppress(ValidationError):  # past a limit of length
            selector = Selector(xpath=xpath, attr=place.attribute, regex=regex)
            trial = try_on(scope, field, selector, notation)
            if trial.value == wanted:
                found.append(
                    Candidate(
                        costs[xpath, regex] + (ambiguity_cost(field) if trial.is_ambiguous else 0), selector
                    )
                )
    return sorted(found, key=lambda candidate: candidate.cost)


def guarded(selectors: Sequence[Selector], scopes: Sequence[Scope], notation: Notation) -> list[Selector]:
    """The price selectors with `pick = "payable"`, each where that changes nothing on these pages."""

    def prices(alternatives: Sequence[Selector]) -> list[Decimal | None]:
        found = (read_field(scope, "price", alternatives, notation) for scope in scopes)
        return [read.value.amount if read else None for read in found]

    chosen, wanted = list(selectors), prices(selectors)
    for place, selector in enumerate(selectors):
        tried = ([*chosen[:place], each, *chosen[place + 1 :]] for each in _picking(selector))
        chosen = next((each for each in tried if prices(each) == wanted), chosen)
    return chosen


def _picking(selector: Selector) -> Iterator[Selector]:
    if selector.xpath:
        # With the pick, a price that moves among its siblings is found without counting them.
        uncounted = [selector.xpath.rpartition("[")[0]] if counts_places(selector.xpath) else []
        for path in (*uncounted, selector.xpath):
            yield selector.model_copy(update={"xpath": path, "pick": "payable"})


def ambiguity_cost(field: str) -> float:
    """The first of several pictures will do; the first of several prices is luck."""
    return 1 if field == "image_url" else 10


def _doubt(field: str, written: str) -> float:
    if field != "price":
        return 0
    # Without a sale, the regular price and the price to pay are the same amount.
    if "regular" in topics("prices", written) | name_topics(written):
        return 3 if OTHER_PRICE.search(written) else 2
    # What only a sale has will be missing on most pages; the element around it is there on all.
    return 3 if OTHER_PRICE.search(written) else 1 if ABOUT_SALES.search(written) else 0


def _cuts(scope: Scope, field: str, place: Place, wanted: Any, notation: Notation) -> Iterator[Cut]:
    """The ways to get the value from this element's text; an empty regex takes the text as it is."""
    node, attribute, _ = place
    text = squeeze(node.attrs.get(attribute) or "") if attribute else text_reader(field, notation)(node)
    if len(text) > _LONGEST_HOLDER and field != "description":
        return
    if value_of(scope, field, text, notation, attribute) == wanted:
        # Where other words or numbers stand around the value, they may come first on another page.
        is_crowded = field in (*MONEY_FIELDS, "availability", "condition", "gtin") and len(text) > 30
        # Whole units in an element of their own: on another page the cents will stand beside it.
        is_part = field in MONEY_FIELDS and not attribute and bool(_WHOLE_UNITS.fullmatch(text))
        has_rivals = field in MONEY_FIELDS and len(list(written_amounts(text))) > 1
        yield Cut(6 if has_rivals else 2.5 if is_crowded or is_part else 0, "")
        if not (is_crowded or has_rivals):
            return
    cuts = amount_cuts(text) if field in MONEY_FIELDS else text_cuts(text, str(wanted))
    working = (cut for cut in sorted(set(cuts)) if _takes(cut, scope, field, text, notation) == wanted)
    yield from islice(working, 3)


def _takes(cut: Cut, scope: Scope, field: str, text: str, notation: Notation) -> Any:
    found = re.search(cut.regex, text)
    return found and value_of(scope, field, found[1].strip(), notation)


def _paths(
    node: LexborNode, field: str, item: LexborNode | None, title: LexborNode | None
) -> Iterator[Anchored]:
    yield from paths_to(node, field, item)
    if title and not item and field != "title":
        yield path_from_title(node, title)
    if title and not item and field in MONEY_FIELDS:
        # A page that shows no neighbours today may show some tomorrow, with the same class names.
        holder = common_ancestor(node, title)
        if holder.mem_id != node.mem_id:
            for box in boxes_around(title, holder):
                for step in steps_to(node, field)[:3]:
                    yield Anchored(box.cost + step.cost + 0.2, f"{box.xpath}//{step.xpath}")
                    if node.parent and node.parent.mem_id == holder.mem_id:
                        yield Anchored(box.cost + step.cost + 0.8, f"{box.xpath}/{step.xpath}")
