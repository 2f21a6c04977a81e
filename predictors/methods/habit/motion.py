"""What the latest fixes tell: how the car moves, and whether it really is on the matcher's newest edge."""

import math

import numpy as np

from predictors.contract import Progress
from predictors.methods.habit.memory import Memory
from predictors.methods.habit.network import Singles
from scenarios.records import Fixes

RECENT_TURNS = 2
_SPAN_S = 2.5


def _fix_before(fixes: Fixes, fix: int) -> int:
    return max(int(fixes.time_s.searchsorted(fixes.time_s[fix] - _SPAN_S, "right")) - 1, 0)


def speed_and_acceleration(fixes: Fixes, fix: int) -> tuple[float, float]:
    earlier = _fix_before(fixes, fix)
    rows = [_fix_before(fixes, earlier), earlier, fix]
    (first_s, middle_s, last_s), (first, middle, last) = fixes.time_s[rows].tolist(), fixes.xy_m[rows].tolist()
    before_mps = math.dist(first, middle) / max(middle_s - first_s, 1)
    speed_mps = math.dist(middle, last) / max(last_s - middle_s, 1)
    return min(speed_mps, 40), min(max(2 * (speed_mps - before_mps) / max(last_s - first_s, 1), -3), 3)


def doubt_features(memory: Memory, now: Progress, turn_chances: list[float], revised: bool) -> Singles:
    """Two options: the edge is wrong, which has no features, and it is right."""
    roads, edge, offset_m, fixes = memory.roads, now.edge, now.offset_m, now.fixes
    first, last = roads.shape_start[edge : edge + 2].tolist()
    piece = first + int(roads.shape_offset_m[first + 1 : last - 1].searchsorted(offset_m))
    (from_x, from_y), (to_x, to_y) = roads.shape_xy_m[piece : piece + 2].tolist()
    piece_m = math.hypot(to_x - from_x, to_y - from_y) + 1e-6
    east, north = (to_x - from_x) / piece_m, (to_y - from_y) / piece_m
    earlier = _fix_before(fixes, -1)
    (old_x, old_y), (x, y) = fixes.xy_m[earlier].tolist(), fixes.xy_m[-1].tolist()
    moved_m = math.hypot(x - old_x, y - old_y)
    aside_m = abs((x - from_x) * north - (y - from_y) * east)
    was_aside_m = abs((old_x - from_x) * north - (old_y - from_y) * east)
    # The other ways that the car could have gone at the last two junctions, and staying short of them.
    before = now.edges[-3:-1].tolist()
    rivals = {rival for passed in before for rival in roads.next_edges(passed).tolist()}.union(before) - {edge}
    edges = np.array([edge, *sorted(rivals - {int(roads.opposite[edge])})], np.int32)
    nearest = roads.position(edges, roads.offsets_along(edges, np.full((len(edges), 2), (x, y))))
    off_m, *others_m = np.hypot(*(nearest - (x, y)).T).tolist()
    rival_m, rival = min(zip(others_m, edges[1:].tolist(), strict=True), default=(100, edge))
    features = [
        math.log1p(off_m / 3) - 1,
        math.log1p(rival_m / 3) - 1,
        math.asinh((rival_m - off_m) / 3) / 2,
        math.log1p(now.time_s - fixes.time_s[max(now.seen - 1, 0)]) / 2 - 1,
        math.log1p(max(now.time_s - now.entered_s[-1], 0)) - 1,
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
        *(math.log1p(memory.own.driven.item(at)) / 2 for at in (edge, rival)),
        *(math.log1p(memory.fleet.town.traffic.item(at)) / 2 for at in (edge, rival)),
    ]
    return np.array([[0] * len(features), features], np.float32)
