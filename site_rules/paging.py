"""Which block of a rule file fits a page, and where its `next` leads."""

from collections.abc import Iterator

from catalog import limits
from site_rules.addresses import link_of
from site_rules.document import Document
from site_rules.model import PageRule, Rules
from site_rules.patterns import search_url
from site_rules.selectors import Scope


def fitting_blocks(rules: Rules, document: Document) -> Iterator[PageRule]:
    """The blocks whose `url` and `when` hold, in the file's order.

    Where a block states neither, or the page's URL is unknown, the block must find what it is about:
    an item, a price or a next page. Otherwise it would take every page for its own.
    """
    scope = Scope(document)
    for block in rules.page:
        if block.url and document.url and not search_url(block.url, document.url):
            continue
        if block.when:
            fits = scope.has_any(block.when)
        elif block.url and document.url:
            fits = True
        elif (
            subject := block.item
            or (block.price if block.url else ())
            or (block.next if block.is_listing else ())
        ):
            fits = scope.has_any(subject)
        else:
            fits = True
        if fits:
            yield block


def next_urls(rules: Rules, document: Document) -> list[str]:
    """The absolute URLs that `next` gives, in the block that reads this page."""
    if not any(block.next for block in rules.page):
        return []
    block = next(fitting_blocks(rules, document), None)
    for selector in block.next if block else ():
        urls = (document.absolute(found.value) for found in Scope(document).find(selector, link_of))
        if distinct := list(dict.fromkeys(url for url in urls if url)):
            return distinct[: limits.LINKS_PER_PAGE]
    return []


def covers_url(rules: Rules, url: str) -> bool:
    """Whether some block's `url` pattern names this URL."""
    return any(block.url and search_url(block.url, url) for block in rules.page)
