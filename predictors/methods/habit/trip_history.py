"""One driver's recent trips, and the places at their ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from predictors.methods.habit.costs import TurnTable
from predictors.methods.habit.options import Passes, summed, turn_rows
from predictors.methods.habit.tables import PLACES, ZONES
from predictors.methods.habit.traffic import Traffic
from predictors.paths import first_rows
from scenarios.records import Floats, Ints, Trip
from scenarios.runtime.compiling import compiled

MOST_TRIPS = 400
ELSEWHERE = PLACES
"""The place of a point that lies in none of those kept."""
PLACE_M = 200.0

_ON_MAP_M = 250.0


@dataclass(frozen=True)
class Evidence:
    """Which kinds of evidence are used."""

    routes: bool = True
    places: bool = True
    clock: bool = True
    forgetting: bool = True


def hour_of(departure: datetime) -> float:
    return departure.hour + departure.minute / 60


class TripHistory:
    """Arrays have a row for each trip, oldest first, or for each place, most visited first.

    A place has a number below `PLACES`, which it keeps for as long as it is kept.
    """

    def __init__(self, traffic: Traffic, evidence: Evidence, trips: Sequence[Trip]) -> None:
        self.traffic, self.evidence = traffic, evidence
        self.passes = Passes.of(traffic.roads, ())
        self._rows = np.empty((0, 10))
        self._numbers: dict[tuple[float, ...], int] = {}
        self.add(trips)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, trips: Sequence[Trip]) -> None:
        roads, trips = self.traffic.roads, [trip for trip in trips if len(trip.edges)][-MOST_TRIPS:]
        self.passes = passes = self.passes.then(Passes.of(roads, trips)).last(MOST_TRIPS)
        self._rows = rows = np.vstack([self._rows, *map(self._row, trips)])[-MOST_TRIPS:]
        self.start_xy_m, self.end_xy_m = rows[:, 0:2].copy(), rows[:, 2:4].copy()
        self.start_s, self.end_s, self.hour, self.weekday = rows[:, 6:].T.copy()
        later_trips = np.arange(len(rows))[::-1] * self.evidence.forgetting
        self.long_term, self.short_term = 0.5 ** (later_trips / 120), 0.5 ** (later_trips / 12)
        self.driven = summed(passes.edge, self.long_term[passes.trip] * self.evidence.routes, len(roads))
        self._find_places(np.hstack([rows[:, 4:6], self.end_xy_m]).reshape(-1, 2))
        self.zone_features = self._describe_zones()

    def turns(self) -> TurnTable:
        """Those that the driver has been near."""
        roads, weights = self.traffic.roads, self.long_term[self.passes.trip] * self.evidence.routes
        taken = summed(self.passes.row + 1, weights, first_rows(roads)[-1] + 1)[1:]
        return self.traffic.turns.known_to(roads, taken[turn_rows(roads)], self.driven)

    def ends_on_map(self, trip: Trip) -> Floats:
        """Where a trip ended and where it began; for an end beyond the map, the point where it crossed."""
        roads, edges, xy_m = self.traffic.roads, trip.edges[[-1, 0]], trip.fixes.xy_m[[-1, 0]]
        on_road = roads.position(edges, roads.offsets_along(edges, xy_m))
        return np.where(np.hypot(*(on_road - xy_m).T)[:, None] < _ON_MAP_M, xy_m, on_road)

    def _row(self, trip: Trip) -> Floats:
        when = trip.start_s, trip.end_s, hour_of(trip.departure), trip.departure.weekday()
        return np.array([*trip.start_xy_m, *self.ends_on_map(trip).flat, *when])

    def _find_places(self, points: Floats) -> None:
        """From where each trip came onto the map and where it left it, in turn."""
        leader = _leaders(points)
        visits = np.bincount(leader, np.outer(self.long_term, [0.6, 1]).ravel(), len(points))
        kept = np.argsort(-visits, kind="stable")[: min(int(np.count_nonzero(visits)), PLACES) * self.evidence.places]
        self.names = list(map(tuple, points[kept].tolist()))
        free = iter(sorted(set(range(PLACES)) - {self._numbers.get(name) for name in self.names}))
        self._numbers = {name: self._numbers[name] if name in self._numbers else next(free) for name in self.names}
        number = np.full(len(points), ELSEWHERE)
        number[kept] = self.places = np.array(list(self._numbers.values()), np.int64)
        self.origin, self.destination = number[leader[::2]], number[leader[1::2]]
        sums = np.column_stack([np.bincount(leader, axis, len(points)) for axis in points.T])
        self.place_xy_m, self.visits = sums[kept] / np.bincount(leader)[kept, None], visits[kept]

    def _describe_zones(self) -> Floats:
        """Where each zone lies in this driver's life."""
        zones = self.traffic.zones
        away_m = np.hypot(*(zones.xy_m[:, None] - self.place_xy_m).T)
        anchors_m = np.vstack([away_m, np.full((2, ZONES), 3000)])[:2]
        near = [np.sqrt(self.visits) @ np.exp(-away_m / reach_m) for reach_m in (400, 1500)]
        driven = summed(zones.of_edge, np.sqrt(self.driven) * self.traffic.roads.length_m, ZONES) / (
            zones.radius_m + 50
        )
        spread_m = (np.hypot(*(self.place_xy_m - self.place_xy_m[:1]).T).sum() + 3000) / (len(self.places) + 1)
        own = [*np.log((anchors_m + 300) / 3000), *np.log(np.add(near, 0.05)) / 2, np.log(driven + 0.3) / 2]
        whole = np.broadcast_to([np.log(spread_m / 3000), np.log1p(len(self.places)) / 2], (ZONES, 2))
        return np.column_stack([*own, np.minimum(anchors_m[0] / spread_m, 5) / 2, whole, zones.features])


@compiled()
def _leaders(xy_m: Floats) -> Ints:
    """Each point joins the nearest earlier one that founded a place, so a new trip changes no old place."""
    leader, founders, count = np.empty(len(xy_m), np.int64), np.empty(len(xy_m), np.int64), 0
    for point in range(len(xy_m)):
        leader[point], least = point, PLACE_M * PLACE_M
        for place in range(count):
            east_m, north_m = xy_m[founders[place], 0] - xy_m[point, 0], xy_m[founders[place], 1] - xy_m[point, 1]
            if east_m * east_m + north_m * north_m < least:
                leader[point], least = founders[place], east_m * east_m + north_m * north_m
        if leader[point] == point:
            founders[count] = point
            count += 1
    return leader
