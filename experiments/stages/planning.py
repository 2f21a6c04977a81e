"""The cached stage in which drivers plan their trips."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents.plans import PlannedTrip
from experiments.workers import Workers
from scenarios import cache
from scenarios.city import City
from scenarios.jam_sites import placed_sites
from scenarios.settings import Scenario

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
    placed_sites(city.roads, scenario.jams)  # a misplaced jam is refused before any long work
    days = scenario.days.model_dump(exclude={"per_run"})
    key = city.key, scenario.drivers.model_dump(exclude={"count"}), days, scenario.seed, cache.code_digest(__name__)
    numbers = range(scenario.drivers.count)
    batches = [numbers[first : first + _DRIVERS_PER_TASK] for first in numbers[::_DRIVERS_PER_TASK]]
    tasks = {cache.entry("plans", cache.digest(key, batch)): batch for batch in batches}
    workers.fill(partial(_plan, city, scenario), tasks, "planning trips")
    return Plans(tuple(tasks))


def _plan(city: City, scenario: Scenario, numbers: range, folder: Path) -> None:
    from agents.population import Population

    cache.write_record(folder, Population(city, scenario.drivers, scenario.days, scenario.seed, numbers).plan())
