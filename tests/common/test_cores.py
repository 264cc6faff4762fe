from concurrent.futures import ThreadPoolExecutor

from common import cores
from common.cores import one_core, usable_cores


def test_one_core_holds_only_for_its_thread_and_its_block(monkeypatch, tmp_path):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cores, "_QUOTA", tmp_path / "cpu.max")
    with one_core(), ThreadPoolExecutor(1) as other:
        assert (usable_cores(), other.submit(usable_cores).result()) == (1, 8)
    assert usable_cores() == 8
    cores._QUOTA.write_text("250000 100000\n")
    assert usable_cores() == 3
