"""Rules that write themselves, from a few product pages with their right values."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from catalog.errors import InputError
from catalog.offer import PageKind
from parser.page import read_page
from parser.rules.candidates import Candidate, Trial, ambiguity_cost, try_on
from parser.rules.examples import Example, Lesson
from parser.rules.fields import Notation, read_field
from parser.rules.gates import Gate, ProductPage, gate_for
from parser.rules.surroundings import belongs_to_neighbour
from site_rules.document import Document
from site_rules.editing import set_block_url, set_field, set_setting
from site_rules.loader import parse_rules
from site_rules.model import FIELDS, Selector
from site_rules.paging import fitting_block
from site_rules.selectors import Scope

__all__ = ["Example", "Learned", "known_values", "learn_rules"]

MOST_EXAMPLES = 12
MOST_OTHERS = 30
_POOL = 40
_CHECKED_ON_OTHERS = 8
# Markup is stated by the shop. A guess from the page's looks is not good enough to teach with.
_TRUSTED_SOURCES = ("rule", "platform-rule", "json-ld", "microdata", "rdfa", "opengraph")


class Learned(NamedTuple):
    text: str
    """The whole rule file."""
    notes: tuple[str, ...]
    """Sentences for the operator: what could not be learned, and how the rules did on the other pages."""


def known_values(document: Document) -> dict[str, object]:
    """The title and price that a product page states in its markup, to use as an example. Else empty."""
    reading = read_page(document.text.encode(errors="replace"), document.url, "text/html; charset=utf-8")
    if reading.kind is not PageKind.PRODUCT or not reading.offers:
        return {}
    offer = reading.offers[0]
    receipt = offer.receipts.get("price")
    if offer.price is None or receipt is None or receipt.source not in _TRUSTED_SOURCES:
        return {}
    return {"title": offer.title, "price": offer.price}


def learn_rules(examples: Sequence[Example], others: Sequence[Document] = (), base_text: str = "") -> Learned:
    """Rules that read the examples' values, and should read the rest of the shop.

    `others` are more pages of the shop, of any kind: selectors are checked on them, and its lists are
    kept out. The result is `base_text` with the block that fits the examples rewritten, or a new block.
    Raises InputError if a value is not valid, or if the price or every field cannot be learned.
    """
    base = parse_rules(base_text, "rules")
    notation = Notation(base.locale, base.currency)
    lessons = [lesson for each in examples[:MOST_EXAMPLES] if (lesson := Lesson(each, notation)).wanted]
    if not lessons:
        raise InputError("Learning needs at least one product page with its title and price.")
    others = others[:MOST_OTHERS]
    lists = [page for page in others if _is_list(page)]
    unknown = [page for page in others if page not in lists]

    text, stated = _with_currency(base_text, lessons)
    fields, notes = _learn_fields(lessons, unknown, stated)
    gate = gate_for(
        [ProductPage(lesson.scope.document, lesson.title) for lesson in lessons],
        fields.get("price") or next(iter(fields.values())),
        lists,
    )
    old = next(filter(None, (fitting_block(base, lesson.scope.document) for lesson in lessons)), None)
    number = base.page.index(old) if old and not old.is_listing else len(base.page)
    text = set_field(set_block_url(text, number, gate.url), number, "when", gate.when)
    for field, selectors in fields.items():
        text = set_field(text, number, field, selectors)
    if old and old.is_listing:
        notes.append(
            "A list block above the new one fits the examples too, and reads them first. Narrow its url."
        )
    if len(lessons) == 1:
        notes.append("Learned from one page only. Two or three, one of them on sale, give sturdier rules.")
    return Learned(text, (*notes, *_checks(gate, fields, others, notation)))


def _is_list(page: Document) -> bool:
    return (
        read_page(page.text.encode(errors="replace"), page.url, "text/html; charset=utf-8").kind
        is PageKind.LISTING
    )


def _with_currency(text: str, lessons: Sequence[Lesson]) -> tuple[str, set[str]]:
    """One currency on all examples is the shop's, and needs no selector. Returns the fields so settled."""
    currencies = {lesson.wanted["currency"] for lesson in lessons if "currency" in lesson.wanted}
    if len(currencies) != 1:
        return text, set()
    return set_setting(text, "currency", currencies.pop().upper()), {"currency"}


