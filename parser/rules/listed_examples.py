"""The examples and other pages that a list of saved pages names."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from catalog import limits
from catalog.errors import InputError
from parser.rules.learn import Example, known_values
from parser.saved_pages import SavedPage, read_page_list
from site_rules.document import Document

_EXAMPLES_FROM_MARKUP = 3


def examples_in(
    page_list: Path, encoding: str | None, on_skip: Callable[[str], None]
) -> tuple[list[Example], list[Document]]:
    """The pages with values, or else some that state theirs in markup; and the rest, to check on.

    A page with no values that cannot be read is reported to `on_skip`.
    """
    pages = read_page_list(page_list)
    typed = [page for page in pages if page.values][: limits.RULE_EXAMPLES + limits.RULE_CHECKING_PAGES]
    examples = [Example(_document(page, encoding), page.values, page.file) for page in typed]
    others: dict[Document, str] = {}
    for page in [page for page in pages if not page.values][: limits.RULE_CHECKING_PAGES]:
        try:
            others[_document(page, encoding)] = page.file
        except InputError as error:
            on_skip(str(error))
    if not examples:
        stating = (Example(page, known_values(page), file) for page, file in others.items())
        examples = list(islice((example for example in stating if example.values), _EXAMPLES_FROM_MARKUP))
    if not examples:
        raise InputError(
            f'No page in {page_list} has structured data or "values". Give two or three lines their own: '
            '"values": {"title": "Oak stool", "price": "70.50"}'
        )
    taught = {example.document for example in examples}
    return examples, [page for page in others if page not in taught]


def _document(page: SavedPage, encoding: str | None) -> Document:
    return Document.of(page.body(), page.url, page.content_type, encoding)
