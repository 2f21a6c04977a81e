"""Drives with a known route, for measuring the map matcher without running SUMO."""

import numpy as np

from scenarios.records import Edges, Track
from scenarios.roads import RoadGraph, fastest_route

_ACCELERATION_MPS2 = 2.0
_TURN_MPS = 5.0
_LANE_M = 3.2


def random_drives(roads: RoadGraph, count: int, rng: np.random.Generator) -> list[Track]:
    """Drives of 2 to 10 km between random edges, each by a driver with a liking of their own for every road."""
    ends = np.flatnonzero(roads.in_core & (roads.length_m > 40))
    drives: list[Track] = []
    while len(drives) < count:
        origin = rng.choice(ends)
        near = ends[np.hypot(*(roads.end_xy_m[ends] - roads.end_xy_m[origin]).T) < 6000]
        route = fastest_route(roads, origin, rng.choice(near), roads.travel_s * rng.lognormal(0, 0.4, len(roads)))
        if 2000 < roads.length_m[route].sum() < 10_000:
            waits_s = roads.ends_at_signal[route] * rng.integers(-40, 60, len(route)).clip(0)
            drives.append(drive(roads, route, waits_s, rng.uniform(-0.5, 0.5)))
    return drives


def drive(roads: RoadGraph, route: Edges, waits_s: np.ndarray | None = None, side: float = 0.0) -> Track:
    """From the middle of the first edge to that of the last, slowing for turns and waiting at stop lines.

    `side` is where the car keeps across the road's lanes, from -0.5 to 0.5.
    """
    end_m = np.cumsum(roads.length_m[route])
    start_m = end_m - roads.length_m[route]
    metres = np.arange(end_m[0] / 2, (start_m[-1] + end_m[-1]) / 2)
    limit_mps = roads.speed_mps[route][np.searchsorted(end_m, metres)]
    waited_s = np.zeros(len(metres))
    turning = np.abs(roads.turn_angle_deg[roads.turns_along(route)]) > 45
    limit_mps[np.searchsorted(metres, end_m[:-1][turning])] = _TURN_MPS
    if waits_s is not None:
        stop_m = (start_m + roads.lane_end_m[route]).clip(max=end_m)
        np.add.at(waited_s, np.searchsorted(metres[:-1], stop_m[:-1]), waits_s[:-1])
    limit_mps[waited_s > 0] = limit_mps[0] = limit_mps[-1] = 1
    gain = 2 * _ACCELERATION_MPS2 * metres
    speeding_up = np.minimum.accumulate(limit_mps**2 - gain) + gain
    braking = np.minimum.accumulate((limit_mps**2 + gain)[::-1])[::-1] - gain
    reached_s = np.cumsum(np.minimum(speeding_up, braking) ** -0.5 + waited_s)
    time_s = np.arange(np.ceil(reached_s[-1]))
    along_m = np.interp(time_s, reached_s, metres)
    step = np.searchsorted(end_m, along_m)
    edges, offset_m = route[step], along_m - start_m[step]
    ahead = roads.position(edges, offset_m + 10) - roads.position(edges, offset_m - 10)
    across = ahead[:, ::-1] * [1, -1] / np.hypot(*ahead.T).clip(1e-9)[:, None]
    xy_m = roads.position(edges, offset_m) + across * (side * _LANE_M * (roads.lanes[edges] - 1))[:, None]
    return Track(route, time_s, xy_m, step, offset_m)


def wrong_m(roads: RoadGraph, route: Edges, matched: Edges) -> float:
    """The length of the edges added plus those missed, as Newson and Krumm (2009) count it."""
    surplus = np.bincount(matched, minlength=len(roads)) - np.bincount(route, minlength=len(roads))
    return float(np.abs(surplus) @ roads.length_m)
