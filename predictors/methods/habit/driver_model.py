"""The model of one driver: their recent trips, and a policy towards each of their places."""

from collections.abc import Sequence

import numpy as np

from predictors.methods.habit.belief import belief_size
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.options import NO_OPTION, summed
from predictors.methods.habit.policy import Goal, policy
from predictors.methods.habit.tables import PLACES, DriverTables, SearchBuffers
from predictors.methods.habit.trip_history import PLACE_M, Evidence, TripHistory
from predictors.paths import most_options
from scenarios.records import Floats, Trip

_MOST_STALE_TRIPS = 60
_FLEET_SHARE = 0.15
"""What a trip to a place's zone counts for on the way to the place."""


class HabitModel:
    """It changes only between trips."""

    def __init__(self, fleet: Fleet, evidence: Evidence, trips: Sequence[Trip]) -> None:
        self.roads, self.fleet = fleet.traffic.roads, fleet
        self.history = TripHistory(fleet.traffic, evidence, ())
        self._policies = np.zeros((len(fleet.tables.features), PLACES), np.uint8)
        self._have_policy: set[tuple[float, ...]] = set()
        self._stale_trips = 0
        self.add(trips)

    def add(self, trips: Sequence[Trip]) -> None:
        history = self.history
        history.add(trips)
        self._stale_trips += len(trips)
        if self._stale_trips > min(len(history) / 2.2, _MOST_STALE_TRIPS):  # new policies, by the roads now familiar
            self._stale_trips = 0
            self._have_policy.clear()
        turn_s = history.turns().overlaid_on(self.fleet.turn_s, self.fleet.networks.cost)
        for name, place, xy_m in zip(history.names, history.places, history.place_xy_m, strict=True):
            if name not in self._have_policy:
                self._update_policy(place, xy_m, turn_s)
        self._have_policy = set(history.names)

        passes = history.passes
        known = np.flatnonzero((passes.row != NO_OPTION) & history.evidence.routes)
        known = known[np.argsort(passes.edge[known], kind="stable")]
        edge = passes.edge[known]
        self.tables = DriverTables(
            np.append(0, np.bincount(edge, minlength=len(self.roads)).cumsum()).astype(np.int32),
            passes.trip[known].astype(np.int32),
            (passes.row[known] - self.fleet.tables.first_row[edge]).astype(np.int32),
            history.destination, history.driven.astype(np.float32), turn_s.astype(np.float32), self._policies,
            (len(np.unique(edge)) + 10) / (len(edge) + 10),
        )  # fmt: skip

    def search_buffers(self) -> SearchBuffers:
        return SearchBuffers.of(most_options(self.roads), belief_size(len(self.history)))

    def _update_policy(self, place: int, xy_m: Floats, turn_s: Floats) -> None:
        edges, _, tree = self.roads.samples
        nearest_m, nearest = tree.query(xy_m)
        goals, around = (edges[tree.query_ball_point(xy_m, nearest_m + more_m)] for more_m in (40, PLACE_M))
        stopping = np.zeros(len(self.roads))
        stopping[around], stopping[goals] = 0.1, 0.5
        rows, counts = self.fleet.bound_for[self.fleet.traffic.zones.of_edge[edges[nearest]]]
        taken = summed(rows, counts, len(self._policies))
        self._policies[:, place] = policy(
            self.roads, turn_s, Goal(np.unique(goals).tolist()), stopping, _FLEET_SHARE * taken
        )
