"""What an incident's drivers do about its queue: follow their navigation, turn away on sight, or heed a warning."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from agents.response import FAMILIARITY, LEAST_GAIN_S, WayAhead, draw_traits
from scenarios.records import Edges, Floats, Queue
from scenarios.roads import RoadGraph
from scenarios.settings.closed_loop import ClosedLoopSettings
from sim.closed_loop.area import leading_to, upstream_m
from sim.closed_loop.live_times import LiveTimes
from sim.closed_loop.safety import TailWatch
from sim.closed_loop.travellers import TOP_SPEED_SHARE, RoutePosition, Traveller, Travellers
from sim.jams.life import JamLife
from sim.jams.queues import NO_QUEUE
from sim.road import Process

_SIGHT_M = 150.0
_RECONSIDER_S = 30
_NAVIGATION_EVERY_S = 60
_NAVIGATION_AHEAD_S = 600.0
_NAVIGATION_FAMILIARITY = 1.1
_EASE_OFF_M, _EASE_OFF_S = 300.0, 20.0
"""Before the tail: whichever is more."""
_EASING_PER_S = 0.05
_SLOW_LOOK_S = 5


class Advisor(Protocol):
    """What `sim` knows of whoever warns the cars. Routes are the incident's, and distances are from their start."""

    def earliest_m(self, route: int) -> float:
        """Before this, no queue of the incident could bring a warning. It may be infinite."""

    def next_warning_m(self, route: int, along_m: float, queue: Queue) -> tuple[float, float]:
        """Where from here on a car is warned if this message stands, and a point before which no message can."""


@dataclass(slots=True)
class IssuedWarning:
    """A warning, and what came of it."""

    car: int
    time_s: int
    is_false: bool
    """Whether the car's way did not lead into the reported queue."""
    heeded: bool = False
    detour: Edges | None = None
    """The edges that the detour added to the route."""


@dataclass(frozen=True)
class Report:
    """A message as a driver is told it: the queue, and the delay on each of its edges."""

    roads: RoadGraph
    queue: Queue
    delay_s: Floats

    @cached_property
    def away_m(self) -> Floats:
        """From the end of each edge to the tail."""
        return upstream_m(self.roads, self.queue.edges, self.queue.tail_m)

    @cached_property
    def longest_delay_s(self) -> float:
        to_head_s: dict[int, float] = {}
        for edge, own_s in zip(self.queue.edges.tolist(), self.delay_s.tolist(), strict=True):  # downstream first
            onward_s = (to_head_s.get(after, 0) for after in self.roads.next_edges(edge).tolist())
            to_head_s[edge] = own_s + max(onward_s, default=0)
        return max(to_head_s.values(), default=0)

    def imagined(self, way: WayAhead) -> Report:
        """As a driver takes it who is told only the distance by road, the length and the delay."""
        edge = way.edges[0]
        if edge in self.queue.edges or not len(self.queue.edges):
            return Report(self.roads, NO_QUEUE, np.empty(0))
        queue = way.stretch(self.roads.length_m[edge] - way.offset_m + self.away_m[edge], self.queue.length_m)
        return Report(self.roads, queue, self.longest_delay_s * (queue.head_m - queue.tail_m) / self.queue.length_m)


