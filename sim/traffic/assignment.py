"""Working out a map's usual day: where its trips go, how many there are, and which routes they take.

This is the method of successive averages, with new trips drawn in each round.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agents.route_choice import dislike
from scenarios.records import NO_EDGE, Edges, Floats
from scenarios.roads import RoadClass, RoadGraph, routes_from, routes_to
from scenarios.seeds import stream
from scenarios.sites.gateways import Gateways, find_gateways, usual_cars_per_day
from scenarios.sites.places import Use
from sim.traffic.capacity import Junctions, loads
from sim.traffic.day import BY_HOUR, DayTraffic, Hour, Purpose

_ROUNDS = 20
_EDGES_PER_ORIGIN = 400
_ORIGINS_PER_ROUND = (12, 30)
_ENDS_PER_ORIGIN = 10
_COMMUTING_SHARE = 0.35
_THROUGH_SHARE = {True: 0.6, False: 0.15}
"""Of the cars that enter by a motorway or trunk road, and by another."""
_LEAST_LOCAL_SHARE = 0.3
_TYPICAL_S = {Use.WORK: 900.0, Use.VISIT: 400.0}
_WALKING_M = 500.0
_TASTE_SPREAD = 0.25
_BUSIEST = {Purpose.TO_WORK: 7, Purpose.FROM_WORK: 17, Purpose.ERRAND: 15, Purpose.THROUGH: 16}
_PEAKS = (Hour(False, 7), Hour(False, 8), Hour(False, 16), Hour(False, 17), Hour(True, 12))
_HIGHEST_LOAD = 0.85
_THINNINGS = 16
_MOST_GROWTH = 1.04


class _TravelTimes(NamedTuple):
    edge_s: Floats
    turn_s: Floats


class _AssignedTrip(NamedTuple):
    route: Edges
    purpose: Purpose
    is_local: bool
    cars_per_day: float


def usual_day(roads: RoadGraph, place_chances: Floats, junctions: Junctions) -> DayTraffic:
    """It depends on the map alone, and on no scenario's seed."""
    demand = _Demand(roads, place_chances, find_gateways(roads), stream(0, "city traffic"))
    trips: list[_AssignedTrip] = []
    on_edges, on_turns = np.zeros((len(Purpose), len(roads))), np.zeros((len(Purpose), len(roads.turn_edge)))
    for done in range(_ROUNDS):
        costs = {}
        for purpose, hour in _BUSIEST.items():
            edge_flow, turn_flow = (BY_HOUR[0, hour] @ cars / max(done, 1) for cars in (on_edges, on_turns))
            load = loads(roads, junctions, edge_flow, turn_flow)
            edge_s = roads.travel_s * dislike(roads) + load.edge_delay_s
            costs[purpose] = _TravelTimes(edge_s, roads.turn_delay_s + load.turn_delay_s)
        trips += (drawn := demand.draw_day(costs))
        more = _gather(roads, junctions, drawn).per_day
        on_edges, on_turns = on_edges + more[0], on_turns + more[1]
    return _within_capacity(_gather(roads, junctions, trips).scaled(1 / _ROUNDS))


