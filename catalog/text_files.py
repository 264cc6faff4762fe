"""Small text files, however an editor or spreadsheet saved them."""

import codecs
from pathlib import Path

import chardetng_py

from catalog.errors import InputError

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def wide_or_marked_encoding(start: bytes) -> str | None:
    """The Unicode encoding that a file's first bytes show, by a byte-order mark or by UTF-16's zeros."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even_zeros, odd_zeros = start[::2].count(0), start[1::2].count(0)
    if abs(even_zeros - odd_zeros) > len(start) / 16 and max(even_zeros, odd_zeros) > 1:
        return "utf-16-be" if even_zeros > odd_zeros else "utf-16-le"
    return None


def is_mostly_utf8(sample: bytes) -> bool:
    """One damaged letter must not turn every other accent in the file into nonsense."""
    text = sample.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - sample.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound >= 2 * damaged


def decode_text(body: bytes) -> str:
    """The text, with `\\n` for every line end."""
    encoding = wide_or_marked_encoding(body) or (
        "utf-8" if is_mostly_utf8(body) else chardetng_py.detect(body)
    )
    text = body.decode(encoding, errors="replace").lstrip("\ufeff")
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
