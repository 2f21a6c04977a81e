"""The cached stage that drives a test run again, warned or not, and keeps what the effects are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from agents.response import is_equipped
from experiments.closed_loop.live import LiveAdvisor, Service
from experiments.closed_loop.models import Models
from experiments.scoring.circumstances import driven_m
from experiments.scoring.jams import Day, TimedJams, queue_tables
from experiments.scoring.judging import Bench
from experiments.stages.driving import DrivenRun, run_plan
from experiments.stages.observing import time_zone
from experiments.stages.planning import Plans
from experiments.workers import Workers
from scenarios import cache
from scenarios.roads import RoadGraph
from scenarios.settings import Scenario
from sim.advice import AdvisedCars, IssuedWarning
from sim.driving import RunResult, drive
from sim.road import Fate
from sim.runs import RunPlan

APPROACH_M = 50.0
"""A car has met a queue only once it has slowed down, so its approach is measured this far before."""


@dataclass(frozen=True)
class Traffic:
    """What happened in one or more SUMO runs. Times are on the runs' clocks."""

    cars: pd.DataFrame
    """By `car`: `run`, `driver` (empty in the background), `began_s`, `took_s` (NaN if lost) and `driven_m`."""
    meetings: pd.DataFrame
    """`car`, `jam` and `speed_mps`, each car's in time order."""
    queues: pd.DataFrame
    """By `jam`: `run`, `start_s`, `end_s` and `longest_m`."""
    warnings: pd.DataFrame
    """`car`, `jam`, `time_s`, `heeded` and `detour`."""

    @classmethod
    def join(cls, runs: Sequence["Traffic"]) -> "Traffic":
        return cls(*(pd.concat(tables) for tables in zip(*(vars(run).values() for run in runs), strict=True)))


@dataclass(frozen=True)
class Course:
    """The runs of a study, whose tests can be driven again. It is cheap to send to a worker."""

    bench: Bench
    scenario: Scenario
    plans: Plans
    runs: Sequence[DrivenRun]

    @property
    def tests(self) -> list[DrivenRun]:
        return [run for run in self.runs if run.days.is_test]

    @cached_property
    def equipped(self) -> list[str]:
        seed, share = self.scenario.seed, self.scenario.closed_loop.equipped_share
        return [driver for driver in self.bench.study.tested if is_equipped(seed, driver, share)]

    def folder(self, run: DrivenRun, service: Service | None) -> Path:
        warned = None
        if service:
            source = service.source.forecasts if isinstance(service.source, Models) else service.source
            settings = self.scenario.closed_loop.model_dump(exclude={"recommend", "window_s"})
            window_s = self.scenario.closed_loop.window_s if service.recommends else None
            warned = self.bench.ground_folder.name, source, service.rules, settings, window_s
        return cache.entry("closed-loop", cache.digest(run.folder.name, warned, cache.code_digest(__name__)))

    def drive(self, services: Sequence[Service | None], workers: Workers, title: str) -> list[Traffic]:
        """All test runs with each service; None drives them unwarned."""
        tasks = {self.folder(run, service): (run, service) for run in self.tests for service in services}
        workers.fill(partial(_drive, self), tasks, title[:24])
        return [
            Traffic.join([cast("Traffic", cache.read_record(self.folder(run, service))) for run in self.tests])
            for service in services
        ]


def equip(course: Course, run: DrivenRun, plan: RunPlan, service: Service) -> AdvisedCars:
    scenario, equipped = course.scenario, set(course.equipped)
    zone = time_zone(course.bench.study.city, scenario)
    began_s = {trip.plan.name: at_s for name in equipped for trip in run.trips(name) for at_s in trip.track.time_s[:1]}
    starts_s = {
        trip.name: scenario.days.zero_hour_s(trip.day, zone) + began_s.get(trip.name, trip.depart_s)
        for trip in plan.trips
        if trip.driver in equipped
    }
    return AdvisedCars(scenario, LiveAdvisor(course.bench, scenario, service, starts_s))


def _drive(course: Course, task: tuple[DrivenRun, Service | None], folder: Path) -> None:
    (run, service), city = task, course.bench.study.city
    plan = run_plan(city, course.scenario, course.plans, run.days)
    cars = equip(course, run, plan, service) if service else None
    result = drive(city, course.scenario, plan, folder, prepare=cars.join if cars else None)
    cache.write_record(folder, summarise(city.roads, run.days.name, result, cars.warnings if cars else ()))


def summarise(roads: RoadGraph, run: str, result: RunResult, warnings: Sequence[IssuedWarning]) -> Traffic:
    names = [record.jam.name for record in result.jams]
    jams = TimedJams(names, np.empty(0, np.int32), np.empty(0), np.zeros(1), [Day(0, *queue_tables(result.jams, 0))])
    drivers = {trip.plan.name: trip.plan.driver for trip in result.trips}
    length_m, meetings = {}, []
    for trip in (trip for trip in result.trips if trip.fate is Fate.ARRIVED and len(trip.track.time_s)):
        name, track = trip.plan.name, trip.track
        length_m[name] = roads.length_m[track.route].sum()
        for second, jam in sorted(zip(*reversed(jams.meetings(track)), strict=True)):
            along_m = driven_m(roads, track)
            reached = np.searchsorted(along_m, along_m[second] - APPROACH_M)
            speed_mps = np.hypot(*(track.xy_m[reached] - track.xy_m[reached - 1])) if reached else np.nan
            meetings.append((name, names[jam], speed_mps))
    cars = pd.DataFrame(
        [
            (name if name in drivers else f"{run}/{name}", run, drivers.get(name, ""), began_s, ended_s - began_s)
            for name, (began_s, ended_s) in result.journeys.items()
        ],
        columns=["car", "run", "driver", "began_s", "took_s"],
    ).set_index("car")
    cars["driven_m"] = pd.Series(length_m, dtype=float)
    queues = [(r.jam.name, run, r.jam.start_s, r.jam.end_s, r.reach_m.max()) for r in result.jams]
    issued = [(w.trip, names[w.jam], w.time_s, w.heeded, w.detour) for w in warnings]
    return Traffic(
        cars,
        pd.DataFrame(meetings, columns=["car", "jam", "speed_mps"]).astype({"speed_mps": float}),
        pd.DataFrame(queues, columns=["jam", "run", "start_s", "end_s", "longest_m"]).set_index("jam"),
        pd.DataFrame(issued, columns=["car", "jam", "time_s", "heeded", "detour"]).astype({"heeded": bool}),
    )
