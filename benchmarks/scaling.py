"""Two workers beside one, each from an empty cache: `python -m benchmarks.scaling [SCENARIO]`."""

import sys

from benchmarks.comparison import PeerTiming, map_of, print_comparisons
from benchmarks.usage import compile_kernels, empty_workspace


def measure(scenario: str = "demo") -> list[PeerTiming]:
    """In wall seconds, so the machine must be otherwise idle."""
    compile_kernels()
    chosen = ["--scenario", scenario, *([] if scenario == "demo" else ["--osm", str(map_of(scenario))])]
    two, one = (_timed(*chosen, "--workers", workers) for workers in "21")
    return [
        PeerTiming("driving with two workers", "one worker", two[0], one[0], scenario),
        PeerTiming("the whole run with two", "one worker", two[1], one[1], scenario),
    ]


def _timed(*options: str) -> tuple[float, float]:
    """The seconds of the driving and the jams, and of the whole command with its start and its report."""
    with empty_workspace() as workspace:
        usage, results = workspace.job(*options)
    return sum(results.run["timings_s"][stage] for stage in ("driving", "jams")), usage.wall_s


if __name__ == "__main__":
    print_comparisons(measure(*sys.argv[1:]))