class Drivers:
    """A SimPy process for each car that may do something."""

    def __init__(
        self, travellers: Travellers, life: JamLife, tail: TailWatch, settings: ClosedLoopSettings, seed: int
    ) -> None:
        self.warnings: list[IssuedWarning] = []
        self.traits = draw_traits(seed, life.jam.name, len(travellers.cars), settings)
        self.recommended_s: Callable[[], Floats] | None = None
        """The time on each edge by which warned drivers choose, in place of the usual."""
        self.on_detour: list[Callable[[Traveller, RoutePosition], None]] = []
        """Told of each car that a warning diverts, and where it is then."""
        self._travellers, self._life, self._tail, self._settings = travellers, life, tail, settings
        self._road, self._clock, self._usual_s = travellers.road, travellers.road.clock, travellers.incident.usual_s
        self.live = LiveTimes(travellers)
        self._top_mps = TOP_SPEED_SHARE * float(self._road.roads.speed_mps.max())
        self._heard, self._message = self._report(NO_QUEUE), self._clock.event()
        life.feed.listeners.append(self._hear)
        self._clock.process(self.live.follow())
        for car in travellers.on(leading_to(self._road.roads, travellers.incident.area, life.jam.edge)):
            if self.traits.navigates[car.number]:
                self._clock.process(self._navigate(car))
            elif self.traits.turns_away[car.number]:
                self._clock.process(self._look_out(car))

    def equip(self, advisor: Advisor) -> None:
        route_of = self._travellers.incident.route_of
        for number in np.flatnonzero(self.traits.is_equipped).tolist():
            if advisor.earliest_m(route := int(route_of[number])) < math.inf:
                self._clock.process(self._listen(self._travellers.cars[number], route, advisor))

    def _hear(self, queue: Queue, is_lost: bool) -> None:
        if not is_lost:
            self._heard = self._report(queue)
        sent, self._message = self._message, self._clock.event()
        sent.succeed()

    def _report(self, queue: Queue) -> Report:
        return Report(self._road.roads, queue, self.live.delay_s[queue.edges])

    def _set_off(self, car: Traveller) -> Process:
        yield self._clock.timeout(max(math.ceil(car.due_s[0]), self._life.jam.start_s) - self._clock.now)

    def _navigate(self, car: Traveller) -> Process:
        """An app has its own link to the feed, and knows the delay on every road."""
        yield from self._set_off(car)
        sent, chosen_s = self._life.feed.sent, -math.inf
        while place := self._travellers.place(car):
            if sent and len(sent[-1].queue.edges) and self._clock.now >= chosen_s + _NAVIGATION_EVERY_S:
                way = self._travellers.way_ahead(car, place)
                soon = way.edges[: 1 + np.searchsorted(car.times_s[place.step :].cumsum(), _NAVIGATION_AHEAD_S)]
                is_late = self.live.delay_s[soon[1:]].sum() > LEAST_GAIN_S
                if is_late and (car.is_diverted or way.through(sent[-1].queue)):
                    chosen_s, live_s = self._clock.now, self._usual_s + self.live.delay_s
                    self._go_round(car, place, live_s, _NAVIGATION_FAMILIARITY)
            yield self._message

    def _look_out(self, car: Traveller) -> Process:
        yield from self._set_off(car)
        while not self._life.is_over and (place := self._travellers.place(car)):
            stretch_m = self._travellers.way_ahead(car, place).through(self._life.queue)
            wait_s = _RECONSIDER_S / 2
            if stretch_m and stretch_m[0] <= _SIGHT_M:
                self._avoid(car, place, self._report(self._life.queue), self._usual_s)
                wait_s = _RECONSIDER_S
            elif stretch_m:
                wait_s = min(self._least_s(stretch_m[0] - _SIGHT_M), _RECONSIDER_S)
            yield self._clock.timeout(wait_s)

    def _listen(self, car: Traveller, route: int, advisor: Advisor) -> Process:
        """Until the car is warned, or has left its route because its driver knows of the queue."""
        yield from self._set_off(car)
        earliest_m, warn_m, judged = advisor.earliest_m(route), math.inf, None
        while earliest_m < math.inf and not car.is_diverted and (place := self._travellers.place(car)):
            along_m, report = self._travellers.along_m(car, place), self._heard
            if report is not judged:
                warn_m = math.inf
                if along_m >= earliest_m and len(report.queue.edges):
                    (warn_m, earliest_m), judged = advisor.next_warning_m(route, along_m, report.queue), report
            if along_m >= warn_m:
                yield from self._heed(car, place)
                return
            if along_m < earliest_m < math.inf:
                yield self._clock.timeout(self._travellers.soonest_s(car, along_m, earliest_m))
            elif warn_m < math.inf:
                yield self._message | self._clock.timeout(self._travellers.soonest_s(car, along_m, warn_m))
            else:
                yield self._message

    def _heed(self, car: Traveller, warned_at: RoutePosition) -> Process:
        travellers, settings = self._travellers, self._settings
        is_false = travellers.way_ahead(car, warned_at).through(self._heard.queue) is None
        self.warnings.append(warning := IssuedWarning(car.number, self._road.now_s, is_false))
        yield self._clock.timeout(settings.reaction_s)
        if not (self.traits.complies[car.number] and (place := travellers.place(car))):
            return
        way, report, navigates = travellers.way_ahead(car, place), self._heard, self.traits.navigates[car.number]
        if is_imagined := is_false and settings.message == "distance" and not navigates:
            report = report.imagined(way)
        if (stretch_m := way.through(report.queue)) is None:
            return
        warning.heeded = True
        if not navigates:
            warning.detour = self._avoid(
                car, place, report, self.recommended_s() if self.recommended_s else self._usual_s
            )
        if warning.detour is not None:
            for tell in self.on_detour:
                tell(car, place)
        elif is_imagined:
            travellers.slow_down(
                car, place, self._easing_m(way, stretch_m[0]), stretch_m[1], settings.approach_speed_share
            )
        if settings.approach_speed_share < 1 and (not is_imagined or travellers.incident.area[way.edges].any()):
            yield from self._ease_off(car, report if is_imagined else None)

    def _ease_off(self, car: Traveller, imagined: Report | None) -> Process:
        """Gently, since SUMO would brake hard to a new speed. A driver who is in the queue drives as all others do."""
        travellers, least = self._travellers, self._settings.approach_speed_share
        while car.number not in self._tail.meetings and (place := travellers.place(car)):
            way = travellers.way_ahead(car, place)
            if (stretch_m := way.through((imagined or self._heard).queue)) is None:
                break
            if (ahead_m := self._easing_m(way, stretch_m[0])) <= 0:
                travellers.set_pace(car, max(car.pace - _EASING_PER_S, least))
            wait_s = self._least_s(ahead_m) if car.pace > least else _SLOW_LOOK_S
            yield self._clock.timeout(min(wait_s, _RECONSIDER_S))
        travellers.set_pace(car, 1.0)

    def _easing_m(self, way: WayAhead, tail_m: float) -> float:
        """How far ahead a warned driver begins to slow down."""
        at_tail = way.edges[max(int(way.starts_m.searchsorted(tail_m)) - 1, 0)]
        return tail_m - max(_EASE_OFF_M, _EASE_OFF_S * float(self._road.roads.speed_mps[at_tail]))

    def _avoid(self, car: Traveller, place: RoutePosition, report: Report, elsewhere_s: Floats) -> Edges | None:
        """This driver is told the delay in the queue, and takes other roads to need `elsewhere_s`."""
        if report.delay_s.sum() <= LEAST_GAIN_S:
            return None
        believed_s = elsewhere_s.copy()
        believed_s[report.queue.edges] = self._usual_s[report.queue.edges] + report.delay_s
        return self._go_round(car, place, believed_s, FAMILIARITY)

    def _go_round(self, car: Traveller, place: RoutePosition, believed_s: Floats, familiarity: float) -> Edges | None:
        way = self._travellers.way_ahead(car, place)
        committed = self._travellers.committed(car, way)
        other = way.detour(committed, self._usual_s, believed_s, self._settings.longest_detour_s, familiarity)
        return None if other is None else self._travellers.reroute(car, place.step, other)

    def _least_s(self, distance_m: float) -> int:
        """No car gets this far sooner."""
        return max(int(distance_m / self._top_mps), 1)
