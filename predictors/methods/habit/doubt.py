"""Evidence on whether the car really is on the matcher's newest edge."""

import math

import numpy as np

from predictors.contract import Progress
from predictors.methods.habit.network import Singles
from scenarios.roads import RoadGraph

RECENT_TURNS = 2


def doubt_features(roads: RoadGraph, now: Progress, turn_chances: list[float], revised: bool) -> Singles:
    """Two options: the edge is wrong, which has no features, and it is right."""
    edge, offset_m, fixes = now.edge, now.offset_m, now.fixes
    first, last = roads.shape_start[edge : edge + 2].tolist()
    piece = first + int(roads.shape_offset_m[first + 1 : last - 1].searchsorted(offset_m))
    (from_x, from_y), (to_x, to_y) = roads.shape_xy_m[piece : piece + 2].tolist()
    piece_m = math.hypot(to_x - from_x, to_y - from_y) + 1e-6
    east, north = (to_x - from_x) / piece_m, (to_y - from_y) / piece_m
    earlier = max(int(fixes.time_s.searchsorted(now.time_s - 2.5, "right")) - 1, 0)
    (old_x, old_y), (x, y) = fixes.xy_m[earlier].tolist(), fixes.xy_m[-1].tolist()
    moved_m = math.hypot(x - old_x, y - old_y)
    aside_m = abs((x - from_x) * north - (y - from_y) * east)
    was_aside_m = abs((old_x - from_x) * north - (old_y - from_y) * east)
    features = [
        1,
        *(math.log(chance + 1e-3) / 3 for chance in turn_chances),
        *(chance == 0 for chance in turn_chances),
        revised,
        math.log(min(len(now.edges), 10)) - 2,
        math.log1p(offset_m / 5) - 1,
        math.log1p(roads.length_m[edge] / 20) - 2,
        roads.road_class[edge] / 3 - 1,
        math.log1p(aside_m / 3) - 1,
        math.asinh((aside_m - was_aside_m) / 3),
        math.sqrt(max(1 - ((x - old_x) * east + (y - old_y) * north) / (moved_m + 1e-6), 0)) * 2,
        math.log1p(moved_m / max(now.time_s - fixes.time_s[earlier], 1)) - 2,
    ]
    return np.array([[0] * len(features), features], np.float32)
