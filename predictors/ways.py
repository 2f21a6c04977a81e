"""The fastest ways to a driver's places, worked out when first needed and then kept."""

from typing import Any

import numpy as np

from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads import RoadGraph, routes_from, routes_to


class Ways:
    """Route trees as the rows of tables, a column to an edge. Rows are only added, and a pickle holds none."""

    def __init__(self) -> None:
        self.onward: Edges = np.empty((0, 0), np.int32)
        self.time_s = np.empty((0, 0), np.float32)
        self.length_m = np.empty((0, 0), np.float32)
        self._row_of: dict[int, int] = {}
        self._lengths_from: dict[int, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Ways, ()

    def rows_to(self, roads: RoadGraph, goals: Ints) -> Ints:
        """The row of the ways to each of these edges."""
        return np.array([self._row_to(roads, goal) for goal in goals.tolist()], np.int64)

    def lengths_from(self, roads: RoadGraph, origin: int) -> Floats:
        """The length of the fastest route from `origin` to each edge, both included."""
        if origin not in self._lengths_from:
            self._lengths_from[origin] = routes_from(roads, origin).length_m + roads.length_m[origin]
        return self._lengths_from[origin]

    def _row_to(self, roads: RoadGraph, goal: int) -> int:
        if goal not in self._row_of:
            row = len(self._row_of)
            if row == len(self.onward):
                self.onward, self.time_s, self.length_m = (
                    _with_more_rows(table, len(roads)) for table in (self.onward, self.time_s, self.length_m)
                )
            tree = routes_to(roads, goal)
            self.onward[row], self.time_s[row], self.length_m[row] = tree.towards_root, tree.cost, tree.length_m
            if (across := roads.opposite[goal]) != NO_EDGE:  # the other side of the street is there too
                self.onward[row, across], self.length_m[row, across] = NO_EDGE, 0.0
            self._row_of[goal] = row
        return self._row_of[goal]


def _with_more_rows(table: Any, edges: int) -> Any:
    larger = np.empty((max(32, 2 * len(table)), edges), table.dtype)
    larger.ravel()[: table.size] = table.ravel()
    return larger
