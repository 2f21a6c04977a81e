"""Which days share a SUMO run, and what each run holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.plans import PlannedTrip
from scenarios.city import City
from scenarios.seeds import stream
from scenarios.settings import DaySettings, Scenario
from sim.background import Stream, city_traffic, jam_traffic
from sim.jams.jam import Jam
from sim.jams.locating import locate_jams
from sim.jams.placement import draw_jams
from sim.volumes import Volumes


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


def group_days(days: DaySettings) -> list[RunDays]:
    """History and test days never share a run, nor do weekdays and weekend days."""
    runs = []
    for period, span in (("history", range(days.history)), ("test", range(days.history, days.total))):
        for kind, is_weekend in (("weekday", False), ("weekend", True)):
            alike = [day for day in span if days.is_weekend(day) == is_weekend]
            for number, first in enumerate(range(0, len(alike), days.per_run)):
                shared = tuple(alike[first : first + days.per_run])
                runs.append(RunDays(f"{period}-{kind}{number}", shared, period == "test", is_weekend))
    return runs


def plan_run(city: City, scenario: Scenario, run: RunDays, trips: Sequence[PlannedTrip]) -> RunPlan:
    """`trips` are those of all days. Only test runs have jams."""
    roads, days, seed = city.roads, scenario.days, scenario.seed
    own = [trip for trip in trips if trip.day in run.days]
    background = [city_traffic(city, scenario.background.trips_per_day, stream(seed, run.name, "city traffic"))]
    if not run.is_test:
        return RunPlan(run.name, own, (), background)
    history = [trip for trip in trips if trip.day < days.history and days.is_weekend(trip.day) == run.is_weekend]
    volumes = Volumes.count(roads, history)
    name = run.name.removeprefix("test-")
    placed = locate_jams(roads, scenario.jams, name)
    jams = draw_jams(roads, volumes, scenario.jams, placed, name, stream(seed, run.name, "jams"))
    flow = scenario.background.jam_flow_per_lane_h
    background += [jam_traffic(roads, volumes, jam, flow, stream(seed, jam.name, "traffic")) for jam in jams]
    return RunPlan(run.name, own, jams, background)
