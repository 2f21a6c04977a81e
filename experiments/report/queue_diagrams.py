"""A space-time diagram of each queue."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator

from experiments.report.figures import GREY, INK, VERMILION, Chart, shortened
from experiments.scoring.jams import QueuedJams
from predictors.warning import Stretches
from scenarios.city import City
from scenarios.records import Edges, Floats
from scenarios.roads import RoadGraph
from scenarios.runtime import cache

KEY = (
    "Orange is the queue, from its head to its farthest tail. The dark line is the tail as the feed reported it, and "
    "the dotted line marks when the jam was lifted."
)
MOST_DIAGRAMS = 288

_COLUMNS = 6
_PER_SHEET = 48
_SAMPLES = 80


@dataclass(frozen=True)
class Diagram:
    """One queue over time, in metres upstream of its jam; NaN while there is none."""

    title: str
    lifted_min: float
    time_min: Floats
    head_m: Floats
    tail_m: Floats
    reported_tail_m: Floats


def sheets(all_diagrams: list[Diagram]) -> list[Chart]:
    caption = f"Space-time diagrams. {KEY}"
    parts = [all_diagrams[first : first + _PER_SHEET] for first in range(0, len(all_diagrams), _PER_SHEET)]
    return [
        Chart(f"queues-{number}", partial(draw_queues, sheet), caption, 0.6 + 1.15 * ceil(len(sheet) / _COLUMNS))
        for number, sheet in enumerate(parts, 1)
    ]


def cached_diagrams(city: City, conditions_folder: Path, table: pd.DataFrame) -> dict[int, Diagram]:
    """By the index of these rows of the table of jams, which also have `x_m` and `y_m`."""
    columns = ["jam", "street", "x_m", "y_m", "start_s", "end_s", "dissolved_s"]
    work = partial(_diagrams, city, conditions_folder, table[columns])
    return dict(zip(table.index, cache.cached(cache.entry_for("diagrams", work), work), strict=True))


def _diagrams(city: City, conditions_folder: Path, table: pd.DataFrame) -> list[Diagram]:
    return diagrams(city.roads, cache.read_record(conditions_folder).jams, table)


def diagrams(roads: RoadGraph, jams: QueuedJams, table: pd.DataFrame) -> list[Diagram]:
    numbers, made = {name: number for number, name in enumerate(jams.names)}, []
    for jam in table.itertuples():
        number = numbers[jam.jam]
        time_s = np.unique(np.linspace(jam.start_s, jam.dissolved_s, _SAMPLES).round())
        head_m = tail_m = reported_m = np.full(len(time_s), np.nan)
        feed, truth = jams.own_clock(number)
        if len(truth.edge):
            edge = jams.edge[number : number + 1]
            at_m = roads.offsets_along(edge, np.array([[jam.x_m, jam.y_m]]))[0]
            start_m = _upstream_m(roads, int(edge[0]), at_m, truth.edge)
            (head_m, tail_m), (_, reported_m) = (_ends_m(rows, start_m, time_s) for rows in (truth, feed))
        title = f"{jam.jam}\n{shortened(jam.street, 19)}"
        lifted_min = (jam.end_s - jam.start_s) / 60
        made.append(Diagram(title, lifted_min, (time_s - jam.start_s) / 60, head_m, tail_m, reported_m))
    return made


def _upstream_m(roads: RoadGraph, edge: int, at_m: float, queued: Edges) -> Floats:
    """From the start of each edge to the jam. The queue may skip an edge that is too short to hold a car."""
    start_m, in_queue = np.full(len(roads), np.inf), set(np.unique(queued).tolist())
    start_m[edge], waiting = at_m, [(edge, 0.0)]
    for later, skipped_m in waiting:
        for before in roads.turn_from[roads.turns_into(later)].tolist():
            length_m = roads.length_m[before]
            if start_m[later] + length_m < start_m[before] and (before in in_queue or skipped_m < 200):
                start_m[before] = start_m[later] + length_m
                waiting.append((before, 0.0 if before in in_queue else skipped_m + length_m))
    return np.where(np.isfinite(start_m), start_m, np.nan)


def _ends_m(rows: Stretches, start_m: Floats, time_s: Floats) -> tuple[Floats, Floats]:
    head_m, tail_m = np.full((2, len(time_s)), np.nan)
    sample, row = np.nonzero((rows.from_s <= time_s[:, None]) & (time_s[:, None] < rows.until_s))
    np.fmin.at(head_m, sample, (start_m[rows.edge] - rows.head_m)[row])
    np.fmax.at(tail_m, sample, (start_m[rows.edge] - rows.tail_m)[row])
    return head_m.clip(0), tail_m


def draw_queues(sheet: list[Diagram], figure: Figure) -> None:
    """Tiles of one Axes, which draw many times faster than an Axes each."""
    axes, rows = figure.subplots(), ceil(len(sheet) / _COLUMNS)
    longest_min = max(diagram.time_min[-1] for diagram in sheet)
    farthest_m = max(np.nanmax(diagram.tail_m, initial=100) for diagram in sheet)
    wide, high = 1.15 * longest_min, 1.6 * farthest_m
    for tile, diagram in enumerate(sheet):
        x, y = tile % _COLUMNS * wide, -(tile // _COLUMNS) * high
        time = x + diagram.time_min
        axes.fill_between(time, y + diagram.head_m, y + diagram.tail_m, color=VERMILION, alpha=0.55, linewidth=0)
        axes.plot(time, y + diagram.reported_tail_m, color=INK, linewidth=0.6)
        axes.plot([x + diagram.lifted_min] * 2, [y, y + farthest_m], ":", color=GREY, linewidth=0.8)
        axes.plot([x, x, x + longest_min], [y + farthest_m, y, y], color=GREY, linewidth=0.6)
        axes.text(x, y + 1.04 * farthest_m, diagram.title, fontsize=8, va="bottom")
    for axis, most, step, tiles in ((axes.xaxis, longest_min, wide, _COLUMNS), (axes.yaxis, farthest_m, -high, rows)):
        ticks = [tick for tick in MaxNLocator(3).tick_values(0, most) if tick <= most]
        at = [tile * step + tick for tile in range(tiles) for tick in ticks]
        axis.set_ticks(at, [f"{tick:g}" for tick in ticks] * tiles, fontsize=8)
    axes.set(xlabel="Minutes from the jam's start", ylabel="Metres upstream", frame_on=False)
    axes.set(xlim=(-0.02 * wide, _COLUMNS * wide), ylim=((0.98 - rows) * high, high))
    axes.grid(visible=False)
