import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import dask
import distributed
import psutil
import pytest

from experiments.output.results import read_results
from experiments.sweep import run
from scenarios.errors import InputError
from scenarios.runtime.processes import kill_with_children
from tests.support import ROOT
from tests.support.small_sweep import (
    FROZEN,
    REPLAY_HEAD,
    assert_same_tables,
    caught_in,
    has_ended,
    lay_out,
    sweep_file,
    wait_for,
)

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Left alone, the five processes of an idle cluster use more CPU than the cells.
CALM = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "60s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "2s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "60s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "False",
}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two workers, each in a folder of its own with its own cache."""

    def start(name, *arguments):
        (folder := tmp_path / name).mkdir()
        own = {"QUEUECAST_CACHE": folder / "cache", "DASK_TEMPORARY_DIRECTORY": folder, "TMPDIR": folder}
        environment = os.environ | CALM | own | {"PYTHONPATH": ROOT, "SWEEP_TEST_TRAP": tmp_path}
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
        stack.callback(kill_with_children, process.pid)
        return psutil.Process(process.pid)

    with ExitStack() as stack:
        card = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", card)
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        # Under its nanny, a worker is a daemonic process.
        workers = [start(name, "worker", address, "--nthreads", "2") for name in ("one", "two")]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=600)
        processes = [member for top in (scheduler, *workers) for member in (top, *top.children())]
        assert {link.laddr.ip for process in processes for link in process.net_connections()} == {"127.0.0.1"}
        yield address, workers


def test_a_cluster_gives_the_local_tables_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    study = lay_out(tmp_path)
    simulation = sweep_file(study, FROZEN).rename(study / "simulation.toml")
    replay = sweep_file(study, "[grid]\nreplay.history_share = [0.5]", REPLAY_HEAD)
    local = [run(file, workers=1) for file in (simulation, replay)]
    assert [set(results.sweep["status"]) for results in local] == [{"ok"}, {"ok"}]
    monkeypatch.setenv("QUEUECAST_CACHE", str(tmp_path / "cache"))

    assert_same_tables(run(replay, scheduler=address, out=tmp_path / "out"), local[1])
    assert (tmp_path / "out/cells/1/figures/scores.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "set").touch()
    with ThreadPoolExecutor() as thread:
        sweep = thread.submit(run, simulation, scheduler=address)
        cell = caught_in(tmp_path)
        worker, nanny = cell.parents()[1:3]
        assert nanny in workers
        nanny.suspend()  # so that it starts no other
        worker.kill()
        wait_for(lambda: has_ended(cell))
        results = sweep.result()
    assert results.run["reused_cells"] == []
    assert_same_tables(results, local[0])

    (survivor,) = set(workers) - {nanny}
    of_cells = (read_results(file.parent).run["settings"] for file in tmp_path.glob("cache/cells/*/run.json"))
    (settings,) = (settings for settings in of_cells if settings["gnss"]["profile"] == "canyon")
    for file in (settings["map"]["osm"], *settings["background"]["route_files"], settings["warning"]["carry_from"]):
        assert Path(file).is_relative_to(survivor.cwd())


def test_a_scheduler_that_is_not_there_is_named(tmp_path):
    (file := tmp_path / "sweep.toml").write_text("predictors = ['radius']")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a scheduler at {address}"):
            run(file, scheduler=address)
        with pytest.raises(InputError, match="either --workers or --scheduler"):
            run(file, scheduler=address, workers=2)
