"""Finding the repeated element of a list page."""

from selectolax.lexbor import LexborNode

from catalog.errors import InputError
from parser.rules.anchors import paths_to
from parser.rules.surroundings import lineage
from site_rules.document import Document
from site_rules.model import Selector
from site_rules.node_text import visible_text
from site_rules.selectors import Scope


def item_selector(document: Document, node: LexborNode) -> Selector:
    """For the nearest element around the click that has a link, and repeats."""
    for holder in lineage(node):
        if holder.tag in ("td", "a") and holder.parent and holder.parent.tag == "tr":
            continue
        if not holder.css_first("a[href]") or not any(map(str.isdigit, visible_text(holder))):
            continue
        for path in sorted(paths_to(holder, "item")):
            selector = Selector(xpath=path.xpath if holder.tag == "a" else f"{path.xpath}[.//a]")
            found = Scope(document).nodes(selector)
            ids = {each.mem_id for each in found}
            is_nested = any(around.mem_id in ids for each in found for around in lineage(each)[1:])
            depths = {len(lineage(each)) for each in found}
            if len(found) > 1 and not is_nested and len(depths) == 1:
                return selector
    raise InputError("Nothing around that element repeats. Click one product of the list.")