def _learn_fields(
    lessons: Sequence[Lesson], others: Sequence[Document], settled: set[str]
) -> tuple[dict[str, list[Selector]], list[str]]:
    asked = dict.fromkeys(field for lesson in lessons for field in lesson.wanted if field not in settled)
    fields: dict[str, list[Selector]] = {}
    notes = []
    for field in [
        *(name for name in FIELDS if name in asked),
        *(name for name in asked if name not in FIELDS),
    ]:
        selectors, unread = _cover(
            field, [lesson for lesson in lessons if field in lesson.wanted], lessons, others
        )
        where = ", ".join(str(lesson.example) for lesson in unread)
        if unread and field == "price":
            raise InputError(
                f"No rule reads the given price on {where}. Check it against what the page shows."
            )
        if unread:
            notes.append(f"No rule reads the given {field} on {where}, so that field has no rule.")
        else:
            fields[field] = selectors
    if not fields:
        raise InputError(" ".join(notes) or "Learning needs a title or a price.")
    return fields, notes


def _cover(
    field: str, lessons: list[Lesson], all_lessons: Sequence[Lesson], others: Sequence[Document]
) -> tuple[list[Selector], list[Lesson]]:
    """Alternatives that between them read every lesson, and the lessons that none reads.

    Each is wrong on no page that the ones before it leave unread. So a sale price's selector comes
    before that of the regular price, which on a sale page would read the wrong amount.
    """
    pool = _pool(lesson.candidates(field) for lesson in lessons)
    trials = {
        candidate: {
            lesson: try_on(lesson.scope, field, candidate.selector, lesson.notation) for lesson in all_lessons
        }
        for candidate in pool
    }
    chosen: list[Selector] = []
    unread = lessons
    while unread:
        costs = {
            candidate: cost
            for candidate in pool
            if (cost := _cost(field, candidate, trials[candidate], unread)) is not None
        }
        if not costs:
            break
        best = min(
            sorted(costs, key=costs.__getitem__)[:_CHECKED_ON_OTHERS],
            key=lambda each: costs[each] + _cost_elsewhere(field, each.selector, others, unread[0].notation),
        )
        chosen.append(best.selector)
        unread = [lesson for lesson in unread if trials[best][lesson].value is None]
    return chosen, unread


def _pool(of_each_lesson: Iterable[list[Candidate]]) -> list[Candidate]:
    """The best of each page, and the best of those that several pages suggest."""
    costs: dict[Selector, float] = {}
    votes: Counter[Selector] = Counter()
    best: list[Selector] = []
    for candidates in of_each_lesson:
        ranked = sorted(candidates, key=lambda candidate: candidate.cost)
        for cost, selector in ranked:
            costs[selector] = min(cost, costs.get(selector, cost))
        votes.update({selector for _, selector in ranked})
        best += [selector for _, selector in ranked[:_POOL]]
    best += sorted(costs, key=lambda selector: (-votes[selector], costs[selector]))[:_POOL]
    return [Candidate(costs[selector], selector) for selector in dict.fromkeys(best)]


def _cost(
    field: str, candidate: Candidate, trials: Mapping[Lesson, Trial], unread: list[Lesson]
) -> float | None:
    """None for a selector that reads a wrong value, or none."""
    read = [lesson for lesson in unread if trials[lesson].value is not None]
    if not read or any(trials[lesson].value != lesson.wanted[field] for lesson in read):
        return None
    ambiguous = any(trials[lesson].is_ambiguous for lesson in read)
    # An example with no old price given has none, so a selector that finds one there finds something else.
    invents = field == "old_price" and any(
        trial.value is not None for lesson, trial in trials.items() if field not in lesson.wanted
    )
    unread_share = 1 - len(read) / len(unread)
    return candidate.cost + 6 * unread_share + ambiguous * ambiguity_cost(field) + 5 * invents


def _cost_elsewhere(field: str, selector: Selector, others: Sequence[Document], notation: Notation) -> float:
    """Finding nothing on another page costs little, as it may be no product's. A doubtful value costs much."""
    faults = 0.0
    for page in others:
        trial = try_on(Scope(page), field, selector, notation)
        if trial.value is None:
            faults += 2
        elif trial.is_ambiguous:
            faults += ambiguity_cost(field)
        elif (
            field == "price"
            and trial.node
            and belongs_to_neighbour(page, trial.node, page.tree.css_first("h1"))
        ):
            faults += 6
    return faults / max(len(others), 1)


def _checks(
    gate: Gate, fields: Mapping[str, list[Selector]], others: Sequence[Document], notation: Notation
) -> list[str]:
    if not others:
        return []
    admitted = [page for page in others if gate.admits(page)]
    counts = (
        f"{field} on {sum(bool(read_field(Scope(page), field, selectors, notation)) for page in admitted)}"
        for field, selectors in fields.items()
    )
    found = f", and find the {', '.join(counts)}" if admitted else ""
    return [f"Of {len(others)} other pages, the rules take {len(admitted)} for product pages{found}."]
