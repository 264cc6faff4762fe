from concurrent.futures import ThreadPoolExecutor

from common import cores
from common.cores import reserve_cores, usable_cores


def test_cores_are_reserved_only_within_the_thread_and_the_block(monkeypatch, tmp_path):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cores, "_QUOTA", tmp_path / "cpu.max")
    with reserve_cores(1), ThreadPoolExecutor(1) as other:
        assert (usable_cores(), other.submit(usable_cores).result()) == (7, 8)
    assert usable_cores() == 8
    cores._QUOTA.write_text("250000 100000\n")
    assert usable_cores() == 3
    with reserve_cores(5):
        assert usable_cores() == 1
