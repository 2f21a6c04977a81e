import numpy as np

from predictors.contract import Forecast, Predictor
from predictors.paths import Choices, expand


class UsualTurn(Predictor):
    def fit(self, past):
        roads = past.roads
        taken, passed = np.zeros(len(roads.turn_edge)), np.full(len(roads), 0.1)
        for trip in past.trips:
            turns = roads.turns_along(trip.edges)
            np.add.at(taken, turns[turns >= 0], 1)
            np.add.at(passed, trip.edges, 1)
        return roads, Choices.from_turns(roads, taken / passed[roads.turn_from])

    def forecast(self, model, state, now):
        roads, choices = model
        return Forecast(*expand(roads, now.edge, choices))
