"""Our map matcher beside fastmm, on the same fixes: `python -m benchmarks.matching [--profiles]`.

Maps come from `$QUEUECAST_TEST_DATA/maps`; without that variable, the demo town is used.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.synthetic_drives import random_drives, wrong_m
from predictors.matching import Matcher
from scenarios.city import build_city
from scenarios.records import Edges, Fixes, Track
from scenarios.roads import RoadGraph
from scenarios.seeds import stream
from scenarios.settings import GnssProfile, GnssSettings, MapSettings
from sim.gnss import Receiver

_URBAN = GnssSettings(profile="urban").receiver
_REPEATS = 3


@dataclass(frozen=True)
class Measurement:
    """One matcher on one set of drives."""

    city: str
    matcher: str
    fixes_per_s: float
    """Of CPU time, for all fixes given, whether or not the matcher thins them."""
    wrong_share: float
    """Length of the edges added or missed, over that of the true routes."""


@dataclass(frozen=True)
class _Drives:
    roads: RoadGraph
    tracks: list[Track]
    fixes: list[Fixes]

    def score(self, inputs: Sequence[Any], match: Callable, edges: Callable, repeats: int) -> tuple[float, float]:
        """The speed of `match` alone, without converting its input or output, and the share that is wrong."""
        match(inputs[0])
        spent_s = []
        for _ in range(repeats):
            started_s = time.process_time()
            results = [match(one) for one in inputs]
            spent_s.append(time.process_time() - started_s)
        routes = [track.route for track in self.tracks]
        wrong = sum(wrong_m(self.roads, route, edges(result)) for route, result in zip(routes, results, strict=True))
        return sum(map(len, self.fixes)) / min(spent_s), wrong / self.roads.length_m[np.concatenate(routes)].sum()


def measure(drives: int = 1000) -> list[Measurement]:
    """For each city under `urban` noise: ours, then fastmm at its most accurate with all fixes and with fewer."""
    rows = []
    for city, roads in _cities().items():
        test = _observed(roads, random_drives(roads, drives, stream(0, "test")), _URBAN)
        tuning = _observed(roads, random_drives(roads, 20, stream(0, "tuning")), _URBAN)
        rows.append(Measurement(city, "queuecast", *_ours(test, _URBAN)))
        network = _fastmm_network(roads)  # the peer points into it without keeping it alive
        peer = _fastmm(network)
        for spacings_m in ((0,), (30, 60, 120, 200)):
            settings = product(spacings_m, (8, 16), (25, 50), (6, 20, 50, 100), (20, 60))
            best = min(settings, key=lambda setting: _theirs(tuning, peer, setting, 1)[1])
            name = "fastmm (fixes {} m apart, {} candidates, radius {} m, error {} m, reverse {} m)".format(*best)
            rows.append(Measurement(city, name, *_theirs(test, peer, best, _REPEATS)))
    return rows


def measure_profiles(drives: int = 1000) -> list[Measurement]:
    """Ours under each profile, and under `urban` with fewer fixes."""
    profiles = {name: GnssSettings(profile=name).receiver for name in ("perfect", "open_sky", "urban", "canyon")}
    profiles |= {f"urban, every {gap_s} s": GnssSettings(interval_s=gap_s).receiver for gap_s in (5, 30)}
    rows = []
    for city, roads in _cities().items():
        tracks = random_drives(roads, drives, stream(0, "test"))
        rows += [Measurement(city, name, *_ours(_observed(roads, tracks, p), p)) for name, p in profiles.items()]
    return rows


def _cities() -> dict[str, RoadGraph]:
    if data := os.environ.get("QUEUECAST_TEST_DATA"):
        files = {name: Path(data, "maps", f"{name}.osm.pbf") for name in ("ann_arbor", "beijing")}
        return {name: build_city(MapSettings(osm=file)).roads for name, file in files.items()}
    return {"demo": build_city(MapSettings()).roads}


def _observed(roads: RoadGraph, tracks: list[Track], profile: GnssProfile) -> _Drives:
    fixes = [Receiver(profile, stream(0, "gnss", n)).observe(true.time_s, true.xy_m) for n, true in enumerate(tracks)]
    return _Drives(roads, tracks, fixes)


def _ours(drives: _Drives, profile: GnssProfile) -> tuple[float, float]:
    return drives.score(drives.fixes, Matcher(drives.roads, profile.sigma_m).match, lambda m: m.path[0], _REPEATS)


def _fastmm_network(roads: RoadGraph) -> Any:
    import fastmm

    network = fastmm.Network()
    for edge, ends in enumerate(zip(roads.from_junction.tolist(), roads.to_junction.tolist(), strict=True)):
        network.add_edge(edge, *ends, list(map(tuple, roads.shape(edge).tolist())))
    network.finalize()
    return network


def _fastmm(network: Any) -> Any:
    import fastmm

    with TemporaryDirectory() as tables:
        return fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, 1000.0, cache_dir=Path(tables))


def _theirs(drives: _Drives, peer: Any, setting: tuple[int, ...], repeats: int) -> tuple[float, float]:
    from fastmm import Trajectory

    spacing_m, candidates, radius_m, error_m, reverse_m = setting
    inputs = [Trajectory.from_xy_tuples(_thinned(fixes, spacing_m)) for fixes in drives.fixes]
    return drives.score(inputs, lambda one: peer.match(one, candidates, radius_m, error_m, reverse_m), _edges, repeats)


def _thinned(fixes: Fixes, spacing_m: float) -> list[tuple[float, float]]:
    points = list(map(tuple, fixes.xy_m.tolist()))
    kept = points[:1]
    for x, y in points[1:]:
        if (x - kept[-1][0]) ** 2 + (y - kept[-1][1]) ** 2 >= spacing_m**2:
            kept.append((x, y))
    return kept if kept[-1] == points[-1] else [*kept, points[-1]]


def _edges(result: Any) -> Edges:
    passed = (edge.edge_id for part in result.subtrajectories for step in part.segments for edge in step.edges)
    return np.array([edge for edge, _ in groupby(passed)], np.int32)


def main() -> None:
    for row in measure_profiles() if "--profiles" in sys.argv else measure():
        print(f"{row.city:10} {row.fixes_per_s:>10,.0f} fixes/s {row.wrong_share:7.2%} wrong  {row.matcher}")


if __name__ == "__main__":
    main()
