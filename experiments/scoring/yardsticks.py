"""The yardsticks that need the truth or no forecast: `oracle`, and `radius` with its straight line."""

from dataclasses import dataclass

import numpy as np

from predictors.forecast_log import ForecastLog
from predictors.warning import NEVER, Positions, Stretches, Warnings
from scenarios.records import Edges, Floats, Ints, Track
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled


@dataclass(frozen=True)
class Oracle:
    """The true route and position, put through the same rule at the longest horizon."""


def true_forecasts(track: Track) -> tuple[ForecastLog, Positions]:
    steps, first = np.unique(track.step, return_index=True)
    paths = [track.route[step:] for step in steps]
    log = ForecastLog(
        time_s=track.time_s[first],
        edge=track.route[steps],
        path_start=np.arange(len(steps) + 1),
        weights=np.ones(len(steps)),
        edge_start=np.cumsum([0, *map(len, paths)]),
        edges=np.concatenate(paths),
        destination=np.tile([*track.xy_m[-1], 1.0], (len(steps), 1)),
    )
    return log, Positions.true(track)


@dataclass(frozen=True)
class Radius:
    """Any reported queue within a straight line. By default that is the horizon at the history's mean speed."""

    radius_m: float | None = None

    def __post_init__(self) -> None:
        if self.radius_m is not None and not self.radius_m > 0:
            raise ValueError("radius_m must be above 0")

    def radii_m(self, horizons_s: Floats, speed_mps: float) -> Floats:
        return horizons_s * speed_mps if self.radius_m is None else np.full(len(horizons_s), float(self.radius_m))

    def warnings(
        self, roads: RoadGraph, speed_mps: float, positions: Positions, queues: Stretches, horizons_s: Floats,
        thresholds: Floats, ever_reported: Edges | None = None,
    ) -> Warnings:  # fmt: skip
        """`ever_reported` are the edges of all trips' queues, in rising order, if they are known."""
        radii_m = self.radii_m(horizons_s, speed_mps)
        jams, row_jam = np.unique(queues.jam, return_inverse=True)
        time_s = np.full((len(jams), len(radii_m)), np.inf)
        ends_m = roads.position(queues.edge, queues.tail_m), roads.position(queues.edge, queues.head_m)
        moved_m = np.append(0, np.hypot(*np.diff(positions.xy_m, axis=0).T).cumsum())
        first, last = np.searchsorted(positions.time_s, [queues.from_s, queues.until_s])
        _first_within(positions.time_s, positions.xy_m, moved_m, row_jam, *ends_m, first, last, radii_m, time_s)
        warned = np.isfinite(time_s[:, -1])
        return Warnings(jams[warned], np.where(thresholds < NEVER, time_s[warned, :, None], np.inf))


@compiled()
def _first_within(
    time_s: Floats, xy_m: Floats, moved_m: Floats, jam_of: Ints, tail_xy_m: Floats, head_xy_m: Floats,
    first: Ints, last: Ints, radii_m: Floats, warned_s: Floats,
) -> None:  # fmt: skip
    for row in range(len(jam_of)):
        dx, dy = head_xy_m[row, 0] - tail_xy_m[row, 0], head_xy_m[row, 1] - tail_xy_m[row, 1]
        second, radius = first[row], len(radii_m) - 1
        while second < last[row] and radius >= 0:
            x, y = xy_m[second, 0] - tail_xy_m[row, 0], xy_m[second, 1] - tail_xy_m[row, 1]
            share = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
            outside_m = np.hypot(x - share * dx, y - share * dy) - radii_m[radius]
            if outside_m <= 0:
                warned_s[jam_of[row], radius] = min(warned_s[jam_of[row], radius], time_s[second])
                radius -= 1
            else:  # it cannot be inside before it has moved that far
                far_enough_m = moved_m[second] + outside_m
                second += 1
                while second < last[row] and moved_m[second] < far_enough_m:
                    second += 1
