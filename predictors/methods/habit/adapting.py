"""Training the networks further on a fleet's history, which fits them to another town, population and receiver."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

from predictors.matching import Matcher
from predictors.methods.habit.diary import Uses
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.lessons import Pupil, doubt_examples, receiver_sigma_m, turn_examples
from predictors.methods.habit.network import Batch, Examples, Network, mean_loss, train
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.weights import Networks
from scenarios.records import Trip
from scenarios.roads import RoadGraph

Lesson = TypeVar("Lesson")

_LEAST_TRIPS = 100
_MOST_TRIPS = 2000
_MOST_DRIVERS = 150
_LATER_SHARE = 0.3
_MOST_ROUTE_BATCHES = 160
_MOST_TURN_TRIPS = 800
_DOUBT_EVERY = 2
_CHECK_EVERY = 7


def adapted(networks: Networks, roads: RoadGraph, trips: Sequence[Trip], uses: Uses) -> Networks:
    """The lessons are the latest trips of the busiest drivers, which the fleet is kept from seeing."""
    everyone = _pupils(trips, uses)
    pupils = [pupil for pupil in everyone if pupil.later]
    if sum(len(pupil.later) for pupil in pupils) < _LEAST_TRIPS:
        return networks
    traffic = Traffic.of(roads, [trip for pupil in everyone for trip in pupil.earlier])

    routes = list(islice((batch for pupil in pupils for batch in pupil.routes(traffic)), _MOST_ROUTE_BATCHES))
    places, zones = zip(*(lesson for pupil in pupils for lesson in pupil.goals(traffic)), strict=True)
    networks = replace(
        networks,
        cost=_if_better(networks.cost, *_set_apart(routes), epochs=2, rate=1e-2),
        place=_further(networks.place, places, size=64, epochs=10),
        zone=_further(networks.zone, zones, size=16, epochs=8),
    )

    fleet = Fleet.of(traffic, networks)
    matcher = Matcher(roads, receiver_sigma_m(roads, [pupil.later[-1] for pupil in pupils]))
    memories, turns, doubts = chain.from_iterable(pupil.memories(fleet) for pupil in pupils), [], []
    for number, (memory, trip) in enumerate(islice(memories, _MOST_TURN_TRIPS)):
        turns.append(turn_examples(memory, trip))
        if number % _DOUBT_EVERY == 0:
            doubts.append(doubt_examples(memory, trip, matcher))
    return replace(
        networks,
        turn=_further(networks.turn, turns, size=256, epochs=6),
        doubt=_further(networks.doubt, doubts, size=128, epochs=15),
    )


def _pupils(trips: Sequence[Trip], uses: Uses) -> list[Pupil]:
    """All drivers, the busiest first. Only those have later trips."""
    by_driver: dict[str, list[Trip]] = {}
    for trip in sorted(trips, key=lambda trip: (trip.start_s, trip.driver, trip.name)):
        if len(trip.edges):
            by_driver.setdefault(trip.driver, []).append(trip)
    pupils = []
    for rank, own in enumerate(sorted(by_driver.values(), key=len, reverse=True)):
        later = min(int(_LATER_SHARE * len(own)), _MOST_TRIPS // min(len(by_driver), _MOST_DRIVERS))
        cut = len(own) - later * (rank < _MOST_DRIVERS)
        pupils.append(Pupil(own[:cut], own[cut:], uses))
    return pupils


def _set_apart(lessons: Sequence[Lesson]) -> tuple[Sequence[Lesson], Sequence[Lesson]]:
    """Those to train on, and those to check by."""
    most = [lesson for number, lesson in enumerate(lessons, 1) if number % _CHECK_EVERY]
    return most, lessons[_CHECK_EVERY - 1 :: _CHECK_EVERY]


def _further(network: Network, by_trip: Sequence[Examples | None], size: int, epochs: int) -> Network:
    most, checks = _set_apart(list(filter(None, by_trip)))
    if not checks:
        return network
    return _if_better(network, Examples.join(most).batches(size), [Examples.join(checks)], epochs, rate=4e-3)


def _if_better(network: Network, most: Sequence[Batch], checks: Sequence[Batch], epochs: int, rate: float) -> Network:
    if not checks:
        return network
    return min(network, train(network, most, epochs, rate), key=lambda candidate: mean_loss(candidate, checks))
