"""What all drivers share: the ways to each zone of the map, and how the fleet went on from each edge."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np

from predictors.methods.habit.options import (
    NO_OPTION,
    Costs,
    Passes,
    first_rows,
    rarity,
    road_features,
    steering,
    summed,
)
from predictors.methods.habit.search import LAGS, ZONES, Town
from predictors.methods.habit.weights import Networks, shipped
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph

_STOP_IN_ZONE = 0.12
_MAP_ENDS = 300.0
_TURNING = 2.5
_RARE_TURN_S = 11.0


@dataclass(frozen=True)
class Fleet:
    """Without trips, it holds what the map alone can tell."""

    town: Town
    costs: Costs
    """Time, and more for a turn that the fleet seldom takes."""
    zone: Ints
    """Of each edge."""
    zone_xy_m: Floats
    bound_for: list[tuple[Ints, Floats]]
    """For each zone, the options that trips to it took on the way, and how often."""
    networks: Networks = field(default_factory=shipped)

    @classmethod
    def of(cls, roads: RoadGraph, trips: Sequence[Trip]) -> Self:
        trips = [trip for trip in trips if len(trip.edges)]
        passes, rows, edges = Passes.of(roads, trips), int(first_rows(roads)[-1]), len(roads)
        driver = np.unique([trip.driver for trip in trips], return_inverse=True)[1]
        last_edge = np.array([trip.edges[-1] for trip in trips], np.int64)
        known = passes.row != NO_OPTION
        row, by = passes.row[known], driver[passes.trip[known]]

        traffic = summed(*_tally(passes.edge, driver[passes.trip]), edges)
        costs = Costs(
            roads.travel_s,
            _TURNING * roads.turn_delay_s + _RARE_TURN_S * rarity(roads, summed(*_tally(row, by), rows)),
        )
        ends = summed(*_tally(last_edge, driver), edges) + _MAP_ENDS * roads.length_m / roads.length_m.sum()
        zone = _zones(roads.end_xy_m, ends)

        goal_zone, here = zone[last_edge][passes.trip[known]], zone[passes.edge[known]]
        table, zone_xy_m, bound_for = np.zeros((rows, ZONES), np.uint8), np.full((ZONES, 2), np.inf), []
        for number in range(ZONES):
            bound, inside = goal_zone == number, np.flatnonzero(zone == number)
            bound_for.append(_tally(row[bound & (here != number)], by[bound & (here != number)]))
            if len(inside):
                zone_xy_m[number] = np.average(roads.end_xy_m[inside], axis=0, weights=ends[inside])
                off_m = np.hypot(*(roads.end_xy_m[inside] - zone_xy_m[number]).T) + 1e6 * ~roads.in_core[inside]
                taken = summed(*_tally(row[bound], by[bound]), rows)
                goals = inside[np.argsort(off_m, kind="stable")[:6]]
                table[:, number] = steering(roads, costs, goals, _STOP_IN_ZONE * (zone == number), taken)

        # A key holds a lag, an option, and the edge that lay so many steps before it.
        steps = np.arange(len(passes.edge))
        before = [passes.edge[np.maximum(steps - lag, passes.first[passes.trip])][known] for lag in LAGS]
        keys = [(row * len(LAGS) + number) * edges + edge for number, edge in enumerate(before)]
        key, count = _tally(np.concatenate(keys), np.tile(by, len(LAGS)))
        town = Town(
            first_rows(roads), roads.turn_edge, roads.opposite, roads.length_m, roads.travel_s, roads.end_xy_m,
            road_features(roads), table, traffic.astype(np.float32),
            np.searchsorted(key // edges, np.arange(rows * len(LAGS) + 1)).astype(np.int32),
            (key % edges).astype(np.int32), count.astype(np.float32),
        )  # fmt: skip
        return cls(town, costs, zone, zone_xy_m, bound_for)


@lru_cache(maxsize=1)
def no_fleet(roads: RoadGraph) -> Fleet:
    return Fleet.of(roads, ())


def _tally(keys: Ints | Edges, driver: Ints) -> tuple[Ints, Floats]:
    """The distinct keys and their counts. A driver adds the root of their own, so that no commuter rules a road."""
    drivers = driver.max(initial=0) + 1
    pairs, counts = np.unique(keys.astype(np.int64) * drivers + driver, return_counts=True)
    distinct, which = np.unique(pairs // drivers, return_inverse=True)
    return distinct, summed(which, np.sqrt(counts), len(distinct))


def _zones(xy_m: Floats, weight: Floats) -> Ints:
    """Halve the map by weight, across its longer side, until there are `ZONES` parts."""
    zone = np.zeros(len(xy_m), np.int64)
    for level in range(ZONES.bit_length() - 1):
        for number in np.unique(zone):
            inside = np.flatnonzero(zone == number)
            inside = inside[np.argsort(xy_m[inside, xy_m[inside].std(axis=0).argmax()], kind="stable")]
            zone[inside[weight[inside].cumsum() - weight[inside] / 2 > weight[inside].sum() / 2]] += 1 << level
    return zone
