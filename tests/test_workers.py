import multiprocessing
import time
from types import SimpleNamespace

import pytest

from experiments.workers import Workers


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


@pytest.mark.parametrize(("cores", "free_gb", "count"), [(16, 64, 8), (16, 10, 3), (4, 1, 2), (1, 64, 1)])
def test_the_default_count_fits_the_cores_and_the_memory(cores, free_gb, count, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_gb * 10**9))
    assert Workers().count == count
