"""The whole-route HMM as a predictor: its training set, its periods of the day and its online correction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from predictors.contract import Progress
from predictors.methods.hidden_markov import Viterbi
from predictors.methods.route_hmm.extension import Extension
from predictors.methods.route_hmm.route_sets import RouteSets, junctions_of
from predictors.methods.route_hmm.routes import Routes
from predictors.methods.route_hmm.whole_routes import WholeRoutePredictor
from predictors.settings import Positive, Share
from scenarios.records import Ints, Trip
from scenarios.roads import RoadGraph

_PEAK_HOURS = (7, 8, 17, 18)
_OFF_PEAK, _PEAK = 0, 1


@dataclass
class TrainingSet:
    """The routes and their HMM, off-peak and at the peak. Without the split, only the first of each is used."""

    extension: Extension
    routes: tuple[Routes, Routes] = field(default_factory=lambda: (Routes(), Routes()))
    estimated: dict[int, RouteSets] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RouteHmm(WholeRoutePredictor[TrainingSet]):
    """A hidden Markov model that predicts whole routes from the junctions passed."""

    extension_weight: Share = 0.2
    """What an added route counts for beside a driven one. At 0, none is added."""
    clusters: PositiveInt = 5
    most_ends: Annotated[int, Field(ge=2, le=300)] = 32
    """How many trip ends the added routes join. Their number grows with the square of this."""
    smoothing: Positive = 1.0
    peak_split: bool = False
    online_correction: bool = True

    def untrained(self, seed: int) -> TrainingSet:
        return TrainingSet(Extension(self.clusters, self.most_ends, seed))

    def train(self, learned: TrainingSet, roads: RoadGraph, trips: Sequence[Trip]) -> TrainingSet:
        if learned.estimated and not self.online_correction:
            return learned
        counted = [routes.weights.sum() for routes in learned.routes]
        for period, routes in enumerate(learned.routes):
            routes.add(roads, [trip.edges for trip in trips if self._period(trip.departure) == period])
        self.extend(learned, roads, trips)
        for period, routes in enumerate(learned.routes):
            if len(routes) and (period not in learned.estimated or routes.weights.sum() > counted[period]):
                learned.estimated[period] = RouteSets.estimate(roads, routes, self.smoothing)
        return learned

    def extend(self, learned: TrainingSet, roads: RoadGraph, trips: Sequence[Trip]) -> None:
        """Join these trips' ends to the others: by the fastest routes at the peak, and by the shortest off it."""
        if self.extension_weight:
            fastest, shortest = learned.extension.grow(roads, [trip.edges for trip in trips])
            learned.routes[_PEAK if self.peak_split else _OFF_PEAK].add(roads, fastest, self.extension_weight)
            learned.routes[_OFF_PEAK].add(roads, shortest, self.extension_weight)

    def start_search(self, learned: TrainingSet, roads: RoadGraph, now: Progress) -> tuple[Routes, Any]:
        if not learned.estimated:
            return learned.routes[_OFF_PEAK], None
        period = self._period(now.departure)
        if period not in learned.estimated:
            (period,) = learned.estimated
        sets = learned.estimated[period]
        return learned.routes[period], (sets, Viterbi(sets.hmm))

    def pick(self, search: tuple[RouteSets, Viterbi] | None, roads: RoadGraph, now: Progress) -> Ints:
        if search is None:
            return np.empty(0, np.int64)
        sets, viterbi = search
        return sets.likely_routes(viterbi, junctions_of(roads, now.edges), now.edge)

    def _period(self, departure: datetime) -> int:
        return _PEAK if self.peak_split and departure.hour in _PEAK_HOURS else _OFF_PEAK
