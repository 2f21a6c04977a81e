"""The cached stage that gathers a study's jams and usual travel times."""

from collections.abc import Callable
from pathlib import Path

from experiments.scoring.jams import Jams
from experiments.scoring.pieces import Ground
from experiments.study import Study
from predictors.warning import typical_travel_s
from scenarios import cache


def lay_ground(study: Study, jams_key: object, make_jams: Callable[[], Jams]) -> Path:
    def make() -> Ground:
        roads = study.city.roads
        travel_s, passes = typical_travel_s(roads, study.history())
        weight = passes if passes.any() else roads.in_core
        return Ground(make_jams(), travel_s, float(weight @ roads.length_m / (weight @ travel_s)))

    return cache.store(
        cache.entry("ground", cache.digest(study.key, jams_key, cache.code_digest("experiments.scoring"))), make
    )
