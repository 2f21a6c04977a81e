"""Episodes driven again on their own clock, with the test trips that come to their queues really in them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.pipeline.driving import DrivenRun
from experiments.workers import Workers
from scenarios.city import City
from scenarios.runtime import cache
from sim.driving import DrivenTrip
from sim.episodes import drive_episode
from sim.runs import RunSpec

_MARGIN_S = 120


def drive_with_trips(
    city: City, runs: Sequence[DrivenRun], jammed: Sequence[RunSpec], episodes: Sequence[DrivenRun], workers: Workers
) -> list[Path]:
    specs = [replace(spec, jams=(jam,)) for spec in jammed for jam in spec.jams]
    return workers.make("agreement", partial(_drive, city, runs), list(zip(specs, episodes, strict=True)), "as driven")


def _drive(city: City, runs: Sequence[DrivenRun], task: tuple[RunSpec, DrivenRun], folder: Path) -> None:
    (spec, episode), trips = task, []
    (record,) = episode.jams()
    queued = np.append(record.stretches[:, 0], record.jam.edge)
    for run in (run for run in runs if run.days.is_test and run.days.is_weekend == spec.days.is_weekend):
        for trip in _trips_of(run):
            time_s = trip.track.time_s
            in_time = record.jam.start_s - _MARGIN_S < time_s[-1] and time_s[0] < record.dissolved_s + _MARGIN_S
            if in_time and np.isin(trip.plan.route, queued).any():
                trips.append(replace(trip.plan, depart_s=int(time_s[0]) - 1))
    if trips:
        with TemporaryDirectory() as scratch:
            plan = replace(spec.plan(()), name=record.jam.name, trips=trips)
            result = drive_episode(city, spec.settings, plan, Path(scratch))
        cache.write_record(folder / "jams", result.jams)
    cache.write_record(folder, result.trips if trips else [])


@lru_cache(maxsize=64)
def _trips_of(run: DrivenRun) -> list[DrivenTrip]:
    return [trip for driver in run.summary.drivers for trip in run.trips(driver) if len(trip.track.time_s)]
