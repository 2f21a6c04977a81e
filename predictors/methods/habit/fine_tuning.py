"""Fine-tuning the networks on a fleet's history, which fits them to another town, population and receiver."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from predictors.methods.habit.examples import DriverSplit, turn_examples
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.network import Batch, Examples, Perceptron, mean_loss, train
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.trip_history import Evidence
from predictors.methods.habit.weights import Networks
from scenarios.records import Trip
from scenarios.roads import RoadGraph

_LEAST_TRIPS = 100
_MOST_TRIPS = 2000
_MOST_DRIVERS = 150
_LATER_SHARE = 0.3
_MOST_ROUTE_BATCHES = 160
_MOST_TURN_TRIPS = 800
_VALIDATE_EVERY = 7


def fine_tuned(networks: Networks, roads: RoadGraph, trips: Sequence[Trip], evidence: Evidence) -> Networks:
    """The examples are the latest trips of the busiest drivers, which the fleet is kept from seeing."""
    everyone = _splits(trips, evidence)
    splits = [split for split in everyone if split.later]
    if sum(len(split.later) for split in splits) < _LEAST_TRIPS:
        return networks
    traffic = Traffic.of(roads, [trip for split in everyone for trip in split.earlier])

    routes = list(islice((batch for split in splits for batch in split.routes(traffic)), _MOST_ROUTE_BATCHES))
    places, zones = zip(*(example for split in splits for example in split.goals(traffic)), strict=True)
    networks = replace(
        networks,
        cost=_train_if_better(networks.cost, *_hold_out(routes), epochs=2, rate=1e-2),
        place=_fine_tune(networks.place, places, size=64, epochs=10),
        zone=_fine_tune(networks.zone, zones, size=16, epochs=8),
    )

    fleet = Fleet.of(traffic, networks)
    models = islice(chain.from_iterable(split.models(fleet) for split in splits), _MOST_TURN_TRIPS)
    turns = [turn_examples(model, trip) for model, trip in models]
    return replace(networks, turn=_fine_tune(networks.turn, turns, size=256, epochs=6))


def _splits(trips: Sequence[Trip], evidence: Evidence) -> list[DriverSplit]:
    """All drivers, the busiest first. Only those have later trips."""
    by_driver: dict[str, list[Trip]] = {}
    for trip in sorted(trips, key=lambda trip: (trip.start_s, trip.driver, trip.name)):
        if len(trip.edges):
            by_driver.setdefault(trip.driver, []).append(trip)
    splits = []
    for rank, own in enumerate(sorted(by_driver.values(), key=len, reverse=True)):
        later = min(int(_LATER_SHARE * len(own)), _MOST_TRIPS // min(len(by_driver), _MOST_DRIVERS))
        cut = len(own) - later * (rank < _MOST_DRIVERS)
        splits.append(DriverSplit(own[:cut], own[cut:], evidence))
    return splits


def _hold_out[Example](examples: Sequence[Example]) -> tuple[Sequence[Example], Sequence[Example]]:
    """The training set and the validation set."""
    training = [example for number, example in enumerate(examples, 1) if number % _VALIDATE_EVERY]
    return training, examples[_VALIDATE_EVERY - 1 :: _VALIDATE_EVERY]


def _fine_tune(network: Perceptron, by_trip: Sequence[Examples | None], size: int, epochs: int) -> Perceptron:
    training, validation = _hold_out(list(filter(None, by_trip)))
    if not validation:
        return network
    return _train_if_better(
        network, Examples.join(training).batches(size), [Examples.join(validation)], epochs, rate=4e-3
    )


def _train_if_better(
    network: Perceptron, training: Sequence[Batch], validation: Sequence[Batch], epochs: int, rate: float
) -> Perceptron:
    if not validation:
        return network
    return min(network, train(network, training, epochs, rate), key=lambda candidate: mean_loss(candidate, validation))
