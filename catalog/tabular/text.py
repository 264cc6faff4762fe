"""The text of a file too large to hold, in whichever encoding it was saved."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

import chardetng_py

from catalog import limits
from catalog.errors import InputError
from catalog.tabular.source import CutOffError, read_chunks
from catalog.text_files import is_mostly_utf8, wide_or_marked_encoding

_CODE_PAGE_FAMILIES = ("cp", "iso8859", "mac", "koi", "euc", "shift", "gb", "big5", "tis")
_SAMPLE_BYTES = 128 * limits.KB
_LINE_BREAKS = re.compile(rb"[\r\n]")
_DOS_END_MARK = "\x1a"


def detect_encoding(path: Path, legacy: str | None = None, country: str | None = None) -> str:
    """The file's encoding. `legacy` names that of a file that is not Unicode; `country` helps to guess it."""
    if encoding := wide_or_marked_encoding(next(read_chunks(path), b"")):
        return encoding
    sample = _accented_lines(path)
    if is_mostly_utf8(sample):
        return "utf-8"
    if legacy and is_code_page(legacy):
        return legacy
    domain = country.lower().encode() if country and re.fullmatch("[A-Za-z]{2}", country) else None
    return str(chardetng_py.detect(sample, tld=domain))


def _accented_lines(path: Path) -> bytes:
    """The first lines that are not plain ASCII, however far into the file they stand."""
    sample = bytearray()
    rest = b""
    for chunk in read_chunks(path):
        if chunk.isascii() and rest.isascii():
            rest = b""
            continue
        *lines, rest = _LINE_BREAKS.split(rest + chunk)
        sample += b"".join(line + b"\n" for line in lines if not line.isascii())
        if len(sample) + len(rest) > _SAMPLE_BYTES:
            break
    return bytes(sample + rest)


def is_code_page(name: str) -> bool:
    """Whether Python knows this as an encoding from before Unicode."""
    try:
        return codecs.lookup(name).name.startswith(_CODE_PAGE_FAMILIES)
    except (LookupError, ValueError):
        return False


def read_text(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces, with `\\n` for every kind of line break and without byte-order marks."""
    letters = codecs.getincrementaldecoder(encoding)("replace")
    decoder = io.IncrementalNewlineDecoder(letters, translate=True)
    for chunk in read_chunks(path):
        yield decoder.decode(chunk).replace("\ufeff", "").replace(_DOS_END_MARK, "")
    if letters.getstate()[0]:
        raise CutOffError("it ends in the middle of a letter")
    yield decoder.decode(b"", final=True)


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line break, which only the last can lack."""
    rest = ""
    count = 0
    for piece in read_text(path, encoding):
        *lines, rest = (rest + piece).split("\n")
        for line in lines:
            yield line + "\n"
        count += len(lines)
        if len(rest) > limits.FEED_ROW_BYTES:
            raise InputError(f"Line {count + 1} is longer than {limits.FEED_ROW_BYTES // limits.MB} MB.")
    if rest:
        yield rest
