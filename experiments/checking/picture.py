"""The picture of a scenario: its roads and traffic, likely places, named drivers and placed jams."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.figure import Figure

from agents.commute import Commute
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.roads import RoadGraph
from scenarios.roads.drawing import draw_degrees, draw_roads
from scenarios.seeds import stream
from scenarios.settings.scenario import Scenario
from scenarios.sites.places import Use
from sim.traffic.day import DayTraffic

Routes = Counter[tuple[int, ...]]
"""How often a driver takes each route."""

_PLACES_DRAWN = 300
_PLACE_STYLES = {
    Use.HOME: ("homes", "#0072B2", "o"),
    Use.WORK: ("workplaces", "#009E73", "s"),
    Use.VISIT: ("places to visit", "#E69F00", "^"),
}
_ROUTE_COLOURS = ("#00A087", "#D81B60", "#E69F00", "#56B4E9", "#8C564B", "#000000")
_MARK = {"Software": "queuecast"}


def refuse_foreign(picture: Path) -> None:
    if picture.exists() and b"Software\0queuecast" not in picture.read_bytes()[:1000]:
        raise InputError(f"{picture} was not drawn by queuecast. Move it, or give another --picture.")


def draw_scenario(
    city: City, scenario: Scenario, traffic: DayTraffic, routes: Mapping[Commute, Routes],
    jams: Sequence[tuple[int, float]], picture: Path,
) -> None:  # fmt: skip
    """`jams` are edges with offsets."""
    roads, figure = city.roads, Figure(figsize=(9.5, 9), layout="constrained")
    axes = figure.subplots()
    draw_roads(axes, roads, colour="0.8")
    draw_degrees(axes, roads)
    _draw_traffic(axes, traffic)
    if scenario.drivers.count:
        _draw_places(axes, city, scenario.seed)
    for number, ((commute, own), colour) in enumerate(zip(routes.items(), cycle(_ROUTE_COLOURS))):
        _draw_commute(axes, roads, commute, own, colour, is_labelled=number < len(_ROUTE_COLOURS))
    for number, (edge, offset_m) in enumerate(jams):
        x_m, y_m = roads.position(edge, offset_m)
        axes.scatter(
            x_m, y_m, s=140, c="#D55E00", marker="X", edgecolors="black", zorder=6, label=None if number else "jams"
        )
        axes.annotate(str(number), (x_m, y_m), xytext=(8, 8), textcoords="offset points", weight="bold", zorder=7)
    legend = figure.legend(loc="outside lower center", ncols=4, frameon=False, title=scenario.map.credit)
    legend.get_title().set_parse_math(False)
    try:
        figure.savefig(picture, dpi=130, format="png", metadata=_MARK)
    except OSError as error:
        raise InputError(f"Cannot write {picture}: {error.strerror}. Give another --picture.") from None


def _draw_traffic(axes: Axes, traffic: DayTraffic) -> None:
    """The busier direction lies on top."""
    per_h = (traffic.by_hour[0] @ traffic.per_day[0])[traffic.covered >= min(traffic.covered.max(), 0.25)].max(axis=0)
    if len(edges := np.argsort(per_h)[np.sort(per_h) > 0.02 * per_h.max()]):
        lines = LineCollection(
            [traffic.roads.shape(edge) for edge in edges],
            array=per_h[edges],
            linewidths=0.5 + 4.5 * per_h[edges] / per_h.max(),
            cmap=ListedColormap(colormaps["Purples"](np.linspace(0.35, 1))),
            clim=(0, per_h.max()),
            zorder=2,
        )
        axes.add_collection(lines)
        axes.figure.colorbar(lines, shrink=0.4, label="Cars an hour one way, in a road's busiest weekday hour")


def _draw_places(axes: Axes, city: City, seed: int) -> None:
    roads, rng = city.roads, stream(seed, "picture")
    for use, (label, colour, marker) in _PLACE_STYLES.items():
        edges = rng.choice(len(roads), _PLACES_DRAWN, p=city.place_chances[use])
        x_m, y_m = roads.position(edges, roads.length_m[edges] * rng.uniform(0.3, 0.7, len(edges))).T
        axes.scatter(x_m, y_m, s=9, c=colour, marker=marker, linewidths=0, alpha=0.7, zorder=3, label=f"likely {label}")


def _draw_commute(
    axes: Axes, roads: RoadGraph, commute: Commute, routes: Routes, colour: str, *, is_labelled: bool
) -> None:
    """A route is as wide as it is common."""
    for rank, (route, count) in enumerate(routes.most_common()):
        label = f"routes of {commute.name} to work" if is_labelled and not rank else None
        xy_m = np.concatenate([roads.shape(edge) for edge in route])
        axes.plot(*xy_m.T, color=colour, linewidth=0.8 + 2.2 * count / routes.total(), zorder=4, label=label)
    for (edge, share, _), letter in ((commute.home, "H"), (commute.work, "W")):
        x_m, y_m = roads.position(edge, roads.offset_of(edge, share * roads.lane_length_m[edge]))
        circle = {"boxstyle": "circle,pad=0.2", "facecolor": colour, "edgecolor": "white"}
        axes.text(x_m, y_m, letter, color="white", size=8, ha="center", va="center", bbox=circle, zorder=5)
