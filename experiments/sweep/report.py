"""The report of a sweep."""

import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from experiments.report import page
from experiments.report.figures import Chart, looks
from experiments.report.page import Block, Code, Fold, Note, Page, Section, Table
from experiments.sweep.charts import draw_curves
from experiments.sweep.sweep_file import Sweep
from experiments.sweep.tables import SweepResults
from experiments.workers import InProcess

_ERRORS = "errors_per_jam_met"
_SCORES = {_ERRORS: "Errors per jam met", "false_share": "False", "too_late_share": "Too late"}
_TIME = {
    "minutes_saved_per_equipped_trip": "Minutes saved, equipped trip",
    "minutes_saved_per_trip_of_everyone": "Minutes saved, any trip",
    "minutes_lost_to_false_warnings": "Minutes lost, false warnings",
}
_QUEUES = {"queue_m_change": "Change in queue length, m", "tail_speed_mps_change": "Change in speed at the tail, m/s"}
_MOST_CHARTS = 12


def write_report(sweep: Sweep, results: SweepResults, folder: Path) -> None:
    seeds = results.sweep["seed"].nunique()
    failed: list[Block] = [Fold(cell, [Code(failure)]) for cell, failure in results.failures.items()]
    if failed:
        failed.insert(0, Note("The curves leave out what failed; curves.csv counts the seeds behind each point."))
    effects = [*_curves(results, "time", _TIME), *_curves(results, "queues", _QUEUES)]
    command = shlex.join(["python", "-m", "experiments.sweep", str(sweep.path)])
    sections = [
        Section("Failed cells", failed),
        Section("Warning scores", list(_curves(results, "scores", _SCORES))),
        Section("What the warnings were worth", effects),
        Section("Repeating the sweep", [Code(command), Code(sweep.text)]),
    ]
    facts = [
        sweep.settings.description.rstrip("."),
        f"Cells: {len(sweep.cells):,}; seeds at each point: {seeds:,}",
        f"Thresholds and horizons are frozen from {sweep.tuning}" if sweep.tuning else "",
    ]
    credit = "; ".join(dict.fromkeys(cell.scenario.map.credit for cell in sweep.cells))
    subtitle = " ".join(f"{fact}." for fact in facts if fact)
    page.write_page(
        Page(f"Sweep: {sweep.path.stem}", subtitle, _verdict(results), sections, credit), folder, InProcess()
    )


def error_rows(results: SweepResults) -> pd.DataFrame:
    """The headline, as text."""
    table = _table(results, _ERRORS)
    rows = [
        [cell if isinstance(cell, str) else f"{cell.text} ({cell.aside})".removesuffix(" ()") for cell in row]
        for row in table.rows
    ]
    return pd.DataFrame(rows, columns=table.headings)


def _verdict(results: SweepResults) -> str:
    errors = results.curves[(results.curves["measure"] == _ERRORS) & (results.curves["predictor"] != "oracle")]
    spans = errors.groupby("predictor")["value"].agg(["min", "max", "mean"]).sort_values("mean")
    told = [f"{row.Index} {row.min:.2f}" + f" to {row.max:.2f}" * (row.max > row.min) for row in spans.itertuples()]
    failed = (results.sweep["status"] != "ok").groupby(results.sweep["cell"]).any()
    sentences = [
        f"Errors per jam met across the grid: {'; '.join(told)}. Never warning scores 1." if told else "",
        f"{failed.sum():,} of {len(failed):,} cells failed, wholly or in part." if failed.any() else "",
    ]
    return " ".join(filter(None, sentences))


def _curves(results: SweepResults, name: str, titles: Mapping[str, str]) -> Iterator[Block]:
    """Along the first axis, a chart for each combination of the others; then the figures."""
    curves, axes = results.curves[results.curves["measure"].isin(list(titles))], results.run["axes"]
    if curves.empty:
        return
    if axes:
        axis, *others = sorted(axes, key=lambda axis: results.sweep[axis].nunique() == 1)
        values, series = results.sweep[axis].unique().tolist(), looks(results.sweep["predictor"].unique())
        parts = list(curves.groupby(others, sort=False)) if others else [((), curves)]
        for number, (point, part) in enumerate(islice(parts, _MOST_CHARTS), 1):
            held = "".join(f"{key} = {value}. " for key, value in zip(others, point, strict=True))
            draw = partial(draw_curves, part, axis, values, titles, series)
            yield Chart(
                f"{name}-{number}" if others else name, draw, f"{held}Means over the seeds, with 95% intervals.", 3
            )
        if len(parts) > _MOST_CHARTS:
            yield Note(f"These are the first {_MOST_CHARTS} of {len(parts):,} charts. The tables hold all figures.")
    for number, (measure, title) in enumerate(titles.items()):
        yield Fold(title, [_table(results, measure)]) if number else _table(results, measure, f"{title}.")


def _table(results: SweepResults, measure: str, caption: str = "") -> Table:
    axes, predictors = results.run["axes"], results.sweep["predictor"].unique().tolist()
    style = ".0%" if measure.endswith("_share") else ".2f"
    own = results.curves[results.curves["measure"] == measure]
    figures = {
        tuple(key): page.with_interval(value, low, high, style=style)
        for *key, value, low, high in own[[*axes, "predictor", "value", "low", "high"]].itertuples(index=False)
    }
    points = dict.fromkeys(map(tuple, results.sweep[axes].to_numpy(object)))
    rows = [
        [*map(str, point or ["all"]), *(figures.get((*point, name), page.MISSING) for name in predictors)]
        for point in points
    ]
    return Table([*(axes or ["seeds"]), *predictors], rows, caption)
