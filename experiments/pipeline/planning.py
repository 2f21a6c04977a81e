"""The cached stage in which drivers plan their trips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents.commute import Commute, find_commutes
from agents.plans import PlannedTrip
from experiments.workers import Workers
from scenarios.city import City
from scenarios.runtime import cache
from scenarios.settings.drivers import DaySettings, DriverSettings
from scenarios.settings.scenario import Scenario
lazy from agents.population import Population

_DRIVERS_PER_TASK = 10


@dataclass(frozen=True)
class Plans:
    """A handle on all drivers' planned trips in the cache."""

    folders: tuple[Path, ...]

    def __iter__(self) -> Iterator[PlannedTrip]:
        """A few drivers' trips are in memory at a time."""
        for folder in self.folders:
            yield from cache.read_record(folder)


def plan_trips(city: City, scenario: Scenario, workers: Workers) -> Plans:
    # A driver's plans depend neither on how many others there are nor on which days share a run.
    drivers = scenario.drivers.model_copy(update={"count": 1, "named": ()})
    days = scenario.days.model_copy(update={"per_run": None})
    groups: list[Sequence[int | Commute]] = [range(scenario.drivers.count), find_commutes(city.roads, scenario.drivers)]
    batches = [who[at : at + _DRIVERS_PER_TASK] for who in groups for at in range(0, len(who), _DRIVERS_PER_TASK)]
    return Plans(
        tuple(workers.make("plans", partial(_plan, city, drivers, days, scenario.seed), batches, "planning trips"))
    )


def _plan(
    city: City, drivers: DriverSettings, days: DaySettings, seed: int, who: Sequence[int | Commute], folder: Path
) -> None:
    cache.write_record(folder, Population(city, drivers, days, seed, who).plan())
