"""A destination model and the route model together make a predictor."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from predictors.contract import Destinations, Forecast, Past, Predictor, Progress
from predictors.paths import by_the_map
from predictors.routes.history import History
from predictors.routes.places import Places, cluster_places, trip_ends
from predictors.routes.route_model import RouteModel, RouteTables
from predictors.routes.trails import FleetTrails, Rows, Trails, period
from predictors.routes.ways import FamiliarWays, FastestWays
from predictors.settings import CheckedSettings, Share
from scenarios.records import Floats, Trip
from scenarios.roads import RoadGraph, RouteTree
from scenarios.runtime.compiling import compiled

_DAY_S = 86_400
_OTHER_ORIGINS = 0.2
"""What a trail to the same place from another origin counts for."""
# The most that a road's time shrinks as the driver, and the fleet, come to use it.
_OWN_DISCOUNT, _FLEET_DISCOUNT = 0.6, 0.2
_HALF_FAMILIAR_PASSES = 3.0


@dataclass(frozen=True, slots=True)
class DriverModel[Learned]:
    """The model of one driver."""

    history: History
    learned: Learned
    fitted_trips: int
    """How many trips there were when the places and `learned` were last fitted."""
    ends_xy_m: Floats
    fleet: FleetTrails | None
    familiar: FamiliarWays
    fastest: FastestWays


@dataclass(slots=True)
class TripState:
    """The state of one trip."""

    history: History
    origin: int
    """The place where it began, or `NOWHERE`."""
    pheromone: Floats
    """Of each past trip, after evaporation and the time filter."""
    rows: Rows
    routes: RouteModel
    ways: FastestWays
    memory: Any = None
    """The destination model's own, from `start_destinations`."""

    def way_to(self, place: int) -> RouteTree:
        return self.ways.to(self.history.roads, self.history.arrival_edges[place])


