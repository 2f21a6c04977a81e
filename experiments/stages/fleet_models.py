"""The stage in which a predictor learns from all drivers' history."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from experiments.stages.fleet_trips import FleetTrips
from experiments.study import Driver, Study
from experiments.workers import Workers
from predictors.registry import BUILT_IN, Spec
from predictors.running import blaming
from predictors.sharing import Shared
from scenarios import cache


class FleetModel(NamedTuple):
    """What `fit_fleet` returned, and the seconds that it took."""

    model: Any
    fit_s: float


_latest: dict[object, FleetModel] = {}


def fleet_model(study: Study, spec: Spec, until_s: float) -> FleetModel:
    """A built-in predictor's is fitted once and cached. A plug-in's need not pickle, so each process fits its own."""
    key = study.key, repr(spec), until_s
    if key not in _latest:
        _latest.clear()
        if spec.target in BUILT_IN:
            _latest[key] = Shared(study.city.roads).loads(cache.read_record(_stored(study, spec, until_s)))
        else:
            _latest[key] = _fit(study, spec, until_s)
    return _latest[key]


def fit_fleets(study: Study, spec: Spec, drivers: Iterable[Driver], workers: Workers) -> None:
    """Fit side by side the models that these drivers need, of which a replay has several."""
    if spec.target in BUILT_IN:
        tasks = {_folder(study, spec, until_s): until_s for until_s in {driver.fleet_until_s for driver in drivers}}
        workers.fill(partial(_write, study, spec), tasks, f"fleet of {spec.label}"[:24])


def begin_fleets(study: Study, specs: Sequence[Spec], workers: Workers) -> None:
    """A fleet model is one long task, so a worker starts on each first one while the others go on with other work."""
    until_s = min(study.drivers[name].fleet_until_s for name in study.tested)
    for spec in specs:
        if spec.target in BUILT_IN:
            workers.beside_next(partial(_stored, study, spec, until_s))


def built_in_code(stage: str, spec: Spec) -> str:
    return cache.code_digest(stage, f"predictors.methods.{BUILT_IN[spec.target].partition(':')[0]}")


def _folder(study: Study, spec: Spec, until_s: float) -> Path:
    key = cache.digest(study.key, until_s, spec.target, spec.settings, built_in_code(__name__, spec))
    return cache.entry("fleets", key)


def _stored(study: Study, spec: Spec, until_s: float) -> Path:
    return cache.cached_folder(_folder(study, spec, until_s), partial(_write, study, spec, until_s))


def _write(study: Study, spec: Spec, until_s: float, folder: Path) -> None:
    with blaming(spec.label, lambda: "fitting the fleet"):
        fitted = _fit(study, spec, until_s)
    cache.write_record(folder, Shared(study.city.roads).dumps(fitted))


def _fit(study: Study, spec: Spec, until_s: float) -> FleetModel:
    predictor, began = spec.make(), perf_counter()
    return FleetModel(predictor.fit_fleet(study.city.roads, FleetTrips(study, until_s)), perf_counter() - began)
