import multiprocessing
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from experiments.workers import Workers
from scenarios.runtime.processes import kill_with_children
from tests.support.small_sweep import wait_for


def test_a_failure_ends_busy_workers_and_spares_the_callers_own_processes():
    own = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(900,))
    own.start()
    try:
        before = set(multiprocessing.active_children())
        with pytest.raises(TypeError), Workers(2) as workers:
            workers.map(time.sleep, [900, "no number"], "sleeping")
        assert set(multiprocessing.active_children()) == before >= {own}
    finally:
        own.kill()
        own.join()


def test_the_next_stage_does_not_wait_for_the_tasks_of_one_that_failed():
    with Workers(1) as workers:
        with pytest.raises(TypeError):
            workers.map(time.sleep, ["no number", 900], "sleeping")
        assert workers.map(abs, [-1], "going on") == [1]


@pytest.fixture
def host(tmp_path, monkeypatch):
    def set_up(cores, free_gb, membership="", files=None):
        monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_gb * 10**9))
        monkeypatch.setattr("experiments.workers.capacity._CGROUPS", tmp_path)
        monkeypatch.setattr("experiments.workers.capacity._MEMBERSHIP", tmp_path / "membership")
        for name, text in {"membership": membership, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return set_up


@pytest.mark.parametrize(("cores", "free_gb", "count"), [(16, 64, 8), (16, 10, 3), (4, 1, 2), (1, 64, 1)])
def test_the_default_count_fits_the_cores_and_the_memory(host, cores, free_gb, count):
    host(cores, free_gb)
    assert Workers().count == count


V1 = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"


@pytest.mark.parametrize(
    ("membership", "files", "count"),
    [
        ("0::/", {"cpu.max": "200000 100000", "memory.max": "4000000000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 8),
        ("0::/job/step", {"job/memory.max": "10000000000", "job/step/memory.max": "max"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        (V1, {"memory/docker/a/memory.limit_in_bytes": "13000000000"}, 4),
    ],
)
def test_a_containers_caps_count_on_a_large_host(host, membership, files, count):
    host(64, 500, membership, files)
    assert Workers().count == count


def test_a_process_that_restarts_its_child_leaves_none_behind():
    child = [sys.executable, "-c", "import time; time.sleep(30)"]
    restarting = f"import subprocess\nwhile True: subprocess.run({child!r})"
    parent = psutil.Popen([sys.executable, "-c", restarting], stdout=subprocess.PIPE)
    wait_for(parent.children)
    kill = psutil.Process.kill
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(psutil.Process, "kill", lambda process: (kill(process), time.sleep(0.3)))
        kill_with_children(parent.pid)
    assert parent.communicate(timeout=10)[0] == b""  # an orphan would hold the pipe open
