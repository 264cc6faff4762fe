"""What the words and style round a price say that it is: old, net, per kilo, a saving, an instalment…"""

import re
from decimal import Decimal
from itertools import pairwise

from parser.heuristics.page_text import Box, PageText
from parser.heuristics.price_tags import PriceTag
from parser.words import opening_topics, topics, whole_topics, words_of

_NAMED_BEFORE = frozenset(
    {"price", "current", "old", "regular", "saving", "shipping", "threshold", "instalment", "member", "fee", "used", "from", "net", "gross", "unit"}
)  # fmt: skip
_NAMED_BY_CLASS = frozenset(
    {
        "price",
        "current",
        "old",
        "regular",
        "saving",
        "shipping",
        "instalment",
        "unit",
        "net",
        "gross",
        "member",
        "fee",
    }
)
_NAMED_AFTER = {
    "saving_after": "saving",
    "instalment_after": "instalment",
    "threshold_after": "threshold",
    "from_after": "from",
}
_TIMES = re.compile(r"\b\d{1,2} ?[x×](?: de| of)?$|^[x×] ?\d", re.IGNORECASE)
_QUANTITY = re.compile(r"\d ?(?:\+|[-–] ?\d+|or more|pcs|st(?:ü?c?k)|kos)\W*$", re.IGNORECASE)
_RANGE_JOINTS = frozenset({"-", "–", "—", "~", "to", "bis", "à", "a", "do"})
_TAX_RATES = tuple(
    Decimal(rate) for rate in "5 5.5 7 7.7 8 8.1 9 9.5 10 13 15 17 18 19 20 21 22 23 24 25 25.5 27".split()
)
_LABEL_PIECES = 6
_LABEL_LENGTH = 60


def label_price_tags(tags: list[PriceTag], text: PageText) -> None:
    """Fills each tag's `kinds`."""
    for place, tag in enumerate(tags):
        previous = tags[place - 1] if place else None
        following = tags[place + 1] if place + 1 < len(tags) else None
        floor, ceiling = previous.end if previous else 0, following.start if following else len(text.pieces)
        own = _read_style(tag, floor, ceiling)
        _read_before(tag, text, own, floor)
        _read_after(tag, text, own, ceiling, following)
    for first, second in pairwise(tags):
        if second.start - first.end <= 4 and text.shared_box(first.start, second.start).size <= 16:
            _read_pair(first, second, text)


def is_with_tax(gross: Decimal, net: Decimal) -> bool:
    """Whether one amount is the other plus a usual rate of VAT, but for rounding."""
    slack = Decimal("0.011") if gross % 1 or gross < 500 else Decimal(1)
    return gross > net and any(abs(net * (100 + rate) / 100 - gross) <= slack for rate in _TAX_RATES)


def _note(tag: PriceTag, kinds: frozenset[str] | set[str], sureness: float) -> None:
    for kind in kinds:
        tag.kinds[kind] = max(sureness, tag.kinds.get(kind, 0.0))


def _read_style(tag: PriceTag, floor: int, ceiling: int) -> Box:
    """Reads the elements round this price alone, and returns the largest: it holds the price's labels."""
    own = tag.box
    for level, box in enumerate(tag.box.outwards(6)):
        if box.size <= 12:
            _note(tag, box.marks & {"price"}, 1.0 if level < 3 else 0.6)
        if "struck" in box.marks:
            _note(tag, {"struck"}, 1.0)
        if floor <= box.start and box.end <= ceiling and box.size <= _LABEL_PIECES + tag.end - tag.start:
            own = box
            named = box.marks & _NAMED_BY_CLASS
            # `price-old` and `free-shipping-eligible price` both name a price; a wrapper says less.
            _note(tag, named - {"price"}, 0.8 if level < 2 else 0.6)
            if box.tag in ("strong", "b", "ins", "h1", "h2", "h3", "big", "em"):
                _note(tag, {"emphasised"}, 1.0)
    return own


