"""Running a check on one input after another, and keeping the first input of each kind of failure."""

import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

_SLOW_SECONDS = 2
_STRETCHED_BYTES = 60_000
_STRETCHING_SHARE = 0.25
# What seeds lack, and mutation is slow to spell.
_ODD_WORDS = (
    *(
        "1e999",
        "-0",
        "NaN",
        "Infinity",
        "9" * 30,
        "999999999999.99999",
        "0.00001",
        "0",
        "null",
        "true",
        "[]",
        "{}",
        "²",
        "٣",
        "１",
        "İ",
        "ß",
        "½",
    ),
    *("\\ud800", "\\u0000", "&#xd800;", "&#0;", "%00", "%2e", "\ufeff", "\u2028", "\x85", "\u0301", "😀"),
)
_VALUE = re.compile(rb""""[^"]*"|'[^']*'|\{[^{}]*\}|\[[^\[\]]*\]|[\d.,]*\d|(?<=>)[^<]+""")


class Trials:
    def __init__(self, check: Callable[[bytes], None], folder: Path) -> None:
        self._check = check
        self._folder = folder
        self._started = time.process_time()
        self._stretching = 0.0
        self.runs = 0
        self.finds: set[str] = set()

    def run(self, data: bytes) -> None:
        """Short inputs hide quadratic time, so a share of the time goes to stretched ones."""
        self._timed(data)
        self._timed(_with_odd_value(data))
        if data and self._stretching < _STRETCHING_SHARE * (time.process_time() - self._started):
            self._stretching += self._timed(_stretched(data))

    def _timed(self, data: bytes) -> float:
        self.runs += 1
        started = time.process_time()
        try:
            self._check(data)
        except Exception as error:  # noqa: BLE001 - whatever escapes a check is a find
            frame = traceback.extract_tb(error.__traceback__)[-1]
            self._keep(
                f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}", data, repr(error)
            )
        spent = time.process_time() - started
        if spent > _SLOW_SECONDS:
            self._keep(f"slow-{self.runs}", data, f"{spent:.1f} s")
        return spent

    def _keep(self, name: str, data: bytes, cause: str) -> None:
        if name not in self.finds:
            self.finds.add(name)
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(data)
            print(f"{self._folder / name}: {cause[:300]}", file=sys.stderr, flush=True)


def _with_odd_value(data: bytes) -> bytes:
    """Changing bytes seldom gives a value of another type and leaves the syntax round it whole."""
    old, other = (_VALUE.search(data, random.randrange(len(data) + 1)) for _ in range(2))
    if not old or not other:
        return data
    odd = random.choice(_ODD_WORDS).encode()
    new = random.choice((odd, b'"%s"' % odd, other[0], b"[%s]" % old[0], old[0][:1] + odd + old[0][1:]))
    return data[: old.start()] + new + data[old.end() :]


def _stretched(data: bytes) -> bytes:
    start = random.randrange(len(data))
    part = data[start : start + random.choice((1, 1, 2, 3, 5, 8, 13, 21, 55))]
    return data[:start] + part * (_STRETCHED_BYTES // len(part)) + data[start:]


def dictionary(seeds: Iterable[bytes]) -> str:
    """The seeds' words, tags and strings, in libFuzzer's format."""
    words = {word.encode() for word in _ODD_WORDS}
    for seed in seeds:
        words.update(re.findall(rb'</?[\w:]{1,30}>|"[\w@ ]{1,30}":?|[\w:-]{3,30}', seed))
    return "".join('"{}"\n'.format("".join(f"\\x{byte:02x}" for byte in word)) for word in sorted(words))
