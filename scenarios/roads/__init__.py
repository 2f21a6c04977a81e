"""The road graph as arrays, and routing on it."""

from scenarios.roads.graph import Projection, RoadClass, RoadGraph
from scenarios.roads.routing import RouteTree, fastest_route, routes_from, routes_to

__all__ = ["Projection", "RoadClass", "RoadGraph", "RouteTree", "fastest_route", "routes_from", "routes_to"]
