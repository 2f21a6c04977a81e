"""Running commands as a user would, and measuring the time and memory that they take."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import psutil

from experiments.output.results import Results, read_results

_SAMPLE_S = 0.25


class Usage(NamedTuple):
    """Of a command and all its processes together."""

    wall_s: float
    cpu_s: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.wall_s:7.1f} s wall {self.cpu_s:7.1f} s CPU {self.peak_gb:4.1f} GB"


@dataclass(frozen=True)
class Workspace:
    """A working folder with a cache of its own."""

    folder: Path
    compiled: bool
    """Whether numba may reuse the code that it compiled before."""

    def python(self, *arguments: object, status: int = 0) -> Usage:
        environment = os.environ | {"QUEUECAST_CACHE": str(self.folder / "cache")}
        environment |= {} if self.compiled else {"NUMBA_CACHE_DIR": str(self.folder / "numba")}
        command, log = [sys.executable, *map(str, arguments)], self.folder / "command.log"
        began_s, before_s, peak = perf_counter(), sum(os.times()[2:4]), 0
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=output, stderr=output)
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired, psutil.Error):
                    parent = psutil.Process(process.pid)
                    peak = max(peak, sum(one.memory_info().rss for one in (parent, *parent.children(recursive=True))))
                    process.wait(_SAMPLE_S)
        if process.returncode != status:
            raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}:\n{log.read_text()[-2000:]}")
        return Usage(perf_counter() - began_s, sum(os.times()[2:4]) - before_s, peak / 1e9)

    def job(self, *arguments: object, module: str = "queue_warning") -> tuple[Usage, Results]:
        usage = self.python("-m", f"experiments.{module}", *arguments, "--out", "out")
        return usage, read_results(self.folder / "out")


@contextmanager
def empty_workspace(*, compiled: bool = True) -> Iterator[Workspace]:
    with TemporaryDirectory() as scratch:
        yield Workspace(Path(scratch), compiled)


def sized(drivers: int, history: int, test: int, jams: int) -> list[str]:
    sizes = {"drivers.count": drivers, "days.history": history, "days.test": test, "jams.per_day": jams}
    return [f"--set={key}={value}" for key, value in sizes.items()]


def compile_kernels(*options: str) -> None:
    """numba compiles once for each installation, and should not do so in whatever is timed first."""
    with empty_workspace() as workspace:
        workspace.job(*sized(20, 7, 5, 3), *options)
