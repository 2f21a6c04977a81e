"""The road as SimPy processes see it: cars go on, SUMO's clock ticks, cars come off."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import simpy

from scenarios.records import NO_EDGE, Edges
from scenarios.roads import RoadGraph
from sim.sumo import CAR_TYPE, OFF_CARRIAGEWAY, Sumo

Process = Generator[simpy.Event, Any]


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


@dataclass(slots=True)
class CarRecord:
    """Any car's way through a run, from when it was ready to go."""

    route: Edges
    ready_s: float
    left_s: float = math.inf
    fate: Fate | None = None
    edges_reached: int | None = None
    """For a user's car that was still under way, or waiting to enter, when the run ended."""


class Road:
    """Puts cars into SUMO and steps it. SimPy's clock follows SUMO's."""

    def __init__(self, sumo: Sumo, roads: RoadGraph, begin_s: int = 0) -> None:
        self.sumo = sumo
        self.roads = roads
        self.clock = simpy.Environment(begin_s)
        self.edge_ids: list[str] = roads.sumo_id.tolist()
        self.each_second: list[Callable[[], None]] = []
        """Called after each step, before the processes that are due."""
        self.journeys: dict[str, CarRecord] = {}
        self.entered: dict[str, tuple[Car, int]] = {}
        """Every car that got on the road, and when."""
        self.left: list[str] = []
        """The cars that came off since the recorder last looked."""
        self._pending: dict[str, Car] = {}
        self._leaving: dict[str, simpy.Event] = {}
        self._not_traffic: set[str] = set()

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
        self.journeys[car.name] = CarRecord(car.route, self.now_s)
        self._leaving[car.name] = self.clock.event()
        return self._leaving[car.name]

    def clear(self, leaving: Mapping[str, simpy.Event], longest_s: float) -> Process:
        """Wait for these cars to leave, and take off the road those that have not after so long."""
        yield self.clock.all_of(list(leaving.values())) | self.clock.timeout(longest_s)
        for name in [name for name, left in leaving.items() if not left.triggered]:
            self.remove(name)

    def reroute(self, name: str, ahead: Edges) -> None:
        """Replace a car's route from the edge that it is on, or that it has just left for a junction."""
        car, entered_s = self.entered[name]
        route = np.concatenate([car.route[: self.sumo.route_index(name)], ahead])
        self.sumo.api.vehicle.setRoute(name, [self.edge_ids[edge] for edge in ahead.tolist()])
        self.entered[name] = replace(car, route=route), entered_s
        self.journeys[name].route = route

    def is_pending(self, name: str) -> bool:
        return name in self._pending

    def is_driving(self, name: str) -> bool:
        return name in self._leaving and name not in self._pending

    def is_on_road(self, name: str) -> bool:
        """For a car that has entered, ours or a user's."""
        return self.journeys[name].fate is None

    def next_edge(self, name: str) -> int:
        # SUMO may have given a user's vehicle another route since it entered.
        route = self.journeys[name].route if name in self.entered else self._route_in_sumo(name)
        return int(route[step]) if (step := self.sumo.route_index(name) + 1) < len(route) else NO_EDGE

    def note_unfinished(self) -> None:
        """Record how far a user's cars have come, so that the rest of their way is not taken for time saved."""
        api = self.sumo.api
        for name in api.simulation.getPendingVehicles():
            if name not in self._pending:
                self._note_users_vehicle(name)
        for name, journey in self.journeys.items():
            if journey.fate is None and name not in self._leaving:
                journey.edges_reached = max(api.vehicle.getRouteIndex(name) + 1, 0)

    def remove(self, name: str) -> None:
        self.sumo.forget(name)
        self.sumo.api.vehicle.remove(name)
        self._pending.pop(name, None)
        self._leave(name, Fate.TELEPORTED)

    def cars_on(self, edge: int) -> tuple[str, ...]:
        """Without the bicycles and trams of a user's file, which neither queue nor heed a jam."""
        cars: tuple[str, ...] = self.sumo.api.edge.getLastStepVehicleIDs(self.edge_ids[edge])
        return tuple(car for car in cars if car not in self._not_traffic) if self._not_traffic else cars

    def run(self, until: simpy.Event) -> None:
        """Step SUMO until the event, skipping the stretches in which the road is empty."""
        simulation = self.sumo.api.simulation
        while True:
            while self.clock.peek() <= self.clock.now:
                self.clock.step()
            if until.triggered:
                return
            busy = self._leaving or simulation.getMinExpectedNumber()
            next_s = self.now_s + 1 if busy else int(self.clock.peek())
            departed = self.sumo.step(next_s)
            self.clock.run(next_s)
            for name in departed:
                if name in self._pending:
                    self.entered[name] = self._pending.pop(name), next_s
                else:
                    self._note_users_vehicle(name)
            if arrived := simulation.getArrivedIDList():
                collided = simulation.getCollidingVehiclesIDList()
                for name in arrived:
                    self._leave(name, Fate.COLLIDED if name in collided else Fate.ARRIVED)
            for watch in self.each_second:
                watch()

    def _note_users_vehicle(self, name: str) -> None:
        vehicle = self.sumo.api.vehicle
        if name in self.sumo.api.simulation.getArrivedIDList():
            return
        if vehicle.getVehicleClass(name) in OFF_CARRIAGEWAY:
            self._not_traffic.add(name)
        else:
            self.journeys[name] = CarRecord(self._route_in_sumo(name), self.now_s - vehicle.getDepartDelay(name))

    def _route_in_sumo(self, name: str) -> Edges:
        return np.array([self.roads.edge_of.get(e, NO_EDGE) for e in self.sumo.api.vehicle.getRoute(name)], np.int32)

    def _leave(self, name: str, fate: Fate) -> None:
        if journey := self.journeys.get(name):
            journey.left_s, journey.fate = self.now_s, fate
        if name in self._leaving:
            self._leaving.pop(name).succeed(fate)
            self.left.append(name)
