"""How much traffic each edge and turn carried in the history, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from agents.plans import PlannedTrip
from scenarios.records import Edges, Floats
from scenarios.roads import RoadClass, RoadGraph

_WORKING_DAY_S = (7 * 3600, 19 * 3600)


@dataclass(frozen=True, slots=True)
class Volumes:
    """Counts of trips. Each has a little added by the size of the road, which decides where nobody drove."""

    edges: Floats
    turns: Floats
    passed_edge: Edges
    passed_s: Floats

    @classmethod
    def count(cls, roads: RoadGraph, history: Sequence[PlannedTrip]) -> Self:
        passed = np.concatenate([np.empty(0, np.int32), *(trip.route for trip in history)])
        passed_s = np.concatenate([[], *(trip.depart_s + roads.travel_s[trip.route].cumsum() for trip in history)])
        turns = np.concatenate([np.empty(0, int), *(roads.turns_along(trip.route) for trip in history)])
        size = 0.02 * roads.lanes * (1 + RoadClass.RESIDENTIAL - roads.road_class) * roads.in_core
        ease = np.minimum(size[roads.turn_from], size[roads.turn_edge]) / (1 + roads.turn_delay_s) ** 2
        return cls(
            np.bincount(passed, minlength=len(roads)) + size,
            np.bincount(turns, minlength=len(ease)) + ease,
            passed,
            passed_s,
        )

    def passes(self, edge: int, from_s: float, until_s: float) -> int:
        return int(np.count_nonzero((self.passed_edge == edge) & (from_s <= self.passed_s) & (self.passed_s < until_s)))

    def draw_time_s(self, edge: int, rng: np.random.Generator) -> float:
        """A time of day at which the edge had traffic."""
        times_s = self.passed_s[self.passed_edge == edge]
        return float(rng.choice(times_s) if len(times_s) else rng.uniform(*_WORKING_DAY_S))
