"""An incident's cars from door to door: in SUMO while they are in its area, and at the hour's usual pace elsewhere."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from agents.response import WayAhead
from scenarios.records import Bools, Edges, Floats
from sim.closed_loop.incident import Incident, step_times_s
from sim.road import Car, Fate, Process, Road
from sim.traffic.inflow import run_out

TOP_SPEED_SHARE = 1.1
"""Of the limit. No car is faster."""

_COMFORTABLE_MPS2 = 3.0
_TURN_IN_M = 10.0
_LANE_CHANGE_M = 40.0
_LONGEST_CLEARING_S = 2 * 3600
_LOOK_EVERY_S = 10


class RoutePosition(NamedTuple):
    """Where a car is on its route."""

    step: int
    offset_m: float


class Leg(NamedTuple):
    """A part of a trip that SUMO drives: the steps from `first` to just before `last`."""

    name: str
    first: int
    last: int


@dataclass(slots=True, eq=False)
class Traveller:
    """One car's trip."""

    number: int
    route: Edges
    times_s: Floats
    """What each step takes outside SUMO."""
    due_s: Floats
    """When each step begins, and the last one ends. Past a leg that is still to come, it is a guess."""
    leg: Leg | None = None
    plans: int = 0
    """How often its next leg was planned. A process that waits with an older plan gives up."""
    pace: float = 1.0
    is_diverted: bool = False
    shortcut_s: float = 0.0
    """By how much its detour is quicker than its planned route on a usual day. That is added to its time."""


