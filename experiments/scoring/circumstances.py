"""The circumstances of a meeting: whether it lay behind a turn, and until when a detour would have paid."""

import numpy as np

from scenarios.records import Bools, Edges, Floats, Track
from scenarios.roads import RoadGraph, routes_to
from scenarios.roads.graph import STRAIGHT_DEG


def turned_off(roads: RoadGraph, route: Edges) -> Bools:
    """At each junction of a route, whether it left its road: by a real turn, or by a fork's lesser branch."""
    turns = roads.turns_along(route)
    first, last = roads.turn_start[route[:-1], None], roads.turn_start[route[:-1] + 1, None] - 1
    open_turns = np.minimum(first + np.arange((last - first).max(initial=0) + 1), last)
    bend_deg, straightest_deg = (
        np.abs(roads.turn_angle_deg[turns]),
        np.abs(roads.turn_angle_deg[open_turns]).min(axis=1),
    )
    return np.asarray((bend_deg > straightest_deg) | ((last > first)[:, 0] & (bend_deg > STRAIGHT_DEG)))


def driven_m(roads: RoadGraph, track: Track) -> Floats:
    """The distance from the trip's start, in each second."""
    along_m = np.append(0, roads.length_m[track.route].cumsum())[track.step] + track.offset_m
    return np.asarray(np.maximum.accumulate(along_m) - along_m[0])


def divert_by_s(roads: RoadGraph, travel_s: Floats, track: Track, met: int, queue: Edges, delay_s: float) -> float:
    """The last instant before a meeting at which a way round the queue costs less than its delay; else NaN."""
    route, step = track.route, track.step
    in_queue = np.isin(route, queue) & (np.arange(len(route)) >= step[met])
    closed_s = travel_s.copy()
    closed_s[queue] = np.inf
    round_s = routes_to(roads, int(route[-1]), closed_s).cost[route]
    onward_s = travel_s[route[1:]] + roads.turn_delay_s[roads.turns_along(route)]
    usual_s = np.append(onward_s[::-1].cumsum()[::-1], 0)
    pays = np.flatnonzero((round_s - usual_s < delay_s)[step[:met]] & ~in_queue[step[:met]])
    return float(track.time_s[pays[-1]]) if len(pays) else np.nan
