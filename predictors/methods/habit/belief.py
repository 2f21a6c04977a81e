"""Following a trip edge by edge.

A *belief* is one row of numbers about a path: the chance of each goal (the driver's places, then the map's zones),
the length driven, how unlikely the last turns were, and how much of the path each past trip shares, lately
and all along.
"""

from typing import Any

import numpy as np
from numpy import float32

from predictors.methods.habit.tables import (
    GOALS,
    PLACES,
    ZONES,
    DriverTables,
    FleetTables,
    SearchBuffers,
    TripContext,
    kernel,
)
from scenarios.records import Edges, Floats32

LENGTH, SURPRISE, _LATELY, _ALL_ALONG, SHARED = range(GOALS, GOALS + 5)
_LATELY_M, _ALL_ALONG_M = 400.0, 4000.0
_CHANGE_OF_MIND = 0.004


def belief_size(trips: int) -> int:
    return SHARED + 2 * trips


def first_belief(context: TripContext) -> Floats32:
    belief = np.zeros(belief_size(context.similarity.shape[1]), float32)
    belief[:GOALS] = context.prior
    return belief


@kernel
def quarter_log(value: Any) -> Any:
    """A quarter of the binary logarithm, near enough for a network's input: a float's bits, read as an integer."""
    return float32(float32(value).view(np.int32) - 0x3F800000) * float32(0.25 / 2**23)


@kernel
def dot(shares: Floats32, chances: Floats32, first: int, last: int) -> Any:
    """Of numbers from 0 to 1. Summed as integers, which the compiler may reorder and so take many at a time."""
    total = np.int64(0)
    for index in range(first, last):
        total += np.int32(shares[np.uint64(index)] * chances[np.uint64(index)] * float32(2**30))
    return float32(total + 1) * float32(2**-30)


@kernel
def weigh_options(
    fleet: FleetTables,
    driver: DriverTables,
    context: TripContext,
    work: SearchBuffers,
    belief: Floats32,
    edge: int | np.int64,
) -> int:
    """Count the driver's passes of an edge in several ways, and work out each option's chance under each goal."""
    row, likelihood, counts, similarity = fleet.first_row[edge], work.likelihood, work.counts, context.similarity
    options, trips = fleet.first_row[edge + 1] - row, similarity.shape[1]
    for option in range(options + 1):
        for kind in range(counts.shape[1]):
            counts[option, kind] = 0
    for option in range(options):
        for place in range(PLACES):
            root = float32(driver.policy[row + option, place]) * float32(1 / 255)
            likelihood[option, place] = root * root
        for zone in range(ZONES):
            root = float32(fleet.policy[row + option, zone]) * float32(1 / 255)
            likelihood[option, PLACES + zone] = root * root
    total = likelihood[options]
    for place in range(PLACES):
        total[place] = 1
    per_lately, per_all_along = float32(1) / belief[_LATELY], float32(1) / belief[_ALL_ALONG]
    for number in range(driver.pass_start[edge], driver.pass_start[edge + 1]):
        trip, option = driver.pass_trip[number], driver.pass_option[number]
        long_term, short_term, origin, time = (
            similarity[0, trip],
            similarity[1, trip],
            similarity[2, trip],
            similarity[3, trip],
        )
        lately = min(belief[SHARED + trip] * per_lately, float32(1))
        all_along = min(belief[SHARED + trips + trip] * per_all_along, float32(1))
        lately, all_along = lately * lately, all_along * all_along
        counts[option, 0] += long_term
        counts[option, 1] += short_term * lately
        counts[option, 2] += long_term * lately * lately
        counts[option, 3] += long_term * all_along * all_along * (float32(0.3) + origin)
        counts[option, 4] += long_term * all_along * origin * time
        counts[option, 5] += long_term * lately * time
        goal = driver.destination[trip]
        if goal < PLACES:
            weight = (
                (long_term + short_term) * (float32(0.3) + lately + all_along) * (float32(0.6) + time) * float32(1.5)
            )
            likelihood[option, goal] += weight
            total[goal] += weight
    for option in range(options):
        for place in range(PLACES):
            likelihood[option, place] /= total[place]
    return int(options)


@kernel
def update_belief(
    fleet: FleetTables, driver: DriverTables, context: TripContext, belief: Floats32, likelihood: Floats32,
    edge: int | np.int64, after: Floats32,
) -> None:  # fmt: skip
    """The belief once the car has entered an edge, by an option with this likelihood. `after` may be `belief`."""
    total, trips = dot(belief, likelihood, 0, GOALS), context.similarity.shape[1]
    scale = float32(1 - _CHANGE_OF_MIND) / total
    for goal in range(GOALS):
        after[goal] = belief[goal] * likelihood[goal] * scale + float32(_CHANGE_OF_MIND) * context.prior[goal]
    length_m = fleet.length_m[edge] + 1
    after[LENGTH] = belief[LENGTH] + length_m
    after[SURPRISE] = belief[SURPRISE] * float32(0.85) - quarter_log(total)
    for span in range(2):
        gain = float32(length_m / (length_m + (_ALL_ALONG_M if span else _LATELY_M)))
        kept, first = float32(1) - gain, SHARED + span * trips
        after[_LATELY + span] = belief[_LATELY + span] * kept + gain
        shared, shared_after = belief[first : first + trips], after[first : first + trips]
        for trip in range(trips):
            shared_after[trip] = shared[trip] * kept + float32(1e-9)  # which averts slow subnormal numbers
        for number in range(driver.pass_start[edge], driver.pass_start[edge + 1]):
            shared_after[driver.pass_trip[number]] += gain


@kernel
def follow(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, belief: Floats32, path: Edges,
    first: int, last: int,
) -> None:  # fmt: skip
    """Move a belief about `path[:first]` on to `path[:last]`."""
    for step in range(first, last):
        taken = -1
        if step:
            edge = np.int64(path[step - 1])
            for option in range(weigh_options(fleet, driver, context, work, belief, edge) - 1):
                if fleet.turn_edge[fleet.first_row[edge] - edge + option] == path[step]:
                    taken = option
        if taken < 0:
            for goal in range(GOALS):
                work.likelihood[0, goal] = 1
        update_belief(fleet, driver, context, belief, work.likelihood[max(taken, 0)], path[step], belief)
