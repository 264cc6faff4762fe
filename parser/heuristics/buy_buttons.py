"""The buttons that put the page's own product in the basket, or say that it cannot be bought."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from catalog.offer import Availability
from parser.heuristics.page_text import Box, PageText, marks_of
from parser.heuristics.placement import Placement
from parser.values import availability_from
from parser.words import name_topics, opening_topics, topics, whole_topics

_CONTROLS = (
    "button, input:is([type=submit i], [type=button i], [type=image i]), [role=button], "
    "a:is([class*=cart i], [class*=buy i], [class*=btn i], [class*=button i], [href*=cart i], [href*=add i], [href*=kosar i], [onclick]), "
    ":is(div, span):is([class*=button i], [class*=btn i])"
)
_MOST_CONTROLS = 300


class BuyButton(NamedTuple):
    box: Box
    label: str
    is_disabled: bool
    says: Availability
    """What its label says of the stock."""

    @property
    def sells(self) -> bool:
        return not self.is_disabled and self.says.can_be_bought


def find_buy_buttons(root: LexborNode, text: PageText, span: range, placement: Placement) -> list[BuyButton]:
    buttons = []
    controls = [node for node in root.css(_CONTROLS) if span.start <= text.position(node) <= span.stop]
    for node in {node.mem_id: node for node in controls[:_MOST_CONTROLS]}.values():
        attributes = node.attributes
        label = " ".join(node.text(separator=" ")[:400].split())
        label = (
            label
            or attributes.get("value")
            or attributes.get("aria-label")
            or attributes.get("alt")
            or attributes.get("title")
            or ""
        )
        if len(label) > 60:
            continue
        says = availability_from(label)
        if "notify" in opening_topics("page", label):
            says = Availability.OUT_OF_STOCK
        is_named = "buy" in marks_of(node) or "buy" in name_topics(attributes.get("name") or "")
        if is_named or _says_buy(label) or (not says.can_be_bought and _is_only_a_notice(label)):
            box = text.box(node)
            if not placement.zones(box) and not placement.card_round(box):
                disabled = "disabled" in attributes or attributes.get("aria-disabled") == "true"
                buttons.append(
                    BuyButton(
                        box, label, disabled or "disabled" in (attributes.get("class") or "").split(), says
                    )
                )
    return buttons


def _says_buy(label: str) -> bool:
    return "buy" in (topics if len(label.split()) <= 5 else opening_topics)("page", label)


def _is_only_a_notice(label: str) -> bool:
    """`Sold out` stands where the buy button would; `XL sold out` is one size among others."""
    words = label.split()
    return "notify" in opening_topics("page", label) or any(
        whole_topics("stock", " ".join(words[skip:])) for skip in (0, 1) if skip == 0 or len(words[0]) > 5
    )
