"""A named driver's commute, found on the roads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents.plans import Place
from scenarios.errors import InputError, blaming
from scenarios.records import NO_EDGE
from scenarios.roads import RoadGraph
from scenarios.settings.drivers import DriverSettings, NamedDriver, Via
from scenarios.settings.spots import JamPlace, seconds_of
from scenarios.sites.spots import Spot, find_spot, require_in_core, road_name, way_back

_LEAST_LANE_M = 20.0

Sides = tuple[int, ...]
"""The directions of a road, of which any will do."""


class Waypoint(NamedTuple):
    """A road on the way to work, and on the way back unless it is one-way."""

    there: Sides
    back: Sides
    share: float | None


@dataclass(frozen=True)
class Commute:
    """Times are hours of the day."""

    name: str
    home: Place
    work: Place
    leaves_h: float
    returns_h: float
    via: tuple[Waypoint, ...]

    def waypoints(self, rng: np.random.Generator, *, to_work: bool) -> tuple[Sides, ...]:
        """For one trip: all that have no share, and at most one of the others."""
        luck, passed = rng.random(), []
        for point in self.via:
            if point.share is None or 0 <= luck < point.share:
                passed.append(point.there if to_work else point.back)
            luck -= point.share or 0
        return tuple(filter(None, passed if to_work else reversed(passed)))


def find_commutes(roads: RoadGraph, settings: DriverSettings) -> list[Commute]:
    return [_commute(roads, driver, f"drivers.named[{number}]") for number, driver in enumerate(settings.named)]


def _commute(roads: RoadGraph, driver: NamedDriver, key: str) -> Commute:
    home, work = _place(roads, driver.home, f"{key}.home"), _place(roads, driver.work, f"{key}.work")
    if work.edge in (home.edge, roads.opposite[home.edge]):
        raise InputError(
            f"{key}: home and work are on one block of {road_name(roads, home.edge)}, so there is no trip between "
            "them. A street's name alone means its middle: add lon and lat."
        )
    via = tuple(_waypoint(roads, place, f"{key}.via[{number}]") for number, place in enumerate(driver.via))
    return Commute(driver.name, home, work, seconds_of(driver.leaves) / 3600, seconds_of(driver.returns) / 3600, via)


def _place(roads: RoadGraph, place: JamPlace, key: str) -> Place:
    edge, offset_m = _spot(roads, place, key)
    return Place(edge, float(np.clip(roads.lane_m_of(edge, offset_m) / roads.lane_length_m[edge], 0.1, 0.9)))


def _waypoint(roads: RoadGraph, place: Via, key: str) -> Waypoint:
    spot = _spot(roads, place, key)
    other = way_back(roads, spot)
    back = (other,) if other != NO_EDGE and roads.in_core[other] else ()
    if back and place.direction is None and place.edge is None:
        return Waypoint((spot.edge, *back), (spot.edge, *back), place.share)
    return Waypoint((spot.edge,), back, place.share)


def _spot(roads: RoadGraph, place: JamPlace, key: str) -> Spot:
    with blaming(key):
        roomy = roads.in_core & (roads.lane_length_m >= _LEAST_LANE_M)
        spot = find_spot(roads, place, roomy, roads.in_core, either_way=True)
        require_in_core(roads, spot.edge)
    return spot
