"""Which roads of an incident are driven car by car: those that its queue can fill, and the detours that can."""

from collections.abc import Iterator

import numpy as np

from agents.response import WayAhead
from scenarios.records import Bools, Edges, Floats
from scenarios.roads import RoadGraph, routes_from, routes_to
from sim.closed_loop.demand import Flows, at_even_steps
from sim.jams.record import JamRecord
from sim.traffic.capacity import Junctions, loads
from sim.traffic.day import DayTraffic, Hour
from sim.traffic.inflow import LEAST_ENTRY_LANE_M, ahead_m

_SAMPLED_CARS = 40
_LEADS_S = (30, 120, 300)
_BUSY = 0.9
_LEAST_DIVERTED_PER_H = 50
_APPROACH_M = 200.0
_RUN_OUT_M = 100.0
_CARS_TRIED = 10


def upstream_m(roads: RoadGraph, edges: Edges, at_m: Floats) -> Floats:
    """By the shortest way without a U-turn, from the end of each edge to the nearest of these points."""
    length_m = roads.length_m.copy()
    np.minimum.at(length_m, edges, at_m)
    return routes_to(roads, np.unique(edges).tolist(), length_m, np.where(roads.turn_is_u, np.inf, 0)).cost


def leading_to(roads: RoadGraph, area: Bools, edge: int) -> Bools:
    """The part of an area in which a queue from this edge can stand."""
    ways = routes_to(roads, edge, np.where(area, 0, np.inf), np.where(roads.turn_is_u, np.inf, 0))
    return np.asarray(area & np.isfinite(ways.cost))


def with_run_outs(roads: RoadGraph, area: Bools) -> Bools:
    """What SUMO must load."""
    reached = routes_from(roads, np.flatnonzero(area).tolist(), roads.length_m)
    return np.asarray(reached.length_m - roads.length_m < _RUN_OUT_M)


def queue_area(roads: RoadGraph, episode: JamRecord) -> Bools:
    """The roads that the queue filled when nobody turned away, and a run-up to them."""
    edges = np.append(episode.stretches[:, 0], episode.jam.edge).astype(np.int32)
    tail_m = np.append(episode.stretches[:, 1], episode.jam.lane_m)
    return _with_room_to_enter(roads, upstream_m(roads, edges, tail_m) < np.maximum(ahead_m(roads), _APPROACH_M))


def detour_area(roads: RoadGraph, junctions: Junctions, usual: Floats, diverted: Floats) -> Bools:
    """The roads that would be nearly full with the `diverted` flows, the run-ups to them, and whom they yield to.

    Both flows are by edge and then by turn.
    """
    load = loads(roads, junctions, *np.split(usual + diverted, [len(roads)]))
    is_taken = diverted[len(roads) :] >= _LEAST_DIVERTED_PER_H
    full = is_taken & (np.maximum(load.of_turns, load.of_edges[roads.turn_from]) > _BUSY)
    crossed = roads.to_junction[roads.turn_from[full & (junctions.yielding > 0)]]
    edges = np.union1d(roads.turn_from[full], np.flatnonzero(np.isin(roads.to_junction, crossed))).astype(np.int32)
    return _with_room_to_enter(roads, upstream_m(roads, edges, roads.length_m[edges]) < _APPROACH_M)


def diverted_flows(roads: RoadGraph, flows: Flows, episode: JamRecord, usual_s: Floats, most_extra_s: float) -> Floats:
    """The most that each edge, and then each turn, gains if all who are bound for the queue go round it."""
    most = np.zeros(len(roads) + len(roads.turn_edge))
    for queued, believed_s in _stages(roads, episode, usual_s):
        if not len((bound := flows[flows.sums(queued) > 0]).routes):
            continue
        planned, step = [bound.routes[row] for row in at_even_steps(bound.per_h, _SAMPLED_CARS)], bound.per_h.sum()
        for lead_s in _LEADS_S:
            taken = [_round(roads, route, queued, lead_s, usual_s, believed_s, most_extra_s) for route in planned]
            gains = Flows.without_past([*taken, *planned], np.repeat([step, -step], _SAMPLED_CARS) / _SAMPLED_CARS)
            most = np.maximum(most, gains.per_h @ gains.uses(roads))
    return most


def way_round_share(traffic: DayTraffic, hour: Hour, episode: JamRecord) -> float:
    """Of the city's cars that are bound for the jam, those with a quicker way two minutes before its longest queue."""
    roads, routes = traffic.roads, traffic.route_of[traffic.rows_on(episode.jam.edge)]
    per_h, usual_s = traffic.route_flow(routes, hour), roads.travel_s + traffic.delay_s(hour)
    if not (per_h.any() and (stages := list(_stages(roads, episode, usual_s)))):
        return 0.0
    (queued, believed_s), tried = stages[-1], map(traffic.route, routes[at_even_steps(per_h, _CARS_TRIED)])
    return float(np.mean([_round(roads, way, queued, 120, usual_s, believed_s, np.inf) is not way for way in tried]))


def _stages(roads: RoadGraph, episode: JamRecord, usual_s: Floats) -> Iterator[tuple[Bools, Floats]]:
    """The queue's edges while it is young and at its longest, and each edge's time with the longest delay of all."""
    for share in (1 / 3, 1) if (longest_m := episode.reach_m.max()) > 0 else ():
        queue = episode.queue_at(episode.jam.start_s + int((episode.reach_m >= share * longest_m).argmax()))
        believed_s, delay_s = usual_s.copy(), episode.delay_s.max(initial=0)
        believed_s[queue.edges] += delay_s * ((queue.head_m - queue.tail_m) / longest_m).clip(max=1)
        yield np.isin(np.arange(len(roads)), queue.edges), believed_s


def _round(
    roads: RoadGraph, route: Edges, queued: Bools, lead_s: float, usual_s: Floats, believed_s: Floats,
    most_extra_s: float,
) -> Edges:  # fmt: skip
    before_s = usual_s[route[: queued[route].argmax()]][::-1].cumsum()
    step = max(len(before_s) - 1 - int(np.searchsorted(before_s, lead_s)), 0)
    other = WayAhead(roads, route[step:], 0).detour(1, usual_s, believed_s, most_extra_s)
    return route if other is None else np.concatenate([route[:step], other])


def _with_room_to_enter(roads: RoadGraph, area: Bools) -> Bools:
    """No car is put on an edge that is too short to take it at speed."""
    is_short = (roads.lane_length_m < LEAST_ENTRY_LANE_M)[roads.turn_edge] & ~roads.turn_is_u
    while len(before := roads.turn_from[is_short & area[roads.turn_edge] & ~area[roads.turn_from]]):
        area[before] = True
    return area
