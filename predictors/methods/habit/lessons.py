"""Examples to train on: each trip as it looked from the trips before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.memory import PLACE_M, Memory, Uses
from predictors.methods.habit.network import Examples, Network, train
from predictors.methods.habit.options import NO_OPTION, Passes
from predictors.methods.habit.outset import Outset
from predictors.methods.habit.search import FEATURES, describe_trip, first_belief
from predictors.methods.habit.weights import Networks
from scenarios.records import Trip
from scenarios.roads import RoadGraph

_LEAST_TRIPS = 100
_MOST_TRIPS = 1000
_MOST_DRIVERS = 50
_HELD_SHARE = 0.3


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
    features = np.empty((sizes.sum(), FEATURES), np.float32)
    describe_trip(town, memory.own, context, memory.desk(), first_belief(context), passes.edge, features)
    return Examples(features[np.repeat(known, sizes)], sizes[known], (passes.row - first)[known])


def adapted(networks: Networks, roads: RoadGraph, trips: Sequence[Trip], uses: Uses) -> Networks:
    """Train a little further on the latest trips of the busiest drivers, which the fleet is kept from seeing."""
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
        goal=train(networks.goal, Examples.join(goals), epochs=10, rate=1e-3),
        turn=train(networks.turn, Examples.join(turns), epochs=2, rate=5e-4),
    )
