"""The half of a job that simulations and replays share: predictors watch the trips, and are scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from experiments.pipeline.fleet_models import begin_fleets
from experiments.pipeline.forecasting import forecast
from experiments.pipeline.predictor_scores import score_predictor
from experiments.pipeline.scoring_context import ScoringContext, Source, prepare_context
from experiments.pipeline.study import Study
from experiments.pipeline.timings import Timings
from experiments.scoring.findings import PredictorScores
from experiments.scoring.upstream import Upstream
from experiments.scoring.yardsticks import Oracle, Radius
from experiments.workers import Workers
from predictors.harness.registry import Spec
from predictors.harness.running import PredictorError
from predictors.warning import Rule
from scenarios.errors import InputError
from scenarios.settings.warning import WarningSettings

YARDSTICK_CLASSES = {"oracle": Oracle, "radius": Radius, "upstream": Upstream}

FAILED_IN_CLOSED_LOOP = " in the closed loop"
"""What follows the label of a predictor that has its scores, and failed only there."""


@dataclass(frozen=True)
class CheckedSpec:
    """A predictor, known to load, and the rules that it brings from an earlier run."""

    spec: Spec
    carried: list[Rule] | None


@dataclass(frozen=True)
class Evaluation:
    """By predictor's label."""

    context: ScoringContext
    sources: dict[str, Source]
    predictor_scores: dict[str, PredictorScores]
    failures: dict[str, str]


class NothingToScoreError(InputError):
    """A simulation catches it, and adds the cause."""

    def __init__(self, context: ScoringContext) -> None:
        super().__init__("No test trip meets a queue that it could be warned of, so there is nothing to score.")
        self.context = context


def evaluate(
    study: Study, conditions: Path, settings: WarningSettings, specs: Sequence[CheckedSpec], workers: Workers,
    timings: Timings,
) -> Evaluation:  # fmt: skip
    begin_fleets(study, [checked.spec for checked in specs], workers)
    with timings.stage("scoring"):
        context = prepare_context(study, conditions, settings, workers)
    if not any(piece.has_warnable_meeting(settings.lead_s) for name in study.tested for piece in context.pieces(name)):
        raise NothingToScoreError(context)
    evaluation = Evaluation(context, {}, {}, {})
    for checked in specs:
        spec = checked.spec
        try:
            with timings.stage(f"forecasts: {spec.label}"):
                kind = YARDSTICK_CLASSES.get(spec.target)
                source: Source = spec.construct(kind) if kind else forecast(study, spec, workers)
        except PredictorError as error:
            evaluation.failures[spec.label] = str(error)
            continue
        with timings.stage("scoring"):
            evaluation.sources[spec.label] = source
            evaluation.predictor_scores[spec.label] = score_predictor(
                context, source, checked.carried, workers, spec.label
            )
    if not evaluation.predictor_scores:
        raise InputError("\n".join(evaluation.failures.values()))
    return evaluation
