"""What is kept of one driver: the diary, and the driver's ways to its places."""

from collections.abc import Sequence

import numpy as np

from predictors.methods.habit.diary import PLACE_M, TripHistory, Uses
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.options import NO_OPTION, summed
from predictors.methods.habit.search import PLACES, Own, SearchBuffers
from predictors.methods.habit.steering import Goal, steering
from predictors.paths import most_options
from scenarios.records import Floats, Trip

_LONGEST_UNCOSTED_TRIPS = 60
_FLEET_SHARE = 0.15
"""What a trip to a place's zone counts for on the way to the place."""


class Memory:
    """It changes only between trips."""

    def __init__(self, fleet: Fleet, uses: Uses, trips: Sequence[Trip]) -> None:
        self.roads, self.fleet = fleet.traffic.roads, fleet
        self.diary = TripHistory(fleet.traffic, uses, ())
        self._table = np.zeros((len(fleet.town.features), PLACES), np.uint8)
        self._laid: set[tuple[float, ...]] = set()
        self._uncosted = 0
        self.add(trips)

    def add(self, trips: Sequence[Trip]) -> None:
        diary = self.diary
        diary.add(trips)
        self._uncosted += len(trips)
        if self._uncosted > min(len(diary) / 2.2, _LONGEST_UNCOSTED_TRIPS):  # all ways anew, by the roads now familiar
            self._uncosted = 0
            self._laid.clear()
        turn_s = diary.turns().laid_over(self.fleet.turn_s, self.fleet.networks.cost)
        for name, place, xy_m in zip(diary.names, diary.places, diary.place_xy_m, strict=True):
            if name not in self._laid:
                self._lay_ways(place, xy_m, turn_s)
        self._laid = set(diary.names)

        passes = diary.passes
        known = np.flatnonzero((passes.row != NO_OPTION) & diary.uses.routes)
        known = known[np.argsort(passes.edge[known], kind="stable")]
        edge = passes.edge[known]
        self.own = Own(
            np.append(0, np.bincount(edge, minlength=len(self.roads)).cumsum()).astype(np.int32),
            passes.trip[known].astype(np.int32), (passes.row[known] - self.fleet.town.first_row[edge]).astype(np.int32),
            diary.destination, diary.driven.astype(np.float32), turn_s.astype(np.float32), self._table,
            (len(np.unique(edge)) + 10) / (len(edge) + 10),
        )  # fmt: skip

    def workspace(self) -> SearchBuffers:
        return SearchBuffers.of(most_options(self.roads), len(self.diary))

    def _lay_ways(self, place: int, xy_m: Floats, turn_s: Floats) -> None:
        edges, _, tree = self.roads.samples
        nearest_m, nearest = tree.query(xy_m)
        goals, around = (edges[tree.query_ball_point(xy_m, nearest_m + more_m)] for more_m in (40, PLACE_M))
        stopping = np.zeros(len(self.roads))
        stopping[around], stopping[goals] = 0.1, 0.5
        rows, counts = self.fleet.bound_for[self.fleet.traffic.zones.of_edge[edges[nearest]]]
        taken = summed(rows, counts, len(self._table))
        self._table[:, place] = steering(
            self.roads, turn_s, Goal(np.unique(goals).tolist()), stopping, _FLEET_SHARE * taken
        )
