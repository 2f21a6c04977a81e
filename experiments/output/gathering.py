"""Gathering an evaluation into results, with what is needed to repeat the run."""

import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from experiments.output import tables
from experiments.output.results import FORMAT_VERSION, Results
from experiments.pipeline.evaluation import CheckedSpec, Evaluation
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.timings import Timings
from scenarios import PACKAGES
from scenarios.runtime import cache
from scenarios.settings.scenario import Scenario


def gather(
    evaluation: Evaluation,
    scenario: Scenario,
    specs: Sequence[CheckedSpec],
    command: Sequence[str],
    timings: Timings,
    facts: Mapping[str, Any],
) -> Results:
    """`facts` are the job's own entries in run.json."""
    context, predictor_scores = evaluation.context, evaluation.predictor_scores
    with timings.stage("scoring"):
        scored = tables.score_tables(context, predictor_scores)
    by_lead = scored.scores_by_lead
    return Results(
        run=describe_run(context, scenario, specs, evaluation.failures, command, timings, facts),
        scores=by_lead[by_lead["lead_s"] == scenario.warning.lead_s].drop(columns="lead_s").reset_index(drop=True),
        **scored._asdict(),
        encounters=tables.encounter_table(context, predictor_scores),
        rules=tables.rule_table(context, predictor_scores),
        tradeoff=tables.tradeoff_table(context, predictor_scores),
        **tables.forecast_tables(predictor_scores),
    )


def describe_run(
    context: ScoringContext,
    scenario: Scenario,
    specs: Sequence[CheckedSpec],
    failures: Mapping[str, str],
    command: Sequence[str],
    timings: Timings,
    facts: Mapping[str, Any],
) -> dict[str, Any]:
    """What run.json holds."""
    return {
        "format_version": FORMAT_VERSION,
        "command": shlex.join(command),
        "seed": scenario.seed,
        "settings": scenario.model_dump(mode="json"),
        "predictors": {e.spec.label: {"target": e.spec.target, "settings": repr(dict(e.spec.settings))} for e in specs},
        "failed_predictors": failures,
        "versions": software_versions(),
        "map": {"edges": len(context.study.city.roads), "notes": context.study.city.notes},
        "drivers": {"observed": len(context.study.drivers), "tested": len(context.study.tested)},
        **facts,
        "timings_s": timings.seconds,
    }


def software_versions() -> dict[str, str]:
    try:
        own = version("queuecast")
    except PackageNotFoundError:  # run from a checkout
        own = "not installed"
    ours = {"python": platform.python_version(), "queuecast": own, "source": cache.code_digest(*PACKAGES)}
    return ours | cache.library_versions()
