"""The cached stage in which a predictor watches every test trip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from experiments.pipeline.fleet_models import fit_fleets, fleet_model, stage_work
from experiments.pipeline.pinning import pin, require_unchanged
from experiments.pipeline.study import DriverTrips, Study
from experiments.workers import WorkerLostError, Workers
from predictors.contract import Past
from predictors.forecast_log import ForecastLog
from predictors.harness.registry import Spec
from predictors.harness.running import KEEP_NO_STATE, DriverPredictor, PredictorError, blaming, same_forecasts
from scenarios.records import Floats, Trip
from scenarios.runtime import cache
from scenarios.seeds import stream_seed

_STAGE = "forecasts"
_DRIVERS_PER_BATCH = 20
_MOST_BATCHES = 16
_REPEATED_DRIVERS = 5


@dataclass(frozen=True)
class DriverForecasts:
    """A log for each of a driver's test trips, and what they cost."""

    logs: list[ForecastLog]
    fleet_fit_s: float
    fit_s: float
    learn_s: float
    update_s: Floats
    model_bytes: float


@dataclass(frozen=True)
class Forecasts:
    """A handle on one predictor's forecasts in the cache."""

    key: str
    folders: Mapping[str, Path] = field(default_factory=dict, compare=False, repr=False)
    """By driver."""

    def of(self, driver: str) -> DriverForecasts:
        return cast("DriverForecasts", cache.read_record(self.folders[driver]))


class _DriverBatch(NamedTuple):
    """Drivers whom one process forecasts in this order."""

    drivers: tuple[DriverTrips, ...]
    is_repeat: bool = False


def forecast(study: Study, spec: Spec, workers: Workers) -> Forecasts:
    spec = pin(spec)
    # Drivers who share a fleet model come together, so that a worker takes up each one once.
    drivers = sorted((study.drivers[name] for name in study.tested), key=lambda driver: driver.fleet_until_s)
    batches = [_DriverBatch((driver,)) for driver in drivers] if spec.is_built_in else _plug_in_batches(drivers)
    work = stage_work(_forecast_batch, study, spec)
    try:
        fit_fleets(study, spec, drivers, workers)
        entries = workers.make(_STAGE, work, batches, spec.label[:24])
    except WorkerLostError as error:
        raise PredictorError(str(error)) from None
    except PredictorError as error:
        raise PredictorError(f"{spec.label}{error}") from None
    folders, repeats = dict[str, Path](), dict[str, Path]()
    for batch, entry in zip(batches, entries, strict=True):
        own = {driver.name: entry / str(number) for number, driver in enumerate(batch.drivers)}
        (repeats if batch.is_repeat else folders).update(own)
    for name, repeat in repeats.items():
        if not same_forecasts(cache.read_record(folders[name]).logs, cache.read_record(repeat).logs):
            raise PredictorError(
                f"{spec.label} gave driver {name} other forecasts when the drivers came in another order. "
                f"{KEEP_NO_STATE}"
            )
    return Forecasts(cache.digest([entry.name for entry in entries]), folders)


def _plug_in_batches(drivers: Sequence[DriverTrips]) -> list[_DriverBatch]:
    """The study alone decides who shares a process, so the number of workers cannot change a forecast.

    State that passes between drivers shows in the last few, who are forecast again in the opposite order.
    """
    size = max(_DRIVERS_PER_BATCH, ceil(len(drivers) / _MOST_BATCHES))
    # Cut from the end, so that those few follow a whole batch.
    batches = [_DriverBatch(tuple(drivers[max(end - size, 0) : end])) for end in range(len(drivers), 0, -size)]
    return [_DriverBatch(tuple(drivers[::-1][:_REPEATED_DRIVERS]), is_repeat=True), *batches]


def fit_driver(study: Study, spec: Spec, driver: DriverTrips, trips: Sequence[Trip]) -> DriverPredictor:
    """A new predictor fitted to these trips of a driver."""
    fleet = fleet_model(study, spec, driver.fleet_until_s).model
    past = Past(study.city.roads, trips, fleet, stream_seed(study.seed, driver.name, "predictor"))
    return DriverPredictor(spec.make(), past, reveal_destinations=spec.sees_the_truth)


def _forecast_batch(study: Study, spec: Spec, batch: _DriverBatch, folder: Path) -> None:
    # Unpinned, a repeat fits its own fleet model, and so shows what `fit_fleet` has left outside its result.
    used = replace(spec, version="") if batch.is_repeat else spec
    for number, driver in enumerate(batch.drivers):
        cache.write_record(folder / str(number), _forecast_driver(study, used, driver))
    require_unchanged(spec)


def _forecast_driver(study: Study, spec: Spec, driver: DriverTrips) -> DriverForecasts:
    history, tests = driver.split()
    with blaming(spec.label, lambda: f"fitting driver {driver.name}"):
        predictor = fit_driver(study, spec, driver, [past.trip for past in history])
    with blaming(spec.label, lambda: predictor.activity):
        logs = predictor.forecast_and_learn(tests)
    costs, fleet_fit_s = predictor.costs, fleet_model(study, spec, driver.fleet_until_s).fit_s
    return DriverForecasts(
        logs, fleet_fit_s, costs.fit_s, costs.learn_s, np.array(costs.update_s), predictor.model_bytes()
    )
