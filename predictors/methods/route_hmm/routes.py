"""The distinct routes of a training set, each with its weight."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from scenarios.records import NO_EDGE, Bools, Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

_LEAST_BRANCH_SHARE = 0.01


@dataclass
class Routes:
    """Route `r` is `edges[start[r]:start[r + 1]]`."""

    edges: Edges = field(default_factory=lambda: np.empty(0, np.int32))
    leads_on: Bools = field(default_factory=lambda: np.empty(0, np.bool_))
    """Whether a car can turn from each of `edges` into its route's next one."""
    start: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    driven: Floats = field(default_factory=lambda: np.empty(0))
    """The part of `weights` that comes from trips, the rest being added routes."""
    _number: dict[bytes, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, route: int) -> Edges:
        return self.edges[self.start[route] : self.start[route + 1]]

    def add(self, roads: RoadGraph, routes: Iterable[Edges], added_at: float | None = None) -> list[int]:
        """Count routes as driven once, or as added at this weight. Returns the numbers of those that are not empty."""
        counted, new = [], []
        for route in filter(len, routes):
            if (key := route.astype(np.int32, copy=False).tobytes()) not in self._number:
                self._number[key] = len(self._number)
                new.append(route)
            counted.append(self._number[key])
        if new:
            edges = np.concatenate(new, dtype=np.int32)
            ends = np.cumsum([len(route) for route in new])
            leads_on = np.append(roads.turns_along(edges) >= 0, False)
            leads_on[ends - 1] = False
            self.start = np.append(self.start, len(self.edges) + ends)
            self.edges, self.leads_on = np.append(self.edges, edges), np.append(self.leads_on, leads_on)
            self.weights, self.driven = (np.append(each, np.zeros(len(new))) for each in (self.weights, self.driven))
        np.add.at(self.weights, counted, added_at or 1.0)
        np.add.at(self.driven, counted, added_at is None)
        return counted

    def last_edges(self, routes: Ints) -> Edges:
        return self.edges[self.start[routes + 1] - 1]

    def begun_near(self, roads: RoadGraph, routes: Ints, edge: int, radius_m: float) -> Ints:
        """Those of `routes` whose first edge ends near where `edge` does, or all of them if none does."""
        near: Ints = _begun_near(roads.end_xy_m, self.edges, self.start, routes, edge, float(radius_m))
        return near if len(near) else routes

    def shares(self, routes: Ints) -> Floats:
        """How these routes share a forecast. However many were added, together they count for at most one trip."""
        shares: Floats = _shares(self.weights, self.driven, routes)
        return shares

    def ahead(self, roads: RoadGraph, routes: Ints, edge: int) -> tuple[Ints, list[Edges], Floats]:
        """Those of `routes` that a car on `edge` can follow, and the paths that they make, with their shares.

        Routes that hold the edge itself come before those that only pass the junction at its end.
        """
        turns = slice(roads.turn_start[edge], roads.turn_start[edge + 1])
        exits = roads.turn_edge[turns][~roads.turn_is_u[turns]]
        followed, flat, ends, shares = _ahead(
            self.edges, self.leads_on, self.start, self.weights, self.driven, routes, edge, exits
        )
        bounds = ends.tolist()
        return followed, [flat[first:last] for first, last in zip([0, *bounds], bounds, strict=False)], shares


@compiled()
def _begun_near(end_xy_m: Floats, edges: Edges, start: Ints, routes: Ints, edge: int, radius_m: float) -> Ints:
    apart_m = end_xy_m[edges[start[routes]]] - end_xy_m[edge]
    near: Ints = routes[np.hypot(apart_m[:, 0], apart_m[:, 1]) <= radius_m]
    return near


@compiled()
def _shares(weights: Floats, driven: Floats, routes: Ints) -> Floats:
    added = np.maximum(weights[routes] - driven[routes], 0.0)
    shares: Floats = driven[routes] + added / max(added.sum(), 1.0)
    return shares / float(shares.sum() * (1 + 1e-12))  # rounding must not lift the sum over 1


@compiled()
def _ahead(
    edges: Edges, leads_on: Bools, start: Ints, weights: Floats, driven: Floats, routes: Ints, edge: int, exits: Edges
) -> tuple[Ints, Edges, Ints, Floats]:
    # The rest of each route is edges[first:last].
    first, last = np.full(len(routes), -1), np.full(len(routes), -1)
    for joining in (False, True):
        for index, route in enumerate(routes):
            for row in range(start[route], start[route + 1]):
                if edges[row] in exits if joining else edges[row] == edge:
                    first[index] = row if joining else row + 1
                    end = row
                    while leads_on[end]:
                        end += 1
                    last[index] = end + 1
                    break
        if (first >= 0).any():
            break
    kept = first >= 0
    flat, ends, merged = _merge(edges, first[kept], last[kept], _shares(weights, driven, routes[kept]), edge)
    return routes[kept], flat, ends, merged


@compiled()
def _merge(edges: Edges, first: Ints, last: Ints, shares: Floats, edge: int) -> tuple[Edges, Ints, Floats]:
    # Hundreds of routes make few paths: equal ones become one, and a rare branch ends where it branches off.
    flat, ends, merged = [edge][:0], [0][:0], [0.0][:0]
    groups = [(np.arange(len(first)), 0)]
    while groups and len(first):
        group, depth = groups.pop()
        if len(group) == 1:
            depth = last[group[0]] - first[group[0]]
        following = _next_edges(edges, first, last, group, depth)
        while following.min() == following.max() != NO_EDGE:
            depth += 1
            following = _next_edges(edges, first, last, group, depth)
        ending, rest = 0.0, group
        while len(rest):
            same = following == following[0]
            share = shares[rest[same]].sum()
            if following[0] != NO_EDGE and share >= _LEAST_BRANCH_SHARE:
                groups.append((rest[same], depth + 1))
            else:
                ending += share
            rest, following = rest[~same], following[~same]
        if ending > 0:
            flat.append(edge)
            for row in range(first[group[0]], first[group[0]] + depth):
                flat.append(int(edges[row]) + 0)
            ends.append(len(flat))
            merged.append(ending)
    return np.array(flat, np.int32), np.array(ends), np.array(merged)


@compiled()
def _next_edges(edges: Edges, first: Ints, last: Ints, group: Ints, depth: int) -> Edges:
    following = np.full(len(group), NO_EDGE, np.int32)
    for index, member in enumerate(group):
        if first[member] + depth < last[member]:
            following[index] = edges[first[member] + depth]
    return following
