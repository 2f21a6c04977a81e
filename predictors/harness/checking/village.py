"""A grid of streets and a few weeks of one household's trips, to try predictors on."""

from datetime import UTC, datetime, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np

from predictors.matching import Match, Matcher, matched_trip
from scenarios.records import Fixes, Trip
from scenarios.roads import Projection, RoadClass, RoadGraph, fastest_route

_SIDE = 8
_BLOCK_M = 250.0
_SPEED_MPS = 12.0
_MONDAY = datetime(2025, 4, 7, tzinfo=UTC)
PLACES = 3, 200, 100, 30
"""The edges of a household's home, workplace, shop, and the new place of its last trip."""


class VillageTrip(NamedTuple):
    """A trip, and what the matcher believed during it."""

    trip: Trip
    match: Match


def village() -> RoadGraph:
    corners = np.array(list(product(range(_SIDE), repeat=2))) * _BLOCK_M
    start, end = np.nonzero(np.abs(corners[:, None] - corners).sum(axis=2) == _BLOCK_M)
    heading = (corners[end] - corners[start]) @ (1, 1j)
    source, onto = np.nonzero(end[:, None] == start)
    count = len(start)
    names = np.array(
        [
            f"{corners[a][int(bool(way.real))]:.0f} {'Street' if way.real else 'Avenue'}"
            for a, way in zip(start, heading, strict=True)
        ]
    )
    return RoadGraph(
        projection=Projection("+proj=tmerc +lon_0=-30 +lat_0=0 +ellps=WGS84", (0.0, 0.0)),
        sumo_id=np.arange(count).astype(str),
        street=names,
        osm_ways=np.arange(count).astype(str),
        from_junction=start.astype(np.int32),
        to_junction=end.astype(np.int32),
        length_m=np.full(count, _BLOCK_M),
        speed_mps=np.full(count, _SPEED_MPS),
        lanes=np.ones(count, np.int64),
        road_class=np.full(count, RoadClass.TERTIARY.value),
        ends_at_signal=np.zeros(count, bool),
        lane_start_m=np.zeros(count),
        lane_length_m=np.full(count, _BLOCK_M),
        shape_start=2 * np.arange(count + 1),
        shape_xy_m=np.stack([corners[start], corners[end]], axis=1).reshape(-1, 2),
        shape_offset_m=np.tile([0, _BLOCK_M], count),
        turn_start=np.searchsorted(source, np.arange(count + 1)),
        turn_edge=onto.astype(np.int32),
        turn_angle_deg=np.angle(heading[onto] / heading[source], deg=True),
    )


def household(roads: RoadGraph, driver: str, days: int, places: tuple[int, ...] = PLACES) -> list[VillageTrip]:
    """Commutes and shopping; one trip leaves the map midway, one never touches it, and the last is to a new place."""
    (home, work, shop, new), legs = places, []
    for day in range(days):
        stops = (home, work, shop, home) if day % 3 == 0 else (home, work, home)
        legs += [(day, 8 + 5 * leg, stops[leg], stops[leg + 1]) for leg in range(len(stops) - 1)]
    legs.append((days, 11, home, new))
    matcher, rng, trips = Matcher(roads, 3.0), np.random.default_rng(list(driver.encode())), []
    for number, (day, hour, origin, destination) in enumerate(legs):
        route = fastest_route(
            roads, origin, destination, roads.travel_s * np.random.default_rng(day % 2).uniform(1, 2, len(roads))
        )
        step, offset_m = np.divmod(np.arange(_BLOCK_M / 2, _BLOCK_M * (len(route) - 0.5), _SPEED_MPS), _BLOCK_M)
        xy_m = roads.position(route[step.astype(int)], offset_m) + rng.normal(0, 2, (len(step), 2))
        xy_m[{2: slice(60, 130), 5: slice(None)}.get(number, slice(0))] += 5000
        departure = _MONDAY + timedelta(days=day, hours=hour)
        fixes = Fixes(np.arange(len(xy_m), dtype=float) + departure.timestamp(), xy_m)
        match = matcher.match(fixes)
        trips.append(VillageTrip(matched_trip(driver, f"{driver}-{number}", departure, fixes, match), match))
    return trips
