"""Lines to cells. A stray quotation mark spoils at most its own line."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from catalog import limits

csv.field_size_limit(max(csv.field_size_limit(), limits.FEED_ROW_BYTES))


class Split(NamedTuple):
    line: int
    cells: list[str]
    has_line_break: bool
    ends_inside_quotes: bool = False
    """The file ended before this row's quotation did."""


def split_rows(lines: Iterable[str], separator: str, width: int, first_line: int = 1) -> Iterator[Split]:
    """The rows of a table that has `width` columns."""
    queue = _LineQueue(lines)
    quoted_rows = csv.reader(queue, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_line
    while line := queue.start_row():
        unclosed = False
        if '"' not in line:
            cells = line.removesuffix("\n").split(separator)
        else:
            try:
                cells = next(quoted_rows)
                is_sound = len(queue.row) == 1 or not _are_whole_rows(queue.row, separator, width)
            except csv.Error:
                is_sound = False
                unclosed = queue.ran_out and not _is_stray_quote(queue.row, separator, width)
            if not is_sound:
                queue.keep_first_line()
                cells = split_loosely(line, separator)
        yield Split(number, cells, queue.row[-1].endswith("\n"), unclosed)
        number += len(queue.row)


def split_loosely(line: str, separator: str) -> list[str]:
    """The cells of one line. Quotation marks that do not enclose a whole cell are part of its text."""
    return [
        quoted.replace('""', '"').replace('\\"', '"') or bare
        for quoted, bare in _cell_pattern(separator).findall(line.removesuffix("\n") + separator)
    ]


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?: *+"((?:[^"\\]++|""|\\"(?!{mark})|\\)*+)" *+|([^{mark}]*+)){mark}')


def _is_stray_quote(lines: list[str], separator: str, width: int) -> bool:
    """Whether a quotation that runs to the end of the file is a slip, and not a cut."""
    if _are_whole_rows(lines, separator, width):
        return True
    return any(map(str.strip, lines[1:])) and _are_whole_rows(lines[1:], separator, width)


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines that a quotation would join are rather rows of their own."""
    filled = [line for line in lines if not line.isspace()]
    return (
        width > 1
        and (len(filled) > 1 or lines[-1].endswith("\n"))
        and all(len(split_loosely(line, separator)) == width for line in filled)
    )


class _LineQueue:
    """Hands the csv module the lines of one row, and takes back those that it should not have had."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._returned: deque[str] = deque()
        self._size = 0
        self.row: list[str] = []
        self.ran_out = False

    def start_row(self) -> str:
        """The next row's first line, or nothing at the end of the file."""
        self.row = [self._take()]
        self._size = 0
        self.ran_out = False
        return self.row[0]

    def keep_first_line(self) -> None:
        self._returned.extendleft(reversed(self.row[1:]))
        del self.row[1:]

    def _take(self) -> str:
        return self._returned.popleft() if self._returned else next(self._lines, "")

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if self._size > limits.FEED_ROW_BYTES or len(self.row) > limits.FEED_ROW_LINES:
            raise StopIteration
        if self._size:
            line = self._take()
            if not line:
                self.ran_out = True
                raise StopIteration
            self.row.append(line)
        self._size += len(self.row[-1])
        return self.row[-1]
