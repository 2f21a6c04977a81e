"""Saving figures as PNG and SVG in one style, and the colours and marks that they share."""

import re
import shutil
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, zip_longest
from pathlib import Path
from typing import Any
from uuid import uuid4

lazy from matplotlib import font_manager, style
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from experiments.workers import Workers
from scenarios.runtime import cache

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PINK, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
INK, GREY = "#1f2933", "#7b8794"
WIDTH_IN = 9.0

Look = Mapping[str, Any]
"""The colour, marker and line style of one series, as keywords for `Axes.plot`."""

_COLOURS = (BLUE, VERMILION, GREEN, PINK, ORANGE, SKY)
_MARKERS = "osD^vP<"
_LINES = ("-", "-.", (0, (5, 1)))
_YARDSTICKS = {
    "radius": (GREY, "X", "--"),
    "upstream": (GREY, ">", "-."),
    "main_road": (GREY, "h", ":"),
    "true_destination": (INK, "d", "--"),
    "oracle": (INK, "*", ":"),
}
_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Hiragino Sans")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "queuecast",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "agg.path.chunksize": 20_000,
}


@dataclass(frozen=True)
class Chart:
    """A figure of the page, which is also saved as figures/NAME.png and .svg."""

    name: str
    draw: partial[None]
    """A module's function with its data bound. It gets an empty `Figure`, in a worker."""
    caption: str
    height_in: float = 3.6


def looks(labels: Iterable[str]) -> dict[str, Look]:
    """No two series share both colour and marker, so that colour alone never tells them apart."""
    numbers = count()

    def next_look() -> tuple[str, str, object]:
        number = next(numbers)
        return _COLOURS[number % 6], _MARKERS[number % 7], _LINES[number // 6 % 3]

    keys = "color", "marker", "linestyle"
    return {label: dict(zip(keys, _YARDSTICKS.get(label) or next_look(), strict=True)) for label in labels}


def add_legend(figure: Figure, series: Mapping[str, Look]) -> None:
    handles = [Line2D([], [], **look) for look in series.values()]
    figure.legend(handles, short_labels(series), loc="outside right upper", handlelength=2.6)


def shortened(name: str, letters: int = 28) -> str:
    """Both ends are kept, since names that are alike tend to differ at the end."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}"


def short_labels(names: Iterable[str]) -> list[str]:
    """Shortened, but names that would then look the same keep the parts in which they differ."""
    names = list(names)

    def label(name: str) -> str:
        alike = [other for other in names if other != name and shortened(other) == shortened(name)]
        partings = [[a == b for a, b in zip_longest(name, other)].index(False) for other in alike]
        kept = (letter if at < 8 or any(-12 <= at - p < 8 for p in partings) else "…" for at, letter in enumerate(name))
        return re.sub("…+", "…", "".join(kept)) if alike else shortened(name)

    labels = list(map(label, names))
    return labels if len(set(labels)) == len(set(names)) else names


def label_rows(axes: Axes, labels: Iterable[str], *, shorten: bool = True) -> None:
    """Name the rows 0, 1, ... from the top down."""
    names = short_labels(labels) if shorten else list(labels)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def rows_high_in(rows: int) -> float:
    """The height of a chart with `label_rows`."""
    return 0.9 + 0.27 * rows


def draw_intervals(axes: Axes, rows: Iterable[Sequence[float]], colours: Iterable[str]) -> None:
    """A dot on a line for each row of value, low and high."""
    for row, ((value, low, high), colour) in enumerate(zip(rows, colours, strict=False)):
        axes.plot([low, high], [row, row], color=colour, linewidth=2, alpha=0.55, solid_capstyle="butt")
        axes.plot(value, row, "o", color=colour, clip_on=False)


def save_charts(charts: Sequence[Chart], folder: Path, workers: Workers) -> None:
    tasks = [(chart.draw, chart.height_in) for chart in charts]
    try:
        entries = cache.entries_for("figures", _draw, tasks)
    except TypeError:  # a user's own kind of data, whose figure is then never reused
        entries = cache.entries_for("figures", _draw, [uuid4().hex for _ in tasks])
    workers.fill(_draw, dict(zip(entries, tasks, strict=True)), "drawing figures")
    folder.mkdir(exist_ok=True)
    for chart, entry in zip(charts, entries, strict=True):
        for kind in ("png", "svg"):
            shutil.copyfile(entry / f"figure.{kind}", folder / f"{chart.name}.{kind}")


def _draw(task: tuple[partial[None], float], folder: Path) -> None:
    draw, height_in = task
    fonts = [name for name in _FONTS if name in font_manager.get_font_names()]
    with style.context(["default", _STYLE, {"font.family": [*fonts, "sans-serif"]}]), warnings.catch_warnings():
        # The page shows the SVG, whose text the browser draws with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH_IN, height_in), dpi=200, layout="constrained")
        draw(figure)
        if engine := figure.get_layout_engine():  # once, where each saving would do it again
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(folder / "figure.png", pil_kwargs={"compress_level": 3})
        figure.savefig(folder / "figure.svg", metadata={"Date": None})
