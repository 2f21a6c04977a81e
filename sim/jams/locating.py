"""Finding the edge of a jam that the scenario places by street, OSM way, SUMO edge or coordinates."""

import numpy as np

from scenarios.errors import InputError, suggestion
from scenarios.records import Bools, Floats
from scenarios.roads import RoadGraph
from scenarios.settings import JamSettings, PlacedJam
from sim.jams.jam import RUN_OUT_M, Jam, can_hold_jam, run_in_m

_NEAR_M = 60.0
_COMPASS_DEG = {"north": 0.0, "east": 90.0, "south": 180.0, "west": 270.0}
_HEADING_SLACK_DEG = 60.0


def locate_jams(roads: RoadGraph, settings: JamSettings, run: str) -> list[Jam]:
    jams = []
    for number, placed in enumerate(settings.placed):
        try:
            edge, lane_m = _locate(roads, placed)
        except InputError as error:
            raise InputError(f"jams.placed[{number}]: {error}") from None
        start_s = placed.start.hour * 3600 + placed.start.minute * 60 + placed.start.second
        severity = 1.0 if placed.kind == "full_closure" else placed.severity or settings.severity
        end_s = start_s + round(placed.duration_s)
        jams.append(Jam(f"{run}-j{number:02d}", placed.kind, edge, lane_m, start_s, end_s, severity))
    return jams


def _locate(roads: RoadGraph, placed: PlacedJam) -> tuple[int, float]:
    named = _named_edges(roads, placed)
    if placed.lon is not None and placed.lat is not None:
        point_m = roads.projection.to_xy(placed.lon, placed.lat)
    else:
        point_m = np.average(roads.end_xy_m[named], axis=0, weights=roads.length_m[named])
    edges = np.flatnonzero(named).astype(np.int32)
    offset_m = roads.offsets_along(edges, np.tile(np.nan_to_num(point_m, posinf=1e9), (len(edges), 1)))
    distance_m = np.hypot(*(roads.position(edges, offset_m) - point_m).T)
    if placed.lon is not None and not distance_m.min() <= _NEAR_M:
        raise InputError(
            f"lon {placed.lon}, lat {placed.lat} is {distance_m.min():,.0f} m from the nearest such road. "
            f"Give a point within {_NEAR_M:.0f} m of it, and check that lon and lat are not swapped."
        )
    fitting = distance_m <= (_NEAR_M if placed.lon is not None else np.inf)
    if placed.direction is not None:
        fitting &= _heads(roads, edges, offset_m, placed.direction)
        if not fitting.any():
            raise InputError(
                f"the road there does not lead {placed.direction}. Give the way that its cars are heading."
            )
    # A point means the road under it. A name alone means the middle of the street, or as near as will do.
    if placed.lon is None and (holding := fitting & _holds(roads, placed)[edges]).any():
        fitting = holding
    best = int(np.where(fitting, distance_m, np.inf).argmin())
    edge = int(edges[best])
    _check(roads, placed, edge, named)
    limits_m = run_in_m(roads)[edge], roads.lane_length_m[edge] - RUN_OUT_M
    return edge, float(np.clip(offset_m[best] - roads.lane_start_m[edge], *limits_m))


def _named_edges(roads: RoadGraph, placed: PlacedJam) -> Bools:
    named = np.ones(len(roads), bool)
    if placed.street is not None:
        named &= np.array([street.casefold() == placed.street.strip().casefold() for street in roads.street.tolist()])
        if not named.any():
            raise InputError(
                f"the map has no street '{placed.street}'.{suggestion(placed.street, roads.street.tolist())}"
            )
    if placed.way is not None:
        named &= np.array([str(placed.way) in ways.split() for ways in roads.osm_ways.tolist()])
    if placed.edge is not None:
        named &= roads.sumo_id == placed.edge
    if not named.any():
        given = placed.model_dump(include={"street", "way", "edge"}, exclude_none=True)
        raise InputError(f"no road for cars on the map fits {given}. Check the id, or give lon and lat.")
    return named


def _heads(roads: RoadGraph, edges: np.ndarray, offset_m: Floats, direction: str | float) -> Bools:
    wanted_deg = _COMPASS_DEG[direction] if isinstance(direction, str) else direction
    east_m, north_m = (roads.position(edges, offset_m + 20) - roads.position(edges, offset_m - 20)).T
    off_deg = (np.degrees(np.arctan2(east_m, north_m)) - wanted_deg + 180) % 360 - 180
    return np.asarray(np.abs(off_deg) <= _HEADING_SLACK_DEG)


def _holds(roads: RoadGraph, placed: PlacedJam) -> Bools:
    return can_hold_jam(roads) & (roads.lanes > (placed.kind == "lane_closure"))


def _check(roads: RoadGraph, placed: PlacedJam, edge: int, named: Bools) -> None:
    road = f"'{roads.street[edge] or roads.sumo_id[edge]}'"
    if not roads.in_core[edge]:
        raise InputError(f"cars cannot both reach and leave {road} there. Choose a road further inside the map.")
    if placed.direction is None and roads.opposite[edge] >= 0 and named[roads.opposite[edge]]:
        raise InputError(f'{road} is two-way there. Say which way the jammed cars head, such as direction = "north".')
    if not can_hold_jam(roads)[edge]:
        raise InputError(
            f"that edge of {road} is {roads.lane_length_m[edge]:.0f} m long, and cars need "
            f"{run_in_m(roads)[edge] + RUN_OUT_M:.0f} m to stop. Choose a point on a longer block."
        )
    if not _holds(roads, placed)[edge]:
        raise InputError(f"{road} has one lane there, so closing it is a full_closure. Change the kind or the place.")
