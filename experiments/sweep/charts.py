"""Charts of a sweep's measures along one axis."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from experiments.report.figures import GREY, Look, add_legend

_MOST_TICKS = 8
_LINE_LETTERS = 24


def is_numeric(labels: Mapping[Any, str]) -> bool:
    return not any(isinstance(value, str) for value in labels)


def height_in(labels: Mapping[Any, str], predictors: int) -> float:
    lines = max(_wrapped(label).count("\n") + 1 for label in labels.values())
    rows_in = len(labels) * max(0.2 + 0.1 * predictors, 0.1 + 0.16 * lines)
    return max(3 if is_numeric(labels) else min(1 + rows_in, 30), 0.4 + 0.21 * predictors)


def draw_curves(
    curves: pd.DataFrame, axis: str, labels: Mapping[Any, str], titles: Mapping[str, str], looks: Mapping[str, Look],
    figure: Figure,
) -> None:  # fmt: skip
    """A panel for each measure in `titles`. Numbers run along a curve; other values have no order, and get a row each.

    A point that is not `whole` has other seeds than its neighbours, so it is hollow, and no line runs through it.
    """
    numeric = is_numeric(labels)
    values = sorted(labels) if numeric else list(labels)
    at = np.array(values, float) if numeric else np.arange(len(values), dtype=float)
    # Apart, so that the predictors' intervals do not hide one another.
    step = min(0.012 * np.ptp(at), np.diff(at).min() / 2 / len(looks)) if numeric else 0.7 / len(looks)
    panels = figure.subplots(1, len(titles), squeeze=False, sharey=not numeric)[0]
    for panel, (measure, title) in zip(panels, titles.items(), strict=True):
        for number, (predictor, look) in enumerate(looks.items()):
            own = curves[(curves["predictor"] == predictor) & (curves["measure"] == measure)]
            shifted = at + step * (number - (len(looks) - 1) / 2)
            _draw_series(panel, shifted, own.set_index(axis).reindex(values), look, numeric=numeric)
        (panel.axhline if numeric else panel.axvline)(0, color=GREY, linewidth=0.8)
        panel.set_title(_wrapped(title))
        if measure.endswith("_share"):
            (panel.yaxis if numeric else panel.xaxis).set_major_formatter("{x:.0%}")
        if numeric:
            panel.set_xlabel(axis)
            if len(at) <= _MOST_TICKS and np.diff(at).min() > 0.12 * np.ptp(at):
                panel.set_xticks(at, [f"{value:g}" for value in values])
    if not numeric:
        panels[0].set_yticks(at, [_wrapped(label) for label in labels.values()])
        panels[0].set(ylim=(len(at) - 0.5, -0.5), ylabel=axis)
    add_legend(figure, looks)


def _draw_series(panel: Axes, at: np.ndarray, points: pd.DataFrame, look: Look, *, numeric: bool) -> None:
    is_whole, loose = points["whole"].eq(True), {**look, "linestyle": ""}
    whole, partial = points["value"].where(is_whole), points["value"].mask(is_whole)
    bars = panel.vlines if numeric else panel.hlines
    bars(at, points["low"], points["high"], color=look["color"], alpha=0.45, linewidth=1.6)
    for values, style in ((whole, look if numeric else loose), (partial, {**loose, "markerfacecolor": "white"})):
        panel.plot(*((at, values) if numeric else (values, at)), **style)


def _wrapped(text: str) -> str:
    """Lines break between the keys of a table sooner than within one."""
    unbroken = text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return fill(unbroken, _LINE_LETTERS, break_on_hyphens=False)
