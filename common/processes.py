"""Run functions in child processes that have limits of processor time and memory.

C code, such as an HTML parser or an XPath, cannot be interrupted, so untrusted input is handled in a
process that the kernel ends at a limit. Processes are reused, and one that has ended is replaced.
"""

import atexit
import ctypes
import gc
import importlib
import pickle
import resource
import select
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, TypeVar

from common import limits
from common.errors import InputError, NakupError

T = TypeVar("T")
OnProgress = Callable[[int, int], None]

_START_SECONDS = 120
# Limits count processor time, so that a busy machine refuses no sound page. This is for a process that hangs.
_HANG_SECONDS = 120
_IDLE_SECONDS = 900
_SLOW_SECONDS = 0.5
# By default glibc returns each page's tree to the kernel, and faulting it in again doubles the time to parse.
# It also keeps a heap for each of many threads, and every one stays as large as it has ever been.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 16 * limits.MB, _M_MMAP_THRESHOLD: 4 * limits.MB, _M_ARENA_MAX: 2}
# `multiprocessing` would make the child enter the working folder, which its user may not be allowed to do.
_CHILD = "import sys; sys.path[:] = sys.argv[3:]; from common.processes import _serve; _serve()"


class ProcessStartError(NakupError):
    """No child process can be started. The input is not at fault."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"A parser process could not start: {cause}. No page was lost.")


class ProcessLimitError(InputError):
    """Input passed a limit or crashed a parser. The message is a clause: "it crashed the parser"."""


class TimeLimitError(ProcessLimitError):
    """A call used up its processor time."""


class _ProcessDiedError(Exception):
    """The process ended, and not at a limit."""


class _Process:
    """A child process, which takes one call at a time."""

    def __init__(self, module: str) -> None:
        """Start it, and wait until it has imported `module`."""
        try:
            self._pipe, theirs = Pipe()
            with theirs:
                self._child = subprocess.Popen(
                    [sys.executable, "-c", _CHILD, str(theirs.fileno()), module, *sys.path],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,  # Ctrl-C is for the parent, which ends its work in order.
                )
        except OSError as error:
            raise ProcessStartError(str(error)) from error
        _running.add(self)
        self._replies = select.poll()
        self._replies.register(self._pipe, select.POLLIN)
        try:
            failure = self._pipe.recv() if self._pipe.poll(_START_SECONDS) else "it did not answer"
        except (OSError, EOFError):
            failure = f"{sys.executable} ended with status {self._child.wait()}"
        if failure:
            self.stop()
            raise ProcessStartError(failure)

    def call(
        self, call: tuple[Any, ...], on_progress: OnProgress | None, on_slow: Callable[[], None] | None
    ) -> tuple[str, Any]:
        """Return ("returned", the result) or ("raised", the exception). If this raises, stop the process."""
        try:
            self._pipe.send_bytes(pickle.dumps(call))
            if not self._has_reply(_SLOW_SECONDS) and on_slow:
                on_slow()
            while self._has_reply(_HANG_SECONDS + 10 * call[-1]):
                kind, value = self._pipe.recv()
                if kind == "out of memory":
                    megabytes = limits.PARSER_MEMORY_BYTES // limits.MB
                    raise ProcessLimitError(f"it needs more than {megabytes} MB of memory")
                if kind != "progress":
                    return kind, value
                if on_progress:
                    on_progress(*value)
        except (ConnectionError, EOFError):
            if self._child.wait() != -signal.SIGPROF:
                raise _ProcessDiedError from None
            raise TimeLimitError("it takes too long to parse") from None
        raise _ProcessDiedError

    def _has_reply(self, seconds: float) -> bool:
        """Like `Connection.poll`, which would set up a selector for every call."""
        return bool(self._replies.poll(min(1000 * seconds, 2**31 - 1)))

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def stop(self) -> None:
        self.kill()
        self._pipe.close()
        _running.discard(self)


_running: set[_Process] = set()
_idle: list[_Process] = []
_is_exiting = threading.Event()


@atexit.register
def _kill_all() -> None:
    _is_exiting.set()
    for process in list(_running):
        process.kill()


def run_limited(
    function: Callable[..., T],
    *arguments: Any,
    seconds: float,
    on_progress: OnProgress | None = None,
    on_slow: Callable[[], None] | None = None,
    module: str | None = None,
) -> T:
    """Call a module-level function in a child process, with `seconds` of processor time.

    With `on_progress`, the function gets a last argument that reports to it; each report renews the time.
    `on_slow` is called after half a second. A new process first imports `module`, or else the function's.
    Raises ProcessLimitError, ProcessStartError, or the NakupError that the function raised.
    """
    call = (function, arguments, on_progress is not None, seconds)
    # A process can die of something other than its call, so the call gets a second try in a new one.
    for may_reuse in (True, False):
        if _is_exiting.is_set():
            raise ProcessStartError("Nakup is stopping")
        process = (_take_idle() if may_reuse else None) or _Process(module or function.__module__)
        try:
            kind, value = process.call(call, on_progress, on_slow)
        except _ProcessDiedError:
            process.stop()
            continue
        except BaseException:
            process.stop()
            raise
        _idle.append(process)
        if kind == "raised":
            raise value
        result: T = value
        return result
    raise ProcessLimitError("it crashed the parser")


def _take_idle() -> _Process | None:
    """Take the most recently used process, so that surplus ones stay idle and exit."""
    with suppress(IndexError):
        return _idle.pop()
    return None


def stop_idle_processes() -> None:
    """Free their memory now. The next call starts a new one."""
    while process := _take_idle():
        process.stop()


class Reused(Generic[T]):
    """An unchanging argument of many calls. It is pickled once, and each process unpickles it once."""

    def __init__(self, value: T) -> None:
        self._pickled = pickle.dumps(value)

    def __reduce__(self) -> tuple[Callable[[bytes], T], tuple[bytes]]:
        """The called function receives the value itself."""
        return _unpickle_once, (self._pickled,)


@lru_cache(maxsize=256)
def _unpickle_once(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def collect_less_often() -> None:
    """Raise the garbage collector's thresholds. Batch jobs make many objects and few cycles."""
    gc.set_threshold(50_000, 20, 20)


