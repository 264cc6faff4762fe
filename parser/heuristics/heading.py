"""The heading that names the page, and the title without the shop's name."""

import re
from dataclasses import dataclass

from anyascii import anyascii

from catalog import limits
from catalog.price_text import written_amounts
from parser.heuristics.page_text import Box, PageText
from parser.likeness import host_of, likeness, share_in, word_set
from parser.structured.meta_tags import MetaTags
from parser.words import whole_topics
from site_rules.document import Document

_SEPARATOR = re.compile(r"(\s*[|｜»]\s*|\s+(?:[-–—·•/]|::?|at)\s+|:\s+)")
_NOT_ALPHANUMERIC = re.compile(r"[^a-z0-9]")
_LOOSE_MARK = re.compile(r" (?=[,®™)])|(?<=\() ")
_HEADING_TAGS = {"h1": 0.5, "h2": 0.25, "h3": 0.15, "h4": 0.1, "b": 0.05, "strong": 0.05}
_BOLD_LINE_REACH = 20
_MOST_HEADINGS = 30
_MOST_PIECES = 3000


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    box: Box
    places: tuple[int, ...]
    """Where it stands. Pages repeat it for small screens and sticky bars."""
    agrees: bool
    """The page's title or markup says much the same, or the page has neither."""

    def distance(self, position: int) -> float:
        """How far a piece is. What belongs to a product mostly follows its heading, so before counts more."""
        return min(
            position - place if position >= place else 2.5 * (place - position) for place in self.places
        )

    def is_in(self, box: Box) -> bool:
        return any(box.start <= place < box.end for place in self.places)


def page_titles(meta: MetaTags) -> list[str]:
    """What the page calls itself, the likeliest to be only the product's name first."""
    titles = (without_shop_name(title, meta) for title in (meta.get("og:title"), meta.page_title))
    return [title for title in dict.fromkeys(titles) if title]


def without_shop_name(title: str, meta: MetaTags) -> str:
    parts = _SEPARATOR.split(title)
    # What follows the shop's name is its slogan.
    named = [at for at in range(2, len(parts), 2) if is_shop_name(parts[at], meta, exactly=True)]
    if named and len(" ".join(parts[: named[0]]).split()) > 2:
        del parts[named[0] - 1 :]
    while len(parts) > 1 and is_shop_name(parts[-1], meta):
        del parts[-2:]
    while len(parts) > 1 and is_shop_name(parts[0], meta, exactly=True):
        del parts[:2]
    return "".join(parts).strip()


def without_slogan(title: str) -> str:
    """Drops the words after a bar, as in `Oak stool | Made to last a lifetime`, unless they hold a figure."""
    name, _, slogan = title.partition(" | ")
    is_slogan = len(name.split()) >= 2 and len(slogan.split()) >= 3 and not re.search(r"[\d|]", slogan)
    return name if is_slogan else title


def is_shop_name(text: str, meta: MetaTags, exactly: bool = False) -> bool:
    """Whether the text is the shop's name or address, or unless `exactly`, a few words that start with it."""
    squeezed, host = _squeezed(text), host_of(meta.address)
    names = {_squeezed(meta.get("og:site_name")), _squeezed(host), *host.replace("-", "").split(".")[:-1]}
    names = {name for name in names if len(name) > 2} - {"com", "shop", "store"}
    if exactly or len(text.split()) > 4:
        return squeezed in names
    return any(
        squeezed.startswith(name) or (len(squeezed) > 3 and name.startswith(squeezed)) for name in names
    )


def _squeezed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", anyascii(text).lower())


def find_heading(document: Document, text: PageText, meta: MetaTags, names: list[str]) -> Heading | None:
    """The `<h1>` that is most like the page's `names`, or failing that any text that repeats one of them."""
    nodes = [node for node in document.tree.tags("h1") if node in text][:_MOST_HEADINGS]
    rated = _rated([text.box(node) for node in nodes], text, meta, names)
    if not any(alike >= 0.5 for _, alike, _, _ in rated):
        rated += _rated(_other_headings(document, text, names), text, meta, names)
    if not rated:
        return None
    score, alike, wording, box = max(rated, key=lambda each: each[0])
    # Where every tile or section has an `<h1>`, none of them names the page.
    if score < 0.3 or (len(nodes) > 5 and alike < 0.3):
        return None
    places = tuple(
        other.start for rating, _, said, other in rated if said == wording and rating > score - 0.35
    )
    earlier = _earlier_places(
        {wording, *names, *(name.rpartition(" - ")[0] for name in names)}, text, box.start
    )
    return Heading(wording, box, (*earlier, *places), agrees=alike >= 0.5 or not names)


