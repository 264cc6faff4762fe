"""Rules that write themselves, from a few product pages with their right values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from catalog import limits
from catalog.errors import InputError
from catalog.offer import Offer, PageKind
from catalog.wording import counted
from parser.page import read_page
from parser.reading import PageReading
from parser.rules.anchors import counts_places
from parser.rules.apply import apply_rules, offer_field
from parser.rules.candidates import guarded
from parser.rules.cover import cover
from parser.rules.examples import Example, Lesson
from parser.rules.fields import Notation, read_field
from parser.rules.gates import Gate, ProductPage, gate_for
from site_rules.document import Document
from site_rules.editing import set_block_url, set_field, set_setting
from site_rules.loader import parse_rules
from site_rules.model import FIELDS, Selector
from site_rules.paging import fitting_block
from site_rules.selectors import Scope

__all__ = ["Example", "Learned", "known_values", "learn_rules"]

_MOST_DOUBTERS = 3
# Markup is stated by the shop. A guess from the page's looks is not good enough to teach with.
_TRUSTED_SOURCES = ("rule", "platform-rule", "json-ld", "microdata", "rdfa", "opengraph")


class Learned(NamedTuple):
    text: str
    """The whole rule file."""
    notes: tuple[str, ...]
    """Sentences for the operator: what could not be learned, and how the rules did on the other pages."""


def known_values(document: Document) -> dict[str, object]:
    """The title and price that a product page states in its markup, to use as an example. Else empty."""
    return _stated(_read_unaided(document))


def learn_rules(examples: Sequence[Example], others: Sequence[Document] = (), base_text: str = "") -> Learned:
    """Rules that read the examples' values, and should read the rest of the shop.

    `others` are more pages of the shop, of any kind: selectors are checked on them, and its lists are
    kept out. The result is `base_text` with the block that fits the examples rewritten, or a new block.
    Raises InputError if a value is not valid, or if the price or every field cannot be learned.
    """
    base = parse_rules(base_text, "rules")
    notation = Notation(base.locale, base.currency)
    lessons = [
        lesson for each in examples[: limits.RULE_EXAMPLES] if (lesson := Lesson(each, notation)).wanted
    ]
    if not lessons:
        raise InputError("Learning needs at least one product page with its title and price.")
    others = [*(example.document for example in examples[limits.RULE_EXAMPLES :]), *others][
        : limits.RULE_CHECKING_PAGES
    ]
    readings = {page: _read_unaided(page) for page in others}
    lists = [page for page in others if readings[page].kind is PageKind.LISTING]
    unknown = [page for page in others if page not in lists]

    text, settled = _with_currency(base_text, lessons)
    fields, notes = _learn_fields(lessons, unknown, settled)
    if doubters := _doubters(fields.get("price", []), lessons, readings):
        selectors, unread = cover("price", lessons + doubters, unknown)
        if unread:
            notes.append(f"The price rule does not read what the markup of {_names(doubters)} states.")
        else:
            fields["price"], lessons = selectors, lessons + doubters
    warnings = list(_warnings(fields, lessons))
    products = [ProductPage(lesson.scope.document, lesson.title) for lesson in lessons]
    gate = gate_for(products, fields.get("price") or next(iter(fields.values())), lists)
    if "price" in fields:
        fields["price"] = guarded(fields["price"], [lesson.scope for lesson in lessons], notation)

    old = next(filter(None, (fitting_block(base, page.document) for page in products)), None)
    number = base.page.index(old) if old and not old.is_listing else len(base.page)
    text = set_field(set_block_url(text, number, gate.url), number, "when", gate.when)
    for field, selectors in fields.items():
        text = set_field(text, number, field, selectors)
    if old and old.is_listing:
        notes.append("A list block above the new one fits the examples too, and comes first. Narrow its url.")
    return Learned(text, (*notes, *warnings, *_checks(text, gate, fields, others)))


def _read_unaided(page: Document) -> PageReading:
    return read_page(page.text.encode(errors="replace"), page.url, "text/html; charset=utf-8")


def _stated(reading: PageReading) -> dict[str, object]:
    offer = reading.offers[0] if reading.kind is PageKind.PRODUCT and reading.offers else Offer()
    receipt = offer.receipts.get("price")
    if offer.price is None or receipt is None or receipt.source not in _TRUSTED_SOURCES:
        return {}
    # A variant's name is added to the title, which then stands nowhere on the page.
    return {"title": None if offer.variant else offer.title, "price": offer.price}


def _doubters(
    price: list[Selector], lessons: Sequence[Lesson], readings: Mapping[Document, PageReading]
) -> list[Lesson]:
    """Other pages whose markup states a price that the rule does not read: a layout that no example had.

    Markup counts only if it is right on the examples, since the rule may be meant to correct it.
    """
    notation = lessons[0].notation
    doubters = []
    for page, reading in readings.items():
        stated = _stated(reading).get("price")
        read = read_field(Scope(page), "price", price, notation)
        if price and stated and (read is None or read.value.amount != stated):
            doubters.append(Lesson(Example(page, {"price": stated}), notation))
    is_trusted = doubters and all(
        known_values(lesson.scope.document).get("price") == lesson.wanted.get("price") for lesson in lessons
    )
    return doubters[:_MOST_DOUBTERS] if is_trusted else []


def _names(lessons: Sequence[Lesson]) -> str:
    return ", ".join(str(lesson.example) for lesson in lessons)


def _warnings(fields: Mapping[str, list[Selector]], lessons: Sequence[Lesson]) -> Iterator[str]:
    for field, selectors in fields.items():
        if any(counts_places(selector.xpath or "") for selector in selectors):
            yield f"The {field} has no label or lasting name, so its rule counts places and may break."
    if len(lessons) == 1:
        yield "Learned from one page only. Two or three, one of them on sale, give sturdier rules."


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
        selectors, unread = cover(field, lessons, others)
        where = _names(unread)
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


def _checks(text: str, gate: Gate, fields: Iterable[str], others: Sequence[Document]) -> list[str]:
    if not others:
        return []
    rules = parse_rules(text, "the learnt rules")
    admitted = [page for page in others if gate.admits(page)]
    results = list(filter(None, (apply_rules(rules, page) for page in admitted)))
    counts = (
        f"{field} on {sum(offer_field(field) not in each.missed for each in results)}" for field in fields
    )
    found = f", and find the {', '.join(counts)}" if admitted else ""
    pages = counted(len(others), "other page")
    return [f"Of {pages}, the rules take {len(admitted)} for a product's{found}."]
