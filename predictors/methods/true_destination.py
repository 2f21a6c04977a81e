"""The yardstick for destination models: the shared route model, told where the trip will end."""

from dataclasses import dataclass

import numpy as np

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress, ProgressWithDestination
from predictors.routes.history import History
from scenarios.records import Floats


@dataclass(frozen=True, kw_only=True)
class TrueDestination(DestinationPredictor[None]):
    """Yardstick: the shared route model, told at which of the driver's places the trip ends, or that it is at none."""

    def fit_destinations(self, history: History) -> None:
        return None

    def start_destinations(self, learned: None, state: TripState, now: Progress) -> Floats:
        if not isinstance(now, ProgressWithDestination):
            raise RuntimeError("true_destination is told each trip's end only in a simulation or a replay.")
        places = state.history.places
        return np.asarray(np.arange(len(places)) == places.locate(now.destination_xy_m)[0], float)

    def chances(self, learned: None, state: TripState, now: Progress) -> Floats:
        return np.asarray(state.memory)
