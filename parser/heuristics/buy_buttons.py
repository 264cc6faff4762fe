"""Finds the buttons that put the page's own product in the basket, or say that it cannot be bought."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from catalog.offers.model import Availability
from common import limits
from common.limit_notes import take_first
from common.money import parse_machine_amount
from parser.heuristics.page_text import Element, PageText
from parser.heuristics.placement import Placement
from parser.values import availability_from
from parser.words import name_topics, opening_topics, topics, whole_topics

_CONTROL_TAGS = frozenset({"button", "a"})
_LABEL_ATTRIBUTES = ("value", "aria-label", "alt", "title")
_LONGEST_LABEL = 60
_LONGEST_LINK = 30

# In pieces of text.
_QUANTITY_REACH = 4
_LARGEST_FORM = 150
_FIELDS_PER_FORM = 60
_SUBMIT_BUTTONS = "button:not([type]), [type=submit], [type=image]"
_OTHER_FORMS_FIELDS = "[type=email], [type=password], [type=search], [name*=mail i], textarea"
_BASKET_ACTION = re.compile(
    r"(?:cart|basket|bag)\W?add|add\W?(?:to\W?)?(?:cart|basket|bag)|/(?:cart|basket)/?$", re.I
)
_QUANTITY_NAME = re.compile(r"qty|quantity", re.IGNORECASE)
_PAGING = re.compile(r"page|^p$", re.IGNORECASE)
_WITH_CENTS = re.compile(r"\d+\.\d\d+")


class BuyButton(NamedTuple):
    """A buy button, or a `Sold out` or `Notify me` button in its place."""

    element: Element
    label: str
    is_disabled: bool
    availability: Availability
    """What its label says of the stock."""
    is_certain: bool = True
    """False for a form that only posts hidden fields, as a wish list's does too."""

    @property
    def sells(self) -> bool:
        return not self.is_disabled and self.availability.can_be_bought


def find_buy_buttons(text: PageText, span: range, placement: Placement) -> list[BuyButton]:
    """Return the buttons whose words or names say so; with none, those of forms that are built for buying."""

    def is_own(element: Element) -> bool:
        return not placement.zones(element) and not placement.enclosing_card(element)

    named = [
        _button(element, label) for element, label in dict(_controls(text, span)).items() if is_own(element)
    ]
    if named:
        return named
    built = [button for button in _form_buttons(text, span) if is_own(button.element)]
    return [button for button in built if button.is_certain] or built[:1]


def _button(element: Element, label: str, is_certain: bool = True) -> BuyButton:
    availability = Availability.OUT_OF_STOCK if _is_notify_label(label) else availability_from(label)
    return BuyButton(element, label, _is_disabled(element), availability, is_certain)


def _form_buttons(text: PageText, span: range) -> Iterator[BuyButton]:
    """Yield the first worded button of each buy form, and the one after a quantity field outside any form."""
    seen: set[Element] = set()
    quantity_at: int | None = None
    controls = [each for each in text.controls if span.start <= each[0] <= span.stop]
    for position, node in controls[: limits.CONTROLS_PER_PAGE]:
        if _is_quantity_field(node):
            quantity_at = position
        if not _is_button(node):
            continue
        element = text.element(node)
        label = _label(element, text)
        if sum(map(str.isalpha, label)) < 2 or len(label) > _LONGEST_LABEL:
            continue
        form = _form_of(element)
        if form is None:
            if quantity_at is not None and position - quantity_at <= _QUANTITY_REACH and element.size:
                quantity_at = None
                yield _button(element, label)
        elif form not in seen and (element.size or node.tag == "input") and _submits(node, form):
            seen.add(form)
            if (is_certain := _is_buy_form(form.node)) is not None:
                yield _button(element, label, is_certain)


def _form_of(element: Element) -> Element | None:
    """Return the form around an element, unless it wraps the whole page."""
    form = next((each for each in element.with_ancestors(10) if each.tag == "form"), None)
    return form if form and form.size <= _LARGEST_FORM else None


def _submits(button: LexborNode, form: Element) -> bool:
    """Whether a button sends its form, itself or by a script in a form that has no other."""
    return button.attributes.get("type") != "button" or form.node.css_first(_SUBMIT_BUTTONS) is None


