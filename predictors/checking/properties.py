"""The properties that every predictor must have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import astuple
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from predictors.checking.village import household, village
from predictors.contract import Past, Predictor, Progress
from predictors.forecast_log import BadPathError, BadWeightsError, ForecastLog, LogWriter
from predictors.matching import Match, progress_calls
from predictors.running import DriverPredictor, TripPredictor, own_traceback
from scenarios.records import Trip

_DAYS = 12
_TESTS = 5


class BrokenPropertyError(Exception):
    """The message names the likely cause."""


class Finding(NamedTuple):
    """A property, and why the predictor lacks it."""

    name: str
    fault: str | None


def check_predictor(make: Callable[[], Predictor[Any, Any]]) -> Iterator[Finding]:
    """Try each property on predictors fresh from `make`."""
    for name, holds in _PROPERTIES.items():
        try:
            holds(_Trial(make))
        except (BrokenPropertyError, BadPathError, BadWeightsError) as error:
            yield Finding(name, str(error))
        except Exception as error:  # noqa: BLE001  (a plug-in may raise anything)
            yield Finding(name, own_traceback(error))
        else:
            yield Finding(name, None)


class _Trial:
    def __init__(self, make: Callable[[], Predictor[Any, Any]]) -> None:
        self.make = make
        self.roads = village()
        own = household(self.roads, "first", _DAYS)
        self.history, self.tests = [trip for trip, _ in own[:-_TESTS]], own[-_TESTS:]
        self.fleet = [*self.history, *(trip for trip, _ in household(self.roads, "second", _DAYS // 2))]

    def fit(self, history: Sequence[Trip], fleet: Sequence[Trip]) -> DriverPredictor:
        return DriverPredictor(self.make(), Past(self.roads, history, self.make().fit_fleet(self.roads, fleet), seed=1))

    def live(
        self, history: Sequence[Trip], fleet: Sequence[Trip], tests: Sequence[tuple[Trip, Match]]
    ) -> list[ForecastLog]:
        driver, logs = self.fit(history, fleet), []
        for trip, match in tests:
            logs.append(driver.forecast_trip(trip, match))
            driver.learn(trip)
        return logs

    def usual_life(self) -> list[ForecastLog]:
        return self.live(self.history, self.fleet, self.tests)

    def first_days(self, trips: int = 8) -> list[ForecastLog]:
        """From no history on, so that each odd trip weighs much."""
        return self.live([], [], household(self.roads, "first", _DAYS)[:trips])

    def look_in_first_days(self, fault: type[Exception]) -> None:
        try:
            self.first_days()
        except Exception as error:
            if isinstance(error, fault):  # any other is another property's to tell
                raise


def _valid_probabilities(trial: _Trial) -> None:
    with suppress(BadPathError):
        trial.usual_life()
    trial.look_in_first_days(BadWeightsError)


def _connected_paths(trial: _Trial) -> None:
    with suppress(BadWeightsError):
        trial.usual_life()
    trial.look_in_first_days(BadPathError)


def _empty_history(trial: _Trial) -> None:
    trial.first_days(1)
    with suppress(BadPathError, BadWeightsError):
        trial.first_days()


def _repeatability(trial: _Trial) -> None:
    if not all(map(_same, trial.usual_life(), trial.usual_life())):
        raise BrokenPropertyError(
            "two runs gave different forecasts. Seed random numbers from past.seed, and keep nothing in the class "
            "or the module."
        )


def _inputs_left_unchanged(trial: _Trial) -> None:
    trips = [*trial.fleet, *(trip for trip, _ in trial.tests)]
    before, fleet = deepcopy(trips), trial.make().fit_fleet(trial.roads, trial.fleet)
    driver = DriverPredictor(trial.make(), Past(trial.roads, trial.history, fleet, seed=1))
    for trip, match in trial.tests:
        watch = TripPredictor(driver)
        for _, now in progress_calls(trip.departure, trip.fixes, match):
            shown = _arrays(now)
            watch.update(now, LogWriter(trial.roads))
            if _arrays(now) != shown:
                raise BrokenPropertyError("forecast() changed an array of `now`. Copy it first.")
        driver.learn(trip)
    if list(map(_arrays, trips)) != list(map(_arrays, before)):
        raise BrokenPropertyError("an array of a past trip was changed. Copy it first.")


def _no_state_shared_between_trips(trial: _Trial) -> None:
    alone = [trial.fit(trial.history, trial.fleet).forecast_trip(*test) for test in trial.tests[-3:]]
    driver = trial.fit(trial.history, trial.fleet)
    trips = [(TripPredictor(driver), LogWriter(trial.roads)) for _ in alone]
    calls = (progress_calls(trip.departure, trip.fixes, match) for trip, match in trial.tests[-3:])
    for turn in zip_longest(*calls):
        for (watch, log), call in zip(trips, turn, strict=True):
            if call is not None:
                watch.update(call[1], log)
    if not all(map(_same, alone, (log.finish() for _, log in trips))):
        raise BrokenPropertyError(
            "a trip's forecasts changed when other trips ran at the same time. Keep what belongs to one trip in the "
            "state that start() returns, not in the predictor or the model."
        )


def _same(one: ForecastLog, other: ForecastLog) -> bool:
    return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(astuple(one), astuple(other), strict=True))


def _arrays(record: Trip | Progress) -> list[bytes]:
    return [array.tobytes() for array in (record.edges, record.entered_s, record.fixes.time_s, record.fixes.xy_m)]


_PROPERTIES: dict[str, Callable[[_Trial], None]] = {
    "valid probabilities": _valid_probabilities,
    "connected paths from the current edge": _connected_paths,
    "empty history": _empty_history,
    "repeatability": _repeatability,
    "inputs left unchanged": _inputs_left_unchanged,
    "no state shared between trips": _no_state_shared_between_trips,
}
