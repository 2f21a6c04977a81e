"""Train the weights that `habit` comes with, on the VED vehicles whose id is divisible by 4.

python -m benchmarks.train_habit VED_FOLDER ANN_ARBOR_MAP
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from datacohorts import replace

from experiments.pipeline.real_trips import real_trips
from experiments.workers import Workers
from predictors.methods.habit.driver_model import HabitModel
from predictors.methods.habit.examples import DriverSplit, turn_examples
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.network import Examples, Perceptron, train
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.trip_history import Evidence
from predictors.methods.habit.weights import FILE, Networks
from scenarios.city import build_city
from scenarios.records import Trip
from scenarios.roads import RoadGraph
from scenarios.settings.maps import MapSettings
from scenarios.settings.replay import ReplaySettings

Cohorts = Sequence[tuple[Traffic, Sequence[DriverSplit]]]
FOLDS = 4


def cohorts_of(roads: RoadGraph, drivers: Sequence[Sequence[Trip]]) -> Cohorts:
    """Each driver with a fleet that holds at most their first trips, and every other driver again without one."""
    cohorts = [(Traffic.of(roads, ()), [DriverSplit([], own, Evidence()) for own in drivers[::2]])]
    for fold in range(FOLDS):
        seen = {at: len(drivers[at]) // 3 * (at // FOLDS % 2) for at in range(fold, len(drivers), FOLDS)}
        traffic = Traffic.of(roads, [trip for at, own in enumerate(drivers) for trip in own[: seen.get(at)]])
        cohorts.append(
            (traffic, [DriverSplit(drivers[at][:cut], drivers[at][cut:], Evidence()) for at, cut in seen.items()])
        )
    return cohorts


def models(cohorts: Cohorts, networks: Networks) -> Iterator[tuple[HabitModel, Trip]]:
    for traffic, splits in cohorts:
        fleet = Fleet.of(traffic, networks)
        for split in splits:
            yield from split.models(fleet)


def untrained(features: int, units: tuple[int, int]) -> Perceptron:
    return Perceptron.untrained(features, units, np.random.default_rng(0))


def from_scratch(parts: Iterable[Examples | None], units: tuple[int, int], size: int, epochs: int) -> Perceptron:
    examples = Examples.join(list(filter(None, parts)))
    return train(untrained(examples.features.shape[1], units), examples.batches(size), epochs, rate=5e-3)


def trained(roads: RoadGraph, drivers: Sequence[Sequence[Trip]]) -> Networks:
    cohorts = cohorts_of(roads, drivers)
    routes = [batch for traffic, splits in cohorts for split in splits for batch in split.routes(traffic)]
    cost = train(untrained(routes[0].fleet.features.shape[1], (16, 8)), routes, epochs=3, rate=1e-2)
    goals = [goal for traffic, splits in cohorts for split in splits for goal in split.goals(traffic)]
    place = from_scratch((place for place, _ in goals), (24, 8), size=64, epochs=10)
    zone = from_scratch((zone for _, zone in goals), (16, 8), size=16, epochs=15)
    networks = Networks(cost, place, zone, turn=zone)  # the last is not asked before it is trained
    turns = (turn_examples(*past) for past in models(cohorts, networks))
    return replace(networks, turn=from_scratch(turns, (32, 16), size=256, epochs=14))


def main(traces: Path, osm: Path) -> None:
    city = build_city(MapSettings(osm=osm))
    with Workers(None) as workers:
        real = real_trips(traces, city, ReplaySettings().cleaning, workers)
    vehicles = [real.load(name) for name in real.drivers if int(name) % 4 == 0]
    # The trips that a replay tests are left out, so that the ablation is not scored on what was trained on.
    pasts = [own[: len(own) * 3 // 4] if len(own) >= 100 else own for own in vehicles]
    drivers = [[past.trip for past in own if len(past.trip.edges)] for own in pasts]
    trained(city.roads, [own for own in drivers if len(own) >= 15]).save(FILE)
    print(f"Wrote {FILE}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
