"""Rows that wait on disk."""

import marshal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from isal import isal_zlib

from catalog.errors import StorageError
from catalog.tabular.table import Row

_ROWS_PER_BLOCK = 100


@dataclass(frozen=True, slots=True)
class Spool:
    """Can be read any number of times, by one reader at a time."""

    file: IO[bytes]
    block_sizes: list[int]

    def __iter__(self) -> Iterator[Row]:
        self.file.seek(0)
        for size in self.block_sizes:
            yield from map(Row._make, marshal.loads(isal_zlib.decompress(self.file.read(size))))


@contextmanager
def spooled(
    rows: Iterator[Row], folder: Path | None, on_rows: Callable[[int], object] | None
) -> Iterator[Spool]:
    """The file has no name, so it goes even when the process is killed."""
    with ExitStack() as stack:
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            sizes = []
            while block := [tuple(row) for row in islice(rows, _ROWS_PER_BLOCK)]:
                sizes.append(file.write(isal_zlib.compress(marshal.dumps(block), 1)))
                if on_rows:
                    on_rows(len(block))
            file.flush()
        except OSError as error:
            with suppress(OSError):
                stack.close()
            place = folder or tempfile.gettempdir()
            raise StorageError(f"The feed's rows cannot be written to {place}: {error.strerror}.") from error
        yield Spool(file, sizes)
