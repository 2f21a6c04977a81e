"""The causes that the trip viewer names, worked out from the whole trip."""

from typing import Literal

import numpy as np

from predictors.warning import Stretches
from scenarios.records import NO_EDGE, Bools, Edges, Floats, Track
from scenarios.roads import RoadGraph

Unmet = Literal["elsewhere", "ended", "gap", "gone", "missed"]


def why_unmet(
    roads: RoadGraph, track: Track, feed: Stretches, truth: Stretches, warned_s: float, *, ends_in_gap: bool
) -> Unmet:
    """Why a trip never met the queue that it was warned of. The tables are of that one jam."""
    start_m = np.append(0, roads.length_m[track.route].cumsum())
    later = track.time_s >= warned_s
    along_m = (start_m[track.step] + track.offset_m)[later]
    reported = feed.during(warned_s, warned_s)
    step, row = np.nonzero(track.route[:, None] == reported.edge)
    is_ahead = start_m[step] + reported.head_m[row] >= along_m[0]
    if not is_ahead.any():
        return "elsewhere"
    reached_s = track.time_s[later][along_m >= (start_m[step] + reported.tail_m[row])[is_ahead].min()]
    if not len(reached_s):
        return "gap" if ends_in_gap else "ended"
    return "missed" if len(truth.during(reached_s[0], reached_s[0]).edge) else "gone"


def matched_astray(track: Track, time_s: Floats, matched: Edges) -> Bools:
    """The fixes that were matched to an edge off the true route. One that only lags behind the car is not."""
    return np.asarray((matched != NO_EDGE) & ~np.isin(matched, track.route) & (time_s >= track.time_s[0]))
