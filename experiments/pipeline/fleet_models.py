"""The cached stage in which a predictor learns from all drivers' history."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from experiments.pipeline.fleet_trips import FleetTrips
from experiments.pipeline.pinning import pin, require_unchanged
from experiments.pipeline.study import DriverTrips, Study
from experiments.workers import Workers
from predictors.harness.isolation import isolated
from predictors.harness.registry import Spec
from predictors.harness.running import blaming, fit_fleet
from predictors.harness.sharing import Shared
from scenarios import PACKAGES
from scenarios.runtime import cache

_STAGE = "fleets"


class FleetModel(NamedTuple):
    """What `fit_fleet` returned, and the seconds that it took."""

    model: Any
    fit_s: float


_latest: dict[object, FleetModel] = {}


def fleet_model(study: Study, spec: Spec, until_s: float) -> FleetModel:
    """The cached one. Each process fits its own if the model does not pickle, or the plug-in is not pinned."""
    key = study.key, repr(spec), until_s
    if key not in _latest:
        _latest.clear()
        data = cache.read_record(_stored(study, spec, until_s)) if spec.is_built_in or spec.version else None
        spec.load()  # the pickle may name the plug-in's classes
        _latest[key] = Shared(study.city.roads).loads(data) if data else _fit(study, spec, until_s)
    return _latest[key]


def fit_fleets(study: Study, spec: Spec, drivers: Iterable[DriverTrips], workers: Workers) -> None:
    """Fit side by side the models that these drivers need, of which a replay has several."""
    instants_s = sorted({driver.fleet_until_s for driver in drivers})
    workers.make(_STAGE, stage_work(_write, study, spec), instants_s, f"fleet of {spec.label}"[:24])


def begin_fleets(study: Study, specs: Sequence[Spec], workers: Workers) -> None:
    """A fleet model is one long task, so a worker starts on each first one while the others go on with other work."""
    until_s = min(study.drivers[name].fleet_until_s for name in study.tested)
    for spec in specs:
        if spec.is_built_in:
            workers.beside_next(partial(_stored, study, spec, until_s))


def stage_work(work: Callable[..., None], study: Study, spec: Spec) -> Callable[[Any, Path], None]:
    """`work(study, spec, task, folder)` for a stage. A plug-in gets a new process for each task.

    The label is left out, so that renaming a predictor repeats nothing. The caller adds it to a failure.
    """
    bound = partial(work, study, replace(pin(spec), label=""))
    return bound if spec.is_built_in else partial(_in_new_process, cache.code_digest(*PACKAGES), bound)


def _in_new_process(_code: str, work: Callable[[Any, Path], None], task: object, folder: Path) -> None:
    """`_code` is for the key: a plug-in may import any part of ours."""
    isolated("", work, task, folder)


def _stored(study: Study, spec: Spec, until_s: float) -> Path:
    work = stage_work(_write, study, spec)
    return cache.cached_folder(cache.entry_for(_STAGE, work, until_s), partial(work, until_s))


def _write(study: Study, spec: Spec, until_s: float, folder: Path) -> None:
    with blaming(spec.label, lambda: "fitting the fleet"):
        fitted = _fit(study, spec, until_s)
    shared, data = Shared(study.city.roads), None
    with suppress(Exception):  # a plug-in's model need not pickle, and may fail to in any way
        shared.loads(pickled := shared.dumps(fitted))
        data = pickled
    require_unchanged(spec)
    cache.write_record(folder, data)


def _fit(study: Study, spec: Spec, until_s: float) -> FleetModel:
    predictor, began = spec.make(), perf_counter()
    return FleetModel(fit_fleet(predictor, study.city.roads, FleetTrips(study, until_s)), perf_counter() - began)
