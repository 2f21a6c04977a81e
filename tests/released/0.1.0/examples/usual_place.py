"""A destination model: the driver goes where they have gone at this time of day. The routes come free."""

from dataclasses import dataclass

import numpy as np

from predictors.composition import DestinationPredictor


@dataclass(frozen=True, kw_only=True)
class UsualPlace(DestinationPredictor):
    """Counts past arrivals, the more the nearer their hour of departure is to this trip's."""

    spread_h: float = 2.0

    def fit_destinations(self, history):
        return np.array([trip.departure.hour for trip in history.trips]), history.destinations

    def chances(self, learned, outing, now):
        hours, places = learned
        weights = np.exp(-np.abs(hours - now.departure.hour) / self.spread_h)
        known = places >= 0  # the other trips ended somewhere new
        return np.bincount(places[known], weights[known], len(outing.history.places)) / weights.sum()
