"""Drawing a city's roads with matplotlib."""

from typing import TYPE_CHECKING

import numpy as np

from scenarios.records import Bools
from scenarios.roads import RoadClass, RoadGraph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGE_MAP_EDGES = 3000


def draw_roads(axes: "Axes", roads: RoadGraph, among: Bools | None = None, colour: str | None = None) -> None:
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


def draw_scale_bar(axes: "Axes") -> None:
    """A bar of round length under the map's lower left corner."""
    left_m, right_m = axes.get_xlim()
    fifth_m = (right_m - left_m) / 5
    length_m = max(bar for step in (1, 2, 5) if (bar := step * 10 ** np.floor(np.log10(fifth_m))) <= fifth_m)
    under = axes.get_xaxis_transform()
    axes.plot([left_m, left_m + length_m], [-0.02] * 2, "k", transform=under, clip_on=False, scalex=False, scaley=False)
    axes.text(left_m + length_m + 0.05 * fifth_m, -0.02, f"{length_m / 1000:g} km", transform=under, va="center")
