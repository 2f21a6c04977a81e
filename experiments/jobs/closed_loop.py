"""The closed loop's part of a simulation: from the open loop's evaluation to the tables of effects."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from experiments.closed_loop.effects import effect_tables, sums_of
from experiments.pipeline.evaluation import FAILED_IN_CLOSED_LOOP, CheckedSpec, Evaluation
from experiments.pipeline.forecasting import Forecasts
from experiments.pipeline.incidents.advisor import Service
from experiments.pipeline.incidents.recordings import forecast_without_past, pool_forecasts
from experiments.pipeline.incidents.runs import Incidents
from experiments.pipeline.timings import Timings
from experiments.workers import WorkerLostError, Workers
from predictors.harness.registry import Spec
from predictors.harness.running import PredictorError
from scenarios.settings.scenario import Scenario
from sim.runs import RunSpec


class Effects(NamedTuple):
    """The tables of the same names."""

    effects: pd.DataFrame
    effects_by_jam: pd.DataFrame


def close_loop(
    scenario: Scenario, jammed: Sequence[RunSpec], evaluation: Evaluation, specs: Sequence[CheckedSpec],
    workers: Workers, timings: Timings,
) -> Effects:  # fmt: skip
    """A predictor that fails here joins the evaluation's failures."""
    context, settings, sums = evaluation.context, scenario.closed_loop, {}
    with timings.stage("closed loop unwarned"):
        incidents = Incidents.plan(context.study, scenario, jammed, workers)
        clear, unwarned = incidents.clear(workers), incidents.unwarned(settings, workers)
        records = [own.read() for own in incidents.planned]
    for spec in (checked.spec for checked in specs if checked.spec.label in evaluation.predictor_scores):
        with timings.stage(f"closed loop: {spec.label}"):
            try:
                services = services_of(spec, incidents, evaluation, workers)
            except (PredictorError, WorkerLostError) as error:
                evaluation.failures[spec.label + FAILED_IN_CLOSED_LOOP] = str(error)
                continue
            warned = incidents.warned(context, services, settings, workers)
            own_choice = incidents.warned(context, services, settings.model_copy(update={"recommend": False}), workers)
            runs = zip(records, clear, unwarned, warned, own_choice, strict=True)
            sums[spec.label] = pd.DataFrame([sums_of(scenario, incidents.city.roads, *own) for own in runs])
    return Effects(*effect_tables(sums, incidents.weights, scenario.seed))


def services_of(spec: Spec, incidents: Incidents, evaluation: Evaluation, workers: Workers) -> list[Service]:
    source, rules = evaluation.sources[spec.label], [own[0] for own in evaluation.predictor_scores[spec.label].rules]
    if not isinstance(source, Forecasts):
        return [Service(source, rules, None)] * len(incidents.planned)
    trips = [own.trips_without_past for own in incidents.planned]
    without_past = forecast_without_past(evaluation.context.study, spec, trips, workers)
    with_past = pool_forecasts(incidents.pool, source)
    return [Service(source, rules, (with_past, logs)) for logs in without_past]
