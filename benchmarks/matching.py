"""Our map matcher beside fastmm and OSRM: `python -m benchmarks.matching [--profiles]`."""

import os
import sys
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.comparison import PeerTiming, benchmark_city, print_comparisons
from benchmarks.matchers import FASTMM_PYTHON, Fastmm, Osrm, Ours, Setting, TimedMatcher
from benchmarks.synthetic_drives import random_drives, wrong_m
from scenarios.records import Fixes, Track
from scenarios.roads import RoadGraph
from scenarios.seeds import stream
from scenarios.settings.gnss import GnssProfile, GnssSettings
from sim.gnss import Receiver

_CITIES = ("ann_arbor", "beijing")
_SPACINGS_M = (30, 60, 120, 200)
_URBAN = GnssSettings(profile="urban").receiver
_REPEATS = 3
_ENOUGH_S = 5.0


@dataclass(frozen=True)
class _Score:
    million_s: float
    """CPU time for a million fixes, counted before any thinning."""
    wrong_share: float
    """Length of the edges added or missed, over that of the true routes."""


@dataclass(frozen=True)
class _Drives:
    roads: RoadGraph
    tracks: list[Track]
    fixes: list[Fixes]
    observed: int
    """The count of fixes before any thinning."""

    @classmethod
    def observe(cls, roads: RoadGraph, tracks: list[Track], profile: GnssProfile) -> _Drives:
        receivers = (Receiver(profile, stream(0, "gnss", number)) for number in range(len(tracks)))
        fixes = [receiver.observe(true.time_s, true.xy_m) for receiver, true in zip(receivers, tracks, strict=True)]
        return cls(roads, tracks, fixes, sum(map(len, fixes)))

    def thinned(self, spacing_m: float) -> _Drives:
        return replace(self, fixes=[_thinned(fixes, spacing_m) for fixes in self.fixes])

    def score(self, matcher: TimedMatcher, setting: Setting, repeats: int = _REPEATS) -> _Score:
        """The best time of a few, or of one if that is long."""
        matcher.match(self.fixes[:1], setting)
        spent_s = list[float]()
        while len(spent_s) < repeats and sum(spent_s) < _ENOUGH_S:
            took_s, paths = matcher.match(self.fixes, setting)
            spent_s.append(took_s)
        wrong = sum(wrong_m(self.roads, track.route, path) for track, path in zip(self.tracks, paths, strict=True))
        driven_m = sum(self.roads.length_m[track.route].sum() for track in self.tracks)
        return _Score(1e6 * min(spent_s) / self.observed, wrong / driven_m)


def _thinned(fixes: Fixes, spacing_m: float) -> Fixes:
    points, kept = (fixes.xy_m @ (1, 1j)).tolist(), [0]
    for row, point in enumerate(points[1:], 1):
        if abs(point - points[kept[-1]]) >= spacing_m or row == len(points) - 1:
            kept.append(row)
    return fixes[np.array(kept)]


def measure(drives: int = 1000) -> list[PeerTiming]:
    """Under `urban` noise. Each peer is at its most accurate on 20 other drives, with all fixes and with fewer."""
    peers = [Fastmm, Osrm] if FASTMM_PYTHON in os.environ else [Osrm]
    if Fastmm not in peers:
        print(f"fastmm is left out. Set {FASTMM_PYTHON} to a Python 3.12 that has it.", file=sys.stderr)
    rows = []
    for city in _CITIES:
        roads = benchmark_city(city).roads
        test = _Drives.observe(roads, random_drives(roads, drives, stream(0, "test")), _URBAN)
        tuning = _Drives.observe(roads, random_drives(roads, 20, stream(0, "tuning")), _URBAN)
        for kind in peers:
            with TemporaryDirectory() as scratch:
                rows += _beside(kind(roads, Path(scratch)), f"matching, {city}", test, tuning)
    return rows


def _beside(peer: TimedMatcher, stage: str, test: _Drives, tuning: _Drives) -> list[PeerTiming]:
    ours, rows = Ours(test.roads, _URBAN.sigma_m), []
    for spacings_m in ((0,), _SPACINGS_M):
        thinned = {spacing_m: tuning.thinned(spacing_m) for spacing_m in spacings_m}
        spacing_m, setting = min(
            product(spacings_m, peer.settings), key=lambda way: thinned[way[0]].score(peer, way[1], 1).wrong_share
        )
        theirs = test.thinned(spacing_m).score(peer, setting)
        name = f"{peer.name}, fixes {spacing_m} m apart" if spacing_m else peer.name
        for own_m in dict.fromkeys((0, spacing_m)):
            own = test.thinned(own_m).score(ours, {})
            note = f"wrong: {own.wrong_share:.1%} against {theirs.wrong_share:.1%}"
            given = "thinned alike" if own_m else "all fixes"
            rows.append(PeerTiming(f"{stage}, {given}", name, own.million_s, theirs.million_s, note))
    return rows


def print_profiles(drives: int = 1000) -> None:
    """Ours under each profile, and under `urban` with fewer fixes."""
    profiles = {name: GnssSettings(profile=name).receiver for name in ("perfect", "open_sky", "urban", "canyon")}
    profiles |= {f"urban, every {gap_s} s": GnssSettings(interval_s=gap_s).receiver for gap_s in (5, 30)}
    for city in _CITIES:
        roads = benchmark_city(city).roads
        tracks = random_drives(roads, drives, stream(0, "test"))
        for name, profile in profiles.items():
            score = _Drives.observe(roads, tracks, profile).score(Ours(roads, profile.sigma_m), {})
            print(f"{city:10} {1e6 / score.million_s:>10,.0f} fixes/s {score.wrong_share:7.2%} wrong  {name}")


if __name__ == "__main__":
    print_profiles() if "--profiles" in sys.argv else print_comparisons(measure())
