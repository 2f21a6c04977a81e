"""The ways to and from a driver's places, worked out when first needed and then kept. A pickle holds none of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scenarios.records import NO_EDGE, Floats, Ints
from scenarios.roads import RoadGraph, RouteTree, routes_from, routes_to


def _to_either_side(roads: RoadGraph, goal: int, edge_s: Floats | None = None) -> RouteTree:
    return routes_to(roads, [edge for edge in (goal, roads.opposite[goal]) if edge != NO_EDGE], edge_s)


class FastestWays:
    """A memo of route trees on one map."""

    def __init__(self) -> None:
        self._to: dict[int, RouteTree] = {}
        self._lengths_from: dict[int, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return FastestWays, ()

    def to(self, roads: RoadGraph, goal: int) -> RouteTree:
        if goal not in self._to:
            self._to[goal] = _to_either_side(roads, goal)
        return self._to[goal]

    def lengths_from(self, roads: RoadGraph, origin: int) -> Floats:
        """The length of the fastest route from `origin` to each edge, both included."""
        if origin not in self._lengths_from:
            self._lengths_from[origin] = routes_from(roads, origin).length_m + roads.length_m[origin]
        return self._lengths_from[origin]


class FamiliarWays:
    """The best ways for a driver to whom roads that they have driven seem shorter. Each goal has a row."""

    def __init__(self, edge_s: Floats, trips: int) -> None:
        self.edge_s, self.trips = edge_s, trips
        self.cost_s = np.empty((0, len(edge_s)), np.float32)
        self._rows: dict[int, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return FamiliarWays, (self.edge_s, self.trips)

    def rows(self, roads: RoadGraph, goals: Sequence[int]) -> Ints:
        for goal in goals:
            if goal not in self._rows:
                if (row := len(self._rows)) == len(self.cost_s):
                    self.cost_s = np.resize(self.cost_s, (row + len(goals), len(roads)))
                self._rows[goal], self.cost_s[row] = row, _to_either_side(roads, goal, self.edge_s).cost
        return np.array([self._rows[goal] for goal in goals], np.int64)
