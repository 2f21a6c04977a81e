"""Finding where a car stood, in a way that a receiver's drift and stray fixes do not disturb."""

import numpy as np

from scenarios.records import Bools, Floats
from scenarios.runtime.compiling import compiled

M_PER_DEG = 111_195.0
_MEDIAN_OVER_S = (10, 20, 30)
_FARTHEST_NEIGHBOUR_S = 300
_WINDOW_EVERY_S = 5.0
_LEAST_SCATTER_M = 3.0
_FARTHEST_STRAY = 20  # in widths of a stay


def staying(time_s: Floats, lon: Floats, lat: Floats, stay_s: float, stay_m: float) -> Bools:
    """For each step, whether it is part of a stay: `stay_s` or more within an area `stay_m` across."""
    if len(time_s) < 2 or time_s[-1] - time_s[0] < stay_s:
        return np.zeros(len(time_s) - 1, np.bool_)
    xy_m = _flat_m(lon, lat)
    still = _in_still_window(time_s, _smoothed(time_s, xy_m), stay_s, stay_m)
    # The area also takes in the last metres of the drive before and the first of the next, which are given back.
    for first, last in np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        arriving = xy_m[first : np.searchsorted(time_s, time_s[first] + stay_s) + 1][: last + 1 - first]
        leaving = xy_m[max(first, np.searchsorted(time_s, time_s[last] - stay_s)) : last + 1][::-1]
        if first > 0:
            still[first : first + _steps_to_rest(arriving)] = False
        if last < len(still):
            still[last - _steps_to_rest(leaving) : last] = False
    return still


def goes_nowhere(time_s: Floats, lon: Floats, lat: Floats, stay_m: float) -> bool:
    """Whether all fixes, but for stray ones, lie within an area `stay_m` across."""
    xy_m = _flat_m(lon, lat)
    if np.abs(xy_m).max() > _FARTHEST_STRAY * stay_m:  # spares most trips the smoothing
        return False
    return bool(np.hypot(*np.ptp(_smoothed(time_s, xy_m), axis=0)) < stay_m)


def _flat_m(lon: Floats, lat: Floats) -> Floats:
    east_deg = ((np.diff(lon, prepend=lon[0]) + 180) % 360 - 180) * np.cos(np.radians(lat))
    return np.column_stack([M_PER_DEG * east_deg.cumsum(), M_PER_DEG * (lat - lat[0])])


def _smoothed(time_s: Floats, xy_m: Floats) -> Floats:
    """The median of seven fixes over a minute. It leaves a steady drive as it is."""
    own = np.arange(len(time_s))
    picks = [own]
    for span_s in _MEDIAN_OVER_S:
        reach = 1 if span_s < _MEDIAN_OVER_S[-1] else 2  # sparse fixes take their neighbours
        picks.append(np.minimum(np.searchsorted(time_s, time_s - span_s), own - reach))
        picks.append(np.maximum(np.searchsorted(time_s, time_s + span_s, "right") - 1, own + reach))
    rows = np.clip(picks, 0, len(own) - 1)
    rows = np.where(np.abs(time_s[rows] - time_s) > _FARTHEST_NEIGHBOUR_S, own, rows)
    return np.asarray(np.sort(xy_m[rows], axis=0)[len(rows) // 2])


def _steps_to_rest(xy_m: Floats) -> int:
    away_m = np.hypot(*(xy_m - np.median(xy_m, axis=0)).T)
    return int(np.argmax(away_m <= max(2 * np.median(away_m), _LEAST_SCATTER_M)))


@compiled()
def _in_still_window(time_s: Floats, xy_m: Floats, stay_s: float, stay_m: float) -> Bools:
    """Windows overlap, so that slow drift does not break a long stay into pieces."""
    still = np.zeros(len(time_s) - 1, np.bool_)
    tried_s = -np.inf
    for first in range(len(still)):
        if time_s[first + 1] - tried_s <= _WINDOW_EVERY_S:
            continue
        tried_s = time_s[first]
        west = east = xy_m[first, 0]
        south = north = xy_m[first, 1]
        last = first
        while last < len(still) and time_s[last] - tried_s < stay_s + _WINDOW_EVERY_S:
            x_m, y_m = xy_m[last + 1]
            west, east, south, north = min(west, x_m), max(east, x_m), min(south, y_m), max(north, y_m)
            if (east - west) ** 2 + (north - south) ** 2 >= stay_m**2:
                break
            last += 1
        if time_s[last] - tried_s >= stay_s:
            still[first:last] = True
    return still
