"""Froehlich and Krumm's matching: past trips merge into routes, and the route nearest to the trip so far wins."""

from dataclasses import dataclass, field

import numpy as np

from scenarios.records import Floats, Ints
from scenarios.runtime.compiling import compiled

_CORNER_SPACING_M = 100.0
_PROBE_SPACING_M = 50.0
_ROUNDING_M = 1e-6


@dataclass
class Lines:
    """One line for each group of like trips. Line `i` joins `xy_m[start[i]:start[i + 1]]`."""

    xy_m: Floats = field(default_factory=lambda: np.empty((0, 2)))
    start: Ints = field(default_factory=lambda: np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.start) - 1

    def place(self, trip_xy_m: Floats, within_m: float) -> int:
        """The line that this trip repeats, by the mean of the distances both ways, or else a new one made of it."""
        line = np.vstack([trip_xy_m[:1], _spaced(trip_xy_m, trip_xy_m[0], _CORNER_SPACING_M), trip_xy_m[-1:]])
        to_others_m = _distances_m(self.xy_m, self.start, line, 2 * within_m)
        apart_m = np.full(len(self), np.inf)
        for other in np.flatnonzero(to_others_m < 2 * within_m):
            points = self.xy_m[self.start[other] : self.start[other + 1]]
            back_m = _distances_m(line, np.array([0, len(line)]), points, 2 * within_m)[0]
            apart_m[other] = (to_others_m[other] + back_m) / 2
        if (apart_m < within_m).any():
            return int(apart_m.argmin())
        self.xy_m = np.vstack([self.xy_m, line])
        self.start = np.append(self.start, len(self.xy_m))
        return len(self) - 1


class LineDistances:
    """The mean distance from a growing trip to the nearest lines, whose segments it must meet in their order.

    A sum of distances only grows, so a line that has fallen far behind waits until it could be among the nearest again.
    """

    def __init__(self, lines: Lines, start_xy_m: Floats, tie_m: float) -> None:
        self._lines, self._tie_m = lines, float(tie_m)
        self._probes = np.array([start_xy_m], float)
        self._sums_m, self._aligned = np.zeros(len(lines.xy_m)), np.zeros(len(lines), np.int64)

    def extend(self, xy_m: Floats) -> Floats:
        """Take in more fixes, and return the distances. One that is over `tie_m` above the least may be infinite."""
        self._probes = np.concatenate([self._probes, _spaced(xy_m, self._probes[-1], _PROBE_SPACING_M)])
        lines = self._lines
        found: Floats = _nearest_m(lines.xy_m, lines.start, self._probes, self._sums_m, self._aligned, self._tie_m)
        return found


@compiled()
def _nearest_m(xy_m: Floats, start: Ints, points: Floats, sums_m: Floats, aligned: Ints, tie_m: float) -> Floats:
    distances_m, least_m = np.full(len(aligned), np.inf), np.inf
    for line in np.argsort(sums_m[start[1:] - 2] / np.maximum(aligned, 1)):
        rows, most_m = slice(start[line], start[line + 1]), (least_m + tie_m + _ROUNDING_M) * len(points)
        aligned[line] += _align(xy_m[rows], points[aligned[line] :], sums_m[rows], most_m)
        if aligned[line] == len(points):
            distances_m[line] = sums_m[rows][-2] / len(points)
            least_m = min(least_m, distances_m[line])
    return distances_m


@compiled()
def _distances_m(xy_m: Floats, start: Ints, points: Floats, most_m: float) -> Floats:
    """The mean distance from the points to each line. One that is over `most_m` may be infinite."""
    distances_m, sums_m = np.full(len(start) - 1, np.inf), np.zeros(len(xy_m))
    for line in range(len(distances_m)):
        rows = slice(start[line], start[line + 1])
        if _align(xy_m[rows], points, sums_m[rows], most_m * len(points)) == len(points):
            distances_m[line] = sums_m[rows][-2] / len(points)
    return distances_m


@compiled()
def _spaced(xy_m: Floats, after: Floats, spacing_m: float) -> Floats:
    kept = np.zeros(len(xy_m), np.bool_)
    x_m, y_m = after[0], after[1]
    for row in range(len(xy_m)):
        if (xy_m[row, 0] - x_m) ** 2 + (xy_m[row, 1] - y_m) ** 2 >= spacing_m**2:
            kept[row] = True
            x_m, y_m = xy_m[row, 0], xy_m[row, 1]
    return xy_m[kept]


@compiled()
def _align(line_xy_m: Floats, points: Floats, sums_m: Floats, most_m: float) -> int:
    """Add points until their sum passes `most_m`, and return how many were added.

    `sums_m[row]` is the least summed distance of all points so far, using no segment after that row.
    """
    for added, point in enumerate(points):
        if sums_m[-2] > most_m:
            return added
        least_m = np.inf
        for row in range(len(line_xy_m) - 1):
            along_x, along_y = line_xy_m[row + 1, 0] - line_xy_m[row, 0], line_xy_m[row + 1, 1] - line_xy_m[row, 1]
            to_x, to_y = point[0] - line_xy_m[row, 0], point[1] - line_xy_m[row, 1]
            share = min(max((to_x * along_x + to_y * along_y) / (along_x**2 + along_y**2 + 1e-9), 0.0), 1.0)
            distance_m = np.sqrt((to_x - share * along_x) ** 2 + (to_y - share * along_y) ** 2)
            sums_m[row] = least_m = min(least_m, sums_m[row] + distance_m)
    return len(points)
