"""A random forest on origin, time band and weekday (Ekhage and Fredlund, 2025, section 2.3.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from predictors.composition import DestinationPredictor, Outing
from predictors.contract import Progress
from predictors.history import History
from predictors.limits import check_range
from predictors.trails import TIME_BANDS, time_band
from scenarios.records import Floats, Ints


def forest_features(origins: Ints, departures: Sequence[datetime]) -> Ints:
    """Origin, time band and weekday."""
    return np.column_stack([origins, [time_band(d) for d in departures], [d.weekday() for d in departures]])


@dataclass(frozen=True, slots=True)
class ForestTable:
    """The forest's answer to every question that can be asked."""

    table: Floats

    def chances(self, origin: int, departure: datetime) -> Floats:
        """Of each place, and last of somewhere new."""
        return self.table[origin, time_band(departure), departure.weekday(), :]


@dataclass(frozen=True, kw_only=True)
class ForestSettings:
    """The forest's size."""

    trees: int = 100

    def check_forest(self) -> None:
        check_range(self, "trees", least=1, most=10_000, whole=True)

    def classifier(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, random_state=seed % 2**32)

    def grow_forest(self, history: History) -> ForestTable:
        table = np.zeros((history.size, TIME_BANDS, 7, history.size))
        if len(history.places):
            features = forest_features(history.origins % history.size, [trip.departure for trip in history.trips])
            forest = self.classifier(history.seed).fit(features, history.destinations)
            questions = np.indices(table.shape[:3]).reshape(3, -1).T
            table.reshape(-1, history.size)[:, forest.classes_] = forest.predict_proba(questions)
        return ForestTable(table)


@dataclass(frozen=True, kw_only=True)
class Forest(ForestSettings, DestinationPredictor[ForestTable]):
    """The forest alone, which speaks once, at departure."""

    refit_days: float = 7.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_forest()

    def fit_destinations(self, history: History) -> ForestTable:
        return self.grow_forest(history)

    def chances(self, learned: ForestTable, outing: Outing, now: Progress) -> Floats:
        return learned.chances(outing.origin, now.departure)[:-1]