class Travellers:
    """Moves the cars. `loaded` says which edges SUMO has."""

    def __init__(self, road: Road, incident: Incident, loaded: Bools) -> None:
        self.road, self.incident, self._loaded = road, incident, loaded
        routes = incident.flows.routes
        times_s = [step_times_s(road.roads, incident.usual_s, route) for route in routes]
        at_s = [np.append(0, own.cumsum()) for own in times_s]
        self.cars = [
            Traveller(number, routes[own], times_s[own], depart_s + at_s[own])
            for number, (own, depart_s) in enumerate(zip(incident.route_of.tolist(), incident.depart_s, strict=True))
        ]
        self.in_sumo: dict[str, Traveller] = {}
        self.lifted = 0
        """How often a car was taken out of a deadlock."""
        self._expected: set[Traveller] = set()
        self._turns_taken = defaultdict[int, set[int]](set)
        self._is_open = True
        self._leg_ends: dict[tuple[bytes, int], int] = {}
        self._route_of, self._marks = incident.route_of.tolist(), cache(self._find_marks)

    def on(self, edges: Bools) -> list[Traveller]:
        """The cars whose planned routes touch these edges."""
        touches = self.incident.flows.sums(edges)[self.incident.route_of] > 0
        return [self.cars[number] for number in np.flatnonzero(touches).tolist()]

    def send(self) -> Process:
        """It ends when every car has left the area for good."""
        clock, incident = self.road.clock, self.incident
        yield clock.timeout(incident.begin_s - clock.now)
        for car in self.on(incident.area):
            self._plan_leg(car, int(np.searchsorted(car.due_s, clock.now)))
        yield clock.timeout(incident.until_s - clock.now)
        while (self._expected or self.in_sumo) and clock.now < incident.until_s + _LONGEST_CLEARING_S:
            yield clock.timeout(_LOOK_EVERY_S)
        self._is_open = False
        for name in list(self.in_sumo):
            self.road.remove(name)

    def place(self, car: Traveller) -> RoutePosition | None:
        """None before the trip and after it."""
        road, roads = self.road, self.road.roads
        if (leg := car.leg) is None:
            step = int(car.due_s.searchsorted(road.now_s, "right")) - 1
            if not 0 <= step < len(car.route):
                return None
            begun_s, ends_s = car.due_s[step : step + 2].tolist()
            share = (road.now_s - begun_s) / (ends_s - begun_s)
            return RoutePosition(step, share * roads.length_m.item(car.route.item(step)))
        if road.is_pending(leg.name):
            return RoutePosition(leg.first, 0.0)
        if not road.is_driving(leg.name):
            return RoutePosition(leg.last - 1, float(roads.length_m[car.route[leg.last - 1]]))
        edge = car.route[step := leg.first + road.sumo.route_index(leg.name)]
        lane_m = np.inf if self._is_in_junction(leg) else road.sumo.lane_position_m(leg.name)
        return RoutePosition(step, float(min(roads.lane_start_m[edge] + lane_m, roads.length_m[edge])))

    def along_m(self, car: Traveller, place: RoutePosition) -> float:
        """For a car on its planned route."""
        return self._marks(self._route_of[car.number])[0][place.step] + place.offset_m

    def soonest_s(self, car: Traveller, from_m: float, to_m: float) -> int:
        """No car gets from one point of its planned route to another sooner."""
        starts_m, starts_s, top_mps = self._marks(self._route_of[car.number])
        first, last = bisect(starts_m, from_m, 1) - 1, bisect(starts_m, to_m, 1) - 1
        on_last_s, on_first_s = (to_m - starts_m[last]) / top_mps[last], (from_m - starts_m[first]) / top_mps[first]
        return max(int(starts_s[last] + on_last_s - starts_s[first] - on_first_s), 1)

    def way_ahead(self, car: Traveller, place: RoutePosition) -> WayAhead:
        return WayAhead(self.road.roads, car.route[place.step :], place.offset_m)

    def committed(self, car: Traveller, way: WayAhead) -> int:
        """How many edges are past changing: up to the first that leaves room to brake and pick a lane."""
        roads, leg = self.road.roads, car.leg
        if leg and not self.road.is_driving(leg.name):  # it waits to enter, or is just leaving
            return len(way.edges)
        speed_mps = self.road.sumo.speed_mps(leg.name) if leg else roads.speed_mps[way.edges[0]]
        room_m = way.starts_m + roads.lane_end_m[way.edges]
        braking_m = speed_mps + speed_mps**2 / (2 * _COMFORTABLE_MPS2)
        is_free = room_m >= braking_m + _TURN_IN_M + _LANE_CHANGE_M * (roads.lanes[way.edges] - 1)
        return int(np.append(is_free, True).argmax()) + 1

    def reroute(self, car: Traveller, step: int, ahead: Edges) -> Edges:
        """Replace the route from the edge that the car is on. Return the edges that this adds."""
        is_new = ~np.isin(ahead, car.route[step:])
        times_s = step_times_s(self.road.roads, self.incident.usual_s, ahead)
        # A way that is quicker than the planned one even on a usual day owes that to no warning, and earns nothing.
        planned = self.incident.flows.routes[self.incident.route_of[car.number]]
        route = np.concatenate([car.route[:step], ahead])
        planned_s, usual_s = (
            step_times_s(self.road.roads, self.incident.usual_s, own).sum() for own in (planned, route)
        )
        car.shortcut_s, times_s[0] = max(planned_s - usual_s, 0), car.times_s[step]
        self._wait_for_room(ahead, times_s, is_new, self.road.now_s if car.leg else car.due_s[step])
        car.route, car.is_diverted = route, True
        self._retime(car, step, times_s)
        if car.leg:
            car.leg = car.leg._replace(last=self._leg_end(car.route, step))
            self.road.reroute(car.leg.name, car.route[step : car.leg.last])
        return np.asarray(ahead[is_new])

    def set_pace(self, car: Traveller, share: float) -> None:
        """The share of its usual speed at which SUMO drives it."""
        if share != car.pace and car.leg and self.road.is_on_road(car.leg.name):
            self.road.sumo.api.vehicle.setSpeedFactor(car.leg.name, share)
        car.pace = share

    def slow_down(self, car: Traveller, place: RoutePosition, from_m: float, until_m: float, share: float) -> None:
        """Outside SUMO, drive a stretch of the way ahead at this share of the speed."""
        roads, way = self.road.roads, self.way_ahead(car, place)
        ends_m = np.append(way.starts_m, way.starts_m[-1] + roads.length_m[way.edges[-1]])
        slow_s = np.diff(ends_m.clip(max(from_m, 0), until_m)) / roads.speed_mps[way.edges]
        self._retime(car, place.step, car.times_s[place.step :] + slow_s * (1 / share - 1))

    def _wait_for_room(self, ahead: Edges, times_s: Floats, is_new: Bools, start_s: float) -> None:
        """Outside the area, diverted cars take turns at the capacity that a road has to spare."""
        for step in np.flatnonzero(is_new & ~self.incident.area[ahead]).tolist():
            taken, headway_s = self._turns_taken[int(ahead[step])], 3600 / self.incident.spare_per_h[ahead[step]]
            turn = first = int((start_s + times_s[:step].sum()) // headway_s)
            while turn in taken:
                turn += 1
            taken.add(turn)
            times_s[step] += (turn - first) * headway_s

    def _retime(self, car: Traveller, step: int, times_s: Floats) -> None:
        car.times_s = np.append(car.times_s[:step], times_s)
        car.due_s = np.append(car.due_s[: step + 1], car.due_s[step] + times_s.cumsum())
        if car.leg is None:
            # A leg that begins with this step may be due in this very second.
            self._plan_leg(car, step + (car.due_s[step] < self.road.now_s))

    def _plan_leg(self, car: Traveller, step: int) -> None:
        car.plans += 1
        self._expected.discard(car)
        if (inside := self.incident.area[car.route[step:]]).any():
            self._expected.add(car)
            self.road.clock.process(self._drive_leg(car, step + int(inside.argmax()), car.plans))

    def _drive_leg(self, car: Traveller, first: int, plan: int) -> Process:
        road = self.road
        yield road.clock.timeout(max(int(car.due_s[first]) - road.now_s, 0))
        if plan != car.plans or not self._is_open:
            return
        self._expected.remove(car)
        car.leg = Leg(name := f"{car.number}.{plan}", first, self._leg_end(car.route, first))
        self.in_sumo[name] = car
        fate = yield road.add(Car(name, car.route[first : car.leg.last], car.pace))
        last, car.leg = car.leg.last, None
        del self.in_sumo[name]
        # A car that is lifted out of a deadlock keeps the time that it lost, and drives the leg as on a usual day.
        self.lifted += fate is not Fate.ARRIVED
        step = last if fate is Fate.ARRIVED else first
        car.due_s = np.append(
            car.due_s[:step].clip(max=road.now_s), road.now_s + np.append(0, car.times_s[step:].cumsum())
        )
        self._plan_leg(car, last)

    def _find_marks(self, route: int) -> tuple[list[float], list[float], list[float]]:
        """For each edge of a planned route: where it starts, how soon a car could be there, and its top speed."""
        edges, roads = self.incident.flows.routes[route], self.road.roads
        length_m, top_mps = roads.length_m[edges], TOP_SPEED_SHARE * roads.speed_mps[edges]
        starts_m, starts_s = ([0.0, *each[:-1].cumsum().tolist()] for each in (length_m, length_m / top_mps))
        return starts_m, starts_s, top_mps.tolist()

    def _leg_end(self, route: Edges, step: int) -> int:
        if (key := (route.tobytes(), step)) not in self._leg_ends:
            self._leg_ends[key] = self._find_leg_end(route, step)
        return self._leg_ends[key]

    def _find_leg_end(self, route: Edges, step: int) -> int:
        """A leg runs a little past the area, and goes on if that leads back into it."""
        area, inside = self.incident.area, step + 1
        while True:
            outside = inside + int(np.append(area[route[inside:]], False).argmin())
            beyond = route[outside : run_out(self.road.roads, route, outside)]
            last = outside + int(np.append(self._loaded[beyond], False).argmin())
            if not (is_inside := area[route[outside : last + 1]]).any():
                return last
            inside = outside + int(is_inside.argmax())

    def _is_in_junction(self, leg: Leg) -> bool:
        return bool(self.road.sumo.api.vehicle.getRoadID(leg.name).startswith(":"))
