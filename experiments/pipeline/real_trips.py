"""Real traces matched to a city's roads: what predictors are shown, and what stands for the truth."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

import numpy as np

from experiments.pipeline.matchers import matcher_for
from experiments.scoring.observed import ObservedTrip
from experiments.workers import Workers
from predictors.matching import MatchedPiece, Matcher, matched_trip
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.records import Fixes, Floats, Ints, Track
from scenarios.roads import RoadGraph
from scenarios.runtime import cache
from scenarios.settings.replay import ReplayColumns
from scenarios.traces import (
    Cleaning,
    Trace,
    check_placement,
    cleaning_rules,
    find_files,
    read_traces,
    steps_m,
    without_copies,
)

REAL_SIGMA_M = 8.0
"""The error assumed of a real receiver and map together."""

_LEAST_CONNECTED_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class RealTrip(ObservedTrip):
    """One recorded trip, whose truth is the offline match."""

    driven_m: float
    """The length of the line through the fixes."""
    connected_m: float
    """How much of `driven_m` lies within the pieces of `truth`."""


@dataclass(frozen=True, slots=True)
class TripTable:
    """A row for each trip, by driver and then by time."""

    driver: Ints
    """Indices into `RealTrips.drivers`."""
    start_s: Floats
    end_s: Floats
    driven_m: Floats
    connected_m: Floats


@dataclass(frozen=True)
class _Summary:
    drivers: tuple[str, ...]
    table: TripTable
    dropped: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class RealTrips:
    """A handle on matched trips in the cache. It is cheap to send to a worker."""

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def drivers(self) -> tuple[str, ...]:
        return _summary(self.folder).drivers

    @property
    def table(self) -> TripTable:
        return _summary(self.folder).table

    @property
    def dropped(self) -> dict[str, int]:
        return _summary(self.folder).dropped

    @property
    def notes(self) -> list[str]:
        """The columns and time formats that were used, and the files that were not."""
        return _summary(self.folder).notes

    @property
    def connected_share(self) -> float:
        """The share of the driven distance that has a connected offline match."""
        return float(self.table.connected_m.sum() / max(self.table.driven_m.sum(), 1e-9))

    def load(self, driver: str) -> list[RealTrip]:
        """One driver's trips in time order."""
        return cast("list[RealTrip]", cache.read_record(self.folder / str(self.drivers.index(driver))))


def real_trips(
    path: Path, city: City, cleaning: Cleaning | str, workers: Workers, time_zone: str | None = None,
    sigma_m: float = REAL_SIGMA_M, *, columns: ReplayColumns | None = None, time_format: str | None = None,
    drop_copies: bool = False,
) -> RealTrips:  # fmt: skip
    """Read, clean and match the traces in a file or folder. `time_zone` replaces the city's."""
    job = _MatchingTask(
        city,
        cleaning_rules(cleaning),
        time_zone or city.time_zone,
        float(sigma_m),
        columns or ReplayColumns(),
        time_format,
        drop_copies,
    )
    files = find_files(path)
    # Names are part of the input, since files and folders can name the drivers.
    contents = [(files.name(file), cache.file_digest(file)) for file in files.readable]
    names = files.root.resolve().parts[-2:], list(map(files.name, files.skipped))
    entry = cache.entry_for("real-trips", _match_all, job, contents, names)
    return RealTrips(cache.cached_folder(entry, partial(_match_all, job, path, workers)))


@dataclass(frozen=True)
class _MatchingTask:
    city: City
    rules: Cleaning
    time_zone: str
    sigma_m: float
    columns: ReplayColumns
    time_format: str | None
    drop_copies: bool


def _match_all(job: _MatchingTask, path: Path, workers: Workers, folder: Path) -> None:
    traces = read_traces(path, job.rules, job.time_zone, columns=job.columns, time_format=job.time_format)
    if job.drop_copies:
        traces = without_copies(traces)
    check_placement(traces, job.city.roads)
    tasks = [
        _Task(list(own), job.city, job.time_zone, job.sigma_m, folder / str(number))
        for number, (_, own) in enumerate(groupby(traces, key=lambda trace: trace.driver))
    ]
    rows = workers.map(_match_driver, tasks, "matching traces")
    table = TripTable(np.repeat(np.arange(len(rows)), list(map(len, rows))), *np.concatenate(rows).T)
    if table.connected_m.sum() <= _LEAST_CONNECTED_SHARE * table.driven_m.sum():
        raise InputError(
            f"Under {_LEAST_CONNECTED_SHARE:.0%} of the distance in {path} can be matched to the map's roads. "
            "It takes a map of the same area, and a fix at least every 500 m."
        )
    cache.write_record(folder, _Summary(tuple(traces.drivers), table, traces.dropped, traces.notes))


@dataclass(frozen=True)
class _Task:
    traces: list[Trace]
    city: City
    time_zone: str
    sigma_m: float
    folder: Path


@lru_cache(maxsize=4)
def _summary(folder: Path) -> _Summary:
    return cast("_Summary", cache.read_record(folder))


def _match_driver(task: _Task) -> Floats:
    matcher, zone = matcher_for(task.city, task.sigma_m), ZoneInfo(task.time_zone)
    trips = [match_trace(trace, task.city.roads, matcher, zone) for trace in task.traces]
    task.folder.mkdir()
    cache.write_record(task.folder, trips)
    return np.array([(real.trip.start_s, real.trip.end_s, real.driven_m, real.connected_m) for real in trips])


def match_trace(trace: Trace, roads: RoadGraph, matcher: Matcher, zone: ZoneInfo) -> RealTrip:
    xy_m = roads.projection.to_finite_xy(trace.lon, trace.lat)
    fixes, matching = Fixes(trace.time_s.copy(), xy_m), matcher.start()
    matching.extend(fixes)
    match, departure = matching.match, datetime.fromtimestamp(trace.time_s[0], zone)
    pieces = [piece for piece in matching.offline() if math.floor(piece.time_s[-1]) > math.ceil(piece.time_s[0])]
    driven_m = np.append(0, steps_m(trace.lon, trace.lat).cumsum())
    connected_m = sum(np.ptp(np.interp(piece.time_s[[0, -1]], fixes.time_s, driven_m)) for piece in pieces)
    trip = matched_trip(trace.driver, trace.name, departure, fixes, match)
    return RealTrip(trip, match, tuple(_track(roads, piece) for piece in pieces), driven_m[-1], float(connected_m))


def _track(roads: RoadGraph, piece: MatchedPiece) -> Track:
    time_s = np.arange(math.ceil(piece.time_s[0]), math.floor(piece.time_s[-1]) + 1, dtype=float)
    along_m = np.maximum.accumulate(np.interp(time_s, piece.time_s, piece.along_m))  # rounding could step back
    length_m = roads.length_m[piece.route]
    start_m = np.append(0, length_m[:-1].cumsum())
    step = np.searchsorted(start_m[1:], along_m)
    offset_m = np.clip(along_m - start_m[step], 0, length_m[step])
    xy_m = roads.position(piece.route[step], offset_m)
    return Track(piece.route[step[0] : step[-1] + 1].copy(), time_s, xy_m, step - step[0], offset_m)
