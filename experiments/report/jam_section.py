"""The city with its jams, and a space-time diagram of each queue."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from experiments.output.results import Results
from experiments.report.figures import BLUE, GREY, INK, VERMILION, Chart, shortened
from experiments.report.page import Block, Fold, Section, Table
from experiments.scoring.jams import QueuedJams, StandingJams
from experiments.scoring.judging import Bench
from predictors.warning import Stretches
from scenarios import cache
from scenarios.city import City
from scenarios.map_drawing import draw_roads, draw_scale_bar
from scenarios.records import Edges, Floats
from scenarios.roads import RoadGraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 6
_PER_SHEET = 48
_MOST_DIAGRAMS = 6 * _PER_SHEET
_MOST_ROWS = 2000
_SAMPLES = 80
_KINDS = {"full_closure": (VERMILION, "s"), "lane_closure": (BLUE, "o"), "slowdown": (INK, "^"), "listed": (BLUE, "o")}


@dataclass(frozen=True)
class Diagram:
    """One queue over time, in metres upstream of its jam; NaN while there is none."""

    title: str
    lifted_min: float
    time_min: Floats
    head_m: Floats
    tail_m: Floats
    reported_tail_m: Floats


def jam_section(results: Results, bench: Bench, credit: str) -> Section:
    city, jams, table = bench.study.city, bench.ground.jams, results.jams
    roads = city.roads
    height_in = float(np.clip(7.5 * np.divide(*np.ptp(roads.shape_xy_m, axis=0)[::-1].clip(1)), 3, 6.5))
    if isinstance(jams, StandingJams):
        caption = "The roads. Those in blue were driven in the history, and each stands in turn for a jam."
        return Section("City", [Chart("city", partial(draw_driven, city, jams.edge, credit), caption, height_in)])
    if table.empty:
        x_m, y_m = roads.position(jams.edge, roads.length_m[jams.edge] / 2).T
        spots = pd.DataFrame({"x_m": x_m, "y_m": y_m, "kind": "listed", "meetings": 5})
        chart = Chart("city", partial(draw_city, city, spots, credit), "The edges of the listed jams.", height_in)
        return Section("City and jams", [chart])

    x_m, y_m = roads.projection.to_xy(table["lon"], table["lat"]).T
    table = table.assign(x_m=x_m, y_m=y_m)
    caption = f"The {len(table):,} jams. A larger mark means more meetings."
    spots = table[["x_m", "y_m", "kind", "meetings"]]
    blocks: list[Block] = [Chart("city", partial(draw_city, city, spots, credit), caption, height_in)]
    if isinstance(jams, QueuedJams):
        drawn = table.nlargest(_MOST_DIAGRAMS, "meetings").sort_index()
        work = partial(_diagrams, bench.study.city, bench.ground_folder, drawn.drop(columns="meetings"))
        first, *more = _sheets(cache.cached(cache.entry_for("diagrams", work), work))
        blocks += [first, *([Fold(f"More diagrams, for {_of(len(drawn), len(table))}", more)] if more else [])]
    rows = table.nlargest(_MOST_ROWS, "meetings").sort_index()
    return Section("City and jams", [*blocks, Fold(f"Table of {_of(len(rows), len(table))}", [_jam_table(rows)])])


def _of(shown: int, count: int) -> str:
    return f"all {count:,} jams" if shown == count else f"the {shown:,} most met of {count:,} jams"


def _jam_table(table: pd.DataFrame) -> Table:
    rows = [
        [
            *(jam.jam, jam.street, jam.kind.replace("_", " ")),
            f"{jam.start_s // 3600 % 24:02}:{jam.start_s // 60 % 60:02}",
            *(f"{value:,.0f}" for value in ((jam.end_s - jam.start_s) / 60, jam.longest_queue_m, jam.meetings)),
        ]
        for jam in table.itertuples()
    ]
    return Table(["Jam", "Street", "Kind", "Starts", "Lasts, min", "Longest queue, m", "Meetings"], rows)


def _sheets(all_diagrams: list[Diagram]) -> list[Chart]:
    caption = (
        "Space-time diagrams. Orange is the queue, from its head to its farthest tail. The dark line is the tail "
        "as the feed reported it, and the dotted line marks when the jam was lifted."
    )
    sheets = [all_diagrams[first : first + _PER_SHEET] for first in range(0, len(all_diagrams), _PER_SHEET)]
    return [
        Chart(f"queues-{number}", partial(draw_queues, sheet), caption, 0.6 + 1.05 * ceil(len(sheet) / _COLUMNS))
        for number, sheet in enumerate(sheets, 1)
    ]


def _diagrams(city: City, ground_folder: Path, table: pd.DataFrame) -> list[Diagram]:
    return diagrams(city.roads, cache.read_record(ground_folder).jams, table)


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
        title = f"{jam.jam}\n{shortened(jam.street, 20)}"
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


def draw_queues(sheet: list[Diagram], figure: "Figure") -> None:
    """Tiles of one Axes, which draw many times faster than an Axes each."""
    from matplotlib.ticker import MaxNLocator

    axes, rows = figure.subplots(), ceil(len(sheet) / _COLUMNS)
    longest_min = max(diagram.time_min[-1] for diagram in sheet)
    farthest_m = max(np.nanmax(diagram.tail_m, initial=100) for diagram in sheet)
    wide, high = 1.15 * longest_min, 1.5 * farthest_m
    for tile, diagram in enumerate(sheet):
        x, y = tile % _COLUMNS * wide, -(tile // _COLUMNS) * high
        time = x + diagram.time_min
        axes.fill_between(time, y + diagram.head_m, y + diagram.tail_m, color=VERMILION, alpha=0.55, linewidth=0)
        axes.plot(time, y + diagram.reported_tail_m, color=INK, linewidth=0.6)
        axes.plot([x + diagram.lifted_min] * 2, [y, y + farthest_m], ":", color=GREY, linewidth=0.8)
        axes.plot([x, x, x + longest_min], [y + farthest_m, y, y], color=GREY, linewidth=0.6)
        axes.text(x, y + 1.04 * farthest_m, diagram.title, fontsize=6.5, va="bottom")
    for axis, most, step, tiles in ((axes.xaxis, longest_min, wide, _COLUMNS), (axes.yaxis, farthest_m, -high, rows)):
        ticks = [tick for tick in MaxNLocator(3).tick_values(0, most) if tick <= most]
        at = [tile * step + tick for tile in range(tiles) for tick in ticks]
        axis.set_ticks(at, [f"{tick:g}" for tick in ticks] * tiles, fontsize=7)
    axes.set(xlabel="Minutes from the jam's start", ylabel="Metres upstream", frame_on=False)
    axes.set(xlim=(-0.02 * wide, _COLUMNS * wide), ylim=((0.98 - rows) * high, high))
    axes.grid(visible=False)


def draw_city(city: City, spots: pd.DataFrame, credit: str, figure: "Figure") -> None:
    axes = figure.subplots()
    draw_roads(axes, city.roads)
    for kind, own in spots.groupby("kind"):
        colour, marker = _KINDS[kind]
        size = 28 + 130 * own["meetings"] / max(spots["meetings"].max(), 10)
        axes.scatter(
            own["x_m"], own["y_m"], size, colour, marker=marker, alpha=0.8, ec="white", label=kind.replace("_", " ")
        )
    figure.legend(loc="outside right upper")
    _finish_map(figure, credit)


def draw_driven(city: City, edges: Edges, credit: str, figure: "Figure") -> None:
    axes = figure.subplots()
    draw_roads(axes, city.roads)
    draw_roads(axes, city.roads, np.isin(np.arange(len(city.roads)), edges), BLUE)
    _finish_map(figure, credit)


def _finish_map(figure: "Figure", credit: str) -> None:
    axes = figure.axes[0]
    draw_scale_bar(axes)
    axes.text(1, -0.04, credit, transform=axes.transAxes, ha="right", va="top", fontsize=7.5, color=GREY)
