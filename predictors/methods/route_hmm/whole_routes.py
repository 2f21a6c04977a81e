"""What methods share that pick whole routes from a training set."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from predictors.composition import DestinationPredictor, DriverModel, TripState
from predictors.contract import Destinations, Forecast, Past, Progress
from predictors.methods.route_hmm.extension import reverse
from predictors.methods.route_hmm.routes import Routes
from predictors.routes.history import History
from scenarios.records import NO_EDGE, Floats, Ints, Trip
from scenarios.roads import RoadGraph


@dataclass(slots=True)
class _RouteSearchState:
    search: Any
    routes: Routes
    place_of_route: Ints
    chances: Floats


@dataclass(frozen=True, kw_only=True)
class WholeRoutePredictor[Learned](DestinationPredictor[Learned]):
    """The picked routes are the forecast. A car that can follow none of them takes the trails to where they end."""

    same_start: bool = False
    """If some of the picked routes began where this trip did, drop those that only passed by."""

    @abstractmethod
    def untrained(self, seed: int) -> Learned: ...

    @abstractmethod
    def train(self, learned: Learned, roads: RoadGraph, trips: Sequence[Trip]) -> Learned:
        """Add trips to the training set, in place."""

    @abstractmethod
    def start_search(self, learned: Learned, roads: RoadGraph, now: Progress) -> tuple[Routes, Any]:
        """The routes that this trip is compared with, and what `pick` remembers during it."""

    @abstractmethod
    def pick(self, search: Any, roads: RoadGraph, now: Progress) -> Ints:
        """The routes that the trip is taken to be one of. There may be none."""

    def predicted(self, routes: Routes, search: Any, roads: RoadGraph, now: Progress) -> Ints:
        picked = self.pick(search, roads, now)
        return routes.begun_near(roads, picked, int(now.edges[0]), self.radius_m) if self.same_start else picked

    def fit_destinations(self, history: History) -> Learned:
        # Routes do not depend on places, so `fit` and `learn` keep one training set across refits.
        return self.untrained(history.seed)

    def fit(self, past: Past) -> DriverModel[Learned]:
        model = super().fit(past)
        return replace(model, learned=self.train(model.learned, past.roads, past.trips))

    def learn(self, model: DriverModel[Learned], past: Past) -> DriverModel[Learned]:
        if len(past.trips) != len(model.history.trips) + 1:
            return self.fit(past)
        return replace(super().learn(model, past), learned=self.train(model.learned, past.roads, past.trips[-1:]))

    def start(self, model: DriverModel[Learned], now: Progress) -> TripState:
        state, history = super().start(model, now), model.history
        routes, search = self.start_search(model.learned, history.roads, now)
        place_of_route = _place_of_end(history)[routes.last_edges(np.arange(len(routes)))]
        state.memory = _RouteSearchState(search, routes, place_of_route, np.zeros(history.size - 1))
        return state

    def chances(self, learned: Learned, state: TripState, now: Progress) -> Floats:
        memory: _RouteSearchState = state.memory
        return memory.chances

    def forecast(self, model: DriverModel[Learned], state: TripState, now: Progress) -> Forecast:
        history = model.history
        memory: _RouteSearchState = state.memory
        picked = self.predicted(memory.routes, memory.search, history.roads, now)
        followed, paths, shares = memory.routes.ahead(history.roads, picked, now.edge)
        if len(likely := followed if paths else picked):
            by_place = np.bincount(memory.place_of_route[likely], memory.routes.shares(likely), history.size)
            memory.chances = by_place[:-1].astype(float)
        if not paths:
            return super().forecast(model, state, now)
        return Forecast(paths, shares, Destinations(history.places.xy_m, memory.chances))


def _place_of_end(history: History) -> Ints:
    """The place at each edge where a route may end, as an index into a table of `history.size`."""
    last = history.trails.last_edge
    matched = np.flatnonzero(last != NO_EDGE)
    first = np.array([history.trips[trip].edges[0] for trip in matched.tolist()], np.int64)
    place = np.full(len(history.roads), history.size - 1)
    place[reverse(history.roads, first)] = history.origins[matched] % history.size
    place[last[matched]] = history.destinations[matched] % history.size
    return place
