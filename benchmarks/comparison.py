"""What all benchmarks share: the maps, and a row of the table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from experiments.report.terminal import print_table
from scenarios.city import City, build_city
from scenarios.scenario_file import load_scenario


class PeerTiming(NamedTuple):
    """Our time and a peer's for the same work."""

    stage: str
    peer: str
    ours_s: float
    peer_s: float
    note: str = ""


def data_folder() -> Path:
    if "QUEUECAST_TEST_DATA" not in os.environ:
        raise SystemExit("Set QUEUECAST_TEST_DATA to a folder with maps/ann_arbor.osm.pbf and maps/beijing.osm.pbf.")
    return Path(os.environ["QUEUECAST_TEST_DATA"]).resolve()


def map_of(scenario: str) -> Path:
    return data_folder() / "maps" / f"{scenario}.osm.pbf"


def benchmark_city(scenario: str) -> City:
    return build_city(load_scenario(scenario, osm=map_of(scenario)).map)


def print_comparisons(comparisons: Sequence[PeerTiming]) -> None:
    rows = pd.DataFrame(comparisons)
    rows.insert(4, "ratio", rows["peer_s"] / rows["ours_s"])
    print_table("How many times as fast as the peer", rows.map(lambda x: f"{x:.3g}" if isinstance(x, float) else x))
