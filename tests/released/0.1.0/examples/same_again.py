"""A route predictor: the car will go on as it did the last few times that it was on this edge."""

import numpy as np

from predictors.contract import Forecast, Predictor


class SameAgain(Predictor):
    """Each remembered continuation is equally likely."""

    def __init__(self, memory=5):
        self.memory = memory

    def fit(self, past):
        onward = {}
        for trip in past.trips:
            gaps = np.flatnonzero(past.roads.turns_along(trip.edges) < 0) + 1
            for route in np.split(trip.edges, gaps):
                for step, edge in enumerate(route.tolist()):
                    onward.setdefault(edge, []).append(route[step:])
        return onward

    def forecast(self, model, state, now):
        paths = model.get(now.edge, [])[-self.memory :]
        return Forecast(paths, [1 / len(paths) for _ in paths])
