"""What a driver sets out to do."""

from dataclasses import dataclass
from typing import NamedTuple

from scenarios.records import NO_EDGE, Edges


class Place(NamedTuple):
    """A spot by the road, as a share of the way along an edge's lanes."""

    edge: int
    share: float
    way_in: int = NO_EDGE
    """For a place beyond the map, the edge by which cars come back from it. They leave by `edge`."""

    @property
    def is_beyond(self) -> bool:
        return self.way_in != NO_EDGE


@dataclass(frozen=True, slots=True)
class PlannedTrip:
    """One trip of a driver's day. It starts at the place where the one before ended, and not before that has."""

    driver: str
    name: str
    day: int
    depart_s: int
    """On the day's clock, which starts at local midnight."""
    route: Edges
    start_lane_m: float | None
    """None for a trip from beyond the map, which enters at speed."""
    end_lane_m: float
    speed_factor: float
