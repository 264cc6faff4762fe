"""Shares a few limited child processes among many callers."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from common.processes import run_limited

T = TypeVar("T")

SLOW_CALLS = 3
"""How many slow calls a pool runs beside its usual number."""

_BATCH_CALLS = 8
_BATCH_SECONDS = 0.1


@dataclass(slots=True)
class _Call:
    future: Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    runs_alone: bool = False

    def start(self) -> bool:
        """Return False if it was cancelled."""
        return self.future.running() or self.future.set_running_or_notify_cancel()


class _SlowBatchError(Exception):
    """One call of a batch is slow, and holds up the others."""


class ProcessPool:
    """Runs calls with `run_limited`, `size` at a time and in the order of their arrival.

    Calls that queue up go to a process in batches, since waking it costs a tenth of parsing a page. A batch
    that is slow or fails is run again call by call, so the functions must have no side effects. A call that
    turns out slow releases its slot to the next one, so that others do not wait for its limit.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._calls: deque[_Call] = deque()
        self._has_calls = threading.Condition()
        self._slow_slots = threading.Semaphore(SLOW_CALLS)
        for _ in range(size):
            self._add_thread()

    def submit(self, function: Callable[..., T], *arguments: Any, seconds: float) -> Future[T]:
        future: Future[T] = Future()
        with self._has_calls:
            self._calls.append(_Call(future, function, arguments, seconds))
            self._has_calls.notify()
        return future

    def _add_thread(self) -> None:
        threading.Thread(target=self._work, name="parser", daemon=True).start()

    def _work(self) -> None:
        """Take calls until one is slow and another thread has taken this one's place."""
        is_replaced = False

        def release_slot() -> None:
            nonlocal is_replaced
            if not is_replaced and self._slow_slots.acquire(blocking=False):
                is_replaced = True
                self._add_thread()

        while not is_replaced:
            calls = [call for call in self._take_calls() if call.start()]
            if len(calls) > 1:
                self._put_back(_run_batch(calls))
            elif calls:
                _run_alone(calls[0], release_slot)
            del calls  # An idle thread keeps no page in memory.
        self._slow_slots.release()

    def _take_calls(self) -> list[_Call]:
        """Wait for a call, and take this thread's share of those behind it too."""
        waiting = self._calls
        with self._has_calls:
            self._has_calls.wait_for(lambda: waiting)
            share, calls = min(_BATCH_CALLS, -(-len(waiting) // self.size)), [waiting.popleft()]
            while len(calls) < share and not (calls[0].runs_alone or waiting[0].runs_alone):
                calls.append(waiting.popleft())
            return calls

    def _put_back(self, calls: Sequence[_Call]) -> None:
        with self._has_calls:
            self._calls.extendleft(reversed(calls))
            self._has_calls.notify(len(calls))


def _run_alone(call: _Call, on_slow: Callable[[], None]) -> None:
    try:
        result = run_limited(call.function, *call.arguments, seconds=call.seconds, on_slow=on_slow)
    except Exception as error:  # noqa: BLE001 - the future's reader raises it
        call.future.set_exception(error)
    else:
        call.future.set_result(result)


def _run_batch(calls: Sequence[_Call]) -> Sequence[_Call]:
    """Complete the first of these calls, and return the others."""

    def give_up() -> None:
        raise _SlowBatchError

    try:
        results = run_limited(
            _call_in_turn,
            [(call.function, call.arguments) for call in calls],
            seconds=min(call.seconds for call in calls),
            on_slow=give_up,
            module=calls[0].function.__module__,
        )
    except Exception:  # noqa: BLE001 - the call at fault will raise it again
        for call in calls:
            call.runs_alone = True
        return calls
    for call, result in zip(calls, results, strict=False):
        call.future.set_result(result)
    calls[0].runs_alone = not results
    return calls[len(results) :]


def _call_in_turn(calls: Sequence[tuple[Callable[..., Any], tuple[Any, ...]]]) -> list[Any]:
    """In a child process, return the results of the calls before the first that raises or comes too late."""
    results, deadline = [], time.monotonic() + _BATCH_SECONDS
    with suppress(Exception):
        for function, arguments in calls:
            results.append(function(*arguments))
            if time.monotonic() > deadline:
                break
    return results
