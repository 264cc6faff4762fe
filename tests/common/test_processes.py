import os
import signal
import subprocess
import sys
import time

import pytest

from common import limits, processes
from common.errors import InputError
from common.process_pool import ProcessPool
from common.processes import (
    ProcessLimitError,
    ProcessStartError,
    Reused,
    TimeLimitError,
    run_limited,
)


def process_id():
    return os.getpid()


def describe(value):
    return value, id(value)


def spin():
    sum(range(10**12))


def allocate(size):
    return len(bytearray(size))


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def refuse():
    raise InputError("No.")


def count_to(total, report):
    for number in range(total):
        report(number + 1, total)
    return "counted"


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)
    return "seen"


def create(path):
    path.touch()


@pytest.fixture
def no_idle_process(monkeypatch):
    monkeypatch.setattr(processes, "_idle", [])


def test_a_process_is_reused_after_a_result_and_after_an_error():
    first = run_limited(process_id, seconds=5)
    with pytest.raises(InputError, match="No"):
        run_limited(refuse, seconds=5)
    assert run_limited(process_id, seconds=5) == first != os.getpid()


def test_progress_reaches_the_caller():
    steps = []
    assert run_limited(count_to, 2, seconds=5, on_progress=lambda *step: steps.append(step)) == "counted"
    assert steps == [(1, 2), (2, 2)]


def test_a_call_past_a_limit_ends_only_its_own_process():
    with pytest.raises(TimeLimitError):
        run_limited(spin, seconds=0.1)
    with pytest.raises(ProcessLimitError, match="MB of memory"):
        run_limited(allocate, limits.PARSER_MEMORY_BYTES, seconds=5)
    with pytest.raises(ProcessLimitError, match="crashed"):
        run_limited(die, seconds=5)
    assert run_limited(allocate, 10, seconds=5) == 10


def test_a_slow_call_does_not_hold_up_the_next(tmp_path):
    pool = ProcessPool(1)
    slow = pool.submit(wait_for, tmp_path / "flag", seconds=5)
    pool.submit(create, tmp_path / "flag", seconds=5)
    assert slow.result(timeout=60) == "seen"


def queued(pool, *calls):
    """Submit calls so that all wait when the pool's thread first looks."""
    with pool._has_calls:
        return [pool.submit(*call, seconds=0.3) for call in calls]


def test_waiting_calls_share_a_message_and_keep_their_own_results(monkeypatch):
    messages, call = [], processes._Process.call
    monkeypatch.setattr(processes._Process, "call", lambda *given: messages.append(1) or call(*given))
    futures = queued(ProcessPool(1), *[(allocate, size) for size in range(8)])
    assert [future.result(timeout=60) for future in futures] == list(range(8))
    assert len(messages) < 8


@pytest.mark.parametrize(
    ("function", "error"), [(refuse, InputError), (die, ProcessLimitError), (spin, TimeLimitError)]
)
def test_a_call_that_fails_in_a_batch_fails_alone(function, error):
    before, failing, after = queued(ProcessPool(1), (allocate, 1), (function,), (allocate, 2))
    assert type(failing.exception(timeout=60)) is error
    assert (before.result(timeout=60), after.result(timeout=60)) == (1, 2)


def test_a_process_starts_in_a_folder_that_cannot_be_entered(no_idle_process, monkeypatch, tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()  # Permissions would not keep root out.
    assert run_limited(allocate, 10, seconds=5) == 10


def test_a_process_that_cannot_start_is_not_blamed_on_the_call(no_idle_process, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(ProcessStartError, match="could not start: false ended with status 1"):
        run_limited(process_id, seconds=5)


def test_a_reused_argument_arrives_as_its_value_and_is_unpickled_once():
    first, second = Reused(["first"]), Reused(["second"])
    seen = [run_limited(describe, argument, seconds=5) for argument in (first, second, first)]
    assert [value for value, _ in seen] == [["first"], ["second"], ["first"]]
    assert seen[0] == seen[2]


def test_stopped_processes_are_replaced_when_needed():
    before = run_limited(process_id, seconds=5)
    processes.stop_idle_processes()
    with pytest.raises(ProcessLookupError):
        os.kill(before, 0)
    assert run_limited(process_id, seconds=5) != before


def test_a_parser_process_loads_no_library_that_only_the_crawler_needs():
    code = "import sys, crawler.pages.markup; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sqlalchemy", "h11", "numpy", "sklearn", "flask", "PIL"}.intersection(loaded.split())
