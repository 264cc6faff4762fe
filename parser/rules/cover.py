"""Choosing the few selectors that between them read every example."""

from collections.abc import Mapping, Sequence

from parser.rules.candidates import Candidate, Trial, ambiguity_cost, try_on
from parser.rules.examples import Lesson, pooled_candidates
from parser.rules.fields import Notation
from parser.rules.names import ABOUT_SALES, weakness
from parser.rules.surroundings import belongs_to_neighbour
from site_rules.document import Document
from site_rules.model import Selector
from site_rules.selectors import Scope

_CHECKED_ON_OTHERS = 8


def cover(
    field: str, all_lessons: Sequence[Lesson], others: Sequence[Document]
) -> tuple[list[Selector], list[Lesson]]:
    """Alternatives that between them read every lesson, and the lessons that none reads.

    Each is wrong on no page that the ones before it leave unread. So a sale price's selector comes
    before that of the regular price, which on a sale page would read the wrong amount.
    """
    lessons = [lesson for lesson in all_lessons if field in lesson.wanted]
    pool = pooled_candidates(field, lessons)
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
    # A name that only some examples have, and that says nothing of the field, was most likely generated.
    written = str(candidate.selector)
    gap_cost = 4 if weakness(written, field) == 0 or ABOUT_SALES.search(written) else 14
    return candidate.cost + gap_cost * unread_share + ambiguous * ambiguity_cost(field) + 5 * invents


def _cost_elsewhere(field: str, selector: Selector, others: Sequence[Document], notation: Notation) -> float:
    """A page that gives nothing costs little, as it may be no product's. A doubtful value costs much."""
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
