"""Turn bytes into text. w3lib chooses the encoding, the way a browser does."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from frostwork.encoding import resolve_label
from w3lib.encoding import html_to_unicode, to_unicode

from common.processes import ProcessLimitError

_META_TAG = re.compile(rb"<meta", re.IGNORECASE)


def decode_page(
    body: bytes, content_type: str | None = None, encoding: str | None = None, url: str | None = None
) -> str:
    """Return a page's text. `encoding`, from the rule file, replaces the header's charset.

    Invalid bytes become U+FFFD. Raises ProcessLimitError if the page crashes w3lib.
    """
    return decode_html(body, content_type, encoding, url)[0]


def decode_html(
    body: bytes, content_type: str | None, encoding: str | None, url: str | None
) -> tuple[str, bool]:
    """Return what `decode_page` does, and whether the body is just that text in UTF-8."""
    used, text = _decode(f"text/html; charset={encoding}" if encoding else content_type, body, url)
    return text, used == "utf-8" and not body.startswith(codecs.BOM_UTF8) and "\ufffd" not in text


def decode_text(body: bytes, encoding: str | None = None) -> str:
    """Return the text of a file that is not HTML, with `\\n` for every line end.

    `encoding` applies only if the file is not Unicode.
    """
    # The line break keeps a last accented letter from passing for UTF-8 that was cut short.
    text = to_unicode(body, detect_encoding(body + b"\n", encoding)).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def decode_chunks(chunks: Iterable[bytes]) -> Iterator[str]:
    """Decode a stream of XML or plain text in the encoding that its first chunk shows or declares."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    encoding, _ = _decode(None, _META_TAG.sub(b"", first))
    for text in codecs.iterdecode(chain([first], chunks), encoding, "replace"):
        yield text.removeprefix("\ufeff")


def detect_encoding(sample: bytes, encoding: str | None = None, country: str | None = None) -> str:
    """Return the codec for a sample of a file that is not HTML.

    If the sample is not Unicode, that is `encoding`, or else a guess that favours the country's code pages.
    """
    url = f"https://example.{country}/" if country else None
    # HTML inside a cell may have a `<meta charset>`, which says nothing about the file.
    detected, _ = _decode(None, sample.replace(b"<", b" "), url)
    return encoding if encoding and not detected.startswith("utf") else detected


def resolve_encoding(label: str) -> str | None:
    """Return the web's name for an encoding, or None if pages cannot use it. Python's names count too."""
    name = None
    with suppress(LookupError, ValueError):
        name = resolve_label(label.strip()) or resolve_label(codecs.lookup(label).name)
    return name.lower() if name and name != "replacement" else None


def _decode(content_type: str | None, body: bytes, url: str | None = None) -> tuple[str, str]:
    try:
        return html_to_unicode(content_type, body, url=url)
    except BaseException as error:
        # w3lib's Rust core panics on a body that ends in `<meta`. The exception's class cannot be
        # imported, and `except Exception` would let it end the whole crawl.
        if type(error).__name__ != "PanicException":
            raise
        raise ProcessLimitError("it crashed the detection of its encoding") from error
