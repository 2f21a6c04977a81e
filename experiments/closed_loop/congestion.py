"""The congestion estimate during a run: what it says, how it compares with the counts, and the detours it suggests."""

from collections import Counter

import numpy as np

from experiments.closed_loop.advisor import RecordedAdvisor
from predictors.congestion import add_expected_cars, congested_travel_s
from scenarios.records import Floats
from scenarios.settings.closed_loop import ClosedLoopSettings
from sim.closed_loop.drivers import Drivers
from sim.closed_loop.travellers import RoutePosition, Traveller, Travellers
from sim.road import Process

GUESSES = ("estimate", "last_window", "usual")

_RENEWED_EVERY_S = 30


class CongestionEstimate:
    """How many cars will enter each edge within the window, by what the equipped cars tell.

    `sums` has, over the area's edges and all windows, each guess's squared error, and the counts' sums.
    """

    def __init__(
        self, travellers: Travellers, drivers: Drivers, advisor: RecordedAdvisor, settings: ClosedLoopSettings,
        travel_s: Floats, *, has_forecasts: bool,
    ) -> None:  # fmt: skip
        self.sums = Counter[str]()
        self._travellers, self._advisor, self._settings, self._travel_s = travellers, advisor, settings, travel_s
        self._roads, self._clock, self._incident = travellers.road.roads, travellers.road.clock, travellers.incident
        self._has_forecasts, self._is_equipped = has_forecasts, drivers.habits.is_equipped
        self._usual = self._incident.usual_per_h * settings.window_s / 3600
        self._detoured: set[Traveller] = set()
        self._expected, self._renewed_s = self._usual, -np.inf
        if has_forecasts:
            self._clock.process(self._score())
        drivers.on_detour.append(self._note_detour)
        if settings.recommend:
            drivers.recommended_s = self.travel_s

    def travel_s(self) -> Floats:
        """Only the area's traffic is the city's road by road, so elsewhere the usual flow stands for the forecasts."""
        if self._clock.now >= self._renewed_s + _RENEWED_EVERY_S:
            forecast, detours = self._estimate()
            is_forecast = self._incident.area & self._has_forecasts
            self._expected, self._renewed_s = np.where(is_forecast, forecast, self._usual) + detours, self._clock.now
        return congested_travel_s(self._roads, self._expected, self._settings.window_s)

    def _note_detour(self, car: Traveller) -> None:
        self._detoured.add(car)
        if self._settings.recommend and (place := self._travellers.place(car)):
            self._add_route(self._expected, car, place)

    def _estimate(self) -> tuple[Floats, Floats]:
        """The cars that equipped ones stand for, and those that a warning has diverted, who stand for no others."""
        forecast, detours = np.zeros((2, len(self._roads)))
        for number in np.flatnonzero(self._is_equipped & (self._incident.depart_s <= self._clock.now)).tolist():
            car = self._travellers.cars[number]
            if (car.leg is None and car.due_s[-1] <= self._clock.now) or not (place := self._travellers.place(car)):
                continue
            if car.is_diverted:  # no habit foresees a detour, so the car tells of it
                self._add_route(detours if car in self._detoured else forecast, car, place)
            elif self._has_forecasts:
                self._add_forecast(forecast, car, place)
        return forecast / self._settings.equipped_share, detours

    def _add_route(self, counts: Floats, car: Traveller, place: RoutePosition) -> None:
        edges = car.route[place.step :]
        passed_s = self._travel_s[edges[0]] * place.offset_m / self._roads.length_m[edges[0]]
        counts[edges[1:][self._travel_s[edges[:-1]].cumsum() - passed_s <= self._settings.window_s]] += 1

    def _add_forecast(self, counts: Floats, car: Traveller, place: RoutePosition) -> None:
        route = int(self._incident.route_of[car.number])
        _, _, at, log, _ = self._advisor.recording(route)
        second = self._advisor.second(route, self._travellers.along_m(car, place))
        call = int(log.time_s.searchsorted(at.time_s[second], "right")) - 1 if log else -1
        if log and call >= 0 and log.edge[call] == at.edge[second]:
            window_s = self._settings.window_s
            add_expected_cars(counts, self._roads, self._travel_s, log, call, at.offset_m[second], window_s)

    def _score(self) -> Process:
        """From the jam's start. The window before that gives the first count to repeat."""
        incident, window_s = self._incident, self._settings.window_s
        cars, area = self._travellers.on(incident.area), incident.area
        yield self._clock.timeout(max(incident.jam.start_s - window_s, 0) - self._clock.now)
        steps, last_window = dict(zip(cars, map(self._steps_begun, cars), strict=True)), None
        while self._clock.now + window_s <= incident.until_s:
            estimate = np.add(*self._estimate())[area]
            yield self._clock.timeout(window_s)
            counted, seen = np.zeros((2, len(self._roads)))
            for car in self._detoured.difference(steps):
                steps[car] = 0
            for car, before in steps.items():
                if before < len(car.route) and car.due_s[0] <= self._clock.now:
                    steps[car] = self._steps_begun(car)
                    counted[entered := car.route[before : steps[car]]] += 1
                    seen[entered] += self._is_equipped[car.number]
            if last_window is not None:
                guesses = dict(zip(GUESSES, (estimate, last_window, self._usual[area]), strict=True))
                self.sums.update({name: ((guess - counted[area]) ** 2).sum() for name, guess in guesses.items()})
                self.sums.update(
                    squares=(counted[area] ** 2).sum(), counted=counted[area].sum(), estimated=estimate.sum()
                )
            last_window = seen[area] / self._settings.equipped_share

    def _steps_begun(self, car: Traveller) -> int:
        if place := self._travellers.place(car):
            return place.step + 1
        return 0 if self._clock.now < car.due_s[0] else len(car.route)
