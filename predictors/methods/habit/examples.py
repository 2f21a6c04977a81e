"""Examples to train on: each trip as it looked from the trips before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from predictors.methods.habit.belief import first_belief
from predictors.methods.habit.departure import DepartureFeatures
from predictors.methods.habit.driver_model import HabitModel
from predictors.methods.habit.features import FEATURES
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.motion import speed_and_acceleration
from predictors.methods.habit.network import Examples
from predictors.methods.habit.options import NO_OPTION, Passes
from predictors.methods.habit.policy import TakenRoutes
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.trip_history import PLACE_M, Evidence, TripHistory
from predictors.methods.habit.turn_features import describe_trip
from scenarios.records import Floats, Trip
from scenarios.roads import RoadGraph

_ROUTES_PER_BATCH = 4
_LEAST_EDGES = 8


@dataclass(frozen=True)
class DriverSplit:
    """One driver's trips in order, each with some edges. The fleet must not hold the later ones."""

    earlier: Sequence[Trip]
    later: Sequence[Trip]
    evidence: Evidence

    def routes(self, traffic: Traffic) -> Iterator[TakenRoutes]:
        """The trips between places that the driver had not linked before: only there do costs decide."""
        history, trips = TripHistory(traffic, self.evidence, self.earlier), [*self.earlier, *self.later]
        ends_xy_m = np.array([(trip.start_xy_m, trip.end_xy_m) for trip in trips])
        known, novel = len(self.earlier), list[Trip]()
        for number, trip in enumerate(self.later, known):
            apart_m = np.linalg.norm(ends_xy_m[:known] - ends_xy_m[number], axis=2).max(axis=1)
            if len(trip.edges) >= _LEAST_EDGES and (apart_m > PLACE_M).all():
                novel.append(trip)
            if len(novel) == _ROUTES_PER_BATCH or (novel and trip is self.later[-1]):
                yield TakenRoutes(traffic.roads, traffic.turns, history.turns(), [trip.edges for trip in novel])
                history.add(trips[known : number + 1])
                known, novel = number + 1, []

    def goals(self, traffic: Traffic) -> Iterator[tuple[Examples, Examples | None]]:
        """For each trip, the place that it went to, and the zone if that was somewhere new."""
        history = TripHistory(traffic, self.evidence, self.earlier)
        for trip in self.later:
            features, zone = _departure_features(history, trip), traffic.zones.of_edge[trip.edges[-1]]
            place = int(np.append(np.hypot(*(history.place_xy_m - history.ends_on_map(trip)[0]).T), PLACE_M).argmin())
            is_new = place == len(history.places)
            yield Examples.one(features.of_places, place), Examples.one(features.of_zones, zone) if is_new else None
            history.add([trip])

    def models(self, fleet: Fleet) -> Iterator[tuple[HabitModel, Trip]]:
        """Each trip with the model before it, which takes the trip in when the next is asked for."""
        model = HabitModel(fleet, self.evidence, self.earlier)
        for trip in self.later:
            yield model, trip
            if trip is not self.later[-1]:
                model.add([trip])


def turn_examples(model: HabitModel, trip: Trip) -> Examples:
    context = _departure_features(model.history, trip).context(model.fleet.networks)
    passes, fleet = Passes.of(model.roads, [trip]), model.fleet.tables
    first = fleet.first_row[passes.edge]
    sizes, known = fleet.first_row[passes.edge + 1] - first, passes.row != NO_OPTION
    motions = _motions(model.roads, trip)
    features = np.empty((sizes.sum(), FEATURES), np.float32)
    describe_trip(
        fleet, model.tables, context, model.search_buffers(), first_belief(context), passes.edge, motions, features
    )
    weights = np.log(2 + fleet.traffic[passes.edge] + model.tables.driven[passes.edge])
    return Examples(features[np.repeat(known, sizes)], sizes[known], (passes.row - first)[known], weights[known])


def _departure_features(history: TripHistory, trip: Trip) -> DepartureFeatures:
    return DepartureFeatures.of(history, trip.departure, trip.start_s, trip.start_xy_m)


def _motions(roads: RoadGraph, trip: Trip) -> Floats:
    """Each edge's end as seen from the first fix on that edge, or on one of the few before it."""
    steps = np.arange(len(trip.edges))
    seen_from = np.maximum(steps - np.random.default_rng(len(trip.fixes)).choice([0, 0, 1, 2, 4, 6], len(steps)), 0)
    edges, end_m = trip.edges[seen_from], roads.length_m[trip.edges].cumsum()
    fix = np.minimum(trip.fixes.time_s.searchsorted(trip.entered_s[seen_from]), len(trip.fixes) - 1)
    to_go_m = end_m - end_m[seen_from] + roads.length_m[edges] - roads.offsets_along(edges, trip.fixes.xy_m[fix])
    return np.column_stack([to_go_m, [speed_and_acceleration(trip.fixes, at) for at in fix]])
