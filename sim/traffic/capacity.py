"""What the roads and their junctions can carry, and the time that traffic costs on them."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self
from xml.etree import ElementTree as ET

import numpy as np

from scenarios.records import Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.roads.graph import STRAIGHT_DEG
from sim.sumo import CAR_SPACING_M, lane_capacity_per_s

# Of the flow at the shortest gaps, what lasts: lane changes and starts from rest take the rest.
_SUSTAINED = 0.88
_TURNING_PER_H = 1400
_YIELDING_PER_H = 1000
_CROSSING_SCALE_PER_H = 800
"""Each time this many more cars have the right of way, e times fewer find a gap."""
_LEAST_YIELDING_PER_H = 80
_CYCLES_PER_H = 40
_STEADY_LOAD = 0.95
_SHORT_LANE_M = 100.0
"""Cars keep out of a lane that leads into one that ends sooner than this."""


@dataclass(frozen=True)
class Junctions:
    """For each turn, its lanes, and the shares of the time in which it has the right of way and must yield."""

    lanes: Floats
    free: Floats
    yielding: Floats
    sharing: Ints
    """Rows of two turns, of which the second has no lane but those of the first. Each turn is paired with itself."""

    @classmethod
    def read(cls, net: ET.Element, roads: RoadGraph) -> Self:
        phases = {
            program.attrib["id"]: [(float(p.attrib["duration"]), p.attrib["state"]) for p in program.iter("phase")]
            for program in net.iter("tlLogic")
        }
        ids = roads.sumo_id.tolist()
        turn_of = {
            (ids[start], ids[end]): turn
            for turn, (start, end) in enumerate(zip(roads.turn_from.tolist(), roads.turn_edge.tolist(), strict=True))
        }
        connections = [connection.attrib for connection in net.iter("connection")]
        continuing = {(link["from"], link["fromLane"]) for link in connections if link["dir"] not in "tT"}
        links = defaultdict[int, dict[bool, dict[str, tuple[float, float]]]](dict)
        for link in connections:
            if (turn := turn_of.get((link["from"], link["to"]))) is not None:
                states = [(1.0, link["state"])]
                if program := phases.get(link.get("tl", "")):
                    states = [(duration_s, state[int(link["linkIndex"])]) for duration_s, state in program]
                cycle_s = sum(duration_s for duration_s, _ in states)
                free, yielding = (sum(d for d, s in states if s in kind) / cycle_s for kind in ("GMOZ", "gmosw="))
                is_short = roads.lane_length_m[roads.turn_edge[turn]] < _SHORT_LANE_M
                leads_on = not is_short or (link["to"], link["toLane"]) in continuing
                links[turn].setdefault(leads_on, {})[link["fromLane"]] = free, yielding
        used = [links[turn][max(links[turn])] for turn in range(len(turn_of))]
        shares = np.array([np.mean(list(by_lane.values()), axis=0) for by_lane in used]).reshape(-1, 2)
        sharing = [
            (turn, other)
            for first, last in pairwise(roads.turn_start.tolist())
            for turn in range(first, last)
            for other in range(first, last)
            if used[other].keys() <= used[turn].keys()
        ]
        lanes = np.array(list(map(len, used)), float)
        return cls(lanes, shares[:, 0], shares[:, 1], np.array(sharing, int).reshape(-1, 2))


class Loads(NamedTuple):
    """An hour's flow over the capacity, of each edge with its junction and of each turn, and the time that it adds."""

    of_edges: Floats
    of_turns: Floats
    edge_delay_s: Floats
    turn_delay_s: Floats
    """Only for choosing routes: it overlaps with the edge's."""


def link_capacity_per_h(roads: RoadGraph) -> Floats:
    """Away from any junction."""
    return np.asarray(3600 * _SUSTAINED * roads.lanes * lane_capacity_per_s(roads.speed_mps))


def loads(roads: RoadGraph, junctions: Junctions, edge_flow: Floats, turn_flow: Floats) -> Loads:
    link_per_h, source = link_capacity_per_h(roads), roads.turn_from
    lane_per_h = (link_per_h / roads.lanes)[source]
    turning = (np.abs(roads.turn_angle_deg) > STRAIGHT_DEG) & (np.diff(roads.turn_start)[source] > 1)
    lane_per_h = np.where(turning, np.minimum(lane_per_h, _TURNING_PER_H), lane_per_h)
    # Cars that yield wait mostly for those that do not.
    leaving = np.bincount(source, turn_flow * np.where(junctions.free > 0, 1, 0.5), len(roads))
    crossing = (np.bincount(roads.to_junction, leaving)[roads.to_junction] - leaving)[source]
    gaps_per_h = _YIELDING_PER_H * np.exp(-crossing / _CROSSING_SCALE_PER_H)
    served_per_h = np.maximum(junctions.free * lane_per_h + junctions.yielding * gaps_per_h, _LEAST_YIELDING_PER_H)
    # A car that turns at one signal finds the next one red, so a short road between them takes few in each cycle.
    between_signals = turning & roads.ends_at_signal[source] & roads.ends_at_signal[roads.turn_edge]
    stored_per_h = _CYCLES_PER_H * (2 + roads.lane_length_m[roads.turn_edge] / CAR_SPACING_M)
    served_per_h = np.where(between_signals, np.minimum(served_per_h, stored_per_h), served_per_h)
    busy_lanes = turn_flow / served_per_h
    of_edges = np.maximum(edge_flow / link_per_h, np.bincount(source, busy_lanes, len(roads)) / roads.lanes)
    of_turns = np.bincount(junctions.sharing[:, 0], busy_lanes[junctions.sharing[:, 1]], len(source)) / junctions.lanes
    # The Bureau of Public Roads' curve along the road, and at its end the wait for one server.
    along_s = roads.length_m / roads.speed_mps * 0.15 * (edge_flow / link_per_h) ** 4
    edge_delay_s = along_s + _wait_s(3600 * of_edges / np.maximum(edge_flow, 1), of_edges)
    return Loads(of_edges, of_turns, edge_delay_s, _wait_s(3600 / served_per_h / junctions.lanes, of_turns))


def _wait_s(service_s: Floats, load: Floats) -> Floats:
    return np.asarray(service_s * load / (2 * (1 - np.minimum(load, _STEADY_LOAD))))
