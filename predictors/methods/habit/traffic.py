"""Counting where the fleet drove, and cutting the map into zones by where its trips ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from predictors.methods.habit.costs import TurnTable
from predictors.methods.habit.options import NO_OPTION, Passes, summed, turn_rows
from predictors.methods.habit.tables import ZONES
from predictors.paths import first_rows
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph

_MAP_ENDS = 300.0
_LIKE_ORIGIN_M = 1000.0


@dataclass(frozen=True)
class DestinationZones:
    """Parts of the map in which about as many trips end. They stand for the places that a driver has not been to."""

    of_edge: Ints
    xy_m: Floats
    """Far away for a zone without edges."""
    radius_m: Floats
    features: Floats
    between: Floats
    """How much likelier than usual a trip from one zone (row) is to end in another, as a logarithm."""

    @classmethod
    def of(cls, roads: RoadGraph, first_edge: Edges, last_edge: Edges, driver: Ints) -> Self:
        ends = summed(*tally(last_edge, driver, power=0.3), len(roads))
        ends += _MAP_ENDS * roads.length_m / roads.length_m.sum()
        zone = _halved(roads.end_xy_m, ends)
        weight = summed(zone, ends, ZONES) + 1e-9
        xy_m = np.column_stack([summed(zone, ends * axis, ZONES) / weight for axis in roads.end_xy_m.T])
        radius_m = np.sqrt(summed(zone, ends * ((roads.end_xy_m - xy_m[zone]) ** 2).sum(axis=1), ZONES) / weight)
        xy_m[weight < 1e-8] = 1e7
        visitors, visits = (summed(*tally(zone[last_edge], driver, power), ZONES) + 1 for power in (0, 0.5))
        shares = np.column_stack([weight, visitors, visits, summed(zone, roads.length_m, ZONES) + 1])
        features = np.column_stack([np.log(shares / shares.mean(axis=0)), np.log((radius_m + 50) / 500)])

        pairs = summed(*tally(zone[first_edge] * ZONES + zone[last_edge], driver, power=0), ZONES**2).reshape(ZONES, -1)
        near = np.exp(-np.linalg.norm(xy_m[:, None] - xy_m, axis=2) / _LIKE_ORIGIN_M)
        pairs = np.einsum("ab,bc->ac", near, pairs + pairs.T)
        usual = pairs.sum(axis=1, keepdims=True) * visitors / visitors.sum()
        return cls(zone, xy_m, radius_m, features, np.log((pairs + 0.5) / (usual + 0.5)))


@dataclass(frozen=True)
class Traffic:
    """Counts of the fleet's trips, by edge, turn and zone. There may be no trips."""

    roads: RoadGraph
    passes: Passes
    driver: Ints
    """Of each trip, as is the next."""
    last_edge: Edges
    driven: Floats
    """By edge."""
    turns: TurnTable
    zones: DestinationZones

    @classmethod
    def of(cls, roads: RoadGraph, trips: Sequence[Trip]) -> Self:
        trips = [trip for trip in trips if len(trip.edges)]
        passes, driver = Passes.of(roads, trips), np.unique([trip.driver for trip in trips], return_inverse=True)[1]
        last_edge, known = np.array([trip.edges[-1] for trip in trips], np.int32), passes.row != NO_OPTION
        driven = summed(*tally(passes.edge, driver[passes.trip]), len(roads))
        taken = summed(*tally(passes.row[known], driver[passes.trip[known]]), int(first_rows(roads)[-1]))
        turns = TurnTable.of_fleet(roads, taken[turn_rows(roads)], driven)
        zones = DestinationZones.of(roads, passes.edge[passes.first], last_edge, driver)
        return cls(roads, passes, driver, last_edge, driven, turns, zones)


def tally(keys: Ints | Edges, driver: Ints, power: float = 0.5) -> tuple[Ints, Floats]:
    """The distinct keys and their counts. Each driver's count is raised to `power`, so that none dominates."""
    drivers = driver.max(initial=0) + 1
    pairs, counts = np.unique(keys.astype(np.int64) * drivers + driver, return_counts=True)
    distinct, which = np.unique(pairs // drivers, return_inverse=True)
    return distinct, summed(which, counts.astype(float) ** power, len(distinct))


def _halved(xy_m: Floats, weight: Floats) -> Ints:
    """Halve the map by weight, across its longer side, until there are `ZONES` parts."""
    zone = np.zeros(len(xy_m), np.int64)
    for level in range(ZONES.bit_length() - 1):
        for number in np.unique(zone):
            inside = np.flatnonzero(zone == number)
            inside = inside[np.argsort(xy_m[inside, xy_m[inside].std(axis=0).argmax()], kind="stable")]
            zone[inside[weight[inside].cumsum() - weight[inside] / 2 > weight[inside].sum() / 2]] += 1 << level
    return zone
