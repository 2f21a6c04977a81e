"""Running a predictor for one driver: fit, then for each trip forecast and learn."""

import pickle
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import numpy as np

from predictors.contract import Past, Predictor, Progress, ProgressWithDestination
from predictors.forecast_log import ForecastLog, LogWriter
from predictors.harness.sharing import Shared
from predictors.harness.time_limit import FLEET_FACTOR, limited
from predictors.matching import Match, progress_calls
from scenarios.records import Floats, Trip
from scenarios.roads import RoadGraph

KEEP_NO_STATE = (
    "Keep what is learnt in the model or in what fit_fleet() returns, never in the class or a module. Leave past.fleet "
    "unchanged, and seed random numbers from past.seed."
)

_TESTBED = (
    *(
        str(Path(__file__).parents[2] / name)
        for name in ("experiments", "predictors/harness", "predictors/forecast_log.py")
    ),
    "<frozen",
)


class PredictorError(Exception):
    """A predictor raised or broke the contract. The message has its name, the trip and its own traceback."""


class TripWithMatch(Protocol):
    """A trip, and what the matcher believed during it."""

    @property
    def trip(self) -> Trip: ...

    @property
    def match(self) -> Match: ...


@dataclass
class PredictorCosts:
    """What a predictor spent on one driver."""

    fit_s: float = 0.0
    learn_s: float = 0.0
    update_s: list[float] = field(default_factory=list)


class DriverPredictor:
    """A predictor with its model of one driver. Only a yardstick may be given `reveal_destinations`."""

    def __init__(self, predictor: Predictor[Any, Any], past: Past, *, reveal_destinations: bool = False) -> None:
        self.predictor = predictor
        self.activity = "fitting"
        """What it was last asked to do, for the report of a failure."""
        self._reveal_destinations = reveal_destinations
        self.past = replace(past, trips=tuple(past.trips))
        began = perf_counter()
        with limited("fit()"):
            self.model = predictor.fit(self.past)
        self.costs = PredictorCosts(fit_s=perf_counter() - began)

    def forecast_and_learn(self, tests: Iterable[TripWithMatch]) -> list[ForecastLog]:
        return [self.forecast_trip(test.trip, test.match) for test in self.learning_between(tests)]

    def learning_between[Test: TripWithMatch](self, tests: Iterable[Test]) -> Iterator[Test]:
        """Yield the tests, which are in order of departure, and before each learn the earlier ones that have ended.

        A recorded trip may still be under way when the next one starts, and its end is not known by then.
        """
        unlearnt = deque[Trip]()
        for test in tests:
            while unlearnt and unlearnt[0].end_s <= test.trip.start_s:
                self._learn(unlearnt.popleft())
            yield test
            unlearnt.append(test.trip)

    def forecast_trip(self, trip: Trip, match: Match) -> ForecastLog:
        """Show the trip as it unfolded."""
        self.activity = f"trip {trip.name}"
        under_way = TripPredictor(self, trip.end_xy_m if self._reveal_destinations else None)
        log = LogWriter(self.past.roads)
        for _, now in progress_calls(trip.departure, trip.fixes, match):
            under_way.update(now, log)
        return log.finish()

    def _learn(self, trip: Trip) -> None:
        self.activity = f"learning trip {trip.name}"
        self.past = replace(self.past, trips=(*self.past.trips, trip))
        began = perf_counter()
        with limited("learn()"):
            model = self.predictor.learn(self.model, self.past)
        if model is None and self.model is not None:
            raise TypeError("learn() returned None; it must return the model")
        self.model = model
        self.costs.learn_s += perf_counter() - began

    def model_bytes(self) -> float:
        """The pickled model without the map, the raw trips and the fleet's model; NaN if it does not pickle."""
        given = Shared(self.past.roads, self.past.fleet, leaves=(self.predictor, *self.past.trips))
        try:
            return len(given.dumps(self.model))
        except pickle.PicklingError, AttributeError, TypeError:
            return float("nan")


class TripPredictor:
    """A predictor with its state of one trip."""

    def __init__(self, driver: DriverPredictor, destination_xy_m: Floats | None = None) -> None:
        self._driver = driver
        self._destination_xy_m = destination_xy_m
        self._state: list[Any] = []

    def update(self, now: Progress, log: LogWriter) -> None:
        predictor, model = self._driver.predictor, self._driver.model
        time_s, edge, began = now.time_s, now.edge, perf_counter()
        if not self._state:
            revealed = self._destination_xy_m
            with limited("start()"):
                first = now if revealed is None else ProgressWithDestination.of(now, revealed)
                self._state.append(predictor.start(model, first))
        with limited("forecast()"):
            forecast = predictor.forecast(model, self._state[0], now)
            self._driver.costs.update_s.append(perf_counter() - began)
            log.add(time_s, edge, forecast)


def fit_fleet(predictor: Predictor[Any, Any], roads: RoadGraph, trips: Sequence[Trip]) -> Any:
    with limited("fit_fleet()", FLEET_FACTOR):
        return predictor.fit_fleet(roads, trips)


def same_forecasts(logs: Sequence[ForecastLog], others: Sequence[ForecastLog]) -> bool:
    """Chances may differ by their rounding, as when a set is summed in another order."""
    pairs = (zip(astuple(one), astuple(other), strict=True) for one, other in zip(logs, others, strict=True))
    return all(
        np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=0, atol=1e-6, equal_nan=True)
        for arrays in pairs
        for a, b in arrays
    )


@contextmanager
def blaming(label: str, doing: Callable[[], str], passing: type[Exception] = PredictorError) -> Iterator[None]:
    """Turn whatever a predictor raises into a `PredictorError` that says what it was doing."""
    try:
        yield
    except PredictorError, passing:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a plug-in may raise anything)
        raise PredictorError(f"{label} failed on {doing()}:\n{own_traceback(error)}") from None


def own_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is the predictor's, not the testbed's."""
    report = traceback.TracebackException.from_exception(error)
    while report.stack and report.stack[0].filename.startswith(_TESTBED):
        del report.stack[0]
    return "".join(report.format()).rstrip()
