"""What a driver sets out to do."""

from dataclasses import dataclass
from typing import NamedTuple

from scenarios.records import Edges


class Place(NamedTuple):
    """A spot by the road, as a share of the way along an edge's lanes."""

    edge: int
    share: float


@dataclass(frozen=True, slots=True)
class PlannedTrip:
    """One trip of a driver's day. It starts where the one before ended, and not before that has."""

    driver: str
    name: str
    day: int
    depart_s: int
    """On the day's clock, which starts at local midnight."""
    route: Edges
    start_lane_m: float
    end_lane_m: float
    speed_factor: float
