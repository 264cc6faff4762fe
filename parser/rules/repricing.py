"""Finding the price again when a redesign came with new prices, so that no old one is on the pages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from catalog.price_text import amount_of, even_spacing, written_amounts
from parser.rules.candidates import Trial
from parser.rules.consensus import is_doubtful
from parser.rules.examples import Lesson
from parser.rules.fields import text_reader
from parser.rules.places import places_of

_LEAST_PAGES = 3
_LEAST_SHARE = 0.8
_NEAR = Decimal("1.5")
_MOST_AMOUNTS = 12
_LONGEST_TEXT = 50_000


def repriced(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons with their likely new price: the page's only own amount that is near the old price.

    Empty unless nearly every page has exactly one, and they differ as the old prices did.
    """
    found = []
    for lesson in lessons:
        amounts = set(_own_amounts(lesson))
        if len(amounts) == 1:
            example = replace(lesson.example, values={**lesson.example.values, "price": amounts.pop()})
            found.append(Lesson(example, lesson.notation, lesson.scope.item))
    different = {lesson.wanted["price"] for lesson in found}
    return found if len(different) >= _LEAST_PAGES and len(found) >= _LEAST_SHARE * len(lessons) else []


def _own_amounts(lesson: Lesson) -> Iterator[Decimal]:
    scope, old = lesson.scope, lesson.wanted["price"]
    text = text_reader("price", lesson.notation)(scope.item or scope.document.root)[:_LONGEST_TEXT]
    amounts = (
        amount_of(written.digits, *lesson.notation)
        for written in written_amounts(even_spacing(text), lesson.notation.currency)
        if written.sign
    )
    near = dict.fromkeys(amount for amount in amounts if amount and old / _NEAR <= amount <= old * _NEAR)
    if len(near) > _MOST_AMOUNTS:
        return
    for amount in near:
        places = places_of(scope, "price", amount, lesson.notation, lesson.title)
        shown = (Trial(amount, node=place.node) for place in places if not place.attribute)
        if any(not is_doubtful("price", trial, lesson) for trial in shown):
            yield amount
