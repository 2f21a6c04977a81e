"""Loading a cached city beside sumolib: `python -m benchmarks.loading`."""

from time import process_time
from timeit import repeat

import sumolib

from benchmarks.comparison import PeerTiming, benchmark_city, print_comparisons
from scenarios.runtime.cache import read_record


def measure() -> list[PeerTiming]:
    """The best of two tries, in CPU seconds."""
    city = benchmark_city("beijing")
    ours_s, peer_s = (
        min(repeat(load, timer=process_time, repeat=2, number=1))
        for load in (lambda: read_record(city.folder), lambda: sumolib.net.readNet(str(city.network)))
    )
    return [PeerTiming("loading a cached city", "sumolib.net.readNet", ours_s, peer_s)]


if __name__ == "__main__":
    print_comparisons(measure())
