"""Froehlich and Krumm's matching: past trips merge into routes, and the route nearest to the trip so far wins."""

from dataclasses import dataclass, field

import numpy as np

from scenarios.records import Floats, Ints
from scenarios.runtime.compiling import compiled

_CORNER_SPACING_M = 100.0
_PROBE_SPACING_M = 50.0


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
        to_others_m = _distances_m(self.xy_m, self.start, line)
        apart_m = np.full(len(self), np.inf)
        for other in np.flatnonzero(to_others_m < 2 * within_m):
            points = self.xy_m[self.start[other] : self.start[other + 1]]
            apart_m[other] = (to_others_m[other] + _distances_m(line, np.array([0, len(line)]), points)[0]) / 2
        if (apart_m < within_m).any():
            return int(apart_m.argmin())
        self.xy_m = np.vstack([self.xy_m, line])
        self.start = np.append(self.start, len(self.xy_m))
        return len(self) - 1


class LineDistances:
    """The mean distance from a growing trip to each line, whose segments it must meet in their order."""

    def __init__(self, lines: Lines, start_xy_m: Floats) -> None:
        self._lines = lines
        self._sums_m = np.zeros(len(lines.xy_m))
        self._latest_xy_m = start_xy_m
        self._count = 1
        _align(lines.xy_m, lines.start, np.array([start_xy_m]), self._sums_m)

    def extend(self, xy_m: Floats) -> Floats:
        """Take in more fixes, and return the distances."""
        probes = _spaced(xy_m, self._latest_xy_m, _PROBE_SPACING_M)
        if len(probes):
            self._latest_xy_m = probes[-1]
            self._count += len(probes)
        return np.asarray(_align(self._lines.xy_m, self._lines.start, probes, self._sums_m) / self._count)


def _distances_m(xy_m: Floats, start: Ints, points: Floats) -> Floats:
    return np.asarray(_align(xy_m, start, points, np.zeros(len(xy_m))) / len(points))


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
def _align(xy_m: Floats, start: Ints, points: Floats, sums_m: Floats) -> Floats:
    """`sums_m[row]` is the least summed distance of all points so far, using no segment after that row."""
    for point in points:
        for line in range(len(start) - 1):
            least_m = np.inf
            for row in range(start[line], start[line + 1] - 1):
                along_x, along_y = xy_m[row + 1, 0] - xy_m[row, 0], xy_m[row + 1, 1] - xy_m[row, 1]
                to_x, to_y = point[0] - xy_m[row, 0], point[1] - xy_m[row, 1]
                share = min(max((to_x * along_x + to_y * along_y) / (along_x**2 + along_y**2 + 1e-9), 0.0), 1.0)
                distance_m = np.sqrt((to_x - share * along_x) ** 2 + (to_y - share * along_y) ** 2)
                sums_m[row] = least_m = min(least_m, sums_m[row] + distance_m)
    return sums_m[start[1:] - 2]
