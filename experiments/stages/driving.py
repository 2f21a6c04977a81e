"""The cached stage in which SUMO drives the planned trips."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from experiments.stages.planning import Plans
from experiments.workers import Workers
from scenarios import cache
from scenarios.city import City
from scenarios.route_files import require_route_files
from scenarios.settings import Scenario
from sim.driving import DrivenTrip, drive
from sim.jams.life import JamRecord
from sim.road import Fate
from sim.runs import RunDays, RunPlan, group_days, plan_run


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


@dataclass(frozen=True)
class DrivenRun:
    """A handle on one SUMO run in the cache."""

    days: RunDays
    folder: Path

    @property
    def summary(self) -> RunSummary:
        return cast("RunSummary", cache.read_record(self.folder))

    def jams(self) -> list[JamRecord]:
        return cast("list[JamRecord]", cache.read_record(self.folder / "jams"))

    def trips(self, driver: str) -> list[DrivenTrip]:
        """A driver's trips that arrived."""
        folder = self.folder / "drivers" / driver
        return cast("list[DrivenTrip]", cache.read_record(folder)) if folder.exists() else []


def drive_days(city: City, scenario: Scenario, plans: Plans, workers: Workers, *, gui: bool = False) -> list[DrivenRun]:
    """With `gui`, the test runs are driven in sumo-gui, whether or not they are cached."""
    require_route_files(scenario.background.route_files)
    runs = [
        DrivenRun(days, cache.entry("runs", _run_key(scenario, plans, days)))
        for days in group_days(city.roads, scenario)
    ]
    # The longest first, so that no worker is left alone with it at the end.
    by_work = sorted(runs, key=lambda run: -len(run.days.days) * (1 + 2 * run.days.is_test))
    if gui:
        for run in (run for run in by_work if run.days.is_test):
            workers.map(partial(_show, city, scenario, plans), [run.days], f"showing {run.days.name}")
    workers.fill(partial(_drive, city, scenario, plans), {run.folder: run.days for run in by_work}, "driving")
    return runs


def _run_key(scenario: Scenario, plans: Plans, days: RunDays) -> str:
    background = scenario.background
    routes = [cache.file_digest(file) for file in background.route_files]
    jams = (scenario.jams, scenario.queue, scenario.feed, background.jam_flow_per_lane_h) if days.is_test else None
    # The back end changes nothing, but whoever asks for one wants it to run.
    traffic = background.trips_per_day, routes, scenario.sumo, jams
    return cache.digest([folder.name for folder in plans.folders], days, traffic, cache.code_digest(__name__))


def run_plan(city: City, scenario: Scenario, plans: Plans, days: RunDays) -> RunPlan:
    return plan_run(city, scenario, days, plans)


def _show(city: City, scenario: Scenario, plans: Plans, days: RunDays) -> None:
    with TemporaryDirectory() as scratch:
        drive(city, scenario, run_plan(city, scenario, plans, days), Path(scratch), gui=True)


def _drive(city: City, scenario: Scenario, plans: Plans, days: RunDays, folder: Path) -> None:
    result = drive(city, scenario, run_plan(city, scenario, plans, days), folder)
    arrived: dict[str, list[DrivenTrip]] = {}
    for trip in result.trips:
        if trip.fate is Fate.ARRIVED:
            arrived.setdefault(trip.plan.driver, []).append(trip)
    for driver, trips in arrived.items():
        cache.write_record(folder / "drivers" / driver, trips)
    cache.write_record(folder / "jams", result.jams)
    lost = {trip.plan.name: trip.fate for trip in result.trips if trip.fate is not Fate.ARRIVED}
    first_s = min((trip.plan.depart_s for trip in result.trips), default=0)
    fates = Counter(trip.fate for trip in result.trips)
    cache.write_record(folder, RunSummary(fates, lost, list(arrived), result.background_removed, first_s))
