"""The state of one trip, and its forecasts."""

import numpy as np

from predictors.contract import Destinations, Forecast, Progress
from predictors.methods.habit.belief import first_belief, follow
from predictors.methods.habit.departure import DepartureFeatures
from predictors.methods.habit.driver_model import HabitModel
from predictors.methods.habit.motion import speed_and_acceleration
from predictors.methods.habit.search import LEAST_WEIGHT, look_ahead
from predictors.routes.path_tree import MOST_EDGES, PathTree

_UNDER_ONE = 1 - 1e-4


class HabitState:
    """It keeps the belief about the path so far, and starts over when the matcher revises that."""

    def __init__(self, model: HabitModel, now: Progress) -> None:
        self._model, networks = model, model.fleet.networks
        features = DepartureFeatures.of(model.history, now.departure, now.fixes.time_s[0], now.start_xy_m)
        context = features.context(networks)
        self._search_inputs = model.fleet.tables, model.tables, context, model.search_buffers()
        self._belief, self._followed = first_belief(context), b""
        self._tree = PathTree.with_room(LEAST_WEIGHT)

    def forecast(self, now: Progress) -> Forecast:
        model, (_, _, context, work), driven = self._model, self._search_inputs, len(now.edges)
        path = np.empty(driven + MOST_EDGES, np.int32)
        path[:driven] = now.edges
        if not (shown := path[:driven].tobytes()).startswith(self._followed):
            self._belief, self._followed = first_belief(context), b""
        follow(*self._search_inputs, self._belief, path, len(self._followed) // path.itemsize, driven)
        self._followed = shown
        work.motion[:] = model.roads.length_m[now.edge] - now.offset_m, *speed_and_acceleration(now.fixes, -1)
        nodes = look_ahead(*self._search_inputs, model.fleet.networks.turn, self._belief, path, driven, self._tree)
        chances = self._belief[model.history.places].astype(float) * _UNDER_ONE
        return Forecast(*self._tree.paths(nodes, LEAST_WEIGHT), Destinations(model.history.place_xy_m, chances))
