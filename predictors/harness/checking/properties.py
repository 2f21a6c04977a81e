"""The properties that every predictor must have."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import zip_longest
from typing import Any, NamedTuple

from predictors.contract import Past, Predictor, Progress
from predictors.forecast_log import BadPathError, BadWeightsError, ForecastLog, LogWriter
from predictors.harness.checking.village import PLACES, VillageTrip, household, village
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
from predictors.matching import progress_calls
from scenarios.records import Trip

_DAYS = 12
_TESTS = 5

Make = Callable[[], Predictor[Any, Any]]
ForecastsByDriver = dict[str, list[ForecastLog]]


class _Driver(NamedTuple):
    name: str
    days: int
    places: tuple[int, ...]


# They share streets, and each goes often where another goes once. The last has next to no history.
_DRIVERS = (
    _Driver("first", 6, PLACES),
    _Driver("second", 5, (PLACES[0], PLACES[3], 150, PLACES[1])),
    _Driver("third", 2, (PLACES[0], 150, PLACES[1], PLACES[2])),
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
        backwards = isolated("it", _forecasts_by_driver, make, _DRIVERS[::-1])
    except PredictorError as error:
        return [Finding("every call returns", str(error))]
    return [*findings, Finding("no state shared between drivers", _difference(forwards, backwards))]


def _check(make: Make) -> tuple[ForecastsByDriver | str, list[Finding]]:
    forecasts = _forecasts_by_driver(make, _DRIVERS)  # first, while the process has seen no driver
    return forecasts, [Finding(name, _fault(holds, make)) for name, holds in _PROPERTIES.items()]


def _fault(holds: Callable[[_CheckRun], None], make: Make) -> str | None:
    try:
        holds(_CheckRun(make))
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a plug-in may raise anything)
        return _explain(error)
    return None


def _explain(error: BaseException) -> str:
    is_ours = isinstance(error, BrokenPropertyError | BadPathError | BadWeightsError)
    return str(error) if is_ours else own_traceback(error)


def _forecasts_by_driver(make: Make, order: Sequence[_Driver]) -> ForecastsByDriver | str:
    """The forecasts of drivers who share a process and a fleet model, as in a run, or why there are none."""
    run, forecasts = _CheckRun(make), {}
    try:
        fleet = fit_fleet(make(), run.roads, run.fleet)
        for driver in order:
            own = household(run.roads, *driver)
            past = Past(run.roads, [trip for trip, _ in own[:-_TESTS]], fleet, seed=driver.days)
            forecasts[driver.name] = DriverPredictor(make(), past).forecast_and_learn(own[-_TESTS:])
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a plug-in may raise anything)
        return _explain(error)
    return forecasts


def _difference(forwards: ForecastsByDriver | str, backwards: ForecastsByDriver | str) -> str | None:
    if isinstance(forwards, str):
        return forwards
    if isinstance(backwards, str):
        return backwards
    if all(same_forecasts(logs, backwards[name]) for name, logs in forwards.items()):
        return None
    return f"a driver's forecasts changed when the drivers came in another order. {KEEP_NO_STATE}"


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

    def forecasts(
        self, history: Sequence[Trip], fleet: Sequence[Trip], tests: Sequence[VillageTrip]
    ) -> list[ForecastLog]:
        return self.fit(history, fleet).forecast_and_learn(tests)

    def usual_forecasts(self) -> list[ForecastLog]:
        return self.forecasts(self.history, self.fleet, self.tests)

    def first_days(self, trips: int = 8) -> list[ForecastLog]:
        """From no history on, so that each odd trip weighs much."""
        return self.forecasts([], [], household(self.roads, "first", _DAYS)[:trips])

    def look_in_first_days(self, fault: type[Exception]) -> None:
        try:
            self.first_days()
        except Exception as error:
            if isinstance(error, fault):  # any other is another property's to tell
                raise


def _valid_probabilities(run: _CheckRun) -> None:
    with suppress(BadPathError):
        run.usual_forecasts()
    run.look_in_first_days(BadWeightsError)


def _connected_paths(run: _CheckRun) -> None:
    with suppress(BadWeightsError):
        run.usual_forecasts()
    run.look_in_first_days(BadPathError)


def _empty_history(run: _CheckRun) -> None:
    run.first_days(2)
    with suppress(BadPathError, BadWeightsError):
        run.first_days()


def _repeatability(run: _CheckRun) -> None:
    if not same_forecasts(run.usual_forecasts(), run.usual_forecasts()):
        raise BrokenPropertyError(
            "two runs gave different forecasts. Seed random numbers from past.seed, and keep nothing in the class "
            "or the module."
        )


def _inputs_left_unchanged(run: _CheckRun) -> None:
    trips = [*run.fleet, *(trip for trip, _ in run.tests)]
    before, fleet = deepcopy(trips), fit_fleet(run.make(), run.roads, run.fleet)
    driver = DriverPredictor(run.make(), Past(run.roads, run.history, fleet, seed=1))
    for trip, match in driver.learning_between(run.tests):
        under_way = TripPredictor(driver)
        for _, now in progress_calls(trip.departure, trip.fixes, match):
            shown = _arrays(now)
            under_way.update(now, LogWriter(run.roads))
            if _arrays(now) != shown:
                raise BrokenPropertyError("forecast() changed an array of `now`. Copy it first.")
    if list(map(_arrays, trips)) != list(map(_arrays, before)):
        raise BrokenPropertyError("an array of a past trip was changed. Copy it first.")


def _no_state_shared_between_trips(run: _CheckRun) -> None:
    alone = [run.fit(run.history, run.fleet).forecast_trip(*test) for test in run.tests[-3:]]
    driver = run.fit(run.history, run.fleet)
    trips = [(TripPredictor(driver), LogWriter(run.roads)) for _ in alone]
    calls = (progress_calls(trip.departure, trip.fixes, match) for trip, match in run.tests[-3:])
    for turn in zip_longest(*calls):
        for (under_way, log), call in zip(trips, turn, strict=True):
            if call is not None:
                under_way.update(call[1], log)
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
