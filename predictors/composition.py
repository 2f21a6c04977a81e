"""A destination model and the route model together make a predictor."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numba import njit

from predictors.contract import Destinations, Forecast, Past, Predictor, Progress
from predictors.history import History
from predictors.limits import check_range, check_switch
from predictors.paths import NO_ROW, Choices, expand
from predictors.places import NOWHERE, Places, cluster_places, trip_ends
from predictors.trails import FleetTrails, Rows, Trails, period
from predictors.ways import Ways
from scenarios.records import Floats, Ints, Trip
from scenarios.roads import RoadGraph, RouteTree

Learned = TypeVar("Learned")

_DAY_S = 86_400
_RECENT_EDGES = 8
_LEAST_PROGRESS = 0.7


@dataclass(frozen=True, slots=True)
class Habits(Generic[Learned]):
    """The model of one driver."""

    history: History
    learned: Learned
    fitted_trips: int
    """How many trips there were when the places and `learned` were last fitted."""
    ends_xy_m: Floats
    fleet: FleetTrails | None
    ways: Ways


@dataclass(slots=True)
class Outing:
    """The state of one trip."""

    history: History
    origin: int
    """The place where it began, or `NOWHERE`."""
    pheromone: Floats
    """Of each past trip, after evaporation and the time filter."""
    rows: Rows
    choices: Choices
    ways: Ways
    memory: Any = None
    """The destination model's own, from `start_destinations`."""

    def way_to(self, place: int) -> RouteTree:
        return self.ways.to(self.history.roads, self.history.arrival_edges[place])

    def heads_for(self, place: int, now: Progress) -> bool:
        """Whether most of the time on the last few edges has brought the place nearer."""
        recent, left_s = now.edges[-_RECENT_EDGES:], self.way_to(place).cost
        gained_s = float(left_s[recent[0]]) - float(left_s[recent[-1]])
        return bool(gained_s >= _LEAST_PROGRESS * self.history.roads.travel_s[recent[1:]].sum())


