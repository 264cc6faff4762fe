"""Finding a field again from what pages said before, when some of them have changed it since."""

import re
from collections.abc import Sequence
from decimal import Decimal

from selectolax.lexbor import LexborNode

from catalog.price_text import amount_of, even_spacing, written_amounts
from parser.rules.candidates import Candidate, Trial, try_on
from parser.rules.examples import Lesson, pooled_candidates
from parser.rules.names import NET_AFTER_AMOUNT, OTHER_PRICE
from parser.rules.places import places_of
from parser.rules.surroundings import belongs_to_neighbour, label_element, names_of
from site_rules.model import Selector
from site_rules.node_text import price_text, visible_text
from site_rules.selectors import Scope

_SUGGESTING_PAGES = 8
_PLAUSIBLE_FACTOR = 4
_LABEL_LENGTH = 30


def agreed_selectors(field: str, lessons: Sequence[Lesson], also_on: Sequence[Lesson] = ()) -> list[Selector]:
    """Selectors that give enough pages their old value and none a doubtful one. Empty if there are none.

    On the pages of `also_on` they need only give no doubtful value.
    """
    trials = {
        candidate: [try_on(lesson.scope, field, candidate.selector, lesson.notation) for lesson in lessons]
        for candidate in pooled_candidates(field, lessons[:_SUGGESTING_PAGES])
    }
    safe = [
        each
        for each in trials
        if not any(is_doubtful(field, *pair) for pair in zip(trials[each], lessons, strict=True))
        and not any(
            is_doubtful(field, try_on(other.scope, field, each.selector, other.notation), other)
            for other in also_on
        )
    ]
    old = [lesson.wanted[field] for lesson in lessons]

    def merit(candidate: Candidate) -> tuple[int, int, float]:
        values = [trial.value for trial in trials[candidate]]
        return len(values) - values.count(None), len(_kept(values, old)), -candidate.cost

    convincing = [each for each in safe if _convinces(field, [trial.value for trial in trials[each]], old)]
    if not convincing:
        return []
    best = max(convincing, key=merit)
    selectors, values = [best.selector], [trial.value for trial in trials[best]]
    for candidate in sorted(safe, key=merit, reverse=True):
        more = [trial.value for trial in trials[candidate]]
        if _completes(field, more, values, old):
            selectors.insert(0, candidate.selector)
            values = [value if new is None else new for new, value in zip(more, values, strict=True)]
    return selectors


def is_doubtful(field: str, trial: Trial, lesson: Lesson) -> bool:
    """Whether the value is one of several, or a price that may not be this product's to pay."""
    if trial.value is None or field == "image_url":
        return False
    if trial.is_ambiguous or field != "price":
        return trial.is_ambiguous
    # A value from a script has no place on the page, so nothing shows whose it is.
    if trial.node is None:
        return True
    within = Scope(lesson.scope.document, trial.node)
    places = places_of(within, field, trial.value, lesson.notation, lesson.title)
    nodes = [trial.node, *(place.node for place in places[:1])]
    return any(
        belongs_to_neighbour(within.document, node, lesson.title) or OTHER_PRICE.search(names_of(node))
        for node in nodes
    ) or bool(OTHER_PRICE.search(_label_of(nodes[-1], trial.value, lesson)))


def _label_of(node: LexborNode, amount: Decimal, lesson: Lesson) -> str:
    """The words that label the amount: in the element's own text, else in what stands before it."""
    text = even_spacing(price_text(node))
    for written in written_amounts(text):
        if amount_of(written.digits, *lesson.notation) != amount:
            continue
        if net := NET_AFTER_AMOUNT.match(text, written.end):
            return net[0]
        if written.start:
            return _last_words(text[: written.start])
    if node.prev and node.prev.is_text_node and (before := (node.prev.text_content or "").strip()):
        return _last_words(before[-_LABEL_LENGTH:])
    label = label_element(node)
    return visible_text(label) if label else ""


def _last_words(text: str) -> str:
    return re.split(r"[\d(),/|]", text)[-1]


def _kept(values: Sequence[object], old: Sequence[object]) -> list[object]:
    return [value for value, was in zip(values, old, strict=True) if value == was]


def _convinces(field: str, values: Sequence[object], old: Sequence[object]) -> bool:
    """Two different values that match are no coincidence. Prices change more often than names do."""
    kept = _kept(values, old)
    read = len(values) - values.count(None)
    jumps = sum(
        not 1 / _PLAUSIBLE_FACTOR <= value / was <= _PLAUSIBLE_FACTOR
        for value, was in zip(values, old, strict=True)
        if isinstance(value, Decimal) and isinstance(was, Decimal)
    )
    share = 1 / 4 if field == "price" else 2 / 3
    return len(set(kept)) >= min(2, len(set(old))) and len(kept) >= share * read and jumps <= read / 5


def _completes(field: str, more: Sequence[object], values: Sequence[object], old: Sequence[object]) -> bool:
    """Whether `more` restores old values that are still missing, as on sale pages, and spoils none.

    It may replace a price only with a lower one: a higher one that matches the old is the "was" price.
    """
    news = [each for each in zip(more, values, old, strict=True) if each[0] not in (None, each[1])]
    return any(new == was for new, _, was in news) and all(
        value is None
        or (field == "price" and isinstance(new, Decimal) and isinstance(value, Decimal) and new < value)
        for new, value, _ in news
    )
