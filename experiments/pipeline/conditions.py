"""The cached stage that gathers a study's jams and usual travel times."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from experiments.pipeline.study import Study
from experiments.scoring.jams import Jams
from experiments.scoring.pieces import Conditions
from predictors.warning import typical_travel_s
from scenarios.runtime import cache


def gather_conditions(study: Study, make_jams: Callable[..., Jams], *arguments: object) -> Path:
    """The jams are `make_jams(study, *arguments)`."""
    work = partial(_conditions, study, make_jams, arguments)
    return cache.store(cache.entry_for("conditions", work), work)


def _conditions(study: Study, make_jams: Callable[..., Jams], arguments: tuple[object, ...]) -> Conditions:
    roads = study.city.roads
    travel_s, passes = typical_travel_s(roads, study.history())
    weight = passes if passes.any() else roads.in_core
    return Conditions(make_jams(study, *arguments), travel_s, float(weight @ roads.length_m / (weight @ travel_s)))
