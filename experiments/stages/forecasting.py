"""The cached stage in which a predictor watches every test trip."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from experiments.plug_in_files import current_key, files_around, noting_reads, reads_in, write_reads
from experiments.stages.fleet_models import built_in_code, fit_fleets, fleet_model
from experiments.study import Driver, Study
from experiments.workers import WorkerLostError, Workers
from predictors.contract import Past
from predictors.forecast_log import ForecastLog
from predictors.registry import BUILT_IN, Spec
from predictors.running import DriverPredictor, PredictorError, blaming
from scenarios import cache
from scenarios.records import Floats, Trip
from scenarios.seeds import stream_seed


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

    def folder(self, driver: str) -> Path:
        return cache.entry("forecasts", cache.digest(self.key, driver))

    def of(self, driver: str) -> DriverForecasts:
        return cast("DriverForecasts", cache.read_record(self.folder(driver)))


def forecast(study: Study, spec: Spec, workers: Workers) -> Forecasts:
    key = cache.digest(study.key, study.seed, spec.target, spec.settings, _code_of(spec))
    forecasts = Forecasts(current_key(key, lambda key: reads_in(map(Forecasts(key).folder, study.tested))))
    work = _forecast_driver if spec.target in BUILT_IN else _forecast_noting_reads
    # Drivers who share a fleet model come together, so that a worker takes up each one once.
    drivers = sorted((study.drivers[name] for name in study.tested), key=lambda driver: driver.fleet_until_s)
    tasks = {forecasts.folder(driver.name): driver for driver in drivers}
    try:
        fit_fleets(study, spec, (driver for folder, driver in tasks.items() if not folder.exists()), workers)
        workers.fill(partial(work, study, spec), tasks, spec.label[:24])
    except WorkerLostError as error:
        raise PredictorError(str(error)) from None
    return forecasts


def _code_of(spec: Spec) -> object:
    """What a predictor's answers can depend on besides its settings and the trips."""
    if spec.target in BUILT_IN:
        return built_in_code(__name__, spec)
    return cache.code_digest(__name__, "predictors"), files_around(spec)


def fit_driver(study: Study, spec: Spec, driver: Driver, trips: Sequence[Trip]) -> DriverPredictor:
    """A new predictor fitted to these trips of a driver."""
    fleet = fleet_model(study, spec, driver.fleet_until_s).model
    past = Past(study.city.roads, trips, fleet, stream_seed(study.seed, driver.name, "predictor"))
    return DriverPredictor(spec.make(), past)


def _forecast_noting_reads(study: Study, spec: Spec, driver: Driver, folder: Path) -> None:
    with noting_reads():
        _forecast_driver(study, spec, driver, folder)
    write_reads(folder)


def _forecast_driver(study: Study, spec: Spec, driver: Driver, folder: Path) -> None:
    history, tests = driver.split()
    doing = f"fitting driver {driver.name}"
    with blaming(spec.label, lambda: doing):
        predictor = fit_driver(study, spec, driver, [past.trip for past in history])
        logs, unlearnt = [], list[Trip]()
        for test in tests:
            # A trip is learnt once it has ended, which a recorded one may not have when the next starts.
            while unlearnt and unlearnt[0].end_s <= test.trip.start_s:
                doing = f"learning trip {unlearnt[0].name}"
                predictor.learn(unlearnt.pop(0))
            doing = f"trip {test.trip.name}"
            logs.append(predictor.forecast_trip(test.trip, test.match))
            unlearnt.append(test.trip)
    costs, fleet_fit_s = predictor.costs, fleet_model(study, spec, driver.fleet_until_s).fit_s
    record = DriverForecasts(
        logs, fleet_fit_s, costs.fit_s, costs.learn_s, np.array(costs.update_s), predictor.model_bytes()
    )
    cache.write_record(folder, record)