@dataclass(frozen=True)
class _Demand:
    roads: RoadGraph
    place_chances: Floats
    gateways: Gateways
    rng: np.random.Generator

    def draw_day(self, costs: dict[Purpose, _TravelTimes]) -> list[_AssignedTrip]:
        """Gateways bring their usual cars, and residents drive what that leaves of the map's usual kilometres."""
        roads, gateways = self.roads, self.gateways
        count = int(np.clip(len(roads) // _EDGES_PER_ORIGIN, *_ORIGINS_PER_ROUND))
        total = gateways.cars_per_day.sum()
        # At even steps, so that every round gives each gateway its share.
        drawn = np.searchsorted(gateways.cars_per_day.cumsum(), (np.arange(count) + self.rng.random()) * total / count)
        trips = [trip for gateway in drawn.tolist() for trip in self._from_beyond(gateway, total / count, costs)]
        homes = self.rng.choice(len(roads), count, p=self.place_chances[Use.HOME]).tolist()
        sides = self._other_side
        local = [
            trip
            for home in homes
            for trip in self._there_and_back([home, sides[home]], [home, sides[home]], 1.0, costs, is_local=True)
        ]
        beyond_m, local_m = (sum(t.cars_per_day * roads.length_m[t.route].sum() for t in own) for own in (trips, local))
        usual_m = usual_cars_per_day(roads) @ roads.length_m
        residents = float(max(usual_m - beyond_m, _LEAST_LOCAL_SHARE * usual_m) / local_m)
        return trips + [trip._replace(cars_per_day=residents * trip.cars_per_day) for trip in local]

    def _from_beyond(self, gateway: int, cars: float, costs: dict[Purpose, _TravelTimes]) -> Iterator[_AssignedTrip]:
        roads, gateways = self.roads, self.gateways
        way_in, way_out = int(gateways.way_in[gateway]), int(gateways.way_out[gateway])
        through = _THROUGH_SHARE[bool(roads.road_class[way_in] <= RoadClass.TRUNK)]
        yield from self._there_and_back([way_in], [way_out], cars * (1 - through), costs, is_local=False)
        tree = routes_from(roads, way_in, *self._tasted(costs[Purpose.THROUGH]))
        apart_m = np.hypot(*(roads.end_xy_m[gateways.way_out] - roads.end_xy_m[way_out]).T)
        # Through traffic keeps to large roads, and does not turn back.
        odds = gateways.cars_per_day**2 * apart_m * (apart_m / (1 + tree.length_m[gateways.way_out])) ** 2
        for end in self._draw(odds):
            yield _AssignedTrip(
                tree.route(gateways.way_out[end]), Purpose.THROUGH, False, cars * through / _ENDS_PER_ORIGIN
            )

    def _there_and_back(
        self, start: list[int], finish: list[int], cars: float, costs: dict[Purpose, _TravelTimes], *, is_local: bool
    ) -> Iterator[_AssignedTrip]:
        for use, there, back, share in (
            (Use.WORK, Purpose.TO_WORK, Purpose.FROM_WORK, _COMMUTING_SHARE),
            (Use.VISIT, Purpose.ERRAND, Purpose.ERRAND, 1 - _COMMUTING_SHARE),
        ):
            out = routes_from(self.roads, start, *self._tasted(costs[there]))
            home = routes_to(self.roads, finish, *self._tasted(costs[back]))
            # Someone who has come from beyond the map minds a few more minutes less.
            near = np.exp(-out.cost / (_TYPICAL_S[use] * (1 if is_local else 2)))
            odds = self.place_chances[use] * near * np.where(out.length_m < _WALKING_M, 1e-6, 1)
            for end in self._draw(odds):
                for tree, purpose in ((out, there), (home, back)):
                    side = min(end, self._other_side[end], key=tree.cost.__getitem__)
                    yield _AssignedTrip(tree.route(side), purpose, is_local, cars * share / _ENDS_PER_ORIGIN)

    @cached_property
    def _other_side(self) -> list[int]:
        """A car may turn in and out of a place from either direction of its road."""
        roads = self.roads
        two_way = (roads.opposite != NO_EDGE) & roads.in_core[roads.opposite]
        return list(np.where(two_way, roads.opposite, np.arange(len(roads))).tolist())

    def _tasted(self, costs: _TravelTimes) -> _TravelTimes:
        taste = self.rng.uniform(1 - _TASTE_SPREAD, 1 + _TASTE_SPREAD, len(costs.edge_s))
        return _TravelTimes(costs.edge_s * taste, costs.turn_s)

    def _draw(self, odds: Floats) -> list[int]:
        return self.rng.choice(len(odds), _ENDS_PER_ORIGIN, p=odds / odds.sum()).tolist() if odds.any() else []


def _gather(roads: RoadGraph, junctions: Junctions, trips: list[_AssignedTrip]) -> DayTraffic:
    routes, *columns = zip(*trips, strict=True)
    purpose, is_local, cars_per_day = map(np.array, columns)
    start = np.cumsum([0, *map(len, routes)])
    return DayTraffic(roads, junctions, start, np.concatenate(routes), purpose, is_local, cars_per_day)


def _within_capacity(traffic: DayTraffic) -> DayTraffic:
    """Trips that the roads cannot carry at the peak go where there is room, so a usual day has no gridlock."""
    first_rows, turns = traffic.route_start[:-1], traffic.turns
    length_m = np.add.reduceat(traffic.roads.length_m[traffic.edges], first_rows)
    wanted_m = traffic.cars_per_day @ length_m
    for left in reversed(range(_THINNINGS)):
        peaks = [traffic.loads(hour) for hour in _PEAKS]
        of_edges, of_turns = np.max([p.of_edges for p in peaks], axis=0), np.max([p.of_turns for p in peaks], axis=0)
        load = np.maximum(of_edges[traffic.edges], np.append(of_turns, 0)[turns])
        excess = (np.maximum.reduceat(load, first_rows) / _HIGHEST_LOAD).clip(1)
        # In small steps, as a junction is relieved by its other approaches too. The last steps only take away.
        cars = traffic.cars_per_day / excess ** (0.6 if left else 1)
        growth = min(wanted_m / (cars @ length_m), _MOST_GROWTH) if left > 3 else 1
        traffic = replace(traffic, cars_per_day=cars * growth)
    return traffic
