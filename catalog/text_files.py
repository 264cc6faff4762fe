"""Small text files, however an editor or spreadsheet saved them."""

import codecs
from pathlib import Path

import chardetng_py

from catalog.errors import InputError

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def guess_encoding(sample: bytes) -> str:
    """The Python codec for a file that starts with these bytes; the sample may end in mid-character."""
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    head = sample[:2048]
    if head.count(0) > len(head) // 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return chardetng_py.detect(sample)
    return "utf-8"


def decode_text(body: bytes) -> str:
    """The text, with `\\n` for every line end."""
    text = body.decode(guess_encoding(body + b"\n"), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            body = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(body) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // 1024} KB.")
    return decode_text(body)
