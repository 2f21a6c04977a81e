"""What is kept of one driver: recent trips, the places at their ends, and the driver's ways to those."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numba import njit

from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.options import NO_OPTION, Costs, Passes, most_options, rarity, steering, summed
from predictors.methods.habit.search import PLACES, ZONES, Desk, Own
from scenarios.records import Floats, Ints, Trip
from scenarios.roads import RoadGraph

MOST_TRIPS = 400
ELSEWHERE = PLACES
"""The place of a point that lies in none of those kept."""
PLACE_M = 200.0

_ON_MAP_M = 250.0
_FAMILIAR_SAVING = 0.45
_RARE_TURN_S = 8.0
_LONGEST_UNCOSTED_TRIPS = 60


@dataclass(frozen=True)
class Uses:
    """The kinds of evidence that are drawn on."""

    routes: bool = True
    places: bool = True
    clock: bool = True
    forgetting: bool = True


@dataclass(frozen=True)
class Diary:
    """A row for each trip, oldest first."""

    start_xy_m: Floats
    end_xy_m: Floats
    """Where the trip ended, or left the map."""
    gate_xy_m: Floats
    """Where it began, or came onto the map."""
    start_s: Floats
    hour: Floats
    weekday: Floats

    @classmethod
    def of(cls, rows: Floats) -> Self:
        return cls(rows[:, 0:2], rows[:, 2:4], rows[:, 4:6], *rows[:, 6:].T)


def hour_of(departure: datetime) -> float:
    return departure.hour + departure.minute / 60


class Memory:
    """It changes only between trips."""

    def __init__(self, roads: RoadGraph, fleet: Fleet, uses: Uses, trips: Sequence[Trip]) -> None:
        self.roads, self.fleet, self.uses = roads, fleet, uses
        self._rows = np.empty((0, 9))
        self._passes = Passes.of(roads, ())
        self._table = np.zeros((len(fleet.town.features), PLACES), np.uint8)
        self._columns: dict[tuple[float, ...], int] = {}
        self._uncosted = 0
        self.add(trips)

    def add(self, trips: Sequence[Trip]) -> None:
        trips = [trip for trip in trips if len(trip.edges)][-MOST_TRIPS:]
        rows = np.vstack([self._rows, *map(self._diary_row, trips)])
        self._passes = passes = self._passes.then(Passes.of(self.roads, trips)).last(MOST_TRIPS)
        self._rows = rows[-MOST_TRIPS:]
        self.diary, count = Diary.of(self._rows), len(self._rows)
        later_trips = np.arange(count)[::-1] * self.uses.forgetting
        self.lasting, self.fresh = 0.5 ** (later_trips / 120), 0.5 ** (later_trips / 12)

        driven = summed(passes.edge, self.lasting[passes.trip] * self.uses.routes, len(self.roads))
        self._uncosted += len(trips)
        if self._uncosted > min(count / 2.2, _LONGEST_UNCOSTED_TRIPS):  # all ways anew, by the roads now familiar
            self._uncosted = 0
            self._columns.clear()
        self._find_places(driven)
        ends = passes.edge[np.append(passes.first, passes.first - 1)]
        self.zone_visits = np.bincount(self.fleet.zone[ends], minlength=ZONES) * self.uses.places

        known = np.flatnonzero((passes.row != NO_OPTION) & self.uses.routes)
        known = known[np.argsort(passes.edge[known], kind="stable")]
        edge = passes.edge[known]
        self.own = Own(
            np.append(0, np.bincount(edge, minlength=len(self.roads)).cumsum()).astype(np.int32),
            passes.trip[known].astype(np.int32), (passes.row[known] - self.fleet.town.first_row[edge]).astype(np.int32),
            self.destination, driven.astype(np.float32), self._table,
        )  # fmt: skip

    def desk(self) -> Desk:
        return Desk.of(most_options(self.roads), len(self._rows))

    def ends_on_map(self, trip: Trip) -> Floats:
        """Where a trip ended and where it began; for an end beyond the map, the point where it crossed."""
        edges, xy_m = trip.edges[[-1, 0]], trip.fixes.xy_m[[-1, 0]]
        on_road = self.roads.position(edges, self.roads.offsets_along(edges, xy_m))
        return np.where(np.hypot(*(on_road - xy_m).T)[:, None] < _ON_MAP_M, xy_m, on_road)

    def _diary_row(self, trip: Trip) -> Floats:
        when = trip.start_s, hour_of(trip.departure), trip.departure.weekday()
        return np.array([*trip.start_xy_m, *self.ends_on_map(trip).flat, *when])

    def _find_places(self, driven: Floats) -> None:
        """Keep the most visited, each in the column of the table that it already has."""
        points = np.hstack([self.diary.gate_xy_m, self.diary.end_xy_m]).reshape(-1, 2)
        leader = _leaders(points)
        visits = np.bincount(leader, np.outer(self.lasting, [0.6, 1]).ravel(), len(points))
        kept = np.argsort(-visits, kind="stable")[: min(int(np.count_nonzero(visits)), PLACES) * self.uses.places]
        names = list(map(tuple, points[kept].tolist()))
        self._columns = {name: self._columns[name] for name in names if name in self._columns}
        free = sorted(set(range(PLACES)) - set(self._columns.values()), reverse=True)
        costs = None
        for name, first in zip(names, kept, strict=True):
            if name not in self._columns:
                self._columns[name], costs = free.pop(), costs or self._costs(driven)
                self._lay_ways(self._columns[name], np.median(points[leader == first], axis=0), costs)
        column = np.full(len(points), ELSEWHERE)
        column[kept] = self.places = np.array([self._columns[name] for name in names], np.int64)
        self.origin, self.destination = column[leader[::2]], column[leader[1::2]]
        sums = np.column_stack([np.bincount(leader, axis, len(points)) for axis in points.T])
        self.place_xy_m = sums[kept] / np.bincount(leader)[kept, None]

    def _costs(self, driven: Floats) -> Costs:
        """The fleet's, but less on roads that the driver knows, and more for turns that they pass by."""
        passes, (edge_s, turn_s) = self._passes, self.fleet.costs
        known = driven + 0.5 * np.append(driven, 0)[self.roads.opposite]
        taken = summed(passes.row + 1, self.lasting[passes.trip] * self.uses.routes, len(self._table) + 1)[1:]
        return Costs(
            edge_s * (1 - _FAMILIAR_SAVING * known / (known + 1)), turn_s + _RARE_TURN_S * rarity(self.roads, taken)
        )

    def _lay_ways(self, column: int, xy_m: Floats, costs: Costs) -> None:
        roads, fleet = self.roads, self.fleet
        edges, _, tree = roads.samples
        nearest_m, nearest = tree.query(xy_m)
        goals, around = (edges[tree.query_ball_point(xy_m, nearest_m + more_m)] for more_m in (40, PLACE_M))
        stopping = np.zeros(len(roads))
        stopping[around], stopping[goals] = 0.1, 0.5
        rows, counts = fleet.bound_for[fleet.zone[edges[nearest]]]
        taken = summed(rows, counts, len(self._table))
        self._table[:, column] = steering(roads, costs, np.unique(goals), stopping, taken)


@njit(cache=True)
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
