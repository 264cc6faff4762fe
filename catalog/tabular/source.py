"""The bytes of a data file, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from catalog import limits
from catalog.errors import InputError

T = TypeVar("T")

_CHUNK_BYTES = 64 * limits.KB
_GZIP = b"\x1f\x8b"
_SAVE_AS_CSV = "Open it in the spreadsheet program and save it as CSV."
_UNPACK = "Unpack it and give the file inside; only gzip is read as it is."
_OTHER_FORMATS = {
    b"PK\x03\x04": f"a workbook (.xlsx, .ods) or a ZIP archive. {_SAVE_AS_CSV} Unpack an archive first.",
    b"\xd0\xcf\x11\xe0": f"an Excel workbook (.xls). {_SAVE_AS_CSV}",
    b"%PDF-": "a PDF document. Ask for the same list as CSV.",
    b"BZh91AY": f"a bzip2 archive. {_UNPACK}",
    b"\xfd7zXZ\x00": f"an xz archive. {_UNPACK}",
    b"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    b"Rar!\x1a": f"a RAR archive. {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"a Zstandard archive. {_UNPACK}",
    _GZIP: "gzipped twice. Unpack it once.",
}


class CutOffError(InputError):
    """The file ends before its content does."""

    def __init__(self, evidence: str) -> None:
        super().__init__(f"The file seems to be cut off: {evidence}.")


def read_chunks(path: Path) -> Iterator[bytes]:
    """The file's content, inflated. Its first bytes say what it is; its name does not count."""
    size = 0
    for chunk in _inflated(path):
        if not size:
            _refuse_other_formats(chunk)
        size += len(chunk)
        if size > limits.FEED_BYTES:
            raise InputError(f"The file holds more than {limits.FEED_BYTES // limits.MB} MB.")
        yield chunk


def within_row_limit(rows: Iterator[T]) -> Iterator[T]:
    yield from islice(rows, limits.FEED_ROWS)
    if next(rows, None) is not None:
        raise InputError(f"The file has more than {limits.FEED_ROWS:,} rows.")


def _inflated(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            while chunk := stream.read(_CHUNK_BYTES):
                if stream is not file:
                    _refuse_bomb(file.tell(), stream.tell())
                yield chunk
    except EOFError as error:
        raise CutOffError("its gzip data ends early") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"The file's gzip data is damaged ({error}).") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def _refuse_bomb(packed: int, size: int) -> None:
    if size > max(limits.FEED_FREELY_INFLATED_BYTES, limits.FEED_INFLATION * packed):
        raise InputError(
            f"The file unpacks to over {limits.FEED_INFLATION} times its size. If sound, unpack it first."
        )


def _refuse_other_formats(start: bytes) -> None:
    for signature, explanation in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"The file is {explanation}")
