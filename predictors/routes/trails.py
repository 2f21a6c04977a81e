"""Pheromone trails (Ekhage and Fredlund, 2025, section 2.2.4): each trip is an ant that marks its route."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import numpy as np

from predictors.paths import NO_ROW, first_rows
from scenarios.records import NO_EDGE, Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

TIME_BANDS = 4
PERIODS = 2 * TIME_BANDS
_BAND_OF_HOUR = (3,) * 5 + (0,) * 5 + (1,) * 5 + (2,) * 6 + (3,) * 3


def time_band(departure: datetime) -> int:
    """Morning from 05:00, midday from 10:00, afternoon from 15:00 and night from 21:00, as 0 to 3."""
    return _BAND_OF_HOUR[departure.hour]


def period(departure: datetime) -> int:
    """The time band, told apart between working days and the weekend."""
    return time_band(departure) + TIME_BANDS * (departure.weekday() >= 5)


def turns_taken(roads: RoadGraph, trips: Sequence[Trip]) -> tuple[Ints, Edges, Ints]:
    """The trips' edges end to end, as each one's trip, itself, and the turn taken there.

    That is -1 before a gap, and one past the edge's last turn where the trip ended.
    """
    counts = np.array([len(trip.edges) for trip in trips], np.int64)
    edges = np.concatenate([*(trip.edges for trip in trips), [0]]).astype(np.int32)
    turns, last = roads.turns_along(edges), counts.cumsum()[counts > 0] - 1
    turns[last] = roads.turn_start[edges[last] + 1]
    return np.repeat(np.arange(len(trips)), counts), edges[:-1], turns


def _no_ints() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Trails:
    """The marks that trips left, one for each turn taken and one where the trip ended.

    Any map (a pair's, the driver's, one period's) is a sum over these, so places may change at no cost.
    """

    mark_trip: Ints = field(default_factory=_no_ints)
    mark_edge: Ints = field(default_factory=_no_ints)
    mark_choice: Ints = field(default_factory=_no_ints)
    """Which of the edge's turns was taken; one past the last where the trip ended."""
    length_m: Floats = field(default_factory=lambda: np.empty(0))
    """Of each trip's matched route, as are the fields below."""
    period: Ints = field(default_factory=_no_ints)
    last_edge: Ints = field(default_factory=_no_ints)

    def extended(self, roads: RoadGraph, trips: Sequence[Trip]) -> Self:
        """These trails and those of further trips. A gap in a route leaves no mark."""
        if not trips:
            return self
        trip_of, edges, turns = turns_taken(roads, trips)
        marked = turns >= 0
        return type(self)(
            np.concatenate([self.mark_trip, trip_of[marked] + len(self.length_m)]),
            np.concatenate([self.mark_edge, edges[marked]]),
            np.concatenate([self.mark_choice, (turns - roads.turn_start[edges])[marked]]),
            np.concatenate([self.length_m, np.bincount(trip_of, roads.length_m[edges], len(trips))]),
            np.concatenate([self.period, [period(trip.departure) for trip in trips]]),
            np.concatenate([self.last_edge, [trip.edges[-1] if len(trip.edges) else NO_EDGE for trip in trips]]),
        )

    def pheromone(self, evaporation: float) -> Floats:
        """What is left of each trip's Q / L, with Q = 1, when every later trip evaporates this share."""
        later_trips = np.arange(len(self.length_m))[::-1]
        return np.asarray((1 - evaporation) ** later_trips / np.maximum(self.length_m, 1.0))

    def passes(self, roads: RoadGraph, trips: int) -> Floats:
        """Of each edge, by the first so many trips."""
        return np.bincount(self.mark_edge[self.mark_trip < trips], minlength=len(roads)).astype(float)

    def rows(self, roads: RoadGraph) -> Rows:
        """Rows for the marked edges, laid out as `Choices` has them."""
        return Rows(*_lay_out(roads.turn_start, self.mark_edge))

    def maps(self, rows: Rows, amount: Floats, column: Ints, columns: int) -> Floats:
        """Pheromone maps side by side: each trip lays its `amount` on the map in its `column`."""
        levels = np.zeros((rows.count, columns))
        _lay_marks(levels, rows.first, self.mark_edge, self.mark_choice, self.mark_trip, amount, column % columns)
        return levels


@dataclass(frozen=True, slots=True)
class Rows:
    """A marked edge has a row for each of its turns and one for ending there, from `first[edge]` on."""

    first: Ints
    count: int


@dataclass(frozen=True, slots=True)
class FleetTrails:
    """One map of all drivers' trips."""

    chances: Floats
    """Of every option of the map."""
    passes: Floats
    """By edge."""

    @classmethod
    def lay(cls, roads: RoadGraph, trips: Sequence[Trip]) -> Self:
        trails = Trails().extended(roads, trips)
        rows = Rows(first_rows(roads)[:-1], int(first_rows(roads)[-1]))
        levels = trails.maps(rows, trails.pheromone(0.0), np.zeros(len(trips), np.int64), 1)[:, 0]
        totals = np.repeat(np.add.reduceat(levels, rows.first), np.diff(first_rows(roads)))
        return cls(levels / np.where(totals > 0, totals, 1), trails.passes(roads, len(trips)))


@compiled()
def _lay_marks(levels: Floats, first: Ints, edge: Ints, choice: Ints, trip: Ints, amount: Floats, column: Ints) -> None:
    for mark in range(len(edge)):
        levels[first[edge[mark]] + choice[mark], column[trip[mark]]] += amount[trip[mark]]


@compiled()
def _lay_out(turn_start: Ints, marked: Ints) -> tuple[Ints, int]:
    first, count = np.full(len(turn_start) - 1, NO_ROW), 0
    for edge in marked:
        if first[edge] == NO_ROW:
            first[edge] = count
            count += turn_start[edge + 1] - turn_start[edge] + 1
    return first, count
