import multiprocessing
import time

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