def tune_allocator() -> None:
    """Have glibc reuse the memory that is freed. Other allocators stay as they are."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)


def release_free_memory() -> None:
    """Have glibc return the free parts of its heaps, which Python's own objects cannot reuse."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


# What follows runs in the child.

_is_child = False


def renew_time_limit(seconds: float) -> None:
    """Give the running call this much processor time from now. Outside a child process it does nothing."""
    if _is_child:
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _serve() -> None:
    """Answer calls until the parent goes away or sends none for a while."""
    global _is_child
    _is_child = True
    # A service manager signals every process of the service; the parent ends its work in order.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    collect_less_often()
    tune_allocator()
    pipe = Connection(int(sys.argv[1]))
    with suppress(ConnectionError, EOFError):
        try:
            importlib.import_module(sys.argv[2])
            _limit_memory()
        except Exception as error:  # noqa: BLE001 - the parent reports it
            pipe.send(repr(error))
            return
        gc.freeze()
        pipe.send(None)
        calls = select.poll()
        calls.register(pipe, select.POLLIN)
        while calls.poll(1000 * _IDLE_SECONDS):
            pipe.send(_answer(pipe, *pipe.recv()))


def _limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    # Only Linux counts mapped memory against this limit.
    if sys.platform == "linux" and not 0 <= soft <= limits.PARSER_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (limits.PARSER_MEMORY_BYTES, hard))


def _answer(
    pipe: "Connection[Any, Any]",
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    reports: bool,
    seconds: float,
) -> tuple[str, Any]:
    """Run one call under its time limit, and return the reply for the parent."""

    def report(*step: int) -> None:
        renew_time_limit(seconds)
        pipe.send(("progress", step))

    renew_time_limit(seconds)
    try:
        return "returned", function(*arguments, *([report] if reports else []))
    except MemoryError:
        return "out of memory", None
    except NakupError as error:
        return "raised", error
    except Exception:  # noqa: BLE001 - the caller raises it, with this process's traceback
        return "raised", RuntimeError(traceback.format_exc())
    finally:
        renew_time_limit(0)
