"""A driver's past trips, seen as moves between places."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from predictors.routes.places import NOWHERE, Places
from predictors.routes.trails import Trails
from scenarios.records import NO_EDGE, Bools, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled


@dataclass(frozen=True)
class History:
    """What a destination model learns from. `origins` and `destinations` hold each trip's places, or `NOWHERE`."""

    roads: RoadGraph
    trips: Sequence[Trip]
    places: Places
    origins: Ints
    destinations: Ints
    trails: Trails
    seed: int

    @property
    def size(self) -> int:
        """The length of a table with an entry for each place and a last one for `NOWHERE`."""
        return len(self.places) + 1

    def began_at(self, origin: int) -> Bools:
        """Which trips did. Two that began at no place do not share an origin."""
        return np.asarray((self.origins == origin) & (origin != NOWHERE))

    @cached_property
    def arrival_edges(self) -> list[int]:
        """For each place, the edge on which most trips to it ended, or else the nearest."""
        edges: Ints = _commonest(self.destinations, self.trails.last_edge, len(self.places))
        if (unvisited := edges == NO_EDGE).any():
            edges[unvisited] = self.roads.nearest_edges(self.places.xy_m[unvisited])[0]
        return list(edges.tolist())


@compiled()
def _commonest(place_of: Ints, edge_of: Ints, places: int) -> Ints:
    edges, most = np.full(places, NO_EDGE), np.zeros(places, np.int64)
    for trip, place in enumerate(place_of):
        if place >= 0 and edge_of[trip] not in (NO_EDGE, edges[place]):
            count = 0
            for other in range(trip, len(place_of)):
                count += place_of[other] == place and edge_of[other] == edge_of[trip]
            if count > most[place]:
                edges[place], most[place] = edge_of[trip], count
    return edges
