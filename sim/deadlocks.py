"""Clearing deadlocks without ever taking a car out of an injected queue.

SUMO's own teleports cannot tell the two apart, so they are switched off.
"""

from collections.abc import Callable, Sequence

from scenarios.settings import QueueSettings
from sim.jams.life import JamLife
from sim.road import Process, Road

_LOOK_EVERY_S = 20


class DeadlockWatch:
    """Teleports cars that have stood too long for no jam's sake: they leave the road, and their trip is lost."""

    def __init__(
        self, road: Road, jams: Sequence[JamLife], queues: QueueSettings, patience_s: float,
        is_driver: Callable[[str], bool],
    ) -> None:  # fmt: skip
        self._road = road
        self._jams = jams
        self._gap_m = queues.gap_m
        self._patience_s = patience_s
        self._is_driver = is_driver
        self._last_held_s: dict[str, int] = {}
        self.background_removed = 0

    def watch(self) -> Process:
        vehicle = self._road.sumo.api.vehicle
        while True:
            yield self._road.clock.timeout(_LOOK_EVERY_S)
            now_s = self._road.now_s
            self._last_held_s |= dict.fromkeys(self._held_by_jams(), now_s)
            stood_s = {
                car: min(vehicle.getWaitingTime(car), now_s - self._last_held_s.get(car, 0))
                for car in vehicle.getIDList()
            }
            # Background cars go first and sooner, which often frees the drivers.
            stuck = [car for car in stood_s if stood_s[car] >= self._patience_s / 2 and not self._is_driver(car)]
            self.background_removed += len(stuck)
            if not stuck and stood_s:
                longest = max(stood_s, key=stood_s.__getitem__)
                stuck = [longest] if stood_s[longest] >= self._patience_s else []
            for car in stuck:
                self._road.remove(car)

    def _held_by_jams(self) -> list[str]:
        """The cars in a queue, and all that stand behind them, even beyond a gap or in a junction."""
        roads, api = self._road.roads, self._road.sumo.api
        frontier = [edge for life in self._jams if life.alive for edge in (life.jam.edge, *life.queue.edges.tolist())]
        held = dict.fromkeys(frontier)
        while frontier:
            for approach in roads.turn_from[roads.turns_into(frontier.pop())].tolist():
                standing = approach not in held and api.edge.getLastStepHaltingNumber(self._road.edge_ids[approach])
                leads_on = approach not in held and roads.lane_length_m[approach] < self._gap_m / 2
                if standing or leads_on:
                    held[approach] = None
                    frontier.append(approach)
        if not held:
            return []
        ids = {self._road.edge_ids[edge] for edge in held}
        vehicle = api.vehicle
        standing_cars = [car for car in vehicle.getIDList() if vehicle.getWaitingTime(car)]
        return [car for car in standing_cars if self._edge_of(car) in ids]

    def _edge_of(self, car: str) -> str:
        vehicle = self._road.sumo.api.vehicle
        edge: str = vehicle.getRoadID(car)
        return vehicle.getRoute(car)[vehicle.getRouteIndex(car)] if edge.startswith(":") else edge
