"""XPaths that lead to an element, each with a cost: the likelier a path is to break, the more it costs."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from parser.rules.names import is_stable, stable_start, weakness
from parser.rules.surroundings import (
    ancestors,
    common_ancestor,
    earlier_siblings,
    is_label,
    label_element,
    lineage,
)
from site_rules.node_text import squeeze
from site_rules.xpaths import literal

_NAMING_ATTRIBUTES = re.compile(r"itemprop|property|name|rel|data-[a-z-]+")
# Table layouts name nothing, but they do colour and size their cells.
_STYLING_ATTRIBUTES = ("size", "color", "bgcolor", "width", "align", "colspan")
_TAG_COSTS = {"h1": 0.5, "title": 3, "main": 2, "ins": 2, "del": 2, "s": 2, "strike": 2, "h2": 3, "form": 3}
_PLAIN_TAG_COST = 4
_POSITION_COST = 9
_ANCESTORS_TRIED = 8


class Anchored(NamedTuple):
    cost: float
    xpath: str


def steps_to(node: LexborNode, field: str) -> list[Anchored]:
    """Single steps such as `span[@itemprop='price']` that match the element, the sturdiest first."""
    tag = _tag(node)
    plain = _TAG_COSTS.get(tag, _PLAIN_TAG_COST)
    steps = [Anchored(plain, tag)]
    steps += [Anchored(min(cost, plain + cost / 4), f"{tag}[{test}]") for cost, test in _tests(node, field)]
    return sorted(steps)


def _tag(node: LexborNode) -> str:
    tag = (node.tag or "").lower()
    return tag if re.fullmatch(r"[a-z][a-z0-9-]*", tag) else "*"


def _tests(node: LexborNode, field: str) -> Iterator[tuple[float, str]]:
    for name, value in node.attributes.items():
        if name == "class":
            yield from _class_tests((value or "").split(), value or "", field)
        elif name == "id" or _NAMING_ATTRIBUTES.fullmatch(name):
            if value and is_stable(value.replace(":", "-")):
                yield (
                    weakness(value, field) + (0.5 if name.startswith("data-") else 0),
                    f"@{name}={literal(value)}",
                )
            elif value and name == "id" and (start := stable_start(value)):
                yield 1 + weakness(start, field), f"starts-with(@id, {literal(start)})"
            elif name.startswith("data-") and is_stable(name):
                yield 1 + 2 * weakness(name, field), f"@{name}"
        elif name in _STYLING_ATTRIBUTES and value and node.tag != "img":
            yield 3, f"@{name}={literal(value)}"


def _class_tests(names: list[str], written: str, field: str) -> Iterator[tuple[float, str]]:
    for name in names[:12]:
        if is_stable(name):
            yield (
                0.5 + weakness(name, field),
                f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')",
            )
        elif start := stable_start(name):
            yield 1 + weakness(start, field), f"contains(@class, {literal(start)})"
    if names and all(map(is_stable, names)):
        yield 1.5 + min(weakness(name, field) for name in names), f"@class={literal(written)}"


def paths_to(node: LexborNode, field: str, item: LexborNode | None = None) -> Iterator[Anchored]:
    """Paths that match the element, and maybe others too. Within an item they start from it."""
    if item and node.mem_id == item.mem_id:
        # An item's first link may as well be that of a badge or a wish list.
        yield Anchored(6 if field == "link" and node.tag != "a" else 2, ".")
        return
    start = ".//" if item else "//"
    own = steps_to(node, field)[:4]
    yield from (Anchored(step.cost * (1 if item else 1.4) + 1, start + step.xpath) for step in own)
    yield from (Anchored(path.cost, start + path.xpath) for path in _by_label(node, field))
    for height, ancestor in enumerate(islice(ancestors(node), _ANCESTORS_TRIED)):
        if ancestor.tag in ("body", "head", "html") or (item and ancestor.mem_id == item.mem_id):
            break
        outer_paths = [*steps_to(ancestor, field)[:2], *(_by_label(ancestor, field) if height < 2 else ())]
        for outer in outer_paths:
            for step in own[:3]:
                # One well-named end is enough to hold a path.
                cost = (
                    1.2 + min(outer.cost, step.cost) * 0.7 + max(outer.cost, step.cost) * 0.4 + height * 0.1
                )
                yield Anchored(cost, f"{start}{outer.xpath}//{step.xpath}")
                if height == 0:
                    yield Anchored(cost + 0.4, f"{start}{outer.xpath}/{step.xpath}")
    yield _by_position(node, item)


def _by_label(node: LexborNode, field: str) -> Iterator[Anchored]:
    """Paths by a label beside the element, or at the start of its own text."""
    if (label := label_element(node)) and (text := re.sub(r"[ \t\r\n]+", " ", label.text()).strip(" ")):
        certain = squeeze(text).endswith(":") or label.tag in ("th", "dt", "label", "td")
        labelled = f"{_tag(label)}[normalize-space()={literal(text)}]"
        yield Anchored(0.8 if certain else 4, f"{labelled}/following-sibling::{_tag(node)}[1]")
    for child in islice(node.iter(include_text=True), 40):
        text, colon, _ = (child.text_content or "" if child.is_text_node else child.text()[:60]).partition(
            ":"
        )
        text = text.strip()
        if colon and is_label(text) and squeeze(text) == text:
            holder = "text()" if child.is_text_node else _tag(child)
            is_beside = child.is_text_node or squeeze(child.text()).endswith(":")
            if is_beside:
                cost = 1.6 + weakness(text, field) * 0.5
                yield Anchored(cost, f"{_tag(node)}[{holder}[contains(., {literal(text + colon)})]]")


def _by_position(node: LexborNode, item: LexborNode | None) -> Anchored:
    """The last resort: counted steps down from the item, or from the nearest element with an id."""
    steps: list[str] = []
    start = ""
    for part in lineage(node):
        if item and part.mem_id == item.mem_id:
            start = "."
            break
        if not item and steps and is_stable(part.id or ""):
            start = f"//{_tag(part)}[@id={literal(part.id or '')}]"
            break
        steps.append(_counted_step(part))
    # The cells of a list's rows do keep their places.
    return Anchored((3 if item else _POSITION_COST) + len(steps) * 0.1, "/".join([start, *reversed(steps)]))


def path_from_title(node: LexborNode, title: LexborNode) -> Anchored:
    """For pages whose every name is generated: counted steps, but only those between title and element."""
    heading = steps_to(title, "title")[0]
    height = {part.mem_id: height for height, part in enumerate(lineage(title))}
    downward = list(takewhile(lambda part: part.mem_id not in height, lineage(node)))[::-1]
    upward = [".."] * height[common_ancestor(node, title).mem_id]
    path = "/".join([f"//{heading.xpath}", *upward, *map(_counted_step, downward)])
    return Anchored(6 + heading.cost + 0.3 * len(downward), path)


def _counted_step(node: LexborNode) -> str:
    tag = _tag(node)
    place = 1 + sum(tag in ("*", _tag(sibling)) for sibling in earlier_siblings(node))
    return tag if tag in ("html", "body", "head") else f"{tag}[{place}]"


def counts_places(xpath: str) -> bool:
    """Whether the path ends in a counted step."""
    return bool(re.search(r"/[\w*-]+\[\d+\]$", xpath))


def boxes_around(title: LexborNode, holder: LexborNode) -> Iterator[Anchored]:
    """Paths to `holder`, which has the title in it, that say so: other products' cards do not."""
    depth = next(height for height, part in enumerate(lineage(title)) if part.mem_id == holder.mem_id)
    heading = steps_to(title, "title")[0]
    if holder.tag in ("body", "html") or heading.cost > 2:
        return
    box = steps_to(holder, "")[0]
    if box.cost < 2:
        yield Anchored(box.cost / 4, f"//{box.xpath}[.//{heading.xpath}]")
    if 0 < depth < 4:
        yield Anchored(0.5 + depth * 0.1, f"//{heading.xpath}" + "/.." * depth)
