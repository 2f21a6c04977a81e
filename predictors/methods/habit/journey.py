"""The state of one trip, and its forecasts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from predictors.contract import Destinations, Forecast, Progress
from predictors.methods.habit.memory import Memory
from predictors.methods.habit.motion import RECENT_TURNS, doubt_features, speed_and_acceleration
from predictors.methods.habit.network import Singles
from predictors.methods.habit.outset import Outset
from predictors.methods.habit.search import GOALS, MOST_EDGES, MOST_PATHS, first_belief, look_ahead

_UNDER_ONE = 1 - 1e-6


class Outlook(NamedTuple):
    """A forecast that takes the matcher at its word, and the evidence on whether to."""

    forecast: Forecast
    doubt: Singles


class Journey:
    """It keeps the belief about all but the newest edges, which the matcher may yet revise."""

    def __init__(self, memory: Memory, now: Progress) -> None:
        self._memory, networks = memory, memory.fleet.networks
        self._context = Outset.of(memory.diary, now.departure, now.fixes.time_s[0], now.start_xy_m).context(networks)
        self._network = networks.turn
        self._desk = memory.desk()
        self._belief = first_belief(self._context)
        self._settled = self._shown = b""

    def outlook(self, now: Progress) -> Outlook:
        memory, driven = self._memory, len(now.edges)
        path = np.empty(driven + MOST_EDGES, np.int32)
        path[:driven] = now.edges
        shown = path[:driven].tobytes()
        if not shown[: -RECENT_TURNS * path.itemsize].startswith(self._settled):
            self._belief, self._settled = first_belief(self._context), b""
        covered = len(self._settled) // path.itemsize
        settling = max(driven - RECENT_TURNS, 0)
        edges, bounds = np.empty(MOST_PATHS * MOST_EDGES, np.int32), np.zeros(MOST_PATHS + 1, np.int64)
        weights, chances = np.empty(MOST_PATHS), np.ones(GOALS + RECENT_TURNS, np.float32)
        self._desk.motion[:] = memory.roads.length_m[now.edge] - now.offset_m, *speed_and_acceleration(now.fixes, -1)
        paths = look_ahead(
            memory.fleet.town, memory.own, self._context, self._desk, self._network, self._belief, path,
            (covered, settling, driven), edges, bounds, weights, chances,
        )  # fmt: skip
        revised = not shown.startswith(self._shown)
        self._settled, self._shown = shown[: settling * path.itemsize], shown
        forecast = Forecast(
            [edges[first:last] for first, last in pairwise(bounds[: paths + 1].tolist())],
            weights[:paths] * _UNDER_ONE,
            Destinations(memory.diary.place_xy_m, chances[memory.diary.places].astype(float) * (1 - 1e-4)),
        )
        return Outlook(forecast, doubt_features(memory, now, chances[GOALS:].tolist(), revised))
