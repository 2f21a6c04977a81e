"""Examples to train on: each trip as it looked from the trips before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.memory import PLACE_M, Memory, Uses
from predictors.methods.habit.motion import speed_and_acceleration
from predictors.methods.habit.network import Examples, Network, loss_and_gradient, train
from predictors.methods.habit.options import NO_OPTION, Passes
from predictors.methods.habit.outset import Outset
from predictors.methods.habit.search import FEATURES, describe_trip, first_belief
from predictors.methods.habit.weights import Networks
from scenarios.records import Floats, Trip
from scenarios.roads import RoadGraph

_LEAST_TRIPS = 100
_MOST_TRIPS = 1000
_MOST_DRIVERS = 50
_HELD_SHARE = 0.3
_RATES = (3e-4, 1.5e-3, 6e-3)


def relive(memory: Memory, trips: Sequence[Trip]) -> Iterator[tuple[Outset, Trip]]:
    """Each trip with its outset. The memory takes it in when the next is asked for."""
    for trip in trips:
        if len(trip.edges):
            yield Outset.of(memory, trip.departure, trip.start_s, trip.start_xy_m), trip
            memory.add([trip])


def goal_example(outset: Outset, trip: Trip) -> Examples:
    off_m = np.hypot(*(outset.memory.place_xy_m - outset.memory.ends_on_map(trip)[0]).T)
    return Examples(outset.features, np.array([len(outset.features)]), np.array([np.append(off_m, PLACE_M).argmin()]))


def turn_examples(outset: Outset, trip: Trip, goal: Network) -> Examples:
    memory, context = outset.memory, outset.context(goal)
    passes, town = Passes.of(memory.roads, [trip]), memory.fleet.town
    first = town.first_row[passes.edge]
    sizes, known = town.first_row[passes.edge + 1] - first, passes.row != NO_OPTION
    motions = _motions(memory.roads, trip)
    features = np.empty((sizes.sum(), FEATURES), np.float32)
    describe_trip(town, memory.own, context, memory.desk(), first_belief(context), passes.edge, motions, features)
    return Examples(features[np.repeat(known, sizes)], sizes[known], (passes.row - first)[known])


def _motions(roads: RoadGraph, trip: Trip) -> Floats:
    """Each edge's end as seen from the first fix on that edge, or on one of the few before it."""
    steps = np.arange(len(trip.edges))
    seen_from = np.maximum(steps - np.random.default_rng(len(trip.fixes)).choice([0, 0, 1, 2, 4, 6], len(steps)), 0)
    edges, end_m = trip.edges[seen_from], roads.length_m[trip.edges].cumsum()
    fix = np.minimum(trip.fixes.time_s.searchsorted(trip.entered_s[seen_from]), len(trip.fixes) - 1)
    to_go_m = end_m - end_m[seen_from] + roads.length_m[edges] - roads.offsets_along(edges, trip.fixes.xy_m[fix])
    return np.column_stack([to_go_m, [speed_and_acceleration(trip.fixes, at) for at in fix]])


def adapted(networks: Networks, roads: RoadGraph, trips: Sequence[Trip], uses: Uses) -> Networks:
    """Train further on the latest trips of the busiest drivers, which the fleet is kept from seeing."""
    by_driver: dict[str, list[Trip]] = {}
    for trip in sorted(trips, key=lambda trip: (trip.start_s, trip.driver, trip.name)):
        if len(trip.edges):
            by_driver.setdefault(trip.driver, []).append(trip)
    busiest = sorted(by_driver, key=lambda name: -len(by_driver[name]))[:_MOST_DRIVERS]
    held = {name: min(int(_HELD_SHARE * len(by_driver[name])), _MOST_TRIPS // len(busiest)) for name in busiest}
    if sum(held.values()) < _LEAST_TRIPS:
        return networks
    earlier = {name: own[: len(own) - held.get(name, 0)] for name, own in by_driver.items()}
    fleet = Fleet.of(roads, [trip for own in earlier.values() for trip in own])
    goals, turns = [], []
    for name in busiest:
        for outset, trip in relive(Memory(roads, fleet, uses, earlier[name]), by_driver[name][len(earlier[name]) :]):
            goals.append(goal_example(outset, trip))
            turns.append(turn_examples(outset, trip, networks.goal))
    return replace(
        networks,
        goal=_further(networks.goal, goals, epochs=30),
        turn=_further(networks.turn, turns, epochs=3),
    )


def _further(network: Network, by_trip: Sequence[Examples], epochs: int) -> Network:
    """At the rate that serves a held-out quarter of the trips best, which may be none at all."""
    cut = len(by_trip) * 3 // 4
    most, rest = Examples.join(by_trip[:cut]), Examples.join(by_trip[cut:])
    tried = [network, *(train(network, most, epochs, rate) for rate in _RATES)]
    best = int(np.argmin([loss_and_gradient(candidate, rest)[0] for candidate in tried]))
    return train(network, Examples.join(by_trip), epochs, _RATES[best - 1]) if best else network
