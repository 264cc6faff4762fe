"""What the words and style round a price say that it is: old, net, per kilo, a saving, an instalment…"""

import re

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
_STRONG_TAGS = frozenset({"strong", "b", "ins", "h1", "h2", "h3", "big", "em"})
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


def _read_style(tag: PriceTag, floor: int, ceiling: int) -> Box:
    """Reads the elements round this price alone, and returns the largest: it holds the price's labels."""
    own = tag.box
    for level, box in enumerate(tag.box.outwards(6)):
        if box.size <= 12:
            tag.note(box.marks & {"price"}, 1.0 if level < 3 else 0.6)
        if "struck" in box.marks:
            tag.note({"struck"}, 1.0)
        if floor <= box.start and box.end <= ceiling and box.size <= _LABEL_PIECES + tag.end - tag.start:
            own = box
            named = box.marks & _NAMED_BY_CLASS
            # `price-old` and `free-shipping-eligible price` both name a price; a wrapper says less.
            tag.note(named - {"price"}, 0.8 if level < 2 else 0.6)
            if box.tag in _STRONG_TAGS or "emphasised" in box.marks:
                tag.note({"emphasised"}, 1.0)
    return own


def _read_before(tag: PriceTag, text: PageText, own: Box, floor: int) -> None:
    label, sureness = tag.before, 1.0
    if len(label.split()) + len(tag.after.split()) > 7:
        tag.note({"sentence"}, 1.0)
    if label in ("-", "−", "+"):
        tag.note({"saving" if label != "+" else "fee"}, 0.7)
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
    if {"saving", "price"} <= named or "current" in whole_topics("prices", label.rpartition(" ")[2]):
        named -= {"saving"}
    if "from" in named and not any(
        "from" in whole_topics("prices", " ".join(label.split()[-n:])) for n in (1, 2, 3)
    ):
        named -= {"from"}
    tag.note(named & _NAMED_BEFORE, sureness)
    if named <= {"from"} and any(map(str.isalpha, tag.before)) and not whole_topics("prices", label):
        tag.note({"otherwise_named"}, 1.0)
    if _TIMES.search(label):
        tag.note({"instalment"}, sureness)
    if _QUANTITY.search(label) and not re.search(r"(?<!\d)1 ?(?:\+|[-–]|pc|st|kos)", label, re.IGNORECASE):
        tag.note({"bulk"}, 0.7 * sureness)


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
    tag.note({kind for topic, kind in _NAMED_AFTER.items() if topic in opening}, 1.0 if tag.after else 0.8)
    if _TIMES.match(label) and not outside:
        tag.note({"instalment"}, 0.6)
    if "per" in opening and any("measure" in whole_topics("prices", word) for word in words[1:3]):
        tag.note({"unit"}, 1.0)
    leads_on = following is not None and following.start <= end and (label.endswith(":") or outside)
    if not label.endswith(":") and (taxes := topics("prices", " ".join(words[:5])) & {"net", "gross"}):
        # A word on tax between two prices belongs to the first, unless that one has its own before it.
        if not (leads_on and tag.kinds.keys() & {"net", "gross"}) and taxes != {"net", "gross"}:
            tag.kinds.pop("gross" if "net" in taxes else "net", None)
            tag.note(taxes, 1.0)
    if not outside and not leads_on and len(words) <= 3:
        tag.note(opening & {"member", "used"}, 0.8)
        if "free" not in topics("prices", label) and tag.after:
            tag.note(opening & {"shipping", "fee"}, 0.8)
