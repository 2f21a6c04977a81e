"""A hidden Markov model whose state is the goal and the edge, after Simmons, Browning, Zhang and Sadekar (2006)."""

from dataclasses import dataclass

import numpy as np

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.routes.history import History
from predictors.settings import Positive, Share
from scenarios.records import Floats


@dataclass(frozen=True, kw_only=True)
class GoalHmm(DestinationPredictor[None]):
    """Goals start as likely as they were from here at this time of day, and each turn updates them by Bayes' rule."""

    fleet: bool = True
    reweight: bool = True
    other_origins: Share = 0.1
    """The weight of trips that began at another place."""
    new_place_trips: Positive = 0.3
    """How many trips somewhere new counts for, besides those that ended at no place."""

    def fit_destinations(self, history: History) -> None:
        return None

    def start_destinations(self, learned: None, state: TripState, now: Progress) -> Floats:
        history = state.history
        from_here = history.began_at(state.origin)
        trips = state.pheromone * np.maximum(history.trails.length_m, 1) * np.where(from_here, 1, self.other_origins)
        goals = np.bincount(history.destinations % history.size, trips, history.size)
        return np.asarray(goals[:-1] / (goals.sum() + self.new_place_trips))

    def chances(self, learned: None, state: TripState, now: Progress) -> Floats:
        return np.asarray(state.memory)
