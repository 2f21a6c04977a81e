import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from experiments.queue_warning import run
from tests.support.shortcuts import without_workers
from tests.support.small_sweep import has_ended, wait_for

TINY = {
    "drivers.count": 20, "drivers.regularity": 0.8, "days.history": 2, "days.test": 2, "jams.per_day": 2,
    "jams.duration_s": 480,
}  # fmt: skip


def start(folder, *arguments, **environment):
    settings = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "experiments.queue_warning", *settings, "--predictor", "aco", *arguments]
    return psutil.Popen(
        [*command, "--out", str(folder)], env=os.environ | environment, stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE, text=True, start_new_session=True,
    )  # fmt: skip


def finish(process, folder):
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    return [(folder / name).read_bytes() for name in ("scores.csv", "encounters.csv")]


def hold_a_sumo(process):
    """Suspend one that has answered some steps, so that it is still there however fast or busy the machine is."""
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            for child in (child for child in process.children(recursive=True) if child.name() == "sumo"):
                is_connected = any(link.status == psutil.CONN_ESTABLISHED for link in child.net_connections())
                if is_connected and (sum(child.num_ctx_switches()) > 1000 or child.cpu_times().user > 0.3):
                    child.suspend()
                    return child
        time.sleep(0.02)
    pytest.fail("the run ended before SUMO was seen")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    return finish(start(folder, "--workers", "1", PYTHONHASHSEED="1"), folder)


def test_two_runs_at_once_share_an_empty_cache_and_workers_change_nothing(reference, tmp_path):
    shared = {"QUEUECAST_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": "2"}
    both = [(start(tmp_path / name, "--workers", "2", **shared), tmp_path / name) for name in "ab"]
    assert [finish(*one) for one in both] == [reference] * 2


@without_workers()
def test_another_seed_gives_other_scores(reference, tmp_path):
    run(predictors=["aco"], settings=TINY, seed=1).write(tmp_path)
    assert (tmp_path / "scores.csv").read_bytes() != reference[0]


@pytest.fixture
def heeding_ctrl_c():
    """Tests that were started in the background ignore the signal, and their children would too."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_after_ctrl_c_and_a_crashed_sumo_the_socket_back_end_resumes_to_the_same_scores(reference, tmp_path):
    over_socket = "--set", "sumo.backend=traci", "--workers", "2"
    for accident, status, message in (("ctrl-c", 130, ""), ("crash", 1, "SUMO stopped")):
        process = start(tmp_path, *over_socket)
        sumo, family = hold_a_sumo(process), process.children(recursive=True)
        if accident == "crash":
            sumo.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate()

        assert (process.returncode, "Traceback" in errors) == (status, False), errors
        assert message in errors
        wait_for(lambda family=family: all(map(has_ended, family)))
        assert list(tmp_path.iterdir()) == []

    assert finish(start(tmp_path, *over_socket), tmp_path) == reference
