"""The road as SimPy processes see it: cars go on, SUMO's clock ticks, cars come off."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import simpy

from scenarios.records import Edges
from scenarios.roads import RoadGraph
from sim.sumo import CAR_TYPE, Sumo

Process = Generator[simpy.Event, Any, None]


class Fate(StrEnum):
    """How a car left the road."""

    ARRIVED = "arrived"
    TELEPORTED = "teleported"
    COLLIDED = "collided"


@dataclass(frozen=True, slots=True)
class Car:
    """A car to put on the road: from rest at `start_lane_m`, or else at speed where its route begins."""

    name: str
    route: Edges
    speed_factor: float = 1.0
    start_lane_m: float | None = None
    end_lane_m: float | None = None

    @property
    def placing(self) -> dict[str, str]:
        """In SUMO's words, which are the same for TraCI and for route files."""
        parked = self.start_lane_m is not None
        return {
            "departLane": "best",
            "departPos": str(self.start_lane_m) if parked else "base",
            "departSpeed": "0" if parked else "max",
            "arrivalPos": "max" if self.end_lane_m is None else str(self.end_lane_m),
        }


class Road:
    """Puts cars into SUMO and steps it. SimPy's clock follows SUMO's."""

    def __init__(self, sumo: Sumo, roads: RoadGraph) -> None:
        self.sumo = sumo
        self.roads = roads
        self.clock = simpy.Environment()
        self.edge_ids: list[str] = roads.sumo_id.tolist()
        self.each_second: list[Callable[[], None]] = []
        """Called after each step, before the processes that are due."""
        self.before_step: list[Callable[[], None]] = []
        """Called after the processes that are due."""
        self.journeys: dict[str, tuple[int, float]] = {}
        """When each car was ready to go, and when it arrived; NaN if it has not."""
        self.entered: dict[str, tuple[Car, int]] = {}
        """Every car that got on the road, and when."""
        self.left: list[str] = []
        """The cars that came off since the recorder last looked."""
        self._pending: dict[str, Car] = {}
        self._leaving: dict[str, simpy.Event] = {}

    @property
    def now_s(self) -> int:
        return int(self.clock.now)

    def add(self, car: Car) -> simpy.Event:
        """Let a car enter as soon as there is room. The event gives its `Fate`."""
        api = self.sumo.api
        api.route.add(car.name, [self.edge_ids[edge] for edge in car.route.tolist()])
        api.vehicle.add(car.name, car.name, CAR_TYPE["id"], **car.placing)
        api.vehicle.setSpeedFactor(car.name, car.speed_factor)
        self._pending[car.name] = car
        self.journeys[car.name] = self.now_s, math.nan
        self._leaving[car.name] = self.clock.event()
        return self._leaving[car.name]

    def reroute(self, name: str, ahead: Edges) -> None:
        """Replace a car's route from the edge that it is on, or that it has just left for a junction."""
        car, entered_s = self.entered[name]
        route = np.concatenate([car.route[: self.sumo.route_index(name)], ahead])
        self.sumo.api.vehicle.setRoute(name, [self.edge_ids[edge] for edge in ahead.tolist()])
        self.entered[name] = replace(car, route=route), entered_s

    def is_pending(self, name: str) -> bool:
        return name in self._pending

    def is_driving(self, name: str) -> bool:
        return name in self._leaving and name not in self._pending

    def remove(self, name: str) -> None:
        self.sumo.forget(name)
        self.sumo.api.vehicle.remove(name)
        self._pending.pop(name, None)
        self._leave(name, Fate.TELEPORTED)

    def cars_on(self, edge: int) -> tuple[str, ...]:
        cars: tuple[str, ...] = self.sumo.api.edge.getLastStepVehicleIDs(self.edge_ids[edge])
        return cars

    def run(self, until: simpy.Event) -> None:
        """Step SUMO until the event, skipping the stretches in which the road is empty."""
        simulation = self.sumo.api.simulation
        while True:
            while self.clock.peek() <= self.clock.now:
                self.clock.step()
            if until.triggered:
                return
            for act in self.before_step:
                act()
            busy = self._leaving or simulation.getMinExpectedNumber()
            next_s = self.now_s + 1 if busy else int(self.clock.peek())
            departed = self.sumo.step(next_s)
            self.clock.run(next_s)
            for name in departed:
                if name in self._pending:
                    self.entered[name] = self._pending.pop(name), next_s
                self.journeys.setdefault(name, (next_s, math.nan))
            if arrived := simulation.getArrivedIDList():
                collided = simulation.getCollidingVehiclesIDList()
                for name in arrived:
                    self._leave(name, Fate.COLLIDED if name in collided else Fate.ARRIVED)
            for watch in self.each_second:
                watch()

    def _leave(self, name: str, fate: Fate) -> None:
        if fate is Fate.ARRIVED and name in self.journeys:
            self.journeys[name] = self.journeys[name][0], self.now_s
        if name in self._leaving:
            self._leaving.pop(name).succeed(fate)
            self.left.append(name)
