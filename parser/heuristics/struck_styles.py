"""The elements that the page's own style sheets strike through, whatever their classes are called."""

import re

from site_rules.document import Document

_CLASSES_ONLY = re.compile(r"(?:[a-z]*(?:\.[A-Za-z_][\w-]*)+ ?){1,3}")
_MOST_RULES = 30
_LOOK_BACK = 600


def struck_elements(document: Document) -> set[int]:
    """Their `mem_id`s. Only plain class selectors count; others depend on state, such as `:hover`."""
    selectors: list[str] = []
    for style in document.tree.tags("style"):
        sheet = style.text()
        at = sheet.find("line-through")
        while at >= 0 and len(selectors) < _MOST_RULES:
            head = sheet[max(0, at - _LOOK_BACK) : at].rpartition("{")[0]
            listed = head.rpartition("}")[2].rpartition("{")[2].split(",")
            selectors += [
                each.strip() for each in listed if len(each) < 100 and _CLASSES_ONLY.fullmatch(each.strip())
            ]
            at = sheet.find("line-through", at + _LOOK_BACK // 20)
    return {node.mem_id for node in document.tree.css(", ".join(selectors))} if selectors else set()
