"""Where on the roads a jam can stand."""

from typing import NamedTuple

import numpy as np

from scenarios.errors import InputError, blaming
from scenarios.records import Bools, Floats
from scenarios.roads import RoadGraph, routes_from
from scenarios.settings.jams import JamKind, JamSettings, PlacedJam
from scenarios.sites.gateways import approaches
from scenarios.sites.spots import find_spot, require_in_core, road_name

BRAKING_MPS2 = 4.5
RUN_OUT_M = 15.0
"""Room after a jam for cars to get back into the lane of their turn."""
_FASTEST_SPEED_FACTOR = 1.25
_CUT_OFF_SHARE = 0.1


class Site(NamedTuple):
    """Where a placed jam stands, and what it is on that road."""

    edge: int
    lane_m: float
    kind: JamKind


def run_in_m(roads: RoadGraph) -> Floats:
    """How far into each edge a jam must lie for every car to stop before it."""
    speed_mps = roads.speed_mps * _FASTEST_SPEED_FACTOR
    return speed_mps + speed_mps**2 / (2 * BRAKING_MPS2)


def can_hold_jam(roads: RoadGraph, *, with_approaches: bool = False) -> Bools:
    """The approaches are the ways between the gateways and the roads that cars can both reach and leave."""
    driven = roads.in_core | approaches(roads) if with_approaches else roads.in_core
    return driven & (roads.lane_length_m >= run_in_m(roads) + RUN_OUT_M)


def placed_sites(roads: RoadGraph, settings: JamSettings) -> list[Site]:
    sites: list[Site] = []
    for number, jam in enumerate(settings.placed):
        with blaming(f"jams.placed[{number}]"):
            site = _locate(roads, jam)
            for taken, other in zip(sites, settings.placed, strict=False):
                if taken.edge == site.edge and jam.overlaps(other):
                    raise InputError("an earlier jam is on the same edge at that time. Keep one.")
        sites.append(site)
    return sites


def _locate(roads: RoadGraph, placed: PlacedJam) -> Site:
    shut = placed.lanes or int(placed.kind == "lane_closure")
    fitting = roads.lanes == shut if shut and placed.is_full_closure else roads.lanes > shut
    inner, anywhere = can_hold_jam(roads), can_hold_jam(roads, with_approaches=True)
    edge, offset_m = find_spot(roads, placed, inner & fitting, anywhere & fitting, inner, anywhere)
    road, least_m = road_name(roads, edge), run_in_m(roads)[edge]
    if not anywhere[edge]:
        if not approaches(roads)[edge]:
            require_in_core(roads, edge)
        raise InputError(
            f"that edge of {road} is too short: it is {roads.lane_length_m[edge]:.0f} m long, and cars need "
            f"{least_m + RUN_OUT_M:.0f} m to stop. Choose a point on a longer block."
        )
    kind = _kind(placed, shut, int(roads.lanes[edge]), road)
    if kind == "full_closure" and (share := _cut_off_share(roads, edge)) > _CUT_OFF_SHARE:
        raise InputError(
            f"closing {road} there cuts off {share:.0%} of the map: it is the only bridge or way through, so a warned "
            'driver has no way round. Choose another road, or make it kind = "slowdown".'
        )
    lane_m = np.clip(roads.lane_m_of(edge, offset_m), least_m, roads.lane_length_m[edge] - RUN_OUT_M)
    return Site(edge, float(lane_m), kind)


def _kind(placed: PlacedJam, shut: int, lanes: int, road: str) -> JamKind:
    if not shut:
        return placed.kind or "full_closure"
    has = f"{road} has {'one lane' if lanes == 1 else f'{lanes} lanes'} there"
    if shut > lanes:
        raise InputError(f"{has} in that direction, so {shut} cannot be shut. Lower lanes, or change the place.")
    if shut == lanes and (placed.kind == "lane_closure" or placed.severity not in (None, 1)):
        raise InputError(
            f"{has}, so closing {'it' if lanes == 1 else 'them'} is a full_closure, whose severity is 1. "
            "Change the kind or the place."
        )
    if shut < lanes and placed.kind == "full_closure":
        raise InputError(f"{has}, and a full_closure shuts them all. Leave out lanes or kind.")
    return "full_closure" if shut == lanes else "lane_closure"


def _cut_off_share(roads: RoadGraph, edge: int) -> float:
    """The share of the roads on the smaller side of an edge, if no other way leads across."""
    closed_s = roads.travel_s.copy()
    closed_s[edge] = np.inf
    before = roads.turn_from[roads.turns_into(edge)].tolist()
    reached = np.isfinite(routes_from(roads, before, closed_s).cost)
    share = roads.length_m[reached & roads.in_core].sum() / roads.length_m[roads.in_core].sum()
    return float(min(share, 1 - share))
