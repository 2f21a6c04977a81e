"""How far the match in hindsight can stand for the truth.

python -m benchmarks.offline_match TRACES MAP    how much of real traces it covers, and where the rest lies
python -m benchmarks.offline_match               how often it follows a wrong road when the map lacks the right one
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import osmium

from benchmarks.comparison import benchmark_city, map_of
from benchmarks.synthetic_drives import random_drives
from experiments.pipeline.real_trips import REAL_SIGMA_M, RealTrip, match_trace, real_trips
from experiments.workers import Workers
from predictors.matching import Matcher
from scenarios.city import build_city
from scenarios.records import Edges, Floats
from scenarios.roads import RoadGraph
from scenarios.scenario_file import load_scenario
from scenarios.seeds import stream
from scenarios.settings.gnss import GnssSettings
from scenarios.traces import Trace
from sim.gnss import Receiver

_BANDS_M = (0, 40, 150, np.inf)
_MISSING_SHARE = 0.02
_DRIVES = 1000


def print_coverage(traces: Path, osm: Path) -> None:
    city = build_city(load_scenario(osm=osm).map)
    with Workers() as workers:
        real = real_trips(traces, city, "default", workers, drop_copies=True)
    driven_m = real.table.driven_m
    print(f"{len(driven_m):,} trips, {driven_m.sum() / 1000:,.0f} km, {real.connected_share:.1%} connected")
    by_band_m = sum(_unconnected_m(city.roads, trip) for driver in real.drivers for trip in real.load(driver))
    for from_m, share in zip(_BANDS_M, by_band_m / driven_m.sum(), strict=False):
        print(f"{share:6.1%} is not, in the band from {from_m} m from the nearest road")


def _unconnected_m(roads: RoadGraph, real: RealTrip) -> Floats:
    """The steps between fixes that lie in no piece, by how far their middles are from a road."""
    time_s, xy_m = real.trip.fixes.time_s, real.trip.fixes.xy_m
    middle_s, is_outside = (time_s[1:] + time_s[:-1]) / 2, np.ones(len(time_s) - 1, bool)
    for track in real.truth:
        is_outside &= (middle_s < track.time_s[0]) | (middle_s > track.time_s[-1])
    before, after = xy_m[:-1][is_outside], xy_m[1:][is_outside]
    away_m = roads.nearest_edges((before + after) / 2)[2]
    return np.histogram(away_m, _BANDS_M, weights=np.hypot(*(after - before).T))[0]


def wrong_road_share(scenario: str) -> float:
    """Of the matched distance, for drives on the whole map that are matched to one with some ways left out."""
    whole, profile = benchmark_city(scenario).roads, GnssSettings(profile="urban", interval_s=3).receiver
    with TemporaryDirectory() as scratch:
        thinned = Path(scratch) / "thinned.osm.pbf"
        _leave_out_ways(map_of(scenario), thinned)
        roads = build_city(load_scenario(scenario, osm=thinned).map).roads
    matcher, wrong_m, matched_m = Matcher(roads, REAL_SIGMA_M), 0.0, 0.0
    for number, true in enumerate(random_drives(whole, _DRIVES, stream(0, "test"))):
        fixes = Receiver(profile, stream(0, "gnss", number)).observe(true.time_s, true.xy_m)
        trace, driven = Trace("", "", fixes.time_s, *whole.projection.to_lonlat(fixes.xy_m).T), _ways(whole, true.route)
        for track in match_trace(trace, roads, matcher, ZoneInfo("UTC")).truth:
            is_wrong = np.array([driven.isdisjoint(_ways(roads, edge)) for edge in track.route[:, None]])
            steps_m = np.hypot(*np.diff(track.xy_m, axis=0).T)
            wrong_m, matched_m = wrong_m + steps_m @ is_wrong[track.step[1:]], matched_m + steps_m.sum()
    return wrong_m / matched_m


def _ways(roads: RoadGraph, edges: Edges) -> set[str]:
    return set(" ".join(roads.osm_ways[edges]).split())


def _leave_out_ways(source: Path, target: Path) -> None:
    random = stream(0, "missing ways")
    with osmium.SimpleWriter(target) as writer:
        for element in osmium.FileProcessor(source):
            if not element.is_way() or random.random() >= _MISSING_SHARE:
                writer.add(element)


if __name__ == "__main__":
    if sys.argv[1:]:
        print_coverage(*map(Path, sys.argv[1:]))
    else:
        for name in ("ann_arbor", "beijing"):
            print(f"{name}: {wrong_road_share(name):.1%} of the matched distance is on roads that were not driven")
