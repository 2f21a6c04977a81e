"""Train the weights that `habit` comes with, on the VED vehicles whose id is divisible by 4.

python benchmarks/train_habit.py VED_FOLDER ANN_ARBOR_MAP
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from experiments.real_trips import real_trips
from experiments.study import ObservedTrip
from experiments.workers import Workers
from predictors.matching import progress_calls
from predictors.methods.habit.fleet import Fleet, no_fleet
from predictors.methods.habit.journey import Journey
from predictors.methods.habit.lessons import goal_example, relive, turn_examples
from predictors.methods.habit.memory import Memory, Uses
from predictors.methods.habit.network import Examples, Network, train
from predictors.methods.habit.outset import Outset
from predictors.methods.habit.weights import FILE, Networks
from scenarios.cache import file_digest
from scenarios.city import build_city
from scenarios.roads import RoadGraph
from scenarios.settings import MapSettings, ReplaySettings

Drivers = Sequence[Sequence[ObservedTrip]]
FOLDS = 4
DOUBT_TRIPS = 20


class NoWays(Memory):
    """Enough for examples of goals, and far quicker."""

    def _lay_ways(self, *_: object) -> None:
        pass


def with_fleet(roads: RoadGraph, drivers: Drivers) -> Iterator[tuple[Fleet, Sequence[ObservedTrip], int]]:
    """Each driver with a fleet that holds only their first trips, and the number of those."""
    for fold in range(FOLDS):
        # Every other driver is new to the fleet.
        seen = {
            number: len(drivers[number]) // 3 * (number // FOLDS % 2) for number in range(fold, len(drivers), FOLDS)
        }
        fleet = Fleet.of(roads, [past.trip for number, own in enumerate(drivers) for past in own[: seen.get(number)]])
        yield from ((fleet, drivers[number], first) for number, first in seen.items())


def outsets(
    memory_kind: type[Memory], roads: RoadGraph, fleet: Fleet, own: Sequence[ObservedTrip], first: int
) -> Iterator[tuple[Outset, ObservedTrip]]:
    memory = memory_kind(roads, fleet, Uses(), [past.trip for past in own[:first]])
    later = [past for past in own[first:] if len(past.trip.edges)]
    for (outset, _), past in zip(relive(memory, [past.trip for past in later]), later, strict=True):
        yield outset, past


def goal_lessons(roads: RoadGraph, drivers: Drivers) -> Examples:
    return Examples.join(
        [goal_example(at, past.trip) for own in drivers for at, past in outsets(NoWays, roads, no_fleet(roads), own, 0)]
    )


def turn_lessons(roads: RoadGraph, drivers: Drivers, goal: Network) -> Examples:
    cases = [*with_fleet(roads, drivers), *((no_fleet(roads), own, 0) for own in drivers[::2])]
    return Examples.join(
        [turn_examples(at, past.trip, goal) for case in cases for at, past in outsets(Memory, roads, *case)]
    )


def doubt_lessons(roads: RoadGraph, drivers: Drivers, networks: Networks) -> Examples:
    """An edge was right if the matcher still held to it when the trip ended."""
    parts = []
    for number, (fleet, own, first) in enumerate(with_fleet(roads, drivers)):
        shared = fleet if number % 3 else no_fleet(roads)
        for at, past in outsets(Memory, roads, shared, own, max(first, len(own) - DOUBT_TRIPS)):
            trip, journey = past.trip, None
            for _, now in progress_calls(trip.departure, trip.fixes, past.match):
                journey = journey or Journey(at.memory, networks, now)
                parts.append(
                    Examples(journey.outlook(now).doubt, np.array([2]), np.array([int(now.edge in trip.edges)]))
                )
    return Examples.join(parts)


def fresh(examples: Examples, units: tuple[int, int], epochs: int) -> Network:
    network = Network.untrained(examples.features.shape[1], units, np.random.default_rng(0))
    return train(network, examples, epochs, rate=5e-3)


def main(traces: Path, osm: Path) -> None:
    city = build_city(MapSettings(osm=osm))
    with Workers(None) as workers:
        real = real_trips(traces, city, ReplaySettings().cleaning, workers)
    vehicles = [real.load(name) for name in real.drivers if int(name) % 4 == 0]
    # The trips that a replay tests are left out, so that the ablation is not scored on what was trained on.
    drivers = [own[: len(own) * 3 // 4] if len(own) >= 100 else own for own in vehicles if len(own) >= 15]
    goal = fresh(goal_lessons(city.roads, drivers), (24, 8), epochs=50)
    turn = fresh(turn_lessons(city.roads, drivers, goal), (32, 16), epochs=16)
    doubt = fresh(doubt_lessons(city.roads, drivers, Networks(goal, turn, turn)), (16, 8), epochs=25)
    Networks(goal, turn, doubt).save(FILE)
    print(f'Wrote {FILE}. Set FILE_DIGEST = "{file_digest(FILE)}" in weights.py.')


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
