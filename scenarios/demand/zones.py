"""Where the trips of a matrix begin and end."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree as ET

import numpy as np

from scenarios.demand.sumo_data import number_in
from scenarios.errors import InputError, suggestion
from scenarios.records import Bools, Floats
from scenarios.roads import RoadClass, RoadGraph, routes_from, routes_to
from scenarios.sites.spots import street_suggestion
from scenarios.traces.cells import is_number

_AROUND_POINT_M = 250.0
_FARTHEST_POINT_M = 1000.0


class Zone(NamedTuple):
    """Edges with their weights."""

    name: str
    sources: tuple[tuple[int, float], ...]
    sinks: tuple[tuple[int, float], ...]


class Zones:
    """Finds zones by name or by point."""

    def __init__(self, roads: RoadGraph, districts: Iterable[ET.Element]) -> None:
        self._roads = roads
        self._districts = {district.get("id", ""): district for district in districts}
        self._streets = np.array([street.casefold() for street in roads.street.tolist()])
        hub = int(roads.in_core.argmax())
        self._leads_in, self._is_reached = (np.isfinite(tree(roads, hub).cost) for tree in (routes_to, routes_from))
        self._found: dict[str, Zone] = {}

    def named(self, name: str) -> Zone:
        """A SUMO <taz>, else an edge, else all of a street."""
        if name not in self._found:
            roads = self._roads
            if name in self._districts:
                weights = [self._weights(self._districts[name], tag) for tag in ("tazSource", "tazSink")]
            elif (edges := roads.sumo_id == name).any() or (name and (edges := self._streets == name.casefold()).any()):
                weights = [edges * roads.length_m] * 2
            else:
                near = suggestion(name, self._districts) or street_suggestion(roads, name)
                raise InputError(
                    f"'{name}' is no zone, edge or street of the map.{near} If it is a zone, list SUMO's file of "
                    'zones too, as in od = ["matrix.csv", "zones.taz.xml"].'
                )
            self._found[name] = self._zone(name, *weights)
        return self._found[name]

    def around(self, *lon_lat: str) -> Zone:
        """The streets near a point, or else the nearest road."""
        degrees = [text.replace(",", ".").replace("\N{MINUS SIGN}", "-") for text in lon_lat]
        if (name := " ".join(degrees)) not in self._found:
            if not all(map(is_number, degrees)):
                raise InputError(f"'{name}' is no longitude and latitude. Write plain decimals, such as -83.7430.")
            roads, (edges, _, points) = self._roads, self._roads.samples
            distance_m = np.hypot(*(points.data - roads.projection.to_finite_xy(*map(float, degrees))).T)
            if (nearest_m := distance_m.min()) > _FARTHEST_POINT_M:
                raise InputError(
                    f"the point {name} is {nearest_m:,.0f} m from the nearest road. Give a point on the map, and "
                    "check that lon and lat are not swapped."
                )
            near = (distance_m <= _AROUND_POINT_M) & (roads.road_class[edges] > RoadClass.TRUNK)
            weights = np.bincount(edges[near if near.any() else distance_m <= nearest_m + 60], minlength=len(roads))
            self._found[name] = self._zone(name, weights.astype(float), weights.astype(float))
        return self._found[name]

    def _weights(self, district: ET.Element, tag: str) -> Floats:
        given = dict.fromkeys(district.get("edges", "").split(), 1.0)
        given |= {one.get("id", ""): number_in(one, ["weight"]) for one in district.iter(tag)}
        weights = np.zeros(len(self._roads))
        for name in given.keys() & self._roads.edge_of.keys():
            weights[self._roads.edge_of[name]] = given[name]
        return weights

    def _zone(self, name: str, sources: Floats, sinks: Floats) -> Zone:
        return Zone(name, _usable(sources, self._leads_in), _usable(sinks, self._is_reached))


def _usable(weights: Floats, joined: Bools) -> tuple[tuple[int, float], ...]:
    """Without the edges that are cut off from the map, if there are others."""
    edges = np.flatnonzero(weights * joined if (weights * joined).any() else weights)
    return tuple(zip(edges.tolist(), weights[edges].tolist(), strict=True))
