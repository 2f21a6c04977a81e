"""A set flow of cars through a jam, which a scenario may ask for in place of the city's."""

from typing import NamedTuple

import numpy as np

from scenarios.records import Edges
from sim.jams.jam import Jam
from sim.road import Car, Process, Road
from sim.traffic.day import DayTraffic
from sim.traffic.inflow import LEAST_ENTRY_LANE_M, WARM_UP_S, run_out

_UPSTREAM_M = 1200.0
_LONGEST_CLEARING_S = 2 * 3600


class Stream(NamedTuple):
    """Cars with their departure times. None of the city's cars takes the edge `fed`."""

    departures: list[tuple[int, Car]]
    fed: int | None = None


def jam_traffic(traffic: DayTraffic, jam: Jam, per_lane_h: float, rng: np.random.Generator) -> Stream:
    """Cars at random times while the jam lasts, which come and go as the city's do."""
    first_s = max(0, jam.start_s - WARM_UP_S)
    count = round(per_lane_h * traffic.roads.lanes[jam.edge] * (jam.end_s - first_s) / 3600)
    times_s = np.sort(rng.integers(first_s, jam.end_s, count)).tolist()
    routes = [np.array([jam.edge], np.int32)] * count
    if len(rows := traffic.rows_on(jam.edge)):
        odds = traffic.cars_per_day[traffic.route_of[rows]]
        routes = [_route_through(traffic, row) for row in rng.choice(rows, count, p=odds / odds.sum()).tolist()]
    cars = [Car(f"{jam.name}.fed{number}", route) for number, route in enumerate(routes)]
    return Stream(list(zip(times_s, cars, strict=True)), jam.edge)


def send(road: Road, stream: Stream) -> Process:
    leaving = {}
    for time_s, car in stream.departures:
        yield road.clock.timeout(time_s - road.now_s)
        leaving[car.name] = road.add(car)
    yield from road.clear(leaving, _LONGEST_CLEARING_S)


def _route_through(traffic: DayTraffic, row: int) -> Edges:
    roads, number = traffic.roads, traffic.route_of[row]
    route, step = traffic.route(number), row - traffic.route_start[number]
    back_m = roads.length_m[route[:step]][::-1].cumsum()[::-1]
    far_enough = np.flatnonzero((back_m >= _UPSTREAM_M) & (roads.lane_length_m[route[:step]] >= LEAST_ENTRY_LANE_M))
    return route[far_enough.max(initial=0) : run_out(roads, route, step + 1)]
