"""Measuring the queue behind a jam: the unbroken chain of slow cars, across junctions and on every approach."""

from collections.abc import Callable, Sequence

import numpy as np

from scenarios.records import Queue
from scenarios.roads import RoadGraph
from scenarios.settings import QueueSettings
from sim.jams.jam import Jam
from sim.sumo import CAR_LENGTH_M

SlowCars = Callable[[int], Sequence[float]]
"""The lane positions of an edge's slow cars, foremost first."""

NO_QUEUE = Queue(np.empty(0, np.int32), np.empty(0), np.empty(0))


class QueueGauge:
    """Follows one jam's queue from second to second.

    Gaps are measured along lanes, because cars keep junctions clear and a wide one would break the chain.
    """

    def __init__(self, roads: RoadGraph, settings: QueueSettings, jam: Jam) -> None:
        self._roads = roads
        self._settings = settings
        self._jam = jam
        self._stretches: dict[int, tuple[float, float]] = {}
        """The tail and head on each edge of the queue, in lane metres, downstream edges first."""
        self._edges: dict[int, tuple[float, float, float, list[int]]] = {}
        self.reach_m = 0.0
        """From the head to the farthest tail."""

    def behind_jam(self, slow_cars: SlowCars) -> Queue:
        """The queue while the jam stands."""
        self._stretches, self.reach_m = {}, 0.0
        self._add_chain(self._jam.edge, self._jam.lane_m, slow_cars)
        return self._queue()

    def dissolving(self, slow_cars: SlowCars) -> Queue:
        """The queue once the jam is gone: its head is the foremost car within it that is still slow."""
        before, self._stretches, self.reach_m = self._stretches, {}, 0.0
        for edge, (tail_m, head_m) in before.items():
            if edge not in self._stretches:
                first_m = next((at_m for at_m in slow_cars(edge) if tail_m <= at_m <= head_m), None)
                if first_m is not None:
                    self._add_chain(edge, first_m, slow_cars)
        return self._queue()

    def _add_chain(self, edge: int, head_m: float, slow_cars: SlowCars) -> None:
        chain: dict[int, tuple[float, float] | None] = {}
        reach_m = self._follow(edge, head_m, 0.0, slow_cars, chain)
        if reach_m and reach_m >= self._settings.least_m:
            self._stretches |= {edge: stretch for edge, stretch in chain.items() if stretch}
            self.reach_m = max(self.reach_m, reach_m)

    def _follow(
        self, edge: int, head_m: float, gap_m: float, slow_cars: SlowCars, chain: dict[int, tuple[float, float] | None]
    ) -> float:
        """Add what queues upstream of `head_m`, where the last slow car is `gap_m` ahead. Return its reach."""
        chain[edge] = None
        last_m, tail_m = head_m + gap_m, head_m
        for at_m in slow_cars(edge):
            if at_m <= head_m:
                if last_m - at_m >= self._settings.gap_m:
                    break
                last_m = tail_m = at_m - CAR_LENGTH_M
        reach_m = head_m - tail_m
        if last_m < self._settings.gap_m:
            start_m, _, _, approaches = self._edge(edge)
            for approach in approaches:
                if approach not in chain and approach not in self._stretches:
                    before_m, lane_m, length_m, _ = self._edge(approach)
                    if behind_m := self._follow(approach, lane_m, last_m, slow_cars, chain):
                        tail_m = -np.inf
                        reach_m = max(reach_m, head_m + start_m + length_m - before_m - lane_m + behind_m)
        if reach_m:
            chain[edge] = tail_m, head_m
        else:
            del chain[edge]
        return reach_m

    def _edge(self, edge: int) -> tuple[float, float, float, list[int]]:
        if edge not in self._edges:
            roads, turns = self._roads, self._roads.turns_into(edge)
            sizes_m = roads.lane_start_m[edge], roads.lane_length_m[edge], roads.length_m[edge]
            approaches = roads.turn_from[turns[~roads.turn_is_u[turns]]].tolist()
            self._edges[edge] = float(sizes_m[0]), float(sizes_m[1]), float(sizes_m[2]), approaches
        return self._edges[edge]

    def _queue(self) -> Queue:
        if not self._stretches:
            return NO_QUEUE
        rows = []
        for edge, (tail_m, head_m) in self._stretches.items():
            start_m, lane_m, length_m, _ = self._edge(edge)
            rows.append((max(start_m + tail_m, 0), length_m if head_m >= lane_m else min(start_m + head_m, length_m)))
        tails_m, heads_m = np.array(rows).T
        return Queue(np.array(list(self._stretches), np.int32), tails_m, heads_m)