def _read_before(tag: PriceTag, text: PageText, own: Box, floor: int) -> None:
    label, sureness = tag.before, 1.0
    if len(label.split()) + len(tag.after.split()) > 7:
        _note(tag, {"sentence"}, 1.0)
    if (
        label.endswith(("-", "−", "+"))
        and floor < tag.start + 1
        and len(label) == 1
        and floor != tag.start + 1
    ):
        _note(tag, {"saving" if label != "+" else "fee"}, 0.7)
    position = tag.start - 1
    while not any(map(str.isalnum, label)) and position >= max(floor, tag.start - 2):
        label, sureness = text.pieces[position], 0.9 if own.holds(position) else 0.7
        if not _is_label(label, text, position, tag, own):
            return
        position -= 1
    named = topics("prices", " ".join(label.split()[-8:]))
    if {"shipping", "free"} <= named and sureness < 1 and not named & {"threshold", "from"}:
        return
    if "%" in label and sureness < 1:
        named -= {"saving", "threshold"}
    if {"saving", "price"} <= named or {"saving", "current"} <= named and label.split()[-1].lower() == "now":
        named -= {"saving"}
    if "from" in named and not any(
        "from" in whole_topics("prices", " ".join(label.split()[-n:])) for n in (1, 2, 3)
    ):
        named -= {"from"}
    _note(tag, named & _NAMED_BEFORE, sureness)
    if _TIMES.search(label):
        _note(tag, {"instalment"}, sureness)
    if _QUANTITY.search(label) and not re.search(r"(?<!\d)1 ?(?:\+|[-–]|pc|st|kos)", label, re.IGNORECASE):
        _note(tag, {"bulk"}, 0.7 * sureness)


def _is_label(piece: str, text: PageText, position: int, tag: PriceTag, own: Box) -> bool:
    """Whether a piece before the price belongs to it, and is not a heading, link or badge that ends there."""
    if len(piece) > _LABEL_LENGTH:
        return False
    box = text.box_at(position)
    if any(each.tag in ("h1", "a", "button") and not each.holds(tag.start) for each in box.outwards(3)):
        return False
    if "hidden" in box.marks and not box.holds(tag.start):
        return False
    return (
        own.holds(position)
        or piece.endswith(":")
        or box.holds(tag.start)
        or (len(piece) < 25 and box.tag in ("th", "td", "dt", "span", "label", "b", "strong", "font"))
    )


def _read_after(tag: PriceTag, text: PageText, own: Box, ceiling: int, following: PriceTag | None) -> None:
    end = min(ceiling, own.end if own.end > tag.end else tag.end + 1, tag.end + 3)
    outside = end > tag.end and not own.holds(tag.end)
    if outside and not text.shared_box(tag.start, tag.end).size <= 10:
        end = tag.end
    label = f"{tag.after} {text.text(tag.end, end)}".strip()[:_LABEL_LENGTH]
    words = words_of(label)
    if not words:
        return
    opening = opening_topics("prices", label)
    _note(tag, {kind for topic, kind in _NAMED_AFTER.items() if topic in opening}, 1.0 if tag.after else 0.8)
    if _TIMES.match(label) and not outside:
        _note(tag, {"instalment"}, 0.6)
    if "per" in opening and any("measure" in whole_topics("prices", word) for word in words[1:3]):
        _note(tag, {"unit"}, 1.0)
    leads_on = following is not None and following.start <= end and (label.endswith(":") or outside)
    if not label.endswith(":") and (taxes := topics("prices", " ".join(words[:5])) & {"net", "gross"}):
        # A word on tax between two prices belongs to the first, unless that one has its own before it.
        if not (leads_on and tag.kinds.keys() & {"net", "gross"}) and taxes != {"net", "gross"}:
            tag.kinds.pop("gross" if "net" in taxes else "net", None)
            _note(tag, taxes, 1.0)
    if not outside and not leads_on and len(words) <= 3:
        _note(tag, opening & {"member", "used"}, 0.8)
        if "free" not in topics("prices", label) and tag.after:
            _note(tag, opening & {"shipping", "fee"}, 0.8)


def _read_pair(first: PriceTag, second: PriceTag, text: PageText) -> None:
    """Two prices side by side are a range, net and gross, or old and new."""
    between = (
        first.after
        if first.start == second.start
        else f"{first.after} {text.text(first.end, second.start)} {second.before}"
    )
    if between.strip().lower() in _RANGE_JOINTS and first.amount < second.amount:
        _note(first, {"from"}, 1.0)
        second.kinds.pop("saving", None)
        second.kinds |= {kind: sure for kind, sure in first.kinds.items() if kind != "from"} | {
            "range_end": 1.0
        }
        return
    low, high = sorted((first, second), key=lambda tag: tag.amount)
    if low.amount == high.amount or (low.sign and high.sign and low.sign != high.sign):
        return
    if ("net" in low.kinds or "gross" in high.kinds and "gross" not in low.kinds) and is_with_tax(
        high.amount, low.amount
    ):
        if not high.kinds.keys() & {"struck", "old"}:
            _note(low, {"net"}, 1.0)
            high.kinds.pop("net", None)
    elif (
        low.kinds.keys() <= {"price", "current", "emphasised", "gross", "from", "regular"}
        and low.amount * 10 > high.amount
    ):
        if "regular" in high.kinds or high.kinds.get("current", 0) <= low.kinds.get("current", 0):
            _note(high, {"outdone"}, 1.0 if "regular" in high.kinds else 0.6)
