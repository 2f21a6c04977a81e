"""Finding the spot on the roads that a scenario names by street, OSM way, SUMO edge or coordinates."""

import re
from typing import NamedTuple

import numpy as np

from scenarios.errors import InputError, suggestion
from scenarios.records import NO_EDGE, Bools, Edges, Floats
from scenarios.roads import RoadGraph
from scenarios.settings.spots import JamPlace
from scenarios.sites.gateways import usual_cars_per_day

_NEAR_M = 60.0
_COMPASS_DEG = {"north": 0.0, "east": 90.0, "south": 180.0, "west": 270.0}
_HEADING_SLACK_DEG = 60.0
_MOST_SUGGESTED = 5


class Spot(NamedTuple):
    """A point on an edge."""

    edge: int
    offset_m: float


def find_spot(roads: RoadGraph, place: JamPlace, *preferred: Bools, either_way: bool = False) -> Spot:
    """A point means the road under it. A name alone means the edge nearest the street's middle.

    That is among the first of the `preferred` sets of edges that the street has.
    """
    named = named_edges(roads, place)
    has_point = place.lon is not None and place.lat is not None
    if place.lon is not None and place.lat is not None:
        point_m = roads.projection.to_finite_xy(place.lon, place.lat)
    else:
        point_m = np.average(roads.end_xy_m[named], axis=0, weights=roads.length_m[named])
    edges = np.flatnonzero(named).astype(np.int32)
    offset_m, distance_m = _nearest_points(roads, edges, point_m)
    fitting = distance_m <= (_NEAR_M if has_point else np.inf)
    if not fitting.any():
        raise InputError(
            f"lon {place.lon}, lat {place.lat} is off the network: {distance_m.min():,.0f} m from the nearest such "
            f"road. Give a point within {_NEAR_M:.0f} m of one, and check that lon and lat are not swapped."
        )
    if place.direction is not None:
        fitting &= _heads(roads, edges, offset_m, place.direction)
        if not fitting.any():
            raise InputError(f"the road there does not lead {place.direction}. Give the way that its cars are heading.")
    if not has_point:
        fitting = next(filter(np.any, (fitting & among[edges] for among in preferred)), fitting)
    best = int(np.where(fitting, distance_m, np.inf).argmin())
    edge, opposite = int(edges[best]), roads.opposite[edges[best]]
    if place.direction is None and not either_way and opposite != NO_EDGE and named[opposite]:
        raise InputError(
            f'{road_name(roads, edge)} is two-way there. Say which way the cars head, as in direction = "north".'
        )
    return Spot(edge, float(offset_m[best]))


def require_in_core(roads: RoadGraph, edge: int) -> None:
    if not roads.in_core[edge]:
        raise InputError(
            f"cars cannot both reach and leave {road_name(roads, edge)} there. Choose a road further inside the map."
        )


def way_back(roads: RoadGraph, spot: Spot) -> int:
    """The road's other direction, which may be a carriageway of its own, or `NO_EDGE`."""
    edge, offset_m = spot
    if roads.opposite[edge] != NO_EDGE or not roads.street[edge]:
        return int(roads.opposite[edge])
    back_deg = float(_heading_deg(roads, np.array([edge], np.int32), np.array([offset_m]))[0]) + 180
    edges = np.flatnonzero(roads.street == roads.street[edge]).astype(np.int32)
    along_m, distance_m = _nearest_points(roads, edges, roads.position(edge, offset_m))
    fitting = (distance_m <= _NEAR_M) & _heads(roads, edges, along_m, back_deg)
    return int(edges[fitting][distance_m[fitting].argmin()]) if fitting.any() else NO_EDGE


def road_name(roads: RoadGraph, edge: int) -> str:
    return f"'{roads.street[edge] or roads.sumo_id[edge]}'"


def named_edges(roads: RoadGraph, place: JamPlace) -> Bools:
    named = np.ones(len(roads), bool)
    if place.street is not None:
        wanted = place.street.strip().casefold()
        named &= np.array([street.casefold() == wanted for street in roads.street.tolist()])
        if not named.any():
            raise InputError(f"the map has no street '{place.street}'.{street_suggestion(roads, place.street)}")
    if place.way is not None:
        named &= np.array([str(place.way) in ways.split() for ways in roads.osm_ways.tolist()])
    if place.edge is not None:
        named &= roads.sumo_id == place.edge
    if not named.any():
        given = place.model_dump(include={"street", "way", "edge"}, exclude_none=True)
        raise InputError(f"no road for cars on the map fits {given}. Check the id, or give lon and lat.")
    return named


def street_suggestion(roads: RoadGraph, part: str) -> str:
    """The streets whose names hold the words, the busiest first, or else the one that is spelt most alike."""
    streets, number = np.unique(roads.street, return_inverse=True)
    driven_m = np.bincount(number, usual_cars_per_day(roads) * roads.length_m)
    busiest = [street for street in streets[np.argsort(-driven_m, kind="stable")].tolist() if street]
    words = re.findall(r"\w+", part.casefold())
    holding = [street for street in busiest if words and all(word in street.casefold() for word in words)]
    if not holding:
        return suggestion(part, busiest)
    first, *others = (f"'{street}'" for street in holding[:_MOST_SUGGESTED])
    return f" Did you mean {first}?" + (f" Less busy: {', '.join(others)}." if others else "")


def _nearest_points(roads: RoadGraph, edges: Edges, point_m: Floats) -> tuple[Floats, Floats]:
    """Along each edge, and how far from the point."""
    offset_m = roads.offsets_along(edges, np.tile(point_m, (len(edges), 1)))
    return offset_m, np.hypot(*(roads.position(edges, offset_m) - point_m).T)


def _heading_deg(roads: RoadGraph, edges: Edges, offset_m: Floats) -> Floats:
    east_m, north_m = (roads.position(edges, offset_m + 40) - roads.position(edges, offset_m - 40)).T
    return np.asarray(np.degrees(np.arctan2(east_m, north_m)))


def _heads(roads: RoadGraph, edges: Edges, offset_m: Floats, direction: str | float) -> Bools:
    wanted_deg = _COMPASS_DEG[direction] if isinstance(direction, str) else direction
    off_deg = (_heading_deg(roads, edges, offset_m) - wanted_deg + 180) % 360 - 180
    return np.asarray(np.abs(off_deg) <= _HEADING_SLACK_DEG)
