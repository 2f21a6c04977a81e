"""How long the area's roads take now, as a traffic service would work it out from the cars on them."""

import math
from itertools import chain

import numpy as np

from scenarios.records import Floats
from sim.closed_loop.travellers import RoutePosition, Traveller, Travellers
from sim.road import Process

_EVERY_S = 10
_SEGMENT_M = 150.0
_MEMORY_S = 45.0
_SLOWEST_MPS = 0.3
_PRIOR_CARS = 0.5


class LiveTimes:
    """`delay_s` is what each edge takes beyond its usual time: by its cars' recent speed, and any wait to enter it."""

    def __init__(self, travellers: Travellers) -> None:
        self._travellers = travellers
        self.delay_s: Floats = np.zeros(len(travellers.road.roads))
        self._wait_s: Floats = np.zeros(len(self.delay_s))
        self._segments: dict[int, slice] = {}
        self._lost_s: Floats = np.empty(0)
        """By segment."""

    def ahead_s(self, car: Traveller, place: RoutePosition) -> float:
        """The part of its edge's delay that a car has still before it."""
        road, edge = self._travellers.road, int(car.route[place.step])
        if edge not in self._segments:
            return 0.0
        lost_s = self._lost_s[self._segments[edge]]
        passed = len(lost_s) * place.offset_m / road.roads.length_m[edge]
        ahead_s = max(float(lost_s @ (np.arange(1, len(lost_s) + 1) - passed).clip(0, 1)), 0)
        if car.leg and road.is_pending(car.leg.name):
            ahead_s += max(self._wait_s[edge] - (road.now_s - road.journeys[car.leg.name].ready_s), 0)
        return ahead_s

    def follow(self) -> Process:
        road, incident = self._travellers.road, self._travellers.incident
        edges, roads = np.flatnonzero(incident.area), road.roads
        # A long edge is cut into segments, or the free traffic on it would hide its queue.
        counts = np.ceil(roads.lane_length_m[edges] / _SEGMENT_M).astype(int)
        edge_of, first = np.repeat(edges, counts), counts.cumsum() - counts
        length_m, usual_s = (np.repeat(whole[edges] / counts, counts) for whole in (roads.length_m, incident.usual_s))
        per_lane_m, kept = counts / roads.lane_length_m[edges], math.exp(-_EVERY_S / _MEMORY_S)
        cars, speeds_mps, self._lost_s = np.zeros((3, len(edge_of)))
        self._segments = dict(zip(edges.tolist(), map(slice, first, first + counts, strict=True), strict=True))
        yield road.clock.timeout(incident.begin_s - road.clock.now)
        while True:
            yield road.clock.timeout(_EVERY_S)
            on_edges = list(map(road.cars_on, edges.tolist()))
            row, names = np.repeat(np.arange(len(edges)), list(map(len, on_edges))), list(chain(*on_edges))
            at_m, speed_mps = (
                np.fromiter(map(get, names), float) for get in (road.sumo.lane_position_m, road.sumo.speed_mps)
            )
            segment = first[row] + np.minimum(at_m * per_lane_m[row], counts[row] - 1).astype(int)
            cars = kept * cars + np.bincount(segment, minlength=len(cars))
            speeds_mps = kept * speeds_mps + np.bincount(segment, speed_mps, len(cars))
            mean_mps = (speeds_mps + _PRIOR_CARS * length_m / usual_s) / (cars + _PRIOR_CARS)
            self._lost_s, self._wait_s = length_m / mean_mps.clip(_SLOWEST_MPS) - usual_s, self._waits_s()
            self.delay_s = np.bincount(edge_of, self._lost_s, len(roads)).clip(0) + self._wait_s

    def _waits_s(self) -> Floats:
        road, waits_s = self._travellers.road, np.zeros(len(self.delay_s))
        for name in filter(road.is_pending, self._travellers.in_sumo):
            journey = road.journeys[name]
            waits_s[journey.route[0]] = max(waits_s[journey.route[0]], road.now_s - journey.ready_s)
        return waits_s
