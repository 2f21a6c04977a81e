"""The figures of warning scores and of forecast quality."""

from collections.abc import Mapping
from itertools import repeat

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.figure import Figure

from experiments.report.figures import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    Look,
    add_legend,
    draw_intervals,
    label_rows,
    short_labels,
)

Looks = Mapping[str, Look]

_LINEAR_UP_TO = 2.0
_SHARES = {"correct": BLUE, "false": VERMILION, "too_late": ORANGE}
_TURNS: Looks = {
    "straight ahead": {"color": BLUE, "marker": "o", "linestyle": ""},
    "behind a turn": {"color": VERMILION, "marker": "x", "linestyle": ""},
}


def draw_scores(scores: pd.DataFrame, figure: Figure) -> None:
    errors, *shares = figure.subplots(1, 4, sharey=True, width_ratios=[1.6, 1, 1, 1])
    draw_intervals(errors, scores[["errors_per_jam_met", "errors_low", "errors_high"]].to_numpy(), repeat(INK))
    errors.plot([1, 1], [-1, len(scores)], color=GREY, linestyle="--", linewidth=1, zorder=1)
    errors.set_title("Errors per jam met")
    _error_scale(errors, "x", "Dashed: never warning")
    label_rows(errors, scores["predictor"])
    for axes, (name, colour) in zip(shares, _SHARES.items(), strict=True):
        draw_intervals(axes, scores[[f"{name}_share{end}" for end in ("", "_low", "_high")]].to_numpy(), repeat(colour))
        axes.set(title=name.replace("_", " ").capitalize(), xlabel="of all three", xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.tick_params(axis="y", length=0)
        _percent(axes.xaxis)


def draw_tradeoff(curves: pd.DataFrame, scores: pd.DataFrame, looks: Looks, figure: Figure) -> None:
    axes = figure.subplots()
    for score in scores.itertuples():
        curve, look = curves[curves["predictor"] == score.predictor], looks[score.predictor]
        axes.plot(curve["false_per_jam_met"], curve["too_late_per_jam_met"], **{**look, "marker": ""})
        if met := score.correct + score.too_late:
            axes.plot(score.false / met, score.too_late / met, **look, ms=8, mec=INK, mew=0.5, zorder=3, clip_on=False)
    _error_scale(axes, "x", "False warnings per jam met")
    axes.set(ylabel="Too late, of scored meetings", ylim=(0, min(axes.get_ylim()[1], 1.02)))
    _percent(axes.yaxis)
    add_legend(figure, looks)


def draw_leads(by_lead: Mapping[float, pd.DataFrame], figure: Figure) -> None:
    """Each lead's scores are in the same order."""
    panels = _lead_panels(by_lead, figure)
    for axes, scores in zip(panels, by_lead.values(), strict=True):
        draw_intervals(axes, scores[["errors_per_jam_met", "errors_low", "errors_high"]].to_numpy(), repeat(INK))
        axes.plot([1, 1], [-1, len(scores)], color=GREY, linestyle="--", linewidth=1, zorder=1)
    for axes in panels:
        _error_scale(axes, "x", "Errors")


def draw_turns(by_lead: Mapping[float, pd.DataFrame], figure: Figure) -> None:
    for axes, scores in zip(_lead_panels(by_lead, figure), by_lead.values(), strict=True):
        for where, look in zip(("straight", "behind_turn"), _TURNS.values(), strict=True):
            axes.plot(scores[f"too_late_{where}"] / scores[f"met_{where}"], range(len(scores)), **look, clip_on=False)
        axes.set(xlabel="Too late, of scored meetings", xlim=(-0.04, 1.04), xticks=[0, 0.5, 1])
        _percent(axes.xaxis)
    add_legend(figure, _TURNS)


def _lead_panels(by_lead: Mapping[float, pd.DataFrame], figure: Figure) -> list[Axes]:
    panels = list(figure.subplots(1, len(by_lead), sharex=True, sharey=True, squeeze=False)[0])
    for axes, (lead_s, scores) in zip(panels, by_lead.items(), strict=True):
        axes.set_title(f"Lead of {lead_s:g} s")
        label_rows(axes, scores["predictor"])
    return panels


def draw_breakdown(slices: pd.DataFrame, titles: Mapping[str, str], looks: Looks, figure: Figure) -> None:
    """`slices` are in the order to show."""
    parts = [slices[slices["by"] == by] for by in titles]
    widths = [part["value"].nunique() + 1 for part in parts]
    panels = figure.subplots(1, len(parts), sharey=True, width_ratios=widths)
    for axes, part, title in zip(panels, parts, titles.values(), strict=True):
        met = (part["correct"] + part["too_late"]).groupby(part["value"], sort=False).max()
        for (name, look), shift in zip(looks.items(), _shifts(len(looks)), strict=True):
            own = part[part["predictor"] == name].set_index("value").reindex(met.index)
            at = np.arange(len(met)) + shift
            axes.vlines(at, own["errors_low"], own["errors_high"], color=look["color"], alpha=0.45, linewidth=1.2)
            axes.plot(at, own["errors_per_jam_met"], **{**look, "linestyle": ""})
        names = [f"{value} ({count:,.0f})" for value, count in met.items()]
        axes.set_xticks(range(len(met)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set(title=title, xlim=(-0.6, len(met) - 0.4))
    _error_scale(panels[0], "y", "Errors per jam met")
    add_legend(figure, looks)


def draw_calibration(calibration: pd.DataFrame, looks: Looks, figure: Figure) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.7)
    for name, look in looks.items():
        own = calibration[calibration["predictor"] == name]
        axes.plot(own["chance"], own["driven"], **look, clip_on=False)
    axes.set(xlabel="Forecast chance of an edge", ylabel="Share of those edges driven", xlim=(0, 1), ylim=(0, 1))
    _percent(axes.xaxis, axes.yaxis)
    add_legend(figure, looks)


def draw_accuracy(by_share: pd.DataFrame, looks: Looks, figure: Figure) -> None:
    titles = {"destination_accuracy": "Right destination", "route_overlap": "Overlap with the rest of the route"}
    for axes, (column, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for name, look in looks.items():
            own = by_share[by_share["predictor"] == name]
            axes.plot(own["at"], own[column].astype(float), **look)
        axes.set(title=title, xlabel="Share of the trip driven", xlim=(-0.03, 0.93), ylim=(0, 1))
        _percent(axes.xaxis, axes.yaxis)
    add_legend(figure, looks)


def draw_differences(against_best: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    values = against_best[["difference", "difference_low", "difference_high"]].to_numpy()
    draw_intervals(axes, values, [BLUE if real else GREY for real in against_best["real"]])
    axes.axvline(0, color=INK, linewidth=0.8)
    best, *others = short_labels([against_best["against"].iloc[0], *against_best["predictor"]])
    label_rows(axes, others, shorten=False)
    for row, real in enumerate(against_best["real"]):
        words, colour = ("real", BLUE) if real else ("may be noise", GREY)
        axes.text(1.01, row, words, transform=axes.get_yaxis_transform(), va="center", color=colour)
    _error_scale(axes, "x", f"More errors per jam met than {best}")


def _shifts(count: int) -> list[float]:
    """Sideways, so that equal figures do not hide one another."""
    return [(number - (count - 1) / 2) * min(0.13, 0.75 / count) for number in range(count)]


def _percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter("{x:.0%}")


def _error_scale(axes: Axes, along: str, label: str = "") -> None:
    """Logarithmic above 1 where a predictor that is far worse would squeeze the others into a corner."""
    shared = getattr(axes, f"get_shared_{along}_axes")().get_siblings(axes)
    ends = np.ravel([getattr(panel.dataLim, f"interval{along}") for panel in shared])
    low, high = ends[np.isfinite(ends)].min(initial=0), ends[np.isfinite(ends)].max(initial=0.1)
    if high > _LINEAR_UP_TO:
        getattr(axes, f"set_{along}scale")("symlog", linthresh=1, linscale=1.2)
        ticks = [tick for tick in (-10, -2, -1, -0.5, 0, 0.5, 1, 2, 5, 10, 30, 100, 1000) if low <= tick <= 1.1 * high]
        getattr(axes, f"{along}axis").set_ticks(ticks, [f"{tick:g}" for tick in ticks])
        label = f"{label} (log scale above 1)" if label else "Log scale above 1"
    axes.set(**{f"{along}lim": (low - 0.02 * min(high, 2), 1.1 * high), f"{along}label": label})
