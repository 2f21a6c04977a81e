"""What a car can do at the end of an edge: take one of its turns, or stop. Tables have a row for each option."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from predictors.methods.habit.network import Singles
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph, routes_to

Bytes = NDArray[np.uint8]
"""Chances, each kept as 255 times its square root."""

NO_OPTION = -1
_REGRET_S = 65.0
_SLIP = 0.004
_MAP_PASSES = 1.5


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
        counts = np.array([len(trip.edges) for trip in trips], np.int64)
        edges = np.concatenate([*(trip.edges for trip in trips), [0]]).astype(np.int32)
        turns, edges, last = roads.turns_along(edges), edges[:-1], counts.cumsum() - 1
        turns[last] = roads.turn_start[edges[last] + 1]
        rows = np.where(turns < 0, NO_OPTION, turns + edges)
        return cls(np.repeat(np.arange(len(trips)), counts), edges, rows, last + 1 - counts)

    def then(self, later: "Passes") -> Self:
        trip = np.append(self.trip, later.trip + len(self.first))
        first = np.append(self.first, later.first + len(self.edge))
        return type(self)(trip, np.append(self.edge, later.edge), np.append(self.row, later.row), first)

    def last(self, trips: int) -> Self:
        if (dropped := len(self.first) - trips) <= 0:
            return self
        cut = self.first[dropped]
        return type(self)(self.trip[cut:] - dropped, self.edge[cut:], self.row[cut:], self.first[dropped:] - cut)


def summed(keys: Ints | Edges, weights: Floats, size: int) -> Floats:
    """The weights by key, as floats even if there are none."""
    return np.bincount(keys, weights, size).astype(float, copy=False)


@lru_cache(maxsize=2)
def first_rows(roads: RoadGraph) -> Ints:
    return roads.turn_start + np.arange(len(roads) + 1)


@lru_cache(maxsize=2)
def most_options(roads: RoadGraph) -> int:
    return int(np.diff(first_rows(roads)).max())


@lru_cache(maxsize=2)
def road_features(roads: RoadGraph) -> Singles:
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


class Costs(NamedTuple):
    """What a driver takes each edge and each turn to cost."""

    edge_s: Floats
    turn_s: Floats


def rarity(roads: RoadGraph, taken: Floats) -> Floats:
    """From how often each option was taken: for each turn, the log of how much rarer it is than going on at all."""
    of_turn = taken[np.arange(len(roads.turn_from)) + roads.turn_from]
    return np.asarray(np.log((np.bincount(roads.turn_from, of_turn)[roads.turn_from] + 1) / (of_turn + 1)))


def steering(roads: RoadGraph, costs: Costs, goals: Ints, stopping: Floats, taken: Floats) -> Bytes:
    """The chance of each option for a car bound for `goals`, which stops on each edge with the chance `stopping`.

    A turn is less likely the more time it loses. Where trips with that goal have `taken` options, they prevail.
    """
    onward_s = routes_to(roads, goals.tolist(), costs.edge_s, costs.turn_s).cost
    regret = ((np.minimum(onward_s, 1e6) + costs.edge_s)[roads.turn_edge] + costs.turn_s) / _REGRET_S
    column: Bytes = _steer(roads.turn_start, regret, stopping, taken)
    return column


@njit(cache=True)
def _steer(turn_start: Ints, regret: Floats, stopping: Floats, taken: Floats) -> Bytes:
    column, odds = np.empty(len(taken), np.uint8), np.empty(len(regret))
    for edge in range(len(stopping)):
        first, last = turn_start[edge], turn_start[edge + 1]
        least, total, passes = np.inf, 0.0, taken[last + edge] + _MAP_PASSES
        for turn in range(first, last):
            least = min(least, regret[turn])
            passes += taken[turn + edge]
        for turn in range(first, last):
            # A heavier tail than an exponential's: drivers do make long detours.
            root = 1 + regret[turn] - least
            odds[turn] = 1 / (root * root * root * root) + _SLIP
            total += odds[turn]
        for turn in range(first, last + 1):
            chance = stopping[edge] if turn == last else (1 - stopping[edge]) * odds[turn] / total
            column[turn + edge] = max(int(255 * np.sqrt((taken[turn + edge] + _MAP_PASSES * chance) / passes)), 3)
    return column