def _is_buy_form(form: LexborNode) -> bool | None:
    """True for a form with a quantity or a basket's address, False for a bare POST, None for any other."""
    fields = form.css("input")[:_FIELDS_PER_FORM]
    if form.css_first(_OTHER_FORMS_FIELDS):
        return None
    if any(map(_is_quantity_field, fields)) or _BASKET_ACTION.search(form.attributes.get("action") or ""):
        return True
    types = {(field.attributes.get("type") or "text").lower() for field in fields}
    is_posted = (form.attributes.get("method") or "").lower() == "post"
    return False if is_posted and "hidden" in types and "text" not in types else None


def _is_quantity_field(node: LexborNode) -> bool:
    attributes = node.attributes
    if node.tag != "input" or attributes.get("value") != "1":
        return False
    kind, name = (attributes.get("type") or "text").lower(), attributes.get("name") or ""
    return not _PAGING.search(name) and (
        kind in ("number", "text", "tel") or bool(_QUANTITY_NAME.search(name))
    )


def find_form_amounts(buttons: list[BuyButton]) -> set[Decimal]:
    """Return the amounts that the buy buttons and their forms' hidden fields send along."""
    stated: list[tuple[str, str | None]] = []
    for button in buttons[:3]:
        stated += button.element.node.attributes.items()
        if form := _form_of(button.element):
            fields = (field.attributes for field in form.node.css("input[type=hidden]")[:_FIELDS_PER_FORM])
            stated += [(field.get("name") or "", field.get("value")) for field in fields]
    return {
        amount
        for name, value in stated
        if value
        and not (named := name_topics(name)) & {"old", "regular", "net", "member", "shipping", "saving"}
        and ("price" in named or _WITH_CENTS.fullmatch(value))
        and (amount := parse_machine_amount(value))
    }


def _is_disabled(element: Element) -> bool:
    attributes = element.node.attributes
    return (
        "disabled" in attributes
        or attributes.get("aria-disabled") == "true"
        or "disabled" in (attributes.get("class") or "").split()
    )


def _controls(text: PageText, span: range) -> Iterator[tuple[Element, str]]:
    """Yield the links and blocks that read like a buy button, then the buttons labelled or named as one."""
    for position in span:
        piece = text.pieces[position]
        if len(piece) <= _LONGEST_LINK and (
            says_buy(piece) or "out_of_stock" in whole_topics("stock", piece)
        ):
            near = text.element_at(position).with_ancestors(3)
            element = next(
                (element for element in near if element.tag in _CONTROL_TAGS or "button" in element.hints),
                None,
            )
            if (
                element
                and element.tag != "button"
                and element.size <= 3
                and (says_buy(piece) or _is_disabled(element))
            ):
                yield element, piece
    controls = [node for position, node in text.controls if span.start <= position <= span.stop]
    for node in take_first(controls, limits.CONTROLS_PER_PAGE, "buttons and fields"):
        if not _is_button(node):
            continue
        element = text.element(node)
        label = _label(element, text)
        is_named = "buy" in element.hints or "buy" in name_topics(node.attributes.get("name") or "")
        if len(label) <= _LONGEST_LABEL and (is_named or says_buy(label) or _is_sold_out_label(label)):
            yield element, label


def _is_button(node: LexborNode) -> bool:
    return node.tag == "button" or (node.attributes.get("type") or "").lower() in (
        "submit",
        "button",
        "image",
    )


def _label(element: Element, text: PageText) -> str:
    stated = map(element.node.attributes.get, _LABEL_ATTRIBUTES)
    return _shown_label(element, text) or next(filter(None, stated), "")


def _shown_label(element: Element, text: PageText) -> str:
    """Return a button's text without hidden parts: themes keep `Sold out` in it for other variants."""
    positions = range(element.start, min(element.end, element.start + 6))
    return " ".join(
        text.pieces[at] for at in positions if element.size == 1 or "hidden" not in text.element_at(at).hints
    )


@lru_cache(maxsize=8192)
def says_buy(label: str) -> bool:
    if "buy" not in topics("page", label):
        return False
    words = len(label.split())
    return "buy" in whole_topics("page", label) or words <= (
        5 if "buy" in opening_topics("page", label) else 3
    )


def _is_notify_label(label: str) -> bool:
    return "notify" in opening_topics("page", label)


def _is_sold_out_label(label: str) -> bool:
    """Whether a label replaces the buy button, as `Sold out` does and `XL sold out` does not."""
    if _is_notify_label(label):
        return True
    first, _, rest = label.partition(" ")
    is_whole = whole_topics("stock", label) or (len(first) > 5 and whole_topics("stock", rest))
    return bool(is_whole) and not availability_from(label).can_be_bought
