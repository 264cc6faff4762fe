"""Addresses in feeds and product lists."""

import re

from ada_url import URL, join_url

from catalog import limits

# Most addresses need no mending, and a feed can hold millions.
_PLAIN = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]+(?!.*/(?:\.|%2[eE]))/[\w\-./%?=&+,~]*", re.ASCII)
_NO_SCHEME = re.compile(r"www\.|(?:[a-z0-9-]+\.)+[a-z]{2,}/", re.IGNORECASE)


def absolute_url(value: object, base: str | None = None) -> str | None:
    """An absolute http or https URL, or None for anything else."""
    if not isinstance(value, str) or not 0 < len(value) <= limits.URL_LENGTH:
        return None
    if _PLAIN.fullmatch(value):
        return value
    text = value.strip().replace("&amp;", "&")
    if _NO_SCHEME.match(text) or (text.startswith("//") and not base):
        text = f"https://{text.lstrip('/')}"
    try:
        address = join_url(base, text) if base else URL(text).href
    except ValueError:
        return None
    is_usable = text and address.startswith(("http://", "https://")) and len(address) <= limits.URL_LENGTH
    return address if is_usable else None
