"""From the cells' results to a sweep's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.output.results import FORMAT_VERSION, Results, read_results
from experiments.sweep.sweep_file import Cell, Sweep

_COMPARED = (
    "predictor",
    "against",
    "difference",
    "difference_low",
    "difference_high",
    "ratio",
    "ratio_low",
    "ratio_high",
)


@dataclass(frozen=True)
class Outcome:
    """What became of a cell. One in which only some predictors failed has both a folder and a failure."""

    cell: Cell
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

    @property
    def failures(self) -> dict[str, str]:
        return dict(self.run["failed_cells"])


def gather(
    sweep: Sweep, predictors: Sequence[str], outcomes: Sequence[Outcome], tuning: Sequence[Outcome]
) -> SweepResults:
    rows, comparisons = [], []
    for outcome in outcomes:
        cell, results = outcome.cell, read_results(outcome.folder) if outcome.folder else None
        where = {"cell": int(cell.name), **cell.point, "seed": cell.scenario.seed}
        for predictor in predictors:
            figures = _figures(results, predictor) if results else {}
            is_whole = figures and (not sweep.settings.closed_loop or "minutes_saved_for_everyone" in figures)
            rows.append(where | {"predictor": predictor, "status": "ok" if is_whole else "failed"} | figures)
        if results:
            paired = results.comparisons[results.comparisons["lead_s"] == cell.scenario.warning.lead_s]
            comparisons += [where | row for row in paired.to_dict("records")]
    table = pd.DataFrame(rows)
    run = {
        "format_version": FORMAT_VERSION,
        "sweep_file": str(sweep.path),
        "sweep": sweep.settings.model_dump(mode="json"),
        "axes": sweep.axes,
        "cells": len(outcomes),
        "reused_cells": [str(outcome.cell) for outcome in (*tuning, *outcomes) if outcome.reused],
        "failed_cells": {str(outcome.cell): outcome.failure for outcome in (*tuning, *outcomes) if outcome.failure},
    }
    curves = average_seeds(table, sweep.axes, independent=sweep.traces is None)
    return SweepResults(
        run, table, curves, pd.DataFrame(comparisons, columns=["cell", *sweep.axes, "seed", *_COMPARED, "real"])
    )


def _figures(results: Results, predictor: str) -> dict[str, float]:
    def own(table: pd.DataFrame) -> list[dict[str, Any]]:
        return [row for row in table.to_dict("records") if row.pop("predictor") == predictor]

    if not (scores := own(results.scores)):
        return {}
    rule = next(rule for rule in own(results.rules) if rule["half"] == "both")  # the scenario's lead comes first
    figures = scores[0] | {key: rule[key] for key in ("threshold", "horizon_s")}
    for row in own(results.effects):
        effect = row["effect"]
        figures |= {effect: row["value"], f"{effect}_low": row["low"], f"{effect}_high": row["high"]}
    return figures


def average_seeds(table: pd.DataFrame, axes: Sequence[str], *, independent: bool) -> pd.DataFrame:
    """Independent seeds narrow an interval: each side's margins add in quadrature (Zou and Donner's MOVER).

    A replay's seeds all score the same trips, so there the margins are only averaged.
    """
    stems = [column.removesuffix("_low") for column in table if column.endswith("_low")]
    measures = {"errors_per_jam_met" if stem == "errors" else stem: stem for stem in stems}
    rows = []
    for point, seeds in table.groupby([*axes, "predictor"], sort=False):
        for measure, stem in measures.items():
            figures = seeds[[measure, f"{stem}_low", f"{stem}_high"]].to_numpy(float)
            if len(figures := figures[~np.isnan(figures[:, 0])]):
                mean, margins = figures[:, 0].mean(), figures[:, 1:] - figures[:, :1]
                margin = margins.mean(axis=0)
                if independent:
                    margin = np.copysign(np.linalg.norm(margins, axis=0) / len(figures), margin)
                rows.append((*point, measure, mean, *(mean + margin), len(figures)))
    return pd.DataFrame(rows, columns=[*axes, "predictor", "measure", "value", "low", "high", "seeds"])
