"""The cached stage in which SUMO drives the planned trips: on clear days, or through the jams."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from experiments.pipeline.planning import Plans
from experiments.workers import Workers
from scenarios.city import City
from scenarios.runtime import cache
from sim.driving import DrivenTrip, RunResult, drive
from sim.jams.jam import Jam
from sim.jams.record import JamRecord
from sim.road import Fate
from sim.runs import RunDays, RunSpec


@dataclass(frozen=True)
class RunSummary:
    """What a SUMO run leaves besides each driver's tracks."""

    fates: Counter[Fate]
    lost: Mapping[str, Fate]
    """The trips that did not arrive."""
    drivers: list[str]
    """Those with a trip that arrived."""
    background_removed: int
    first_departure_s: int
    jams: list[Jam]


@dataclass(frozen=True)
class DrivenRun:
    """A handle on one SUMO run in the cache."""

    days: RunDays
    folder: Path

    @cached_property
    def summary(self) -> RunSummary:
        return cast("RunSummary", cache.read_record(self.folder))

    def jams(self) -> list[JamRecord]:
        return cast("list[JamRecord]", cache.read_record(self.folder / "jams"))

    def trips(self, driver: str) -> list[DrivenTrip]:
        """A driver's trips that arrived."""
        folder = self.folder / "drivers" / driver
        return cast("list[DrivenTrip]", cache.read_record(folder)) if folder.exists() else []


def drive_days(city: City, plans: Plans, specs: Sequence[RunSpec], workers: Workers) -> list[DrivenRun]:
    work = partial(_drive, city, plans)
    return make_runs("runs", work, specs, lambda spec: len(spec.days.days) + len(spec.jams), workers, "driving")


def make_runs(
    stage: str, work: Callable[[RunSpec, Path], object], specs: Sequence[RunSpec], size: Callable[[RunSpec], float],
    workers: Workers, title: str,
) -> list[DrivenRun]:  # fmt: skip
    """In the order of `specs`. The largest are begun first, so that no worker is left alone with one at the end."""
    by_size = sorted(specs, key=size, reverse=True)
    folders = dict(zip(by_size, workers.make(stage, work, by_size, title), strict=True))
    return [DrivenRun(spec.days, folders[spec]) for spec in specs]


def show_days(city: City, plans: Plans, specs: Sequence[RunSpec], workers: Workers) -> None:
    """In sumo-gui, one after the other."""
    for spec in specs:
        workers.map(partial(_show, city, plans), [spec], f"showing {spec.days.name}")


def _show(city: City, plans: Plans, spec: RunSpec) -> None:
    with TemporaryDirectory() as scratch:
        drive(city, spec.settings, spec.plan(plans), Path(scratch), gui=True)


def _drive(city: City, plans: Plans, spec: RunSpec, folder: Path) -> None:
    write_run(drive(city, spec.settings, spec.plan(plans), folder), folder)


def write_run(result: RunResult, folder: Path) -> None:
    arrived: dict[str, list[DrivenTrip]] = {}
    for trip in result.trips:
        if trip.fate is Fate.ARRIVED:
            arrived.setdefault(trip.plan.driver, []).append(trip)
    for driver, trips in arrived.items():
        cache.write_record(folder / "drivers" / driver, trips)
    cache.write_record(folder / "jams", result.jams)
    lost = {trip.plan.name: trip.fate for trip in result.trips if trip.fate is not Fate.ARRIVED}
    first_s = min((int(journey.ready_s) for journey in result.journeys.values()), default=0)
    fates, jams = Counter(trip.fate for trip in result.trips), [record.jam for record in result.jams]
    cache.write_record(folder, RunSummary(fates, lost, list(arrived), result.background_removed, first_s, jams))
