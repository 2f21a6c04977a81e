"""The thesis's models, trained and tested on one split of its journeys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from experiments.reproduce.thesis.journeys import MIN_POINTS, RADIUS_M, split
from experiments.reproduce.thesis.protocol import (
    OutcomeShares,
    common_jams,
    forecasts_along,
    score_forecasts,
    score_predictor,
)
from predictors.contract import Forecast, Past
from predictors.harness.registry import Spec
from predictors.methods.blstm import LazyNetwork, NetworkSettings
from predictors.methods.ensemble import ForestBlstm
from predictors.routes.history import History
from predictors.routes.places import NOWHERE, Places, trip_ends
from scenarios.city import City
from scenarios.records import Edges, Floats, Trip
from scenarios.roads import RoadGraph

SHARES = np.linspace(0, 1, 11)
_NEVER = 10**6
MODELS: dict[str, dict[str, Any]] = {
    "forest": {"forest_until": _NEVER, "blstm_from": _NEVER, "eliminate": False},
    "forest, elimination": {"forest_until": _NEVER, "blstm_from": _NEVER},
    "BLSTM": {"forest_until": 0, "blstm_from": 0, "eliminate": False},
    "forest, BLSTM": {"eliminate": False},
    "all three": {},
}
Training = Literal["thesis", "clean", "defaults"]
"""Whole journeys, stopped early on the test set; the same, on a quarter of the training set; or as in `rf_blstm`."""

_AS_PUBLISHED = NetworkSettings(window=128, cut_share=0, epochs=100, validation_share=0.25)


@dataclass(frozen=True, kw_only=True)
class _Ensemble(ForestBlstm):
    """With the places that the thesis finds before it splits the journeys, if they are given."""

    given: Places | None
    radius_m: float = RADIUS_M
    min_points: int = MIN_POINTS
    scaled: bool = False

    def find_places(self, ends_xy_m: Floats, past: Past) -> Places:
        return self.given or super().find_places(ends_xy_m, past)


def forest_trial(roads: RoadGraph, journeys: Sequence[Trip], places: Places | None, seed: int) -> Floats:
    """The forest's accuracy and its three importances. A journey that ends in no place counts as a miss."""
    training, tested = split(journeys, seed)
    model = _Ensemble(given=places).fit(Past(roads, training, seed=seed))
    forest, ends = model.learned.forest, model.history.places.locate(trip_ends(tested)).reshape(-1, 2)
    right = [
        destination != NOWHERE and forest.chances(origin, journey.departure)[:-1].argmax() == destination
        for journey, (origin, destination) in zip(tested, ends, strict=True)
    ]
    return np.append(np.mean(right), forest.importances)


@dataclass(frozen=True)
class Trial:
    """One split and one way to train the network."""

    city: City
    journeys: list[Trip]
    places: Places
    seed: int
    training: Training


@dataclass(frozen=True)
class TrialResult:
    """What a trial measured."""

    accuracy: dict[str, Floats]
    """For each of the `MODELS`, at each of the `SHARES` of the journey."""
    warnings: list[OutcomeShares]
    """By the thesis's alert logic, with the common jams at their forks, five junctions on, and left out."""
    forecast_warnings: OutcomeShares | None
    """By the forecasts of `rf_blstm` with the thesis's places, in a trial of its defaults."""


@dataclass
class _SharedNetwork(LazyNetwork):
    """It caches its predictions, since the models of a trial give it the same inputs."""

    predictions: dict[tuple[bytes, int], Floats] = field(default_factory=dict)

    def chances(self, edges: Edges, origin: int) -> Floats:
        if (key := (edges.tobytes(), origin)) not in self.predictions:
            self.predictions[key] = super().chances(edges, origin)
        return self.predictions[key]


def run_trial(trial: Trial) -> TrialResult:
    training, tested = split(trial.journeys, trial.seed)
    tested = [journey for journey in tested if len(journey.edges)]
    past, ensemble = Past(trial.city.roads, training, seed=trial.seed), _Ensemble(given=trial.places)
    model, test = ensemble.fit(past), ensemble.fit(replace(past, trips=tested)).history
    settings = ensemble if trial.training == "defaults" else _AS_PUBLISHED
    network = _SharedNetwork(settings, model.history, stop_on=test if trial.training == "thesis" else None)
    model = replace(model, learned=replace(model.learned, network=network))

    chances: dict[str, dict[str, Floats]] = {}
    for name, changes in MODELS.items():
        along = (forecasts_along(replace(ensemble, **changes), model, journey) for journey in tested)
        chances[name] = {
            journey.name: np.array([forecast.destinations.chances for forecast in forecasts if forecast.destinations])
            for journey, forecasts in zip(tested, along, strict=True)
        }
    accuracy = {name: _accuracy(list(by_journey.values()), test) for name, by_journey in chances.items()}
    alerts = _AlertLogic(model.history, chances["all three"])
    placements = common_jams(past.roads, training), common_jams(past.roads, training, past_fork=5), np.empty(0, int)
    warnings = [score_forecasts(past, tested, alerts.along, common) for common in placements]
    return TrialResult(
        accuracy, warnings, score_predictor(ensemble, past, tested) if trial.training == "defaults" else None
    )


def rival_trial(named: tuple[str, Trial]) -> OutcomeShares:
    """Any predictor's forecasts on a trial's split. It finds its own places."""
    name, trial = named
    training, tested = split(trial.journeys, trial.seed)
    return score_predictor(Spec.parse(name).make(), Past(trial.city.roads, training, seed=trial.seed), tested)


def _accuracy(chances: Sequence[Floats], test: History) -> Floats:
    picked = np.array([steps[np.round(SHARES * (len(steps) - 1)).astype(int)] for steps in chances])
    right = (picked.argmax(axis=2) == test.destinations[:, None]) & picked.any(axis=2)
    return np.asarray(right.mean(axis=0))


class _AlertLogic:
    """Section 2.5.1.1: each past journey from this origin through this junction adds its destination's chance."""

    def __init__(self, history: History, chances: dict[str, Floats]) -> None:
        self._history = history
        self._chances = chances
        self._through: defaultdict[tuple[int, int], list[tuple[Edges, int]]] = defaultdict(list)
        for journey, origin, destination in zip(history.trips, history.origins, history.destinations, strict=True):
            junctions, steps = np.unique(history.roads.to_junction[journey.edges], return_index=True)
            for junction, step in zip(junctions, steps, strict=True):
                self._through[origin, junction].append((journey.edges[step:], destination))

    def along(self, journey: Trip) -> Iterator[Forecast]:
        origin = self._history.places.locate(journey.start_xy_m)[0]
        chances = self._chances[journey.name]
        for junction, of_place in zip(self._history.roads.to_junction[journey.edges], chances, strict=True):
            through = self._through[origin, junction]
            yield Forecast([rest for rest, _ in through], [of_place[destination] for _, destination in through])
