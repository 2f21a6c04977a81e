"""A random forest on origin, time band and weekday (Ekhage and Fredlund, 2025, section 2.3.1)."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.methods.decision_trees import grow_forest
from predictors.routes.history import History
from predictors.routes.trails import TIME_BANDS, time_band
from predictors.settings import CheckedSettings
from scenarios.records import Floats


@dataclass(frozen=True, slots=True)
class ForestTable:
    """The forest's prediction for every combination of its three features."""

    table: Floats
    importances: Floats
    """Of origin, time band and weekday."""

    def chances(self, origin: int, departure: datetime) -> Floats:
        """Of each place, and last of somewhere new."""
        return self.table[origin, time_band(departure), departure.weekday(), :]


@dataclass(frozen=True, kw_only=True)
class ForestSettings(CheckedSettings):
    """The forest's size."""

    trees: Annotated[int, Field(ge=1, le=10_000)] = 100

    def grow_forest(self, history: History) -> ForestTable:
        departures = [trip.departure for trip in history.trips]
        bands, weekdays = [time_band(d) for d in departures], [d.weekday() for d in departures]
        features = np.column_stack([history.origins, np.array(bands), np.array(weekdays)])
        shape = history.size, TIME_BANDS, 7, history.size
        return ForestTable(*grow_forest(features, history.destinations, shape, self.trees, history.seed))


@dataclass(frozen=True, kw_only=True)
class Forest(ForestSettings, DestinationPredictor[ForestTable]):
    """A random forest that predicts the destination at departure, from the origin, time of day and weekday."""

    refit_days: NonNegativeFloat = 7.0

    def fit_destinations(self, history: History) -> ForestTable:
        return self.grow_forest(history)

    def chances(self, learned: ForestTable, state: TripState, now: Progress) -> Floats:
        return learned.chances(state.origin, now.departure)[:-1]
