"""Whose trips an incident's traffic is made of.

Where cars are driven one by one, each road and turn carries what the city's traffic gives it. The drivers' own trips
make up as much of that as they can, since only they have a past. The city's routes make up the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from scenarios.records import Bools, Edges, Floats, Ints
from scenarios.roads import RoadGraph

NO_PAST = -1

_CITY_PRIOR = 0.02
_SWEEPS = 12
_SLACK_PER_H = 4.0
# Each route without a past needs forecasts of its own.
_MOST_ROUTES_NEAR, _MOST_ROUTES_FAR = 300, 40


@dataclass(frozen=True)
class Flows:
    """Routes, with their cars an hour."""

    routes: Sequence[Edges]
    per_h: Floats
    past: Ints
    """Which of the drivers' trips each route is, or `NO_PAST`."""

    @classmethod
    def without_past(cls, routes: Sequence[Edges], per_h: Floats) -> Self:
        return cls(routes, per_h, np.full(len(routes), NO_PAST))

    def __getitem__(self, which: Bools | Ints) -> Flows:
        rows = np.arange(len(self.per_h))[which]
        return Flows([self.routes[row] for row in rows.tolist()], self.per_h[rows], self.past[rows])

    def __add__(self, other: Flows) -> Flows:
        return Flows(
            [*self.routes, *other.routes], np.append(self.per_h, other.per_h), np.append(self.past, other.past)
        )

    def scaled(self, factor: float | Floats) -> Flows:
        return replace(self, per_h=self.per_h * factor)

    def sums(self, by_edge: Floats | Bools) -> Floats:
        """Over each route's edges."""
        edges, route_of = self._flat
        return np.bincount(route_of, by_edge[edges], len(self.routes)).astype(float)

    def uses(self, roads: RoadGraph) -> csc_array:
        """How often each route (a row) takes each edge, and then each turn."""
        edges, route_of = self._flat
        turns = roads.turns_along(edges)
        made = np.flatnonzero((turns >= 0) & (np.diff(route_of) == 0))
        cells = np.append(route_of, route_of[made]), np.append(edges, len(roads) + turns[made])
        return csc_array((np.ones(len(cells[0])), cells), (len(self.routes), len(roads) + len(roads.turn_edge)))

    @cached_property
    def _flat(self) -> tuple[Edges, Ints]:
        route_of = np.repeat(np.arange(len(self.routes)), np.array(list(map(len, self.routes)), int))
        return np.concatenate([np.empty(0, np.int32), *self.routes]), route_of


def mix(roads: RoadGraph, through: Flows, local: Flows, drivers: Flows, area: Bools, jam_edge: int) -> Flows:
    """The flows of `through` and `local` traffic on the area, with `drivers` in the place of `local` where they fit.

    Away from the area only the kilometres are kept, which the drivers' trips take over whole.
    """
    drivers = drivers.scaled(_km(roads, local) / (_km(roads, drivers) or 1))
    far = drivers[drivers.sums(area) == 0] + _thinned(through[through.sums(area) == 0], _MOST_ROUTES_FAR, area)
    through, local, drivers = (flows[(flows.sums(area) > 0) & (flows.per_h > 0)] for flows in (through, local, drivers))
    counted = np.flatnonzero(np.append(area, area[roads.turn_from]))
    counted = np.append(counted[counted != jam_edge], jam_edge)  # the last is met exactly
    near = _fitted(roads, drivers + local.scaled(_CITY_PRIOR), local, counted)
    near = near[near.past != NO_PAST] + _thinned(near[near.past == NO_PAST] + through, _MOST_ROUTES_NEAR, area)
    flows = _fitted(roads, near, local + through, counted) + far
    return flows[flows.per_h > 0]


def _km(roads: RoadGraph, flows: Flows) -> float:
    return float(flows.per_h @ flows.sums(roads.length_m)) / 1000


def _fitted(roads: RoadGraph, flows: Flows, like: Flows, counted: Ints) -> Flows:
    """Iterative proportional fitting: the flows nearest to these that load the counted edges and turns like others."""
    uses, per_h = flows.uses(roads)[:, counted], flows.per_h.copy()
    wanted = like.per_h @ like.uses(roads)[:, counted]
    users = [uses.indices[first:last] for first, last in pairwise(uses.indptr)]
    slacks = np.append(np.full(len(counted) - 1, _SLACK_PER_H), 0)
    counts = [count for count in zip(users, wanted.tolist(), slacks.tolist(), strict=True) if len(count[0])]
    for rows, target, slack in counts * _SWEEPS:
        if (total := per_h[rows].sum()) and abs(total - target) > slack:
            per_h[rows] *= min(max(total, target - slack), target + slack) / total
    return replace(flows, per_h=per_h)


def _thinned(flows: Flows, most: int, area: Bools) -> Flows:
    """A sample at even steps through the flow, with routes that cross the area alike side by side."""
    if len(flows.routes) <= most:
        return flows
    order = np.array(sorted(range(len(flows.routes)), key=lambda row: _order(flows.routes[row], area)))
    rows, counts = np.unique(order[at_even_steps(flows.per_h[order], most)], return_counts=True)
    return replace(flows[rows], per_h=flows.per_h.sum() / most * counts)


def at_even_steps(per_h: Floats, count: int) -> Ints:
    """The rows of a systematic sample of the cars."""
    running = per_h.cumsum()
    return np.asarray(np.searchsorted(running, (np.arange(count) + 0.5) * running[-1] / count))


def _order(route: Edges, area: Bools) -> tuple[bytes, bytes]:
    return route[area[route]].tobytes(), route.tobytes()
