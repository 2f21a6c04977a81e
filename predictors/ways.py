"""The fastest ways to and from a driver's places, worked out when first needed and then kept."""

from typing import Any

from scenarios.records import NO_EDGE, Floats
from scenarios.roads import RoadGraph, RouteTree, routes_from, routes_to


class Ways:
    """A memo of route trees on one map. A pickle holds none of them."""

    def __init__(self) -> None:
        self._to: dict[int, RouteTree] = {}
        self._lengths_from: dict[int, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Ways, ()

    def to(self, roads: RoadGraph, goal: int) -> RouteTree:
        """The ways to this edge, on either side of the street."""
        if goal not in self._to:
            self._to[goal] = routes_to(roads, [edge for edge in (goal, roads.opposite[goal]) if edge != NO_EDGE])
        return self._to[goal]

    def lengths_from(self, roads: RoadGraph, origin: int) -> Floats:
        """The length of the fastest route from `origin` to each edge, both included."""
        if origin not in self._lengths_from:
            self._lengths_from[origin] = routes_from(roads, origin).length_m + roads.length_m[origin]
        return self._lengths_from[origin]