def _earlier_places(names: set[str], text: PageText, stop: int) -> list[int]:
    """A page may keep its `<h1>` for a dialog or the description, and head the product with a lesser tag."""
    places = [at for at, piece in enumerate(text.pieces[:stop]) if piece in names][:5]
    return [
        at
        for at in places
        if any(box.tag in ("h2", "h3") or "title" in box.marks for box in text.box_at(at).outwards(2))
    ]


def _rated(
    boxes: list[Box], text: PageText, meta: MetaTags, names: list[str]
) -> list[tuple[float, float, str, Box]]:
    rated = []
    for box in boxes:
        wording = _wording(box, text)
        if len(wording) < 2 or is_shop_name(wording, meta, exactly=True) or _is_masthead(box, text):
            continue
        alike = max((likeness(wording, name) for name in names), default=0.0)
        near = list(box.outwards(4))
        score = alike + max(_HEADING_TAGS.get(each.tag, 0.0) for each in near[:2])
        score += 0.3 * any("title" in each.marks for each in near[:2])
        score -= 0.8 * any("logo" in each.marks and each.size <= box.size + 1 for each in near)
        score -= 0.3 * any(
            each.marks & {"hidden", "surroundings", "breadcrumb"} and each.size < 40 for each in near
        )
        score -= 0.3 * any(each.tag == "a" for each in near)
        rated.append((score, alike, wording, box))
    return rated


def _is_masthead(box: Box, text: PageText) -> bool:
    """The first words on the page, with the menu after them, are the shop's name."""
    if box.start > 1 or len(text.pieces) < box.end + 12:
        return False
    worded = [at for at in range(box.end, box.end + 12) if len(text.pieces[at]) > 2]
    return sum(text.box_at(at).tag == "a" for at in worded) >= max(4, len(worded) / 2)


def bold_line_before(position: int, text: PageText) -> Box | None:
    """What stands for the heading in a layout that has none: the last bold phrase before the price."""
    for at in range(position - 1, max(-1, position - _BOLD_LINE_REACH), -1):
        piece, near = text.pieces[at], list(text.box_at(at).outwards(3))
        is_bold = any(
            box.size == 1 and (box.tag in _HEADING_TAGS or box.marks & {"emphasised", "title"})
            for box in near
        )
        is_phrase = " " in piece and not piece.endswith(":") and not whole_topics("prices", piece)
        if is_bold and is_phrase and all(box.tag != "a" for box in near):
            return near[0]
    return None


def _other_headings(document: Document, text: PageText, names: list[str]) -> list[Box]:
    nodes = document.tree.css("h2, [itemprop=name], [class*=product i]:is([class*=name i], [class*=title i])")
    boxes = [text.box(node) for node in nodes[:100] if node in text]
    boxes = [
        box
        for box in boxes
        if 0 < box.size < 5 and any(likeness(_wording(box, text), name) >= 0.5 for name in names)
    ]
    parts = {
        part for name in names for part in (name, *_SEPARATOR.split(name)[::2]) if len(word_set(part)) > 1
    }
    lowered = [part.lower() for part in parts]
    for position, piece in enumerate(text.pieces[:_MOST_PIECES]):
        if (
            len(boxes) < _MOST_HEADINGS
            and 3 < len(piece) < 250
            and any(piece.lower() in part for part in lowered)
        ):
            box = text.box_at(position)
            if box.size < 4 and any(share_in(part, piece) >= 0.6 for part in parts):
                boxes.append(box)
    if not boxes and len(nodes) < 4:
        # The page's title is only the shop's name, as in many small shops.
        boxes = [text.box(node) for node in nodes if node in text][:1]
        return [box for box in boxes if "title" in box.marks or box.tag == "h2"]
    return boxes


def _wording(box: Box, text: PageText) -> str:
    """The heading's words, without a price or hidden label inside it."""
    pieces = text.pieces[box.start : min(box.end, box.start + 12)]
    if len(pieces) > 1:
        pieces = [
            piece for at, piece in enumerate(pieces, box.start) if not _is_aside(piece, text.box_at(at), box)
        ]
    return _LOOSE_MARK.sub("", " ".join(pieces))[: limits.TITLE_LENGTH]


def _is_aside(piece: str, holder: Box, heading: Box) -> bool:
    if holder is heading:
        return False
    return bool(holder.marks & {"hidden", "price"}) or (
        len(piece) < 15 and any(amount.sign for amount in written_amounts(piece))
    )
