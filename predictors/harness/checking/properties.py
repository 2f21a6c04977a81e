"""The properties that every predictor must have."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import zip_longest
from typing import Any, NamedTuple

from predictors.contract import Past, Predictor, Progress
from predictors.forecast_log import BadPathError, BadWeightsError, ForecastLog, LogWriter
from predictors.harness.checking.village import PLACES, household, village
from predictors.harness.isolation import isolated
from predictors.harness.registry import Spec, SpecError
from predictors.harness.running import (
    KEEP_NO_STATE,
    DriverPredictor,
    PredictorError,
    TripPredictor,
    blaming,
    fit_fleet,
    own_traceback,
    same_forecasts,
)
from predictors.matching import Match, progress_calls
from scenarios.records import Trip

_DAYS = 12
_TESTS = 5

Make = Callable[[], Predictor[Any, Any]]
Lives = dict[str, list[ForecastLog]]
"""By driver, the forecasts of each test trip."""


class _Neighbour(NamedTuple):
    name: str
    days: int
    places: tuple[int, ...]


# They share streets, and each goes often where another goes once. The last has next to no history.
_NEIGHBOURS = (
    _Neighbour("first", 6, PLACES),
    _Neighbour("second", 5, (PLACES[0], PLACES[3], 150, PLACES[1])),
    _Neighbour("third", 2, (PLACES[0], 150, PLACES[1], PLACES[2])),
)


class BrokenPropertyError(Exception):
    """The message names the likely cause."""


class Finding(NamedTuple):
    """A property, and why the predictor lacks it."""

    name: str
    fault: str | None


def require_loading(spec: Spec) -> None:
    with blaming(spec.label, lambda: "loading", passing=SpecError):
        spec.make()


def check_predictor(make: Make) -> list[Finding]:
    """Try each property on predictors fresh from `make`, in new processes."""
    try:
        forwards, findings = isolated("it", _check, make)
        backwards = isolated("it", _neighbours_lives, make, _NEIGHBOURS[::-1])
    except PredictorError as error:
        return [Finding("every call returns", str(error))]
    return [*findings, Finding("no state shared between drivers", _difference(forwards, backwards))]


def _check(make: Make) -> tuple[Lives | str, list[Finding]]:
    lives = _neighbours_lives(make, _NEIGHBOURS)  # first, while the process has seen no driver
    return lives, [Finding(name, _fault(holds, make)) for name, holds in _PROPERTIES.items()]


def _fault(holds: Callable[["_CheckRun"], None], make: Make) -> str | None:
    try:
        holds(_CheckRun(make))
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a plug-in may raise anything)
        return _explain(error)
    return None


def _explain(error: BaseException) -> str:
    is_ours = isinstance(error, BrokenPropertyError | BadPathError | BadWeightsError)
    return str(error) if is_ours else own_traceback(error)


def _neighbours_lives(make: Make, order: Sequence[_Neighbour]) -> Lives | str:
    """The forecasts of drivers who share a process and a fleet model, as in a run, or why there are none."""
    trial, lives = _CheckRun(make), {}
    try:
        fleet = fit_fleet(make(), trial.roads, trial.fleet)
        for neighbour in order:
            own = household(trial.roads, *neighbour)
            past = Past(trial.roads, [trip for trip, _ in own[:-_TESTS]], fleet, seed=neighbour.days)
            lives[neighbour.name] = _live(DriverPredictor(make(), past), own[-_TESTS:])
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a plug-in may raise anything)
        return _explain(error)
    return lives


def _difference(forwards: Lives | str, backwards: Lives | str) -> str | None:
    if isinstance(forwards, str):
        return forwards
    if isinstance(backwards, str):
        return backwards
    if all(same_forecasts(logs, backwards[name]) for name, logs in forwards.items()):
        return None
    return f"a driver's forecasts changed when the drivers came in another order. {KEEP_NO_STATE}"


def _live(driver: DriverPredictor, tests: Sequence[tuple[Trip, Match]]) -> list[ForecastLog]:
    logs = []
    for trip, match in tests:
        logs.append(driver.forecast_trip(trip, match))
        driver.learn(trip)
    return logs


class _CheckRun:
    def __init__(self, make: Make) -> None:
        self.make = make
        self.roads = village()
        own = household(self.roads, "first", _DAYS)
        self.history, self.tests = [trip for trip, _ in own[:-_TESTS]], own[-_TESTS:]
        self.fleet = [*self.history, *(trip for trip, _ in household(self.roads, "second", _DAYS // 2))]

    def fit(self, history: Sequence[Trip], fleet: Sequence[Trip]) -> DriverPredictor:
        return DriverPredictor(
            self.make(), Past(self.roads, history, fit_fleet(self.make(), self.roads, fleet), seed=1)
        )

    def live(
        self, history: Sequence[Trip], fleet: Sequence[Trip], tests: Sequence[tuple[Trip, Match]]
    ) -> list[ForecastLog]:
        return _live(self.fit(history, fleet), tests)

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


def _valid_probabilities(trial: _CheckRun) -> None:
    with suppress(BadPathError):
        trial.usual_life()
    trial.look_in_first_days(BadWeightsError)


def _connected_paths(trial: _CheckRun) -> None:
    with suppress(BadWeightsError):
        trial.usual_life()
    trial.look_in_first_days(BadPathError)


def _empty_history(trial: _CheckRun) -> None:
    trial.first_days(1)
    with suppress(BadPathError, BadWeightsError):
        trial.first_days()


def _repeatability(trial: _CheckRun) -> None:
    if not same_forecasts(trial.usual_life(), trial.usual_life()):
        raise BrokenPropertyError(
            "two runs gave different forecasts. Seed random numbers from past.seed, and keep nothing in the class "
            "or the module."
        )


def _inputs_left_unchanged(trial: _CheckRun) -> None:
    trips = [*trial.fleet, *(trip for trip, _ in trial.tests)]
    before, fleet = deepcopy(trips), fit_fleet(trial.make(), trial.roads, trial.fleet)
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


def _no_state_shared_between_trips(trial: _CheckRun) -> None:
    alone = [trial.fit(trial.history, trial.fleet).forecast_trip(*test) for test in trial.tests[-3:]]
    driver = trial.fit(trial.history, trial.fleet)
    trips = [(TripPredictor(driver), LogWriter(trial.roads)) for _ in alone]
    calls = (progress_calls(trip.departure, trip.fixes, match) for trip, match in trial.tests[-3:])
    for turn in zip_longest(*calls):
        for (watch, log), call in zip(trips, turn, strict=True):
            if call is not None:
                watch.update(call[1], log)
    if not same_forecasts(alone, [log.finish() for _, log in trips]):
        raise BrokenPropertyError(
            "a trip's forecasts changed when other trips ran at the same time. Keep what belongs to one trip in the "
            "state that start() returns, not in the predictor or the model."
        )


def _arrays(record: Trip | Progress) -> list[bytes]:
    return [array.tobytes() for array in (record.edges, record.entered_s, record.fixes.time_s, record.fixes.xy_m)]


_PROPERTIES: dict[str, Callable[[_CheckRun], None]] = {
    "valid probabilities": _valid_probabilities,
    "connected paths from the current edge": _connected_paths,
    "empty history": _empty_history,
    "repeatability": _repeatability,
    "inputs left unchanged": _inputs_left_unchanged,
    "no state shared between trips": _no_state_shared_between_trips,
}
