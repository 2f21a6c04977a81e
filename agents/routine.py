"""A driver's places, and the tours that a weekday or a weekend day makes of them."""

from typing import NamedTuple

import numpy as np

from agents.plans import Place
from agents.temperament import Temperament
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.sites.gateways import Gateways
from scenarios.sites.places import Use

_KNOWN_PLACES = 30
_WALKING_M = 700.0
_COMMUTE_RANGE = 2.0
_GATEWAY_RANGE_M = 3000.0
_BEYOND_CHANCE = {Use.HOME: 0.3, Use.WORK: 0.15, Use.VISIT: 0.05}
"""That a place lies beyond the map's edge."""


class Stop(NamedTuple):
    """Somewhere to drive to, and when to leave it."""

    place: Place
    stay_h: float


class Tour(NamedTuple):
    """From home by way of some stops back home."""

    start_h: float
    stops: list[Stop]


class Routine:
    """Where a driver lives, works and goes, and when."""

    def __init__(
        self, roads: RoadGraph, chances: Floats, gateways: Gateways, temperament: Temperament, rng: np.random.Generator
    ) -> None:
        self._roads = roads
        self._gateways = gateways
        self._chances = chances
        self._temperament = temperament
        self.move(rng)
        self.take_job(rng)

    def move(self, rng: np.random.Generator) -> None:
        """Take a new home, and new places around it."""
        self.home = _draw_place(self._chances[Use.HOME].cumsum(), rng)
        if rng.random() < _BEYOND_CHANCE[Use.HOME]:
            self.home = self._draw_beyond(rng)
        self.settle(self.home, rng)

    def settle(self, home: Place, rng: np.random.Generator) -> None:
        self.home = home
        self.visit_odds = self._odds_from_home(Use.VISIT, self._temperament.range_m)
        self.places = [self._draw_place(Use.VISIT, self.visit_odds, rng) for _ in range(_KNOWN_PLACES)]
        self._fixtures = [
            (rng.integers(7), rng.uniform(15.5, 19), Stop(self._known_place(rng), rng.uniform(1, 2)))
            for _ in range(self._temperament.fixtures)
        ]
        self._outing_h = rng.uniform(7.5, 14.5)

    def take_job(self, rng: np.random.Generator) -> None:
        odds = self._odds_from_home(Use.WORK, _COMMUTE_RANGE * self._temperament.range_m)
        self.work = self._draw_place(Use.WORK, odds, rng)
        self._work_start_h = rng.normal(7.9, 0.8)
        self._work_h = rng.normal(7.9, 0.9)

    def tours(self, weekday: int, rng: np.random.Generator) -> list[Tour]:
        """The day's tours in order. Monday is 0."""
        jitter_h = self._temperament.jitter_h
        tours = [Tour(rng.normal(hour, jitter_h), [stop]) for day, hour, stop in self._fixtures if day == weekday]
        working = weekday < 5 and rng.random() < self._temperament.workday_chance
        if working:
            tours.append(Tour(rng.normal(self._work_start_h, jitter_h), self._workday(rng)))
        for _ in range(rng.poisson(self._temperament.outings_per_day * (0.1 if working else 1.2))):
            start_h = rng.normal(18, 1) if working else rng.normal(self._outing_h, 1 + 2 * jitter_h)
            tours.append(Tour(start_h, [self._errand(rng), *self._errands(1, rng)]))
        return sorted(tours, key=lambda tour: tour.start_h)

    def _workday(self, rng: np.random.Generator) -> list[Stop]:
        work_h = max(1, rng.normal(self._work_h, self._temperament.jitter_h))
        at_work = [Stop(self.work, work_h)]
        if lunch := self._errands(0.15, rng):
            at_work = [Stop(self.work, work_h / 2), *lunch, Stop(self.work, work_h / 3)]
        on_the_way = [stop._replace(stay_h=stop.stay_h / 4) for stop in self._errands(0.3, rng)]
        return [*on_the_way, *at_work, *self._errands(1, rng)]

    def _errands(self, keenness: float, rng: np.random.Generator) -> list[Stop]:
        stops = []
        while rng.random() < keenness * self._temperament.onward_chance:
            stops.append(self._errand(rng))
        return stops

    def _errand(self, rng: np.random.Generator) -> Stop:
        is_new = rng.random() < self._temperament.new_place_chance
        place = self._draw_place(Use.VISIT, self.visit_odds, rng) if is_new else self._known_place(rng)
        return Stop(place, 0.1 + rng.exponential(0.4))

    def _known_place(self, rng: np.random.Generator) -> Place:
        odds = np.arange(1.0, len(self.places) + 1) ** -self._temperament.rank_exponent
        return self.places[_draw(odds.cumsum(), rng)]

    def _draw_place(self, use: Use, cumulative_odds: Floats, rng: np.random.Generator) -> Place:
        is_beyond = rng.random() < _BEYOND_CHANCE[use] and not self.home.is_beyond
        return self._draw_beyond(rng) if is_beyond else _draw_place(cumulative_odds, rng)

    def _draw_beyond(self, rng: np.random.Generator) -> Place:
        # Not by a road's size, since a motorway's surplus is through traffic.
        gateway = _draw(np.exp(-self._gateways.outside_m / _GATEWAY_RANGE_M).cumsum(), rng)
        return Place(int(self._gateways.way_out[gateway]), 1.0, int(self._gateways.way_in[gateway]))

    def _odds_from_home(self, use: Use, range_m: float) -> Floats:
        """Cumulative odds over edges: places fall off with distance, but nobody drives next door."""
        distance_m = np.hypot(*(self._roads.end_xy_m - self._roads.end_xy_m[self.home.edge]).T)
        worth_driving = 1e-3 + distance_m**4 / (distance_m**4 + _WALKING_M**4)
        return np.cumsum(self._chances[use] * worth_driving / (1 + (distance_m / range_m) ** 4))


def _draw_place(cumulative_odds: Floats, rng: np.random.Generator) -> Place:
    return Place(_draw(cumulative_odds, rng), rng.uniform(0.3, 0.7))


def _draw(cumulative_odds: Floats, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_odds, rng.random() * cumulative_odds[-1], side="right"))
