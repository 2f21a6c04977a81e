"""The Mesa model: drivers who plan one day a step."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import compress

import mesa
import numpy as np

from agents.commute import Commute
from agents.plans import Place, PlannedTrip
from agents.route_choice import RouteChoice, number_streets
from agents.routine import Routine, Stop, Tour
from agents.temperament import Temperament
from scenarios.city import City
from scenarios.records import Edges
from scenarios.seeds import stream
from scenarios.settings.drivers import DAY_BEGINS, DaySettings, DriverSettings, plain_name
from scenarios.sites.gateways import find_gateways

_EARLIEST_H = float(DAY_BEGINS.hour)
_LATEST_H = 23.0
_BETWEEN_TOURS_H = 0.3
_PUNCTUAL_H = 2 / 60


def driver_name(number: int) -> str:
    return f"d{number:03d}"


class Population(mesa.Model):  # type: ignore[misc]
    """Some or all of a scenario's drivers. A driver's trips are the same whoever else is in it."""

    def __init__(
        self, city: City, drivers: DriverSettings, days: DaySettings, seed: int, who: Iterable[int | Commute]
    ) -> None:
        """`who` are the numbers of drawn drivers, and the commutes of named ones."""
        super().__init__(rng=seed)
        self.city = city
        self.drivers = drivers
        self.days = days
        self.stream = partial(stream, seed)
        self.streets = number_streets(city.roads)
        self.gateways = find_gateways(city.roads)
        self.day = 0
        self.trips: list[PlannedTrip] = []
        for one in who:
            if isinstance(one, Commute):
                Commuter(self, one)
            else:
                Driver(self, driver_name(one))

    def step(self) -> None:
        if self.day == (self.days.history if self.drivers.change_day is None else self.drivers.change_day):
            self.agents.do("change_habits")
        self.agents.do("plan_day")
        self.day += 1

    def plan(self) -> list[PlannedTrip]:
        """The trips of all days, by day, driver and time."""
        while self.day < self.days.total:
            self.step()
        return self.trips


class Driver(mesa.Agent):  # type: ignore[misc]
    """One person with one car."""

    model: Population

    def __init__(self, model: Population, name: str) -> None:
        super().__init__(model)
        self.name = name
        roads = model.city.roads
        self.temperament = self._draw_temperament()
        self.routine = Routine(
            roads, model.city.place_chances, model.gateways, self.temperament, model.stream(name, "places")
        )
        self.routes = RouteChoice(roads, model.streets, self.temperament, model.stream(name, "taste"))
        self.parked_at = self.routine.home

    def change_habits(self) -> None:
        rng = self.model.stream(self.name, "change")
        moves, changes_job = rng.random(2) < (self.model.drivers.move_share, self.model.drivers.new_job_share)
        if moves:
            self.routine.move(rng)
        if changes_job:
            self.routine.take_job(rng)

    def plan_day(self) -> None:
        day = self.model.day
        self._today: list[PlannedTrip] = []
        self._spend_day(self.model.days.weekday(day), self.model.stream(self.name, day, "day"))
        luck = self.model.stream(self.name, day, "logger").random(len(self._today))
        self.model.trips += compress(self._today, luck < self.model.drivers.recorded_share)

    def _draw_temperament(self) -> Temperament:
        return Temperament.draw(self.model.drivers, self.model.stream(self.name, "temperament"))

    def _spend_day(self, weekday: int, rng: np.random.Generator) -> None:
        self._make_tours(self.routine.tours(weekday, rng), rng)

    def _make_tours(self, tours: Iterable[Tour], rng: np.random.Generator) -> None:
        home, hour = Stop(self.routine.home, _BETWEEN_TOURS_H), _EARLIEST_H
        for tour in tours:
            hour = max(hour, tour.start_h)
            for stop in (*tour.stops, home):
                too_late = hour > _LATEST_H - 1 and stop is not home
                if not too_late and self.routes.is_trip(self.parked_at, stop.place):
                    hour = min(hour, _LATEST_H + rng.random() / 2)
                    route = self.routes.choose(self.parked_at, stop.place, rng)
                    hour += self._drive_to(stop.place, hour, route) + stop.stay_h

    def _drive_to(self, place: Place, hour: float, route: Edges) -> float:
        """Return the hours that it takes."""
        origin, self.parked_at = self.parked_at, place
        trip = PlannedTrip(
            driver=self.name,
            name=f"{plain_name(self.name)}-{self.model.day}-{len(self._today)}",
            day=self.model.day,
            depart_s=round(hour * 3600),
            route=route,
            start_lane_m=None if origin.is_beyond else self._lane_m(origin, route[0]),
            end_lane_m=self._lane_m(place, route[-1]),
            speed_factor=self.temperament.speed_factor,
        )
        self._today.append(trip)
        return float(self.model.city.roads.travel_s[route].sum() / 3600)

    def _lane_m(self, place: Place, edge: int) -> float:
        share = place.share if edge == place.edge else 1 - place.share
        return round(float(share * self.model.city.roads.lane_length_m[edge]), 2)


class Commuter(Driver):
    """A named driver, who commutes from Monday to Friday and spends evenings and weekends like anyone."""

    def __init__(self, model: Population, commute: Commute) -> None:
        super().__init__(model, commute.name)
        self.commute = commute
        self.routine.settle(commute.home, model.stream(self.name, "settling"))
        self.parked_at = commute.home
        self._is_at_work = False

    def change_habits(self) -> None:
        """Home and work stay as they were written."""

    def _draw_temperament(self) -> Temperament:
        return replace(super()._draw_temperament(), workday_chance=0)

    def _spend_day(self, weekday: int, rng: np.random.Generator) -> None:
        commute, free_h = self.commute, 0.0
        for hour, to_work in sorted([(commute.leaves_h, True), (commute.returns_h, False)]):
            if weekday < 5 if to_work else self._is_at_work:
                place, self._is_at_work = commute.work if to_work else commute.home, to_work
                route = (
                    self.routes.by_way_of(self.parked_at, place, commute.waypoints(rng, to_work=to_work))
                    if commute.via
                    else self.routes.choose(self.parked_at, place, rng)
                )
                leaving_h = max(free_h, hour + _PUNCTUAL_H * float(np.clip(rng.normal(), -2, 2)))
                free_h = leaving_h + self._drive_to(place, leaving_h, route)
        if not self._is_at_work:
            tours = self.routine.tours(weekday, rng)
            self._make_tours((tour for tour in tours if tour.start_h > free_h + _BETWEEN_TOURS_H), rng)
