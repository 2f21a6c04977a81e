"""Drawing a city's roads with matplotlib."""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import MaxNLocator

from scenarios.area import Box
from scenarios.records import Bools
from scenarios.roads import RoadClass, RoadGraph

_LARGE_MAP_EDGES = 3000


def draw_roads(axes: Axes, roads: RoadGraph, among: Bools | None = None, colour: str | None = None) -> None:
    """Draw all edges, or some, in map metres and without a frame. Larger roads are wider and, by default, darker."""
    large = len(roads) > _LARGE_MAP_EDGES
    for road_class in reversed(RoadClass):
        drawn = (roads.road_class == road_class) & (True if among is None else among)
        # One line for a whole class, broken by NaN after each edge, draws far faster than a line for each edge.
        broken = np.insert(roads.shape_xy_m, roads.shape_start[1:], np.nan, axis=0)
        rank = 1 - road_class / RoadClass.RESIDENTIAL
        axes.plot(
            *broken[np.repeat(drawn, np.diff(roads.shape_start) + 1)].T,
            color=colour or str(0.8 - 0.35 * rank),
            linewidth=(0.6 + 1.2 * rank) * (0.5 if large else 1),
            solid_capstyle="round",
            rasterized=large,
            zorder=1,
        )
    axes.set_aspect("equal")
    axes.margins(0.02)
    axes.set_axis_off()


def extent(roads: RoadGraph) -> Box:
    lonlat = roads.projection.to_lonlat(roads.shape_xy_m)
    return Box(*lonlat.min(axis=0).tolist(), *lonlat.max(axis=0).tolist())


def draw_degrees(axes: Axes, roads: RoadGraph) -> None:
    """Labelled lines of longitude and latitude, to read a box or a jam's place from."""
    west, south, east, north = extent(roads)
    lons, lats = np.linspace(west, east), np.linspace(south, north)
    for low, high, is_meridian in ((west, east, True), (south, north, False)):
        for degrees in (tick for tick in MaxNLocator(6, steps=[1, 2, 5]).tick_values(low, high) if low < tick < high):
            same = np.full_like(lons, degrees)
            xy_m = roads.projection.to_xy(same, lats) if is_meridian else roads.projection.to_xy(lons, same)
            axes.plot(*xy_m.T, color="#9ecae1", linewidth=0.5, zorder=0)
            where = ("center", "top") if is_meridian else ("right", "center")
            axes.text(xy_m[0, 0], xy_m[0, 1], f" {round(degrees, 4) + 0:.10g} ", ha=where[0], va=where[1], size=8)


def draw_scale_bar(axes: Axes) -> None:
    """A bar of round length under the map's lower left corner."""
    left_m, right_m = axes.get_xlim()
    fifth_m = (right_m - left_m) / 5
    length_m = max(bar for step in (1, 2, 5) if (bar := step * 10 ** np.floor(np.log10(fifth_m))) <= fifth_m)
    under = axes.get_xaxis_transform()
    axes.plot([left_m, left_m + length_m], [-0.02] * 2, "k", transform=under, clip_on=False, scalex=False, scaley=False)
    axes.text(left_m + length_m + 0.05 * fifth_m, -0.02, f"{length_m / 1000:g} km", transform=under, va="center")
