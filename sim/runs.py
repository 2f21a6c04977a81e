"""Which days share a SUMO run, and what each run holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from agents.plans import PlannedTrip
from scenarios.city import City
from scenarios.roads import RoadGraph
from scenarios.seeds import stream
from scenarios.settings import Scenario
from sim.background import Stream, city_traffic, jam_traffic
from sim.jams.drawn import draw_jams, suitable_count
from sim.jams.jam import Jam
from sim.jams.placed import placed_jams
from sim.volumes import Volumes

_DRIVER_DAYS_PER_KM = 8
_MOST_DRIVER_DAYS = 4000
_MOST_DAYS = 25


@dataclass(frozen=True, slots=True)
class RunDays:
    """Days of one kind that are driven at once, each driver's day as a car of its own."""

    name: str
    days: tuple[int, ...]
    is_test: bool
    is_weekend: bool


@dataclass(frozen=True, slots=True)
class RunPlan:
    """All that one SUMO run is given."""

    name: str
    trips: Sequence[PlannedTrip]
    jams: Sequence[Jam] = ()
    background: Sequence[Stream] = ()


def group_days(roads: RoadGraph, scenario: Scenario) -> list[RunDays]:
    """History and test days never share a run, nor do weekdays and weekend days."""
    days, runs = scenario.days, []
    room = min(_DRIVER_DAYS_PER_KM * roads.length_m[roads.in_core].sum() / 1000, _MOST_DRIVER_DAYS)
    per_run = days.per_run or int(np.clip(room // scenario.drivers.count, 1, _MOST_DAYS))
    for period, span in (("history", range(days.history)), ("test", range(days.history, days.total))):
        for kind, is_weekend in (("weekday", False), ("weekend", True)):
            alike = [day for day in span if days.is_weekend(day) == is_weekend]
            for number, first in enumerate(range(0, len(alike), per_run)):
                shared = tuple(alike[first : first + per_run])
                runs.append(RunDays(f"{period}-{kind}{number}", shared, period == "test", is_weekend))
    return runs


def plan_run(city: City, scenario: Scenario, run: RunDays, trips: Iterable[PlannedTrip]) -> RunPlan:
    """`trips` are those of all days. Only test runs have jams."""
    roads, days, seed = city.roads, scenario.days, scenario.seed
    alike = {day for day in range(days.history) if run.is_test and days.is_weekend(day) == run.is_weekend}
    own, history = list[PlannedTrip](), list[PlannedTrip]()
    for trip in trips:
        if trip.day in run.days:
            own.append(trip)
        elif trip.day in alike:
            history.append(trip)
    background = [city_traffic(city, scenario.background.trips_per_day, stream(seed, run.name, "city traffic"))]
    if not run.is_test:
        return RunPlan(run.name, own, (), background)
    volumes = Volumes.count(roads, history)
    name = run.name.removeprefix("test-")
    placed = placed_jams(roads, scenario.jams, name)
    suitable = 0 if placed else suitable_count(roads, is_weekend=run.is_weekend)
    jams = draw_jams(roads, volumes, scenario.jams, suitable, placed, name, stream(seed, run.name, "jams"))
    flow = scenario.background.jam_flow_per_lane_h
    background += [jam_traffic(roads, volumes, jam, flow, stream(seed, jam.name, "traffic")) for jam in jams]
    return RunPlan(run.name, own, jams, background)
