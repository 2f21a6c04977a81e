"""The congestion estimate during a run: what it says, how it compares with the counts, and the detours it suggests."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from experiments.closed_loop.recording import Recording
from predictors.congestion import add_expected_cars, expected_wait_s
from scenarios.records import Edges, Floats
from scenarios.settings.closed_loop import ClosedLoopSettings
from sim.closed_loop.drivers import Drivers
from sim.closed_loop.travellers import RoutePosition, Traveller, Travellers
from sim.road import Process

ESTIMATORS = ("estimate", "last_window", "usual")

_RENEWED_EVERY_S = 30


class CongestionEstimate:
    """How many cars will enter each edge within the window, by what the equipped cars tell.

    A car needs the history's `travel_s` for each edge, and the delay that is reported on it now.
    `sums` has, over the area's edges and all windows, each estimator's squared error, and the counts' sums.
    """

    def __init__(
        self, travellers: Travellers, drivers: Drivers, recordings: Mapping[int, Recording] | None,
        settings: ClosedLoopSettings, travel_s: Floats,
    ) -> None:  # fmt: skip
        """`recordings` are those of the routes whose forecasts lead to the area, or None if there are no forecasts."""
        self.sums = Counter[str]()
        self._travellers, self._recordings, self._settings, self._travel_s = travellers, recordings, settings, travel_s
        self._roads, self._clock, self._incident = travellers.road.roads, travellers.road.clock, travellers.incident
        self._live, self._is_equipped = drivers.live, drivers.traits.is_equipped
        is_near = self._incident.flows.sums(self._incident.area) > 0
        is_near[list(recordings or ())] = True
        self._reporting = np.flatnonzero(self._is_equipped & is_near[self._incident.route_of])
        self._usual = self._incident.usual_per_h * settings.window_s / 3600
        self._usual_wait_s = expected_wait_s(self._roads, self._usual, settings.window_s)
        self._detoured: dict[Traveller, tuple[Edges, float]] = {}
        """For each car that a warning diverted: its planned way on, and when it would have left its edge."""
        self._expected, self._renewed_s = self._usual, -np.inf
        if recordings is not None:
            self._clock.process(self._score())
        drivers.on_detour.append(self._note_detour)
        if settings.recommend:
            drivers.recommended_s = self.travel_s

    def travel_s(self) -> Floats:
        """Only the area's traffic is the city's road by road, so elsewhere the usual flow stands for the forecasts."""
        if self._clock.now >= self._renewed_s + _RENEWED_EVERY_S:
            forecast, detours = self._estimate()
            is_forecast = self._incident.area & (self._recordings is not None)
            self._expected, self._renewed_s = np.where(is_forecast, forecast, self._usual) + detours, self._clock.now
        wait_s = expected_wait_s(self._roads, self._expected, self._settings.window_s) - self._usual_wait_s
        # Few cars enter a road that is blocked, so the count alone would make it look empty.
        return np.asarray(self._incident.usual_s + np.maximum(wait_s, self._live.delay_s))

    def _note_detour(self, car: Traveller, place: RoutePosition) -> None:
        planned, left_s = self._incident.flows.routes[self._incident.route_of[car.number]], self._left_s(car, place)
        self._detoured[car] = planned[place.step :], self._clock.now + left_s
        if self._settings.recommend:
            self._add_route(self._expected, self._travel_s + self._live.delay_s, car.route[place.step :], left_s)

    def _estimate(self) -> tuple[Floats, Floats]:
        """The cars that equipped ones stand for, and those that a warning has diverted."""
        (forecast, detours), share = np.zeros((2, len(self._roads))), self._settings.equipped_share
        travel_s, now_s = self._travel_s + self._live.delay_s, self._clock.now
        for number in self._reporting[self._incident.depart_s[self._reporting] <= now_s].tolist():
            car = self._travellers.cars[number]
            if car in self._detoured or (car.leg is None and car.due_s[-1] <= now_s):
                continue
            if (place := self._travellers.place(car)) and car.is_diverted:  # no forecast foresees a detour
                self._add_route(forecast, travel_s, car.route[place.step :], self._left_s(car, place))
            elif place and self._recordings and (route := self._incident.route_of[number]) in self._recordings:
                self._add_forecast(forecast, travel_s, self._recordings[route], car, place)
        for car in self._detoured:
            if place := self._travellers.place(car):
                self._add_route(detours, travel_s, car.route[place.step :], self._left_s(car, place))
            # The unequipped cars that it stood for had no warning, and move on along the planned route.
            planned, leaves_s = self._detoured[car]
            while leaves_s < now_s and len(planned := planned[1:]):
                leaves_s += travel_s[planned[0]]
            self._detoured[car] = planned, leaves_s
            self._add_route(forecast, travel_s, planned, leaves_s - now_s, 1 - share)
        return forecast / share, detours

    def _left_s(self, car: Traveller, place: RoutePosition) -> float:
        """Until the car leaves its edge."""
        edge = car.route[place.step]
        share = 1 - place.offset_m / self._roads.length_m[edge]
        return float(share * self._travel_s[edge] + self._live.ahead_s(car, place))

    def _add_route(self, counts: Floats, travel_s: Floats, edges: Edges, left_s: float, cars: float = 1) -> None:
        enters_s = left_s + travel_s[edges[1:]].cumsum() - travel_s[edges[1:]]
        counts[edges[1:][enters_s <= self._settings.window_s]] += cars

    def _add_forecast(
        self, counts: Floats, travel_s: Floats, recording: Recording, car: Traveller, place: RoutePosition
    ) -> None:
        track, _, at, log, _ = recording
        second, edge = recording.second(self._travellers.along_m(car, place)), car.route[place.step]
        if track.step[second] < place.step:  # or all cars that wait at an edge's start would count as yet to enter it
            second += int((at.edge[second:] == edge).argmax())
        if log and (call := recording.call(second)) >= 0 and log.edge[call] == (believed := at.edge[second]):
            share = 1 - at.offset_m[second] / self._roads.length_m[believed]
            left_s = share * self._travel_s[believed] + (self._live.ahead_s(car, place) if believed == edge else 0)
            add_expected_cars(counts, travel_s, log, call, self._settings.window_s - left_s)

    def _score(self) -> Process:
        """The first window only gives a count to repeat. It begins once all of the area's cars are there."""
        incident, window_s = self._incident, self._settings.window_s
        cars, area = self._travellers.on(incident.area), incident.area
        yield self._clock.timeout(max(incident.jam.start_s - window_s, incident.begin_s) - self._clock.now)
        steps, last_window = dict(zip(cars, map(self._steps_begun, cars), strict=True)), None
        while self._clock.now + window_s <= incident.until_s:
            estimate = np.add(*self._estimate())[area]
            yield self._clock.timeout(window_s)
            counted, seen = np.zeros((2, len(self._roads)))
            steps = dict.fromkeys(self._detoured, 0) | steps
            for car, before in steps.items():
                if before < len(car.route) and car.due_s[0] <= self._clock.now:
                    steps[car] = self._steps_begun(car)
                    counted[entered := car.route[before : steps[car]]] += 1
                    if self._is_equipped[car.number]:
                        seen[entered] += 1
            if last_window is not None:
                estimates = dict(zip(ESTIMATORS, (estimate, last_window, self._usual[area]), strict=True))
                sums = {name: ((own - counted[area]) ** 2).sum() for name, own in estimates.items()}
                sums |= {"squares": (counted[area] ** 2).sum(), "counted": counted[area].sum()}
                self.sums.update(sums | {"estimated": estimate.sum()})
            last_window = seen[area] / self._settings.equipped_share

    def _steps_begun(self, car: Traveller) -> int:
        if place := self._travellers.place(car):
            return place.step + 1
        return 0 if self._clock.now < car.due_s[0] else len(car.route)
