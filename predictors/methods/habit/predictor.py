"""The predictor and its settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from predictors.contract import Forecast, Past, Predictor, Progress
from predictors.methods.habit.driver_model import HabitModel
from predictors.methods.habit.fine_tuning import fine_tuned
from predictors.methods.habit.fleet import Fleet, no_fleet
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.trip_history import Evidence
from predictors.methods.habit.trip_state import HabitState
from predictors.methods.habit.weights import pretrained
from predictors.settings import CheckedSettings
from scenarios.records import Trip
from scenarios.roads import RoadGraph


@dataclass(frozen=True, kw_only=True)
class Habit(CheckedSettings, Predictor[HabitModel, HabitState]):
    """Neural networks weigh the driver's past routes, likely goals, the fleet's choices and the map at each turn."""

    fleet: bool = True
    """Use other drivers' trips."""
    adapt: bool = True
    """Train the networks further on the fleet's history."""
    routes: bool = True
    """Use the roads that the driver took before."""
    places: bool = True
    """Use the driver's places as goals."""
    clock: bool = True
    """Favour past trips of the same hour and kind of day."""
    forgetting: bool = True
    """Favour recent trips."""

    @property
    def _evidence(self) -> Evidence:
        return Evidence(self.routes, self.places, self.clock, self.forgetting)

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> Fleet:
        if not self.fleet:
            return no_fleet(roads)
        networks = fine_tuned(pretrained(), roads, trips, self._evidence) if self.adapt else pretrained()
        return Fleet.of(Traffic.of(roads, trips), networks)

    def fit(self, past: Past) -> HabitModel:
        allowed = past.fleet and (self.fleet or not len(past.fleet.traffic.driver))
        return HabitModel(past.fleet if allowed else no_fleet(past.roads), self._evidence, past.trips)

    def learn(self, model: HabitModel, past: Past) -> HabitModel:
        model.add(past.trips[-1:])
        return model

    def start(self, model: HabitModel, now: Progress) -> HabitState:
        return HabitState(model, now)

    def forecast(self, model: HabitModel, state: HabitState, now: Progress) -> Forecast:
        return state.forecast(now)