@dataclass(frozen=True, kw_only=True)
class DestinationPredictor[Learned](CheckedSettings, Predictor[DriverModel[Learned], TripState]):
    """Subclass this with `fit_destinations` and `chances`; the routes then come from pheromone trails.

    `predictors.route_model` gives their order.
    """

    radius_m: Annotated[float, Field(ge=1)] = 200.0
    min_points: PositiveInt = 2
    evaporation: Share = 0.0001
    other_times: Share = 0.1
    """The weight of trails laid in another time band, or on the other kind of day."""
    fleet: bool = False
    fastest: bool = True
    """Where no trail leads to a place, expect a plausible way there."""
    reweight: bool = False
    """Update the chances of the places by the turns taken so far."""
    refit_days: NonNegativeFloat = 0.0
    """How long the places and the destination model are kept. Trails take in every trip at once."""

    def find_places(self, ends_xy_m: Floats, past: Past) -> Places:
        """Cluster the ends of the trips, which come as `trip_ends` gives them. There may be none."""
        return cluster_places(ends_xy_m, self.radius_m, self.min_points)

    @abstractmethod
    def fit_destinations(self, history: History) -> Learned:
        """Learn where the driver goes. There may be no trips, and no places."""

    def learn_destinations(self, learned: Learned, history: History) -> Learned:
        """Take in `history.trips[-1]` between two refits, while the places stay as they are."""
        return learned

    def start_destinations(self, learned: Learned, state: TripState, now: Progress) -> Any:
        """What to keep in `state.memory` for this trip. Like `chances`, it is called only if there are places."""
        return None

    @abstractmethod
    def chances(self, learned: Learned, state: TripState, now: Progress) -> Floats:
        """The chance of each place, at every forecast. What they leave of 1 is the chance of somewhere new."""

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> Any:
        return FleetTrails.lay(roads, trips) if self.fleet else None

    def fit(self, past: Past) -> DriverModel[Learned]:
        return self._refit(past, trip_ends(past.trips), Trails().extended(past.roads, past.trips), None)

    def learn(self, model: DriverModel[Learned], past: Past) -> DriverModel[Learned]:
        known = model.history
        if len(past.trips) != len(known.trips) + 1:
            return self.fit(past)
        ends_xy_m = np.concatenate([model.ends_xy_m, trip_ends(past.trips[-1:])])
        trails = known.trails.extended(past.roads, past.trips[-1:])
        # A short history is refitted whenever it has doubled, or a new driver would wait a week for a first model.
        if len(past.trips) >= 2 * model.fitted_trips or not self.refit_days or self._is_stale(model, past):
            return self._refit(past, ends_xy_m, trails, model)
        history = _history(past, known.places, ends_xy_m, trails)
        learned = self.learn_destinations(model.learned, history)
        return replace(model, history=history, learned=learned, ends_xy_m=ends_xy_m)

    def start(self, model: DriverModel[Learned], now: Progress) -> TripState:
        history, trails = model.history, model.history.trails
        origin = int(history.places.locate(now.start_xy_m)[0])
        on_time = trails.period == period(now.departure)
        # Never quite zero, so that other times are the fallback where this time has no trail.
        pheromone = trails.pheromone(self.evaporation) * np.where(on_time, 1.0, max(self.other_times, 1e-6))
        rows = trails.rows(history.roads)
        routes = RouteModel(self._route_tables(model, origin, pheromone, rows))
        state = TripState(history, origin, pheromone, rows, routes, model.fastest)
        if len(history.places):
            state.memory = self.start_destinations(model.learned, state, now)
        return state

    def forecast(self, model: DriverModel[Learned], state: TripState, now: Progress) -> Forecast:
        history = model.history
        weights = np.zeros(history.size)
        if len(weights) > 1:
            weights[:-1] = self.chances(model.learned, state, now)
        _complete(weights)
        if self.reweight:
            weights = state.routes.reweighted(now.edges, weights)
        return Forecast(*state.routes.paths(now.edges, weights), Destinations(history.places.xy_m, weights[:-1]))

    def _route_tables(self, model: DriverModel[Learned], origin: int, pheromone: Floats, rows: Rows) -> RouteTables:
        history, ways = model.history, model.familiar
        roads, trails = history.roads, history.trails
        trips = pheromone * np.maximum(trails.length_m, 1.0)  # a long trip tells as much as a short one
        from_here = history.began_at(origin)
        by_origin = trips * np.where(from_here, 1, _OTHER_ORIGINS)
        to_place = trails.maps(rows, by_origin, history.destinations, history.size)
        to_place[:, -1:] = trails.maps(rows, trips, history.destinations, 1)
        way_of = ways.rows(roads, history.arrival_edges if self.fastest else [])
        return RouteTables(
            roads.turn_start, roads.turn_edge, roads.travel_s, rows.first, to_place,
            model.fleet.chances if model.fleet else np.empty(0),
            by_the_map(roads), way_of, ways.cost_s, ways.edge_s, roads.turn_delay_s,
        )  # fmt: skip

    def _is_stale(self, model: DriverModel[Learned], past: Past) -> bool:
        return past.trips[-1].end_s - past.trips[model.fitted_trips - 1].end_s >= self.refit_days * _DAY_S

    def _refit(
        self, past: Past, ends_xy_m: Floats, trails: Trails, old: DriverModel[Learned] | None
    ) -> DriverModel[Learned]:
        history = _history(past, self.find_places(ends_xy_m, past), ends_xy_m, trails)
        fleet = past.fleet if isinstance(past.fleet, FleetTrails) and self.fleet else None
        # Searching the map anew is dear, so it waits until the history has doubled.
        trips = 1 << len(past.trips).bit_length() >> 1
        familiar = old.familiar if old and old.familiar.trips == trips else _familiar_ways(history, trips, fleet)
        learned, fastest = self.fit_destinations(history), old.fastest if old else FastestWays()
        return DriverModel(history, learned, len(past.trips), ends_xy_m, fleet, familiar, fastest)


def _familiar_ways(history: History, trips: int, fleet: FleetTrails | None) -> FamiliarWays:
    roads, passes = history.roads, history.trails.passes(history.roads, trips)
    passes += 0.5 * np.append(passes, 0)[roads.opposite]
    edge_s = roads.travel_s * (1 - _OWN_DISCOUNT * passes / (passes + _HALF_FAMILIAR_PASSES))
    if fleet:
        edge_s *= 1 - _FLEET_DISCOUNT * fleet.passes / (fleet.passes + fleet.passes.mean() + 1)
    return FamiliarWays(edge_s, trips)


def _history(past: Past, places: Places, ends_xy_m: Floats, trails: Trails) -> History:
    origins, destinations = places.locate(ends_xy_m).reshape(-1, 2).T.copy()
    return History(past.roads, tuple(past.trips), places, origins, destinations, trails, past.seed)


@compiled()
def _complete(weights: Floats) -> None:
    """Give somewhere new, the last entry, what the places leave."""
    total = weights.sum()
    if not (total <= 1.001 and weights.min() >= 0):
        raise ValueError("the chances of the places must not be negative or NaN, and must sum to at most 1")
    weights /= max(1.0, total * (1 + 1e-14))
    weights[-1] = max(0.0, 1 - total)
