"""Runs unsaved rules in another process. A CSS selector has no timeout, and only a process can be stopped."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from catalog.errors import InputError, NakupError

T = TypeVar("T")
OnProgress = Callable[[int, int], None]

_START_SECONDS = 120
_WALL_SECONDS = 120
_LOOK_SECONDS = 0.2
_IDLE_SECONDS = 900
_KEPT_IDLE = 2


class _Runner:
    """One process, which takes one call at a time and ends when it has been idle for a while."""

    def __init__(self) -> None:
        # Forking would copy the locks of running threads.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs], name="rule trials", daemon=True)
        self._process.start()
        theirs.close()

    def takes(self, call: tuple[Any, ...]) -> bool:
        """False if the process has ended. Starting and importing do not count against a call's time."""
        with suppress(OSError, EOFError):
            self.pipe.send(call)
            return self.pipe.poll(_START_SECONDS) and self.pipe.recv() == "started"
        return False

    def answers_within(self, seconds: float) -> bool:
        """Processor time counts, so that a busy machine does not get sound rules refused."""
        deadline = time.monotonic() + _WALL_SECONDS + seconds
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            allowed = sum(process.cpu_times()[:2]) + seconds
            while not self.pipe.poll(_LOOK_SECONDS):
                if sum(process.cpu_times()[:2]) > allowed or time.monotonic() > deadline:
                    return False
        return True

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


_idle: list[_Runner] = []
_guard = threading.Lock()


def run_apart(
    function: Callable[..., T], *arguments: Any, seconds: float, on_progress: OnProgress | None = None
) -> T:
    """Call a module's function, and raise InputError once it has worked for `seconds` without a word.

    With `on_progress`, the function gets a last argument that reports to it.
    """
    runner = _runner_for((function, arguments, on_progress is not None))
    try:
        kind, value = _outcome(runner, seconds, on_progress)
    except BaseException:
        runner.stop()
        raise
    with _guard:
        _idle.append(runner)
        spare = _idle.pop(0) if len(_idle) > _KEPT_IDLE else None
    if spare:
        spare.stop()
    if kind == "raised":
        raise value
    result: T = value
    return result


def _runner_for(call: tuple[Any, ...]) -> _Runner:
    while True:
        with _guard:
            used = _idle.pop() if _idle else None
        runner = used or _Runner()
        if runner.takes(call):
            return runner
        runner.stop()
        if not used:
            raise NakupError("The process that tries out rules could not start. The log has the details.")


def _outcome(runner: _Runner, seconds: float, on_progress: OnProgress | None) -> tuple[str, Any]:
    while runner.answers_within(seconds):
        try:
            kind, value = runner.pipe.recv()
        except (OSError, EOFError):
            raise InputError("These rules crashed the parser. Try a simpler selector.") from None
        if kind != "progress":
            return kind, value
        if on_progress:
            on_progress(*value)
    raise InputError(
        f"These rules were stopped after {seconds:g} s on one page. "
        "An XPath with // inside square brackets is the usual cause."
    )


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(OSError, EOFError):
        while pipe.poll(_IDLE_SECONDS):
            function, arguments, reports = pipe.recv()
            pipe.send("started")
            if reports:
                arguments = (*arguments, lambda *step: pipe.send(("progress", step)))
            pipe.send(_called(function, arguments))


def _called(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "returned", function(*arguments)
    except NakupError as error:
        return "raised", error
    except Exception:  # noqa: BLE001 - the caller raises it, with this process's traceback
        return "raised", RuntimeError(traceback.format_exc())


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
