"""Where main roads cross the map's edge, and how much traffic a road of each kind usually has."""

from typing import NamedTuple

import numpy as np
lazy import shapely

from scenarios.records import Bools, Edges, Floats, Ints
from scenarios.roads import RoadClass, RoadGraph, routes_from, routes_to

# Assumed cars a day in each lane of a town's roads, by `RoadClass`.
_PER_LANE_DAY = np.array([15_000, 11_000, 7500, 6000, 3000, 800, 300])
# A ramp has its motorway's class, but the traffic of a road as slow as itself.
_PER_LANE_DAY_AND_SPEED_SQUARED = 30
_RIM_SHARE = 0.12
"""Of the map's width: how far inside its outline a road may end and still count as leaving."""
_JOINING_SHARE = 0.3
"""Of the traffic of a road that only touches the rim."""
_COMPASS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_LEAST_LANE_M = 20.0


class Gateways(NamedTuple):
    """For each road across the map's edge: the edge that enters, the one that leaves, and its cars a day one way."""

    way_in: Edges
    way_out: Edges
    cars_per_day: Floats
    outside_m: Floats
    """How far the way out runs on after the last chance to turn back."""


def usual_cars_per_day(roads: RoadGraph) -> Floats:
    by_speed = _PER_LANE_DAY_AND_SPEED_SQUARED * roads.speed_mps**2
    return np.asarray(roads.lanes * np.minimum(_PER_LANE_DAY[roads.road_class], by_speed), float)


def find_gateways(roads: RoadGraph) -> Gateways:
    """Main roads that end at the map's rim. A map with none, such as one inside a ring road, gets its outermost."""
    start_xy_m, cars = roads.shape_xy_m[roads.shape_start[:-1]], usual_cars_per_day(roads)
    main, hub = roads.road_class <= RoadClass.TERTIARY, int(roads.in_core.argmax())
    onward = ~roads.turn_is_u & main[roads.turn_from] & main[roads.turn_edge]
    begins, ends = (np.bincount(side[onward], minlength=len(roads)) == 0 for side in (roads.turn_edge, roads.turn_from))
    ways_in = np.flatnonzero(main & begins & _at_rim(roads, start_xy_m) & np.isfinite(routes_to(roads, hub).cost))
    ways_out = np.flatnonzero(main & ends & _at_rim(roads, roads.end_xy_m) & np.isfinite(routes_from(roads, hub).cost))
    if not (len(ways_in) and len(ways_out)):
        usable = roads.in_core & (roads.lane_length_m >= _LEAST_LANE_M)
        largest = np.flatnonzero(usable & (roads.road_class == roads.road_class[usable].min()))
        middle_m = (start_xy_m + roads.end_xy_m)[largest] / 2
        outward_m = (middle_m - middle_m.mean(axis=0)) @ _COMPASS.T
        # Less the distance to the side, so that a straight rim is entered in its middle.
        outermost = np.unique(largest[(outward_m - np.abs(np.roll(outward_m, 1, axis=1)) / 2).argmax(axis=0)])
        back = np.where(np.isin(roads.opposite[outermost], largest), roads.opposite[outermost], outermost)
        return _gateways(roads, outermost, back, _JOINING_SHARE * cars[outermost])
    apart_m = np.hypot(*(start_xy_m[ways_in, None] - roads.end_xy_m[ways_out]).T)
    # The way back is the nearest, but a motorway is not left by the ramp or the street beside it.
    unlike = np.maximum(cars[ways_in] / cars[ways_out, None], cars[ways_out, None] / cars[ways_in])
    ways_out = ways_out[((apart_m + _LEAST_LANE_M) * unlike**2).argmin(axis=0)]
    return _gateways(roads, ways_in, ways_out, np.minimum(cars[ways_in], cars[ways_out]))


def approaches(roads: RoadGraph) -> Bools:
    """The edges by which drivers from beyond the map come to its core, and leave it."""
    gateways, hub = find_gateways(roads), int(roads.in_core.argmax())
    trees = (
        (routes_from(roads, gateways.way_in.tolist()), routes_to(roads, hub)),
        (routes_from(roads, hub), routes_to(roads, gateways.way_out.tolist())),
    )
    return np.asarray(np.any([np.isfinite(before.cost + after.cost) for before, after in trees], axis=0))


def _gateways(roads: RoadGraph, ways_in: Ints, ways_out: Ints, cars_per_day: Floats) -> Gateways:
    outside_m = routes_from(roads, np.flatnonzero(roads.in_core).tolist()).length_m[ways_out]
    return Gateways(ways_in.astype(np.int32), ways_out.astype(np.int32), cars_per_day, outside_m)


def _at_rim(roads: RoadGraph, xy_m: Floats) -> Bools:
    outline = shapely.linestrings(roads.shape_xy_m[np.repeat(roads.in_core, np.diff(roads.shape_start))]).convex_hull
    return ~np.asarray(shapely.contains_xy(outline.buffer(-_RIM_SHARE * np.sqrt(outline.area)), xy_m))
