"""Two workers beside one, each from an empty cache: `python -m benchmarks.scaling [SCENARIO]`."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.comparison import Comparison, map_of, print_comparisons
from experiments.output.results import read_results


def measure(scenario: str = "demo") -> list[Comparison]:
    """In wall seconds, so the machine must be otherwise idle."""
    _timed("--set", "drivers.count=20", "--set", "days.test=5")  # numba compiles, and not for the first to be timed
    chosen = ["--scenario", scenario, *([] if scenario == "demo" else ["--osm", str(map_of(scenario))])]
    two, one = (_timed(*chosen, "--workers", workers) for workers in "21")
    return [
        Comparison("driving with two workers", "one worker", two[0], one[0], 1.8, scenario),
        Comparison("the whole run with two", "one worker", two[1], one[1], 1.5, scenario),
    ]


def _timed(*options: str) -> tuple[float, float]:
    """The seconds of the driving, and of the whole command with its start and its report."""
    with TemporaryDirectory() as scratch:
        out, began = Path(scratch, "out"), perf_counter()
        command = [sys.executable, "-m", "experiments.queue_warning", *options, "--out", str(out)]
        environment = os.environ | {"QUEUECAST_CACHE": str(Path(scratch, "cache"))}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        whole_s = perf_counter() - began
        return read_results(out).run["timings_s"]["driving"], whole_s


if __name__ == "__main__":
    print_comparisons(measure(*sys.argv[1:]))
