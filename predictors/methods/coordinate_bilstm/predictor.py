"""The window networks as a predictor for one driver."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.methods.coordinate_bilstm.settings import WindowSettings
from predictors.methods.coordinate_bilstm.windows import Windows, features
from predictors.routes.history import History
from scenarios.records import Floats
lazy from predictors.methods.coordinate_bilstm.network import WindowNetwork


@dataclass(frozen=True, kw_only=True)
class CoordinateBilstm(WindowSettings, DestinationPredictor["WindowNetwork | None"]):
    """The destination is read from the latest fixes alone, with no map. Somewhere new is one more class."""

    radius_m: Annotated[float, Field(ge=1)] = 500.0
    refit_days: NonNegativeFloat = 7.0

    def fit_destinations(self, history: History) -> WindowNetwork | None:
        if not len(history.places):
            return None
        random = np.random.default_rng(history.seed % 2**32)
        rows = [features(trip.departure, trip.fixes, np.arange(len(trip.fixes))) for trip in history.trips]
        windows = Windows.of(rows, history.destinations % history.size)
        every = np.arange(len(windows.rows))
        return WindowNetwork.new(self, windows.rows, history.size, random).trained(windows, every, every[:0], random)

    def chances(self, learned: WindowNetwork | None, state: TripState, now: Progress) -> Floats:
        if learned is None:
            return np.zeros(0)
        rows = np.maximum(np.arange(len(now.fixes) - self.steps, len(now.fixes)), 0)
        return learned.chances(features(now.departure, now.fixes, rows)[:, None])[0, :-1]
