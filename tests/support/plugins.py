"""Plug-ins with one fault or one trick each."""

import os
import random
import threading
from pathlib import Path
from typing import ClassVar

import numpy as np

from examples.same_again import SameAgain
from predictors.contract import Forecast


class Silent(SameAgain):
    def forecast(self, model, state, now):
        return Forecast()


class Nearsighted(SameAgain):
    """Hides all of its forecast beyond a time."""

    def __init__(self, sight_s):
        super().__init__()
        self.sight_s = sight_s

    def fit(self, past):
        return super().fit(past), past.roads.travel_s

    def forecast(self, model, state, now):
        whole, travel_s = super().forecast(model[0], state, now), model[1]
        kept = [2 + np.searchsorted(travel_s[path[1:]].cumsum(), self.sight_s) for path in whole.paths]
        return Forecast([path[:count] for path, count in zip(whole.paths, kept, strict=True)], whole.weights)


class Raises(SameAgain):
    def forecast(self, model, state, now):
        return 1 / 0


class Crashes(SameAgain):
    def fit(self, past):
        os._exit(3)


class ReadsFile(SameAgain):
    def __init__(self, weight_file):
        super().__init__(1)
        self.weight = float(Path(weight_file).read_text())

    def forecast(self, model, state, now):
        paths = super().forecast(model, state, now).paths
        return Forecast(paths, [self.weight] * len(paths))


class Overweight(SameAgain):
    def forecast(self, model, state, now):
        return Forecast([[now.edge]] * 2, [0.7, 0.7])


class NotANumber(SameAgain):
    def forecast(self, model, state, now):
        return Forecast([[now.edge]], [float("nan")])


class Jumps(SameAgain):
    def forecast(self, model, state, now):
        return Forecast([[now.edge, now.edge]], [1.0])


class IgnoresGaps(SameAgain):
    """Later trips soon overwrite the one with a gap, so only a short history shows the fault."""

    def fit(self, past):
        return {edge: [trip.edges[step:]] for trip in past.trips for step, edge in enumerate(trip.edges.tolist())}


class StartsElsewhere(SameAgain):
    def forecast(self, model, state, now):
        return Forecast([now.edges[:1]], [1.0])


class NeedsHistory(SameAgain):
    def fit(self, past):
        return super().fit(past) | {-1: past.trips[0]}


class Unseeded(SameAgain):
    def forecast(self, model, state, now):
        return Forecast([[now.edge]], [random.random()])


class Scribbles(SameAgain):
    def fit(self, past):
        for trip in past.trips:
            trip.entered_s[:] = 0
        return super().fit(past)


class KeepsTripInItself(SameAgain):
    def start(self, model, now):
        self.calls = 0

    def forecast(self, model, state, now):
        self.calls += 1
        return Forecast([[now.edge]], [1 / self.calls])


class RemembersInClass(SameAgain):
    """Falls back on the drivers before. Fitting one driver twice changes nothing."""

    onward: ClassVar = {}

    def fit(self, past):
        self.onward.update(super().fit(past))
        return dict(self.onward)


class ChangesFleet(SameAgain):
    def fit_fleet(self, roads, trips):
        return {}

    def fit(self, past):
        past.fleet.update(super().fit(past))
        return dict(past.fleet)


class KeepsFleetInClass(SameAgain):
    memory_of_all = 1

    def fit_fleet(self, roads, trips):
        KeepsFleetInClass.memory_of_all = len(trips)

    def forecast(self, model, state, now):
        return Forecast([[now.edge]], [1 / self.memory_of_all])


class LockedFleet(SameAgain):
    def fit_fleet(self, roads, trips):
        return threading.Lock()


class Loops(SameAgain):
    def forecast(self, model, state, now):
        while True:
            pass
