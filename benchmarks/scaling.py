"""Two workers beside one, each from an empty cache: `python -m benchmarks.scaling [SCENARIO]`."""

import os
import sys
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.comparison import Comparison, map_of, print_comparisons
from experiments.queue_warning import run


def measure(scenario: str = "ann_arbor") -> list[Comparison]:
    """In wall seconds, so the machine must be otherwise idle."""
    osm = None if scenario == "demo" else map_of(scenario)
    run(settings={"drivers.count": 20, "jams.per_day": 4})  # numba compiles once, and not for the first to be timed
    timings_s = []
    for workers in (2, 1):
        with TemporaryDirectory() as empty, patch.dict(os.environ, QUEUECAST_CACHE=empty):
            timings_s.append(run(scenario, osm=osm, workers=workers).run["timings_s"])
    two, one = timings_s
    return [
        Comparison("driving with two workers", "one worker", two["driving"], one["driving"], 1.8, scenario),
        Comparison("the whole run with two", "one worker", sum(two.values()), sum(one.values()), 1.5, scenario),
    ]


if __name__ == "__main__":
    print_comparisons(measure(*sys.argv[1:]))
