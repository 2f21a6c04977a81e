"""Nearest neighbours: the car will go on as the driver's most similar past trips through this edge did."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from predictors.contract import REACH_S, Forecast, Past, Predictor, Progress
from predictors.routes.path_tree import LEAST_WEIGHT, MOST_EDGES, PathTree, branch, plant
from predictors.routes.trails import FleetTrails, turns_taken
from predictors.settings import CheckedSettings, Positive, Share
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

_SAME_ORIGIN_M = 300.0


class TripEdges(NamedTuple):
    """The edges of the driver's trips end to end."""

    trip: Ints
    edge: Edges
    goes_on: Ints
    """The edge taken next; -1 where the trip ended or has a gap."""


@dataclass(frozen=True, slots=True)
class PastTrips:
    """The model of one driver. `departures` has each trip's start as x and y, its hour, and 1 on a weekend."""

    roads: RoadGraph
    passes: TripEdges
    departures: Floats
    fleet: Floats


@dataclass(frozen=True, slots=True)
class _SimilarityState:
    similarity: Floats
    tree: PathTree


@dataclass(frozen=True, kw_only=True)
class SimilarTrips(CheckedSettings, Predictor[PastTrips, _SimilarityState]):
    """The driver's past trips through this edge, weighted by shared path, origin, hour and age."""

    fleet: bool = True
    """A trip that is like none of them takes the fleet's turns."""
    shared_m: Annotated[float, Field(ge=1)] = 1000.0
    """A past trip's weight grows with the path that it has just shared with this one, as a share of this length."""
    shared_power: Annotated[float, Field(ge=0, le=8)] = 1.5
    other_origins: Share = 0.4
    other_times: Share = 0.3
    hours: Positive = 2.0
    """How far apart two departures may be and still count as alike."""
    half_life_trips: Annotated[float, Field(ge=1)] = 100.0
    novelty: Positive = 0.5
    """The weight of going on like no past trip."""

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> Floats | None:
        return FleetTrails.lay(roads, trips).chances if self.fleet else None

    def fit(self, past: Past) -> PastTrips:
        fleet = past.fleet if self.fleet and past.fleet is not None else np.empty(0)
        return PastTrips(past.roads, _passes(past.roads, past.trips, 0), _departure_rows(past.trips), fleet)

    def learn(self, model: PastTrips, past: Past) -> PastTrips:
        old, new = model.passes, _passes(past.roads, past.trips[-1:], len(model.departures))
        passes = TripEdges(
            np.append(old.trip, new.trip), np.append(old.edge, new.edge), np.append(old.goes_on, new.goes_on)
        )
        return PastTrips(
            past.roads, passes, np.vstack([model.departures, _departure_rows(past.trips[-1:])]), model.fleet
        )

    def start(self, model: PastTrips, now: Progress) -> _SimilarityState:
        east_m, north_m, hours, other_day = (model.departures - _departure_row(now.start_xy_m, now.departure)).T
        same_origin = np.exp(-(east_m**2 + north_m**2) / _SAME_ORIGIN_M**2)
        same_time = np.exp(-((((hours + 12) % 24 - 12) / self.hours) ** 2)) * (other_day == 0)
        similarity = 0.5 ** (np.arange(len(hours))[::-1] / self.half_life_trips)
        for same, otherwise in ((same_origin, self.other_origins), (same_time, self.other_times)):
            similarity *= otherwise + (1 - otherwise) * same
        return _SimilarityState(similarity, PathTree.with_room())

    def forecast(self, model: PastTrips, state: _SimilarityState, now: Progress) -> Forecast:
        roads = model.roads
        rows, weights = _similar(
            model.passes, state.similarity, now.edges, roads.length_m, float(self.shared_m), float(self.shared_power)
        )
        total = weights.sum() + self.novelty
        nodes = _grow(
            state.tree, roads.turn_start, roads.turn_edge, roads.travel_s, model.passes.goes_on, model.fleet, now.edge,
            rows, weights / total, self.novelty / total,
        )  # fmt: skip
        return Forecast(*state.tree.paths(nodes))


def _passes(roads: RoadGraph, trips: Sequence[Trip], first_number: int) -> TripEdges:
    trip, edges, turns = turns_taken(roads, trips)
    goes_on = (turns >= 0) & (turns < roads.turn_start[edges + 1])
    return TripEdges(trip + first_number, edges, np.where(goes_on, np.roll(edges, -1), -1).astype(np.int64))


def _departure_row(xy_m: Floats, departure: datetime) -> list[float]:
    return [*xy_m, departure.hour + departure.minute / 60, departure.weekday() >= 5]


def _departure_rows(trips: Sequence[Trip]) -> Floats:
    return np.array([_departure_row(trip.start_xy_m, trip.departure) for trip in trips], float).reshape(-1, 4)


@compiled()
def _similar(
    passes: TripEdges, similarity: Floats, driven: Edges, length_m: Floats, shared_m: float, power: float
) -> tuple[Ints, Floats]:  # fmt: skip
    """The passes of the current edge, and their weights."""
    rows = np.flatnonzero(passes.edge == driven[-1])
    weights = np.empty(len(rows))
    for number, row in enumerate(rows):
        back, together_m = 1, 0.0
        while back < len(driven) and back <= row and passes.trip[row - back] == passes.trip[row]:
            if passes.edge[row - back] != driven[-1 - back]:
                break
            together_m, back = together_m + length_m[driven[-1 - back]], back + 1
        weights[number] = similarity[passes.trip[row]] * (1 + together_m / shared_m) ** power
    return rows, weights


@compiled()
def _grow(
    tree: PathTree, turn_start: Ints, turn_edge: Edges, travel_s: Floats, goes_on: Ints, fleet: Floats, start: int,
    rows: Ints, weights: Floats, novel: float,
) -> int:  # fmt: skip
    """Depth first. A branch holds a span of `rows`, and what the novel trip has left of its weight there."""
    waiting = [(0, 0, len(rows), novel)]
    plant(tree, start, 1.0)
    nodes = 1
    while waiting:
        node, first, last, novel = waiting.pop()
        edge, depth = tree.edge[node], tree.depth[node]
        if tree.time_s[node] >= REACH_S or depth + 1 >= MOST_EDGES:
            continue
        for turn in range(turn_start[edge], turn_start[edge + 1]):
            weight = by_fleet = novel * fleet[turn + edge] if len(fleet) else 0.0
            taken = first
            for at in range(first, last):
                if goes_on[rows[at] + depth] == turn_edge[turn]:
                    weight += weights[at]
                    rows[at], rows[taken], weights[at], weights[taken] = (
                        rows[taken],
                        rows[at],
                        weights[taken],
                        weights[at],
                    )
                    taken += 1
            if weight >= LEAST_WEIGHT:
                branch(tree, nodes, node, turn_edge[turn], weight, travel_s[turn_edge[turn]])
                waiting.append((nodes, first, taken, by_fleet))
                nodes += 1
            first = taken
    return nodes
