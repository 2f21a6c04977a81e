"""The hidden Markov model of the Ann Arbor study: destinations are hidden, weekday and origin are observed."""

from dataclasses import dataclass

import numpy as np

from predictors.composition import TripState
from predictors.contract import Progress
from predictors.methods.markov import CountingPredictor, count_pairs, smoothed_rows
from predictors.routes.history import History
from scenarios.records import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Hmm(CountingPredictor):
    """A hidden Markov model that predicts the destination from the origin and the weekday."""

    def emissions(self, weekdays: Ints, origins: Ints, destinations: Ints, size: int) -> Floats:
        """The chance of each weekday and origin given the destination, indexed by those three."""
        counts = count_pairs(destinations, weekdays * size + origins % size, (size, 7 * size))
        return smoothed_rows(counts, self.smoothing).T.reshape(7, size, size)

    def posteriors(self, weekdays: Ints, origins: Ints, destinations: Ints, size: int) -> Floats:
        """The chance of each destination, indexed by weekday, origin and destination."""
        prior = np.bincount(destinations % size, minlength=size) + self.smoothing
        joint = self.emissions(weekdays, origins, destinations, size) * prior
        return np.asarray(joint / joint.sum(axis=2, keepdims=True))

    def fit_destinations(self, history: History) -> Floats:
        weekdays = np.array([trip.departure.weekday() for trip in history.trips], np.int64)
        return self.posteriors(weekdays, history.origins, history.destinations, history.size)

    def chances(self, learned: Floats, state: TripState, now: Progress) -> Floats:
        return learned[now.departure.weekday(), state.origin, :-1]
