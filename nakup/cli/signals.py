"""Stopping cleanly on Ctrl-C and SIGTERM, and showing the stacks on SIGUSR1."""

import asyncio
import gc
import logging
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

log = logging.getLogger(__name__)


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C or SIGTERM sets. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def on_stop(number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        # A handler runs between two steps of the main thread, which may hold the event's own lock.
        threading.Thread(target=stop.set).start()

    handlers: dict[int, Any] = {signal.SIGINT: on_stop, signal.SIGTERM: on_stop}
    if hasattr(signal, "SIGUSR1"):
        handlers[signal.SIGUSR1] = lambda *_: threading.Thread(target=log_stacks, name="stacks").start()
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def wait_for(stop: threading.Event) -> None:
    # In steps, because Windows runs no signal handler during an endless wait.
    while not stop.wait(1):
        pass


def log_stacks() -> None:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    for ident, frame in sys._current_frames().items():
        log.warning(
            "Thread %s:\n%s", names.get(ident, ident), "".join(traceback.format_stack(frame)).rstrip()
        )
    for task in _unfinished_tasks():
        stack = traceback.StackSummary.extract(_awaiting_frames(task.get_coro()))
        log.warning("Task %s:\n%s", task.get_name(), "".join(stack.format()).rstrip())


def _unfinished_tasks() -> Iterator[asyncio.Task[Any]]:
    """asyncio lists tasks only for a loop that the caller knows, and each crawl has its own.

    Loops are found by their class. `gc.get_objects` would break a tuple that another thread is building.
    """
    for each in gc.get_referrers(asyncio.SelectorEventLoop):
        if type(each) is asyncio.SelectorEventLoop:
            yield from asyncio.all_tasks(each)


def _awaiting_frames(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await
