"""The closest-match predictor of Froehlich and Krumm (2008)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

from predictors.contract import Progress
from predictors.methods.route_hmm.closest_match import LineDistances, Lines
from predictors.methods.route_hmm.routes import Routes
from predictors.methods.route_hmm.whole_routes import WholeRoutePredictor
from scenarios.records import Ints, Trip
from scenarios.roads import RoadGraph


@dataclass
class RouteGroups:
    """The driven routes, and the line that each of them repeats."""

    lines: Lines = field(default_factory=Lines)
    routes: Routes = field(default_factory=Routes)
    line_of_route: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class FroehlichKrumm(WholeRoutePredictor[RouteGroups]):
    """The trip is taken to repeat the past route that lies closest to its fixes so far."""

    merge_m: NonNegativeFloat = 80.0
    """Trips that are less than this apart on average are one route."""
    tie_m: NonNegativeFloat = 15.0
    """Routes within this of the closest share the forecast, or GNSS noise would choose among those on one road."""

    def untrained(self, seed: int) -> RouteGroups:
        return RouteGroups()

    def train(self, learned: RouteGroups, roads: RoadGraph, trips: Sequence[Trip]) -> RouteGroups:
        matched = [trip for trip in trips if len(trip.edges)]
        for trip, route in zip(matched, learned.routes.add(roads, [t.edges for t in matched]), strict=True):
            if route == len(learned.line_of_route):
                learned.line_of_route.append(learned.lines.place(trip.fixes.xy_m, self.merge_m))
        return learned

    def start_search(self, learned: RouteGroups, roads: RoadGraph, now: Progress) -> tuple[Routes, Any]:
        distances = LineDistances(learned.lines, now.start_xy_m, self.tie_m)
        return learned.routes, (distances, np.array(learned.line_of_route, np.int64))

    def pick(self, search: tuple[LineDistances, Ints], roads: RoadGraph, now: Progress) -> Ints:
        comparison, line_of_route = search
        distance_m = comparison.extend(now.fixes.xy_m[now.seen :])[line_of_route]
        return np.flatnonzero(distance_m <= distance_m.min(initial=np.inf) + self.tie_m)
