"""What a car can do at the end of an edge: take one of its turns, or stop. Tables have a row for each option."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from predictors.paths import first_rows
from predictors.routes.trails import turns_taken
from scenarios.records import Edges, Floats, Floats32, Ints, Trip
from scenarios.roads import RoadGraph

QuantisedChances = NDArray[np.uint8]
"""Chances, each kept as 255 times its square root."""

NO_OPTION = -1


@dataclass(frozen=True)
class Passes:
    """The edges of some trips end to end, and the option taken on each; `NO_OPTION` before a gap."""

    trip: Ints
    edge: Edges
    row: Ints
    first: Ints
    """Where each trip begins. None may be without edges."""

    @classmethod
    def of(cls, roads: RoadGraph, trips: Sequence[Trip]) -> Self:
        trip, edges, turns = turns_taken(roads, trips)
        return cls(trip, edges, np.where(turns < 0, NO_OPTION, turns + edges), trip.searchsorted(np.arange(len(trips))))

    def then(self, later: Passes) -> Self:
        trip = np.append(self.trip, later.trip + len(self.first))
        first = np.append(self.first, later.first + len(self.edge))
        return type(self)(trip, np.append(self.edge, later.edge), np.append(self.row, later.row), first)

    def last(self, trips: int) -> Self:
        if (dropped := len(self.first) - trips) <= 0:
            return self
        cut = self.first[dropped]
        return type(self)(self.trip[cut:] - dropped, self.edge[cut:], self.row[cut:], self.first[dropped:] - cut)


def turn_rows(roads: RoadGraph) -> Ints:
    """The row of each turn."""
    return np.arange(len(roads.turn_from)) + roads.turn_from


def summed(keys: Ints | Edges, weights: Floats, size: int) -> Floats:
    """The weights by key, as floats even if there are none."""
    return np.bincount(keys, weights, size).astype(float, copy=False)


@lru_cache(maxsize=2)
def road_features(roads: RoadGraph) -> Floats32:
    """What the map says of each option. Left and right are alike, since traffic may keep to either."""
    left, entered, bend = roads.turn_from, roads.turn_edge, np.abs(roads.turn_angle_deg) / 90
    ways_on = np.bincount(left, ~roads.turn_is_u, len(roads))
    of_turn = [
        roads.turn_is_u,
        np.minimum(bend, 1.5),
        (roads.street[left] == roads.street[entered]) & (roads.street[left] != ""),
        (roads.road_class[entered] - roads.road_class[left]) / 2,
        np.log(roads.speed_mps[entered] / roads.speed_mps[left]),
        ways_on[entered] == 0,
    ]
    of_edge = [roads.road_class / 3 - 1, np.log1p(roads.length_m / 20) - 2, roads.ends_at_signal, ways_on / 2 - 1]
    turning = np.column_stack([np.zeros(len(left)), *of_turn])
    options = np.insert(turning, roads.turn_start[1:], np.eye(turning.shape[1])[0], axis=0)
    shared = np.repeat(np.column_stack(of_edge), np.diff(first_rows(roads)), axis=0)
    return np.hstack([options, shared]).astype(np.float32)
