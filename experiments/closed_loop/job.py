"""The closed loop's part of a simulation: from the open loop's evaluation to the table of effects."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from experiments.closed_loop.counts import score_estimate
from experiments.closed_loop.effects import Clusters, Pair, effect_rows
from experiments.closed_loop.live import Service
from experiments.closed_loop.models import keep_models
from experiments.closed_loop.pairs import Course
from experiments.evaluation import Entrant, Evaluation, Timings
from experiments.scoring.rules import HALVES
from experiments.scoring.yardsticks import Radius
from experiments.stages.forecasting import Forecasts
from experiments.workers import WorkerLostError, Workers
from predictors.registry import Spec
from predictors.running import PredictorError


def close_loop(
    course: Course, evaluation: Evaluation, entrants: Sequence[Entrant], workers: Workers, timings: Timings
) -> pd.DataFrame:
    """A row for each predictor and effect. A predictor that fails here joins the evaluation's failures."""
    bench = evaluation.bench
    clusters = Clusters(bench.study.tested, bench.ground.jams.names, bench.study.seed)
    rows = []
    for spec in (entrant.spec for entrant in entrants if entrant.spec.label in evaluation.verdicts):
        with timings.stage(f"closed loop: {spec.label}"):
            try:
                effects = _effects_of(spec, course, evaluation, clusters, workers)
            except (PredictorError, WorkerLostError) as error:
                evaluation.failures[f"{spec.label} in the closed loop"] = str(error)
            else:
                rows += [(spec.label, *row) for row in effects]
    return pd.DataFrame(rows, columns=["predictor", "effect", "value", "low", "high"])


def service_of(spec: Spec, course: Course, evaluation: Evaluation, workers: Workers) -> Service:
    source = evaluation.sources[spec.label]
    rules = [by_lead[0] for by_lead in evaluation.verdicts[spec.label].rules[:HALVES]]
    if not isinstance(source, Forecasts):
        return Service(source, rules)
    return Service(keep_models(course.bench.study, spec, course.equipped, workers), rules)


def _effects_of(
    spec: Spec, course: Course, evaluation: Evaluation, clusters: Clusters, workers: Workers
) -> list[tuple[str, float, float, float]]:
    service = service_of(spec, course, evaluation, workers)
    services = [service, replace(service, recommends=True)] if course.scenario.closed_loop.recommend else [service]
    *warned, unwarned = course.drive([*services, None], workers, f"closed loop: {spec.label}")

    pair = Pair(unwarned, warned[-1], course.equipped, clusters)
    effects = pair.time_saved() | pair.detours() | pair.queues()
    effects |= pair.false_warnings(course.warranted(workers))
    if len(warned) > 1:
        gain = Pair(warned[0], warned[1], course.equipped, clusters).time_saved()
        unaided = Pair(unwarned, warned[0], course.equipped, clusters).same_street_share()
        gain["same_street_share_change"] = pair.same_street_share() - unaided
        effects |= {f"recommending_{name}": estimate for name, estimate in gain.items()}
    if course.equipped and not isinstance(source := evaluation.sources[spec.label], Radius):
        effects |= score_estimate(course, source, workers)
    return effect_rows(effects | pair.account())
