"""The addresses of the site's own pages."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from anyascii import anyascii
from flask import request, url_for

from search_web.context import current_settings

# Larger numbers would overflow the database's integers.
ID = f"int(max={2**63 - 1})"

_SLUG_LENGTH = 80


def slug_of(title: str) -> str:
    words = re.findall("[a-z0-9]+", anyascii(title[: 2 * _SLUG_LENGTH]).lower().replace("'", ""))
    slug = "-".join(words)
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rpartition("-")[0]
    return slug or "product"


def product_path(product_id: int, title: str) -> str:
    return f"{request.script_root}/product/{product_id}/{slug_of(title)}"


def path_with(endpoint: str, arguments: Iterable[tuple[str, str]]) -> str:
    query = urlencode(list(arguments))
    return f"{url_for(endpoint)}?{query}" if query else url_for(endpoint)


def absolute(path: str) -> str:
    """Under `base_url` if that is set, else under the address that the visitor used."""
    return (current_settings().base_url or request.host_url.rstrip("/")) + path
