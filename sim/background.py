"""The traffic that nobody watches: what feeds each jam, and trips all over the map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenarios.city import City
from scenarios.places import Use
from scenarios.records import Edges
from scenarios.roads import RoadGraph, fastest_route
from sim.jams.jam import Jam
from sim.road import Car, Process, Road
from sim.volumes import Volumes

_UPSTREAM_M = 1200.0
_DOWNSTREAM_M = 150.0
_LEAST_ENTRY_LANE_M = 30.0
_ROUTES_PER_JAM = 24
_WARM_UP_S = 120
# Relative departures in each hour of the day: an assumed profile with two peaks.
_BY_HOUR = np.array([1, 1, 1, 1, 2, 5, 12, 22, 20, 14, 13, 15, 17, 16, 17, 21, 24, 25, 19, 13, 10, 7, 5, 2])


class Stream(NamedTuple):
    """Cars with their departure times. Those that have found no room by `end_s` never enter."""

    departures: list[tuple[int, Car]]
    end_s: int


def jam_traffic(roads: RoadGraph, volumes: Volumes, jam: Jam, per_lane_h: float, rng: np.random.Generator) -> Stream:
    """Cars at random times, which come and go by the turns that the history took."""
    routes = [_route_through(roads, volumes, jam.edge, rng) for _ in range(_ROUTES_PER_JAM)]
    first_s = max(0, jam.start_s - _WARM_UP_S)
    count = round(per_lane_h * roads.lanes[jam.edge] * (jam.end_s - first_s) / 3600)
    times_s = np.sort(rng.integers(first_s, jam.end_s, count)).tolist()
    cars = [Car(f"{jam.name}.{number}", routes[rng.integers(len(routes))]) for number in range(count)]
    return Stream(list(zip(times_s, cars, strict=True)), jam.end_s)


def city_traffic(city: City, trips: int, rng: np.random.Generator) -> Stream:
    """Fastest routes between homes and other places."""
    homes, others = (rng.choice(len(city.roads), trips, p=city.place_chances[use]) for use in (Use.HOME, Use.VISIT))
    times_s = np.sort(3600 * rng.choice(24, trips, p=_BY_HOUR / _BY_HOUR.sum()) + rng.integers(3600, size=trips))
    departures = []
    for number, (time_s, *ends) in enumerate(zip(times_s.tolist(), homes.tolist(), others.tolist(), strict=True)):
        origin, destination = ends if rng.random() < 0.5 else ends[::-1]
        departures.append((time_s, Car(f"city.{number}", fastest_route(city.roads, origin, destination))))
    return Stream(departures, 24 * 3600 if trips else 0)


def send(road: Road, stream: Stream) -> Process:
    for time_s, car in stream.departures:
        yield road.clock.timeout(time_s - road.now_s)
        road.add(car)
    yield road.clock.timeout(stream.end_s - road.now_s)
    for _, car in stream.departures:
        if road.is_pending(car.name):
            road.remove(car.name)


def _route_through(roads: RoadGraph, volumes: Volumes, edge: int, rng: np.random.Generator) -> Edges:
    before = _walk(roads, volumes, [edge], _UPSTREAM_M, rng, upstream=True)[::-1]
    return np.array(_walk(roads, volumes, before, _DOWNSTREAM_M, rng, upstream=False), np.int32)


def _walk(
    roads: RoadGraph, volumes: Volumes, begun: Sequence[int], length_m: float, rng: np.random.Generator, *,
    upstream: bool,
) -> list[int]:  # fmt: skip
    route, walked_m = list(begun), 0.0
    while walked_m < length_m or roads.lane_length_m[route[-1]] < _LEAST_ENTRY_LANE_M:
        last = route[-1]
        turns = roads.turns_into(last) if upstream else np.arange(*roads.turn_start[last : last + 2])
        others = (roads.turn_from if upstream else roads.turn_edge)[turns]
        # Squared, so that a side street is not sent more cars than it can pass on.
        odds = volumes.turns[turns] ** 2 * ~roads.turn_is_u[turns] * [other not in route for other in others.tolist()]
        if not odds.any():
            break
        route.append(int(rng.choice(others, p=odds / odds.sum())))
        walked_m += roads.length_m[route[-1]]
    return route