@dataclass(frozen=True, kw_only=True)
class DestinationPredictor(Predictor[Habits[Learned], Outing]):
    """Subclass this with `fit_destinations` and `chances`; the routes then come from pheromone trails.

    Towards each place the car follows the trails of that pair of places, where they run out all of the driver's, then
    the fleet's if allowed. Off all trails it takes the fastest route to the likeliest place, if it heads for that.
    """

    radius_m: float = 200.0
    min_points: int = 2
    evaporation: float = 0.0001
    other_times: float = 0.1
    """The weight of trails laid in another time band, or on the other kind of day."""
    fleet: bool = False
    fastest: bool = True
    """Off all trails, expect the fastest route to the likeliest place, and not nothing."""
    refit_days: float = 0.0
    """How long the places and the destination model are kept. Trails take in every trip at once."""

    def __post_init__(self) -> None:
        check_range(self, "radius_m", least=1)
        check_range(self, "min_points", least=1, whole=True)
        check_range(self, "evaporation", "other_times", least=0, most=1)
        check_range(self, "refit_days", least=0)
        check_switch(self, "fleet", "fastest")

    def find_places(self, ends_xy_m: Floats, past: Past) -> Places:
        """Cluster the ends of the trips, which come as `trip_ends` gives them. There may be none."""
        return cluster_places(ends_xy_m, self.radius_m, self.min_points)

    @abstractmethod
    def fit_destinations(self, history: History) -> Learned:
        """Learn where the driver goes. There may be no trips, and no places."""

    def learn_destinations(self, learned: Learned, history: History) -> Learned:
        """Take in `history.trips[-1]` between two refits, while the places stay as they are."""
        return learned

    def start_destinations(self, learned: Learned, outing: Outing, now: Progress) -> Any:
        """What to keep in `outing.memory` for this trip. Like `chances`, it is called only if there are places."""
        return None

    @abstractmethod
    def chances(self, learned: Learned, outing: Outing, now: Progress) -> Floats:
        """The chance of each place, at every forecast. What they leave of 1 is the chance of somewhere new."""

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> Any:
        return FleetTrails.lay(roads, trips) if self.fleet else None

    def fit(self, past: Past) -> Habits[Learned]:
        return self._refit(past, trip_ends(past.trips), Trails().extended(past.roads, past.trips), Ways())

    def learn(self, model: Habits[Learned], past: Past) -> Habits[Learned]:
        known = model.history
        if len(past.trips) != len(known.trips) + 1:
            return self.fit(past)
        ends_xy_m = np.concatenate([model.ends_xy_m, trip_ends(past.trips[-1:])])
        trails = known.trails.extended(past.roads, past.trips[-1:])
        # A short history is refitted whenever it has doubled, or a new driver would wait a week for a first model.
        if len(past.trips) >= 2 * model.fitted_trips or not self.refit_days or self._is_stale(model, past):
            return self._refit(past, ends_xy_m, trails, model.ways)
        history = _history(past, known.places, ends_xy_m, trails)
        learned = self.learn_destinations(model.learned, history)
        return Habits(history, learned, model.fitted_trips, ends_xy_m, model.fleet, model.ways)

    def start(self, model: Habits[Learned], now: Progress) -> Outing:
        history, fleet = model.history, model.fleet
        roads, trails = history.roads, history.trails
        origin = int(history.places.locate(now.start_xy_m)[0])
        on_time = trails.period == period(now.departure)
        # Never quite zero, so that other times are the fallback where this time has no trail.
        pheromone = trails.pheromone(self.evaporation) * np.where(on_time, 1.0, max(self.other_times, 1e-6))
        rows = trails.rows(roads, fleet.edges if fleet else None)
        from_here = (history.origins == origin) & (origin != NOWHERE) & (history.destinations != NOWHERE)
        chances = trails.maps(rows, pheromone * from_here, history.destinations, history.size)
        own = trails.maps(rows, pheromone, history.destinations, 1)[:, 0]
        _fall_back(chances, own, fleet.levels if fleet else own[:0], rows.edges, rows.first, roads.turn_start)
        outing = Outing(history, origin, pheromone, rows, Choices(rows.first, chances), model.ways)
        if len(history.places):
            outing.memory = self.start_destinations(model.learned, outing, now)
        return outing

    def forecast(self, model: Habits[Learned], state: Outing, now: Progress) -> Forecast:
        history = model.history
        weights = np.zeros(history.size)
        if len(weights) > 1:
            weights[:-1] = self.chances(model.learned, state, now)
        _complete(weights)
        destinations, choices = Destinations(history.places.xy_m, weights[:-1]), state.choices
        if choices.first_row[now.edge] == NO_ROW:
            place = int(weights.argmax())
            if not (self.fastest and place < len(history.places) and state.heads_for(place, now)):
                return Forecast(destinations=destinations)
            choices = Choices(choices.first_row, choices.chances, state.way_to(place).towards_root)
            weights = weights * (np.arange(len(weights)) == place)
        return Forecast(*expand(history.roads, now.edge, choices, weights), destinations)

    def _is_stale(self, model: Habits[Learned], past: Past) -> bool:
        return past.trips[-1].end_s - past.trips[model.fitted_trips - 1].end_s >= self.refit_days * _DAY_S

    def _refit(self, past: Past, ends_xy_m: Floats, trails: Trails, ways: Ways) -> Habits[Learned]:
        history = _history(past, self.find_places(ends_xy_m, past), ends_xy_m, trails)
        fleet = past.fleet if isinstance(past.fleet, FleetTrails) and self.fleet else None
        return Habits(history, self.fit_destinations(history), len(past.trips), ends_xy_m, fleet, ways)


def _history(past: Past, places: Places, ends_xy_m: Floats, trails: Trails) -> History:
    origins, destinations = places.locate(ends_xy_m).reshape(-1, 2).T.copy()
    return History(past.roads, tuple(past.trips), places, origins, destinations, trails, past.seed)


@njit(cache=True)
def _complete(weights: Floats) -> None:
    """Give somewhere new, the last entry, what the places leave."""
    total = weights.sum()
    if not (total <= 1.001 and weights.min() >= 0):
        raise ValueError("the chances of the places must not be negative or NaN, and must sum to at most 1")
    weights /= max(1.0, total * (1 + 1e-14))
    weights[-1] = max(0.0, 1 - total)


@njit(cache=True)
def _fall_back(chances: Floats, own: Floats, fleet: Floats, edges: Ints, first_row: Ints, turn_start: Ints) -> None:
    """Turn the pairs' pheromone into chances, in place, filling in from the wider maps where a pair has none."""
    totals = np.empty(chances.shape[1])
    for edge in edges:
        first = first_row[edge]
        rows = range(first, first + turn_start[edge + 1] - turn_start[edge] + 1)
        own_total = fleet_total = totals[:] = 0.0
        for row in rows:
            own_total += own[row]
            fleet_total += fleet[row] if row < len(fleet) else 0.0
            for column in range(len(totals)):
                totals[column] += chances[row, column]
        for row in rows:
            wider = own[row] / own_total if own_total else fleet[row] / fleet_total if fleet_total else 0.0
            for column in range(len(totals)):
                chances[row, column] = chances[row, column] / totals[column] if totals[column] else wider
