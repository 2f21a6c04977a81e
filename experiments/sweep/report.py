"""The report of a sweep."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from experiments.report.effects_section import HEADLINES, UNITS, WORTH
from experiments.report.figures import Chart, looks
from experiments.report.page import MISSING, Block, Cell, Code, Fold, Note, Page, Section, Table, number, write_page
from experiments.report.terminal import print_table
from experiments.report.verdict import listed
from experiments.sweep.charts import draw_curves, height_in
from experiments.sweep.points import Points
from experiments.sweep.pooling import ERRORS
from experiments.sweep.sweep_file import Sweep
from experiments.sweep.tables import CellOutcome, SweepResults
from experiments.workers import InProcess

_MOST_CHARTS = 12
_STAR = "A star marks a real difference: the 95% interval of one side's figure less the other's leaves out zero."


class _Subject(NamedTuple):
    """Measures that share a section. The first is its headline."""

    title: str
    figure: str
    drawn: Sequence[str]
    headings: Mapping[str, tuple[str, str]]
    """The heading and number format of each measure."""
    explanation: str


_SCORES = _Subject(
    "Warning scores",
    "scores",
    [ERRORS, "in_time_share", "false_share"],
    {
        ERRORS: ("Errors per jam met", ".2f"),
        "in_time_share": ("In time, of all meetings", ".0%"),
        "false_share": ("False, of all outcomes", ".0%"),
        "too_late_share": ("Too late, of all outcomes", ".0%"),
    },
    "Errors per jam met is (false + too late) / (correct + too late): 0 is perfect, and never warning scores 1. "
    "The outcomes are correct, false and too late. All meetings include those too sudden for any warning.",
)
_EFFECTS = _Subject("What the warnings were worth", "effects", list(HEADLINES), WORTH, UNITS)


def write_report(sweep: Sweep, results: SweepResults, outcomes: Sequence[CellOutcome], folder: Path) -> None:
    points = Points(sweep, results)
    subjects = _subjects(points)
    command = shlex.join(["python", "-m", "experiments.sweep", str(sweep.path)])
    sections = [
        *(Section(subject.title, list(_measures(points, subject))) for subject in subjects),
        Section("Differences", list(_differences(points))),
        Section("Cells", list(_cells(points, outcomes))),
        Section("Repeating the sweep", [Code(command), Code(sweep.text)]),
    ]
    facts = [
        sweep.settings.description.rstrip("."),
        f"Cells: {len(sweep.cells):,}; seeds at each point: {points.seeds:,}",
        f"Thresholds and horizons are frozen from {sweep.tuning}" if sweep.tuning else "",
    ]
    credit = "; ".join(dict.fromkeys(cell.scenario.map.credit for cell in sweep.cells))
    subtitle = " ".join(f"{fact}." for fact in facts if fact)
    page = Page(f"Sweep: {sweep.path.stem}", subtitle, _verdict(points, subjects), sections, credit)
    write_page(page, folder, InProcess())


def print_sweep(sweep: Sweep, results: SweepResults) -> None:
    points = Points(sweep, results)
    for subject in _subjects(points):
        for measure in subject.drawn if subject is _EFFECTS else subject.drawn[:1]:
            heading, style = subject.headings[measure]
            _print(f"{heading}, with 95% intervals", points.means(measure, style))
    for table in _paired_savings(points):
        _print(table.caption, table, _STAR)
    if (best := points.best()) and len(results.paired):
        _print(f"Errors as a multiple of {best}'s, paired and pooled over the seeds", points.ratios(best), _STAR)


def _print(title: str, table: Table, *notes: str) -> None:
    rows = [
        [cell if isinstance(cell, str) else f"{cell.text} ({cell.aside})".removesuffix(" ()") for cell in row]
        for row in table.rows
    ]
    print_table(title, pd.DataFrame(rows, columns=table.headings), *notes)


def _subjects(points: Points) -> list[_Subject]:
    """Those that have figures, and first those that an axis changes."""
    held = [subject for subject in (_SCORES, _EFFECTS) if (points.curves["measure"] == subject.drawn[0]).any()]
    return sorted(held, key=lambda subject: not any(points.changes(axis, subject.drawn) for axis in points.axes))


def _verdict(points: Points, subjects: Sequence[_Subject]) -> str:
    sentences, curves, table = [], points.curves, points.results.sweep
    for subject in subjects[:1]:
        heading, style = subject.headings[measure := subject.drawn[0]]
        competes = curves["predictor"].isin(points.results.run["rivals"] or points.predictors)
        spans = curves[(curves["measure"] == measure) & curves["whole"] & competes].groupby("predictor", sort=False)
        told = [
            f"{name} {' to '.join(dict.fromkeys(number(end, style) for end in ends))}"
            for name, *ends in spans["value"].agg(["min", "max"]).itertuples()
        ]
        if told:
            sentences.append(f"{heading}{' across the grid' * bool(points.axes)}: {'; '.join(told)}.")
            sentences += ["Never warning scores 1."] * (subject is _SCORES)
    if (failed := (table["status"] != "ok").groupby(table["cell"]).any()).any():
        sentences.append(f"{failed.sum():,} of {len(failed):,} cells failed, wholly or in part.")
    return " ".join(sentences)


def _measures(points: Points, subject: _Subject) -> Iterator[Block]:
    yield f"Each figure is the mean over the seeds, with its 95% interval. {subject.explanation}"
    changes = {axis: points.changes(axis, subject.drawn) for axis in points.axes}
    if idle := [axis for axis in points.axes if changes[axis] is False]:
        drawn = [subject.headings[measure][0].lower() for measure in subject.drawn]
        yield f"The same at every value of {listed(idle)}: {'; '.join(drawn)}."
    curves = points.curves[points.curves["measure"].isin(subject.drawn)]
    if not curves["whole"].all():
        yield Note(
            "Some points lack a seed's figure. Seeds differ, so such a point cannot be set beside the others: it is "
            "hollow in the charts, no line runs through it, and the tables count its seeds."
        )
    if moving := [axis for axis in points.axes if changes[axis]]:
        yield from _charts(points, subject, curves, moving[0], [a for a in points.axes if a not in (moving[0], *idle)])
    for measure, (heading, style) in subject.headings.items():
        if measure == subject.drawn[0]:
            yield points.means(measure, style, f"{heading}.")
        elif (points.curves["measure"] == measure).any():
            yield Fold(heading, [points.means(measure, style)])
    if subject is _SCORES:
        yield Fold("Counts", [points.counts("Correct / false / too late in the mean cell of each point.")])


def _charts(points: Points, subject: _Subject, curves: pd.DataFrame, axis: str, others: list[str]) -> Iterator[Block]:
    """Along an axis, a chart for each combination of the others. An axis that changes nothing is in neither."""
    curves = curves.loc[curves.groupby([axis, *others, "predictor", "measure"], sort=False)["seeds"].idxmax()]
    parts = list(curves.groupby(others, sort=False)) if others else [((), curves)]
    labels, series = points.labels[axis], looks(points.predictors)
    titles = {measure: subject.headings[measure][0] for measure in subject.drawn}
    for count, (values, part) in enumerate(islice(parts, _MOST_CHARTS), 1):
        held = "".join(f"{key}: {points.labels[key][value]}. " for key, value in zip(others, values, strict=True))
        yield Chart(
            f"{subject.figure}-{count}" if others else subject.figure,
            partial(draw_curves, part, axis, labels, titles, series),
            f"{held}Means over the seeds, with 95% intervals.",
            height_in(labels, len(series)),
        )
    if len(parts) > _MOST_CHARTS:
        yield Note(f"These are the first {_MOST_CHARTS} of {len(parts):,} charts. The tables hold all figures.")


def _paired_savings(points: Points) -> Iterator[Table]:
    for axis in points.axes:
        caption = f"Vehicle-hours saved per incident, less those at {axis}: {next(iter(points.labels[axis].values()))}"
        if (table := points.differences_along(points.results.paired_savings, axis, caption)).rows:
            yield table


def _differences(points: Points) -> Iterator[Block]:
    tables = list(_paired_savings(points))
    if (best := points.best()) and len(points.results.paired):
        caption = f"Errors per jam met as a multiple of {best}'s, which made the fewest. paired.csv has all pairs."
        tables.append(points.ratios(best, caption))
    for axis in (axis for axis in points.axes if points.changes(axis, [ERRORS])):
        first = next(iter(points.labels[axis].values()))
        caption = f"Errors per jam met, less those at {axis}: {first}. paired_axes.csv also compares neighbours."
        tables.append(points.differences_along(points.results.paired_axes, axis, caption))
    if tables := [table for table in tables if table.rows]:
        yield (
            "These are paired within each seed, and pooled over the seeds that scored both sides. So a difference can "
            f"be real though two intervals above overlap. {_STAR} Intervals are not widened for the number of pairs."
        )
        yield from tables


def _cells(points: Points, outcomes: Sequence[CellOutcome]) -> Iterator[Block]:
    table, rows = points.results.sweep, list[list[str | Cell]]()
    for outcome in outcomes:
        cell, status = outcome.cell, "partly failed" if outcome.failure else "ok"
        on_grid = cell.name.isdigit()
        counts = [MISSING] * 2
        if on_grid and outcome.folder:
            first = table[table["cell"] == int(cell.name)].dropna(subset="correct").iloc[0]
            counts = [
                number(count, ",.0f") for count in (first["drivers_tested"], first["correct"] + first["too_late"])
            ]
        name = Cell(cell.name, link=f"cells/{cell.name}/report.html" if outcome.folder else "")
        values = points.named(tuple(cell.point.values())) if on_grid else [MISSING] * len(points.axes)
        rows.append([name, *values, str(cell.scenario.seed), *counts, status if outcome.folder else "failed"])
    headings = ["Cell", *points.axes, "Seed", "Drivers tested", "Meetings scored", "Status"]
    yield Table(headings, rows, "A cell's number leads to its own report.", sortable=True)
    yield from (Fold(f"How {cell} failed", [Code(failure)]) for cell, failure in points.results.failures.items())
    for axis, labels in points.labels.items():
        if any(label != str(value) for value, label in labels.items()):
            spelt = [[label, str(value)] for value, label in labels.items()]
            yield Table([axis, "In full"], spelt, f"The values of {axis}.", numeric=False)
