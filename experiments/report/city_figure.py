"""The map as a still figure, for print and for papers."""

from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from experiments.report.figures import BLUE, GREY, INK, VERMILION, Chart
from scenarios.city import City
from scenarios.records import Edges
from scenarios.roads.drawing import draw_roads, draw_scale_bar

_KINDS = {"full_closure": (VERMILION, "s"), "lane_closure": (BLUE, "o"), "slowdown": (INK, "^"), "listed": (BLUE, "o")}


def jams_figure(city: City, jams: pd.DataFrame, credit: str) -> Chart:
    """`jams` come with the most met first."""
    draw = partial(draw_city, city, jams[["jam", "x_m", "y_m", "kind", "meetings"]], credit)
    caption = f"The {len(jams):,} jams. A larger mark means more scored meetings, and the largest is named."
    return Chart("city", draw, caption, _height_in(city))


def driven_figure(city: City, edges: Edges, credit: str) -> Chart:
    caption = "The roads. Those in blue were driven in the history, and each stands in turn for a jam."
    return Chart("city", partial(draw_driven, city, edges, credit), caption, _height_in(city))


def _height_in(city: City) -> float:
    return float(np.clip(7.5 * np.divide(*np.ptp(city.roads.shape_xy_m, axis=0)[::-1].clip(1)), 3, 6.5))


def draw_city(city: City, spots: pd.DataFrame, credit: str, figure: Figure) -> None:
    axes = figure.subplots()
    draw_roads(axes, city.roads)
    for kind, own in spots.groupby("kind"):
        colour, marker = _KINDS[kind]
        size = 28 + 130 * own["meetings"] / max(spots["meetings"].max(), 10)
        axes.scatter(
            own["x_m"], own["y_m"], size, colour, marker=marker, alpha=0.8, ec="white", label=kind.replace("_", " ")
        )
    for jam in spots.head(1).itertuples():
        box = {"facecolor": "white", "edgecolor": GREY, "pad": 2}
        axes.annotate(
            jam.jam, (jam.x_m, jam.y_m), (18, 18), textcoords="offset points", bbox=box, arrowprops={"arrowstyle": "-"}
        )
    figure.legend(loc="outside right upper")
    _finish_map(figure, credit)


def draw_driven(city: City, edges: Edges, credit: str, figure: Figure) -> None:
    axes = figure.subplots()
    draw_roads(axes, city.roads)
    draw_roads(axes, city.roads, np.isin(np.arange(len(city.roads)), edges), BLUE)
    _finish_map(figure, credit)


def _finish_map(figure: Figure, credit: str) -> None:
    axes = figure.axes[0]
    draw_scale_bar(axes)
    axes.text(1, -0.04, credit, transform=axes.transAxes, ha="right", va="top", fontsize=7.5, color=GREY)
