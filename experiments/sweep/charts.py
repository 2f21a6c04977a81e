"""Curves of a sweep's measures along one axis."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from experiments.report.figures import GREY, Look, add_legend, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TICKS = 8


def draw_curves(
    curves: pd.DataFrame, axis: str, values: Sequence[Any], titles: Mapping[str, str], looks: Mapping[str, Look],
    figure: "Figure",
) -> None:  # fmt: skip
    """A panel for each measure in `titles`. A value without a result leaves a gap in the curve."""
    is_numeric = not any(isinstance(value, str) for value in values)
    values = sorted(values) if is_numeric else list(values)
    at = np.array(values, float) if is_numeric else np.arange(len(values), dtype=float)
    # Sideways, so that the predictors' intervals do not hide one another.
    step = min(0.012 * (np.ptp(at) or 1), np.diff(at).min(initial=np.inf) / 2 / len(looks))
    for panel, (measure, title) in zip(figure.subplots(1, len(titles), squeeze=False)[0], titles.items(), strict=True):
        for number, (predictor, look) in enumerate(looks.items()):
            own = curves[(curves["predictor"] == predictor) & (curves["measure"] == measure)]
            own, x = own.set_index(axis).reindex(values), at + step * (number - (len(looks) - 1) / 2)
            panel.vlines(x, own["low"], own["high"], color=look["color"], alpha=0.45, linewidth=1.6)
            panel.plot(x, own["value"], **look)
        panel.axhline(0, color=GREY, linewidth=0.8)
        panel.set(title=title, xlabel=axis)
        if measure.endswith("_share"):
            panel.yaxis.set_major_formatter("{x:.0%}")
        if not is_numeric:
            panel.set_xticks(at, [shortened(str(value)) for value in values], rotation=25, ha="right")
        elif len(at) <= _MOST_TICKS and np.diff(at).min(initial=np.inf) > 0.12 * np.ptp(at):
            panel.set_xticks(at, [f"{value:g}" for value in values])
    add_legend(figure, looks)
