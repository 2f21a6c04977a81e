"""A cell's work in a form that any machine can do, each job in a new process.

So a crash costs one cell, no process runs two SUMOs or keeps an old plug-in, and daemonic callers need no pool.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from experiments.jobs.request import Request
from experiments.pipeline.pinning import COMMAND_ID
from experiments.sweep.parcels import Enclosed
from experiments.workers.pool import HUGE_PAGES, ONE_THREAD
from predictors.harness import time_limit
from scenarios.runtime import cache
from scenarios.runtime.processes import kill_with_children

ORDER, RESULTS, FAILURE, LOG = "order.pickle", "results", "failure.txt", "log.txt"


@dataclass(frozen=True)
class Job:
    """It holds no path of the machine that made it, but for those that `request` shows to the reader."""

    request: Request
    scenario: Mapping[str, Any]
    """All keys, with each path enclosed."""
    traces: Enclosed | None
    closed_loop: bool
    working_folder: Enclosed
    """The sweep's folder, as far as the plug-ins need it."""
    code: str
    declared: Mapping[str, str]
    """By label, the versions of the plug-ins that declare what they depend on."""
    command_id: str
    """Empty if all of them do. Otherwise it keeps any later command from reusing the cell."""
    call_limit_s: float
    with_report: bool = False
    """Drawing it can take longer than scoring, so only a sweep that writes a folder asks for it."""

    @cached_property
    def entry(self) -> Path:
        # The rest of the request only shows the reader a command, and the limit decides no result.
        deciding = replace(self, request=Request(predictors=self.request.predictors), call_limit_s=0)
        return cache.entry_for("cells", do_job, deciding)

    @property
    def key(self) -> str:
        return self.entry.name

    @property
    def parcels(self) -> set[str]:
        keys: set[str] = set()
        replace_all([self.scenario, self.traces, self.working_folder], Enclosed, lambda file: keys.add(file.parcel))
        return keys


@dataclass(frozen=True)
class Answer:
    """With both files and a failure, some of the predictors were scored."""

    files: Mapping[str, bytes]
    failure: str = ""


def replace_all[Kind](value: Any, kind: type[Kind], replacement: Callable[[Kind], object]) -> Any:
    if isinstance(value, Mapping):
        return {key: replace_all(item, kind, replacement) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [replace_all(item, kind, replacement) for item in value]
    return replacement(value) if isinstance(value, kind) else value


def do_job(job: Job, parcel_folders: Mapping[str, Path], workers: int = 1, stop: Event | None = None) -> Answer:
    stop = stop or Event()
    found_here = {
        # Not sys.path, where the folders of plug-ins that were loaded earlier would hide the job's own modules.
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])),
        "QUEUECAST_CACHE": str(cache.cache_root()),
        COMMAND_ID: job.command_id,
        time_limit.VARIABLE: str(job.call_limit_s),
    }
    environment = HUGE_PAGES | os.environ | ONE_THREAD | found_here
    with TemporaryDirectory(prefix="queuecast-cell-") as name:
        folder = Path(name)
        (folder / RESULTS).mkdir()
        (folder / ORDER).write_bytes(pickle.dumps((job, parcel_folders, workers)))
        command = [sys.executable, "-P", "-m", "experiments.sweep.cell_process", name, str(os.getpid())]
        with (
            (folder / LOG).open("wb") as log,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment) as process,
        ):
            while process.poll() is None:
                if stop.wait(0.1):
                    kill_with_children(process.pid)
        printed = (folder / LOG).read_bytes()
        if not (folder / FAILURE).exists():
            return Answer(
                {},
                f"Its process ended with status {process.returncode}: it crashed or ran out of memory.\n"
                f"{printed[-2000:].decode(errors='replace')}".strip(),
            )
        written = filter(Path.is_file, (folder / RESULTS).rglob("*"))
        files = {file.relative_to(folder / RESULTS).as_posix(): file.read_bytes() for file in written}
        return Answer(files | ({LOG: printed} if files and printed else {}), (folder / FAILURE).read_text("utf-8"))
