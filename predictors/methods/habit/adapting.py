"""Training the networks further on a fleet's history, which fits them to another town, population and receiver."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

from predictors.methods.habit.diary import Uses
from predictors.methods.habit.examples import DriverSplit, turn_examples
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.network import Batch, Examples, Perceptron, mean_loss, train
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.weights import Networks
from scenarios.records import Trip
from scenarios.roads import RoadGraph

Example = TypeVar("Example")

_LEAST_TRIPS = 100
_MOST_TRIPS = 2000
_MOST_DRIVERS = 150
_LATER_SHARE = 0.3
_MOST_ROUTE_BATCHES = 160
_MOST_TURN_TRIPS = 800
_CHECK_EVERY = 7


def adapted(networks: Networks, roads: RoadGraph, trips: Sequence[Trip], uses: Uses) -> Networks:
    """The examples are the latest trips of the busiest drivers, which the fleet is kept from seeing."""
    everyone = _splits(trips, uses)
    splits = [split for split in everyone if split.later]
    if sum(len(split.later) for split in splits) < _LEAST_TRIPS:
        return networks
    traffic = Traffic.of(roads, [trip for split in everyone for trip in split.earlier])

    routes = list(islice((batch for split in splits for batch in split.routes(traffic)), _MOST_ROUTE_BATCHES))
    places, zones = zip(*(example for split in splits for example in split.goals(traffic)), strict=True)
    networks = replace(
        networks,
        cost=_if_better(networks.cost, *_set_apart(routes), epochs=2, rate=1e-2),
        place=_further(networks.place, places, size=64, epochs=10),
        zone=_further(networks.zone, zones, size=16, epochs=8),
    )

    fleet = Fleet.of(traffic, networks)
    memories = islice(chain.from_iterable(split.memories(fleet) for split in splits), _MOST_TURN_TRIPS)
    turns = [turn_examples(memory, trip) for memory, trip in memories]
    return replace(networks, turn=_further(networks.turn, turns, size=256, epochs=6))


def _splits(trips: Sequence[Trip], uses: Uses) -> list[DriverSplit]:
    """All drivers, the busiest first. Only those have later trips."""
    by_driver: dict[str, list[Trip]] = {}
    for trip in sorted(trips, key=lambda trip: (trip.start_s, trip.driver, trip.name)):
        if len(trip.edges):
            by_driver.setdefault(trip.driver, []).append(trip)
    splits = []
    for rank, own in enumerate(sorted(by_driver.values(), key=len, reverse=True)):
        later = min(int(_LATER_SHARE * len(own)), _MOST_TRIPS // min(len(by_driver), _MOST_DRIVERS))
        cut = len(own) - later * (rank < _MOST_DRIVERS)
        splits.append(DriverSplit(own[:cut], own[cut:], uses))
    return splits


def _set_apart(examples: Sequence[Example]) -> tuple[Sequence[Example], Sequence[Example]]:
    """Those to train on, and those to check by."""
    most = [example for number, example in enumerate(examples, 1) if number % _CHECK_EVERY]
    return most, examples[_CHECK_EVERY - 1 :: _CHECK_EVERY]


def _further(network: Perceptron, by_trip: Sequence[Examples | None], size: int, epochs: int) -> Perceptron:
    most, checks = _set_apart(list(filter(None, by_trip)))
    if not checks:
        return network
    return _if_better(network, Examples.join(most).batches(size), [Examples.join(checks)], epochs, rate=4e-3)


def _if_better(
    network: Perceptron, most: Sequence[Batch], checks: Sequence[Batch], epochs: int, rate: float
) -> Perceptron:
    if not checks:
        return network
    return min(network, train(network, most, epochs, rate), key=lambda candidate: mean_loss(candidate, checks))
