"""From the cells' results to a sweep's tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.closed_loop.effects import resampled_savings
from experiments.output.results import FORMAT_VERSION, Results, read_results
from experiments.output.tables import COMPARED, compared
from experiments.report.verdict import rivals
from experiments.sweep.pooling import ERRORS, average_seeds, pool_pairs
from experiments.sweep.sweep_file import Sweep, SweepCell
from scenarios.records import Floats

TABLES = ("sweep", "curves", "comparisons", "paired", "paired_axes", "paired_savings")

_Resamples = Mapping[str, Mapping[str, Floats]]
"""By cell and predictor, a figure in the sample and then in each resample."""


@dataclass(frozen=True)
class CellOutcome:
    """What became of a cell. One in which only some predictors failed has both a folder and a failure."""

    cell: SweepCell
    folder: Path | None
    failure: str
    reused: bool = False


@dataclass(frozen=True)
class SweepResults:
    """Each table is also the CSV file of that name, and `run` is run.json."""

    run: dict[str, Any]
    sweep: pd.DataFrame
    """A row for each cell and predictor."""
    curves: pd.DataFrame
    """Each measure that has an interval, averaged over the seeds."""
    comparisons: pd.DataFrame
    """The paired differences between predictors in each cell."""
    paired: pd.DataFrame
    """The same, pooled over the seeds."""
    paired_axes: pd.DataFrame
    """The paired differences between two values of an axis, pooled over the seeds."""
    paired_savings: pd.DataFrame
    """The same for a closed loop's vehicle-hours saved, and between its predictors."""

    @property
    def failures(self) -> dict[str, str]:
        return dict(self.run["failed_cells"])


def gather(
    sweep: Sweep, predictors: Sequence[str], outcomes: Sequence[CellOutcome], tuning: Sequence[CellOutcome]
) -> SweepResults:
    rows, comparisons, resamples, savings, competing = [], [], {}, {}, set()
    for outcome in outcomes:
        cell, results = outcome.cell, read_results(outcome.folder) if outcome.folder else None
        where = {"cell": int(cell.name), **cell.point, "seed": cell.scenario.seed}
        for predictor in predictors:
            figures = _figures(results, predictor) if results else {}
            is_whole = results and figures and (not sweep.settings.closed_loop or _has_effects(results, predictor))
            rows.append(where | {"predictor": predictor, "status": "ok" if is_whole else "failed"} | figures)
        if results:
            errors = resamples[cell.name] = {
                name: own[ERRORS].to_numpy() for name, own in results.resamples.groupby("predictor", sort=False)
            }
            paired = results.comparisons[results.comparisons["lead_s"] == cell.scenario.warning.lead_s]
            comparisons += [
                where | row | {"one": errors[row["predictor"]][0], "other": errors[row["against"]][0]}
                for row in paired.to_dict("records")
            ]
            competing.update(rivals(results))
            if len(results.effects_by_jam):
                savings[cell.name] = resampled_savings(results.effects_by_jam, cell.scenario.seed)
    table = pd.DataFrame(rows)
    run = {
        "format_version": FORMAT_VERSION,
        "sweep_file": str(sweep.path),
        "sweep": sweep.settings.model_dump(mode="json"),
        "axes": sweep.axes,
        "cells": len(outcomes),
        "rivals": [name for name in predictors if name in competing],
        "reused_cells": [str(outcome.cell) for outcome in (*tuning, *outcomes) if outcome.reused],
        "failed_cells": {str(outcome.cell): outcome.failure for outcome in (*tuning, *outcomes) if outcome.failure},
    }
    axes, independent = sweep.axes, sweep.traces is None
    pair, along = ["lead_s", "predictor", "against"], ["axis", "against", "predictor"]
    by_cell = pd.DataFrame(comparisons, columns=["cell", *axes, "seed", *pair, *COMPARED, "real", "one", "other"])
    by_seed = pd.DataFrame(_along_axes(sweep, resamples), columns=[*axes, *along, *COMPARED, "one", "other"])
    saved = pd.DataFrame([*_along_axes(sweep, savings), *_between_predictors(sweep, savings)], columns=by_seed.columns)
    return SweepResults(
        run,
        table,
        average_seeds(table, axes, independent=independent),
        by_cell.drop(columns=["lead_s", "one", "other"]),
        pool_pairs(by_cell, [*axes, *pair], independent=independent),
        pool_pairs(by_seed, [*axes, *along], independent=independent),
        # A saving can be negative, so a ratio of two says nothing.
        pool_pairs(saved, [*axes, *along], independent=independent).drop(columns=[c for c in COMPARED if "ratio" in c]),
    )


def _along_axes(sweep: Sweep, resamples: _Resamples) -> Iterator[dict[str, Any]]:
    """Each cell against those of its seed that have an axis's first value, and its previous one.

    A bootstrap's draws depend only on the seed and the numbers of drivers and jams, so these meet the same resamples.
    """
    by_place = {(*cell.point.values(), cell.scenario.seed): resamples.get(cell.name, {}) for cell in sweep.cells}
    for axis in sweep.axes:
        values = list(dict.fromkeys(cell.point[axis] for cell in sweep.cells))
        for cell in sweep.cells:
            earlier = values[: values.index(cell.point[axis])]
            for against in dict.fromkeys(earlier[:1] + earlier[-1:]):
                others = by_place[(*{**cell.point, axis: against}.values(), cell.scenario.seed)]
                for predictor, one in resamples.get(cell.name, {}).items():
                    if (other := others.get(predictor)) is not None:
                        which = {**cell.point, "axis": axis, "against": against, "predictor": predictor}
                        yield which | compared(one, other) | {"one": one[0], "other": other[0]}


def _between_predictors(sweep: Sweep, resamples: _Resamples) -> Iterator[dict[str, Any]]:
    """In rows like those along an axis."""
    for cell in sweep.cells:
        for (predictor, one), (against, other) in permutations(resamples.get(cell.name, {}).items(), 2):
            which = {**cell.point, "axis": "predictor", "against": against, "predictor": predictor}
            yield which | compared(one, other) | {"one": one[0], "other": other[0]}


def _has_effects(results: Results, predictor: str) -> bool:
    return not results.effects.empty and predictor in set(results.effects["predictor"])


def _figures(results: Results, predictor: str) -> dict[str, float]:
    def own(table: pd.DataFrame) -> list[dict[str, Any]]:
        return [row for row in table.to_dict("records") if row.pop("predictor") == predictor]

    if not (scores := own(results.scores)):
        return {}
    rule = next(rule for rule in own(results.rules) if rule["half"] == "both")  # the scenario's lead comes first
    figures = scores[0] | {key: rule[key] for key in ("threshold", "horizon_s")}
    figures["drivers_tested"] = results.run["drivers"]["tested"]
    for row in own(results.effects):
        effect = row["effect"]
        figures |= {effect: row["value"], f"{effect}_low": row["low"], f"{effect}_high": row["high"]}
    return figures
