"""Whether traces lie on a map's roads, and the likely cause if they do not."""

import numpy as np

from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.traces.records import Traces

_SAMPLE = 3000
_ON_MAP_M = 1000.0
_LEAST_SHARE = 0.1
_CLEARLY_NEARER = 0.7
_CHINA = Box(72.0, 0.8, 137.9, 55.9)
_CHANCE_SHIFTS_M = np.array([[170, 230], [-230, 170], [-170, -230], [230, -170]])


def check_placement(traces: Traces, roads: RoadGraph) -> None:
    """Raise an `InputError` if the traces do not belong on this map as they are."""
    rows = np.unique(np.linspace(0, len(traces.lon) - 1, _SAMPLE).astype(int))
    lon, lat = traces.lon[rows], traces.lat[rows]
    inside = _to_road_m(roads, roads.projection.to_finite_xy(lon, lat)) < _ON_MAP_M
    if inside.mean() < _LEAST_SHARE:
        raise InputError(_why_off_the_map(roads, lon, lat, float(inside.mean())))
    lon, lat = lon[inside], lat[inside]
    xy_m = roads.projection.to_finite_xy(lon, lat)
    typical_m = np.median(_to_road_m(roads, xy_m))
    if _CHINA.holds(lon.mean(), lat.mean()):
        east_deg, north_deg = gcj02_shift_deg(lon, lat)
        for sign, shifted, other in ((-1, "traces are", "map"), (1, "map is", "traces")):
            moved_m = roads.projection.to_finite_xy(lon + sign * east_deg, lat + sign * north_deg)
            if (mended_m := np.median(_to_road_m(roads, moved_m))) < _CLEARLY_NEARER * typical_m and typical_m > 15:
                raise InputError(
                    f"The {shifted} probably in GCJ-02, as from a Chinese map service, and the {other} in WGS-84: "
                    f"fixes are typically {typical_m:.0f} m from a road, and {mended_m:.0f} m once that shift is "
                    "undone. Convert the coordinates to WGS-84."
                )
    by_chance_m = np.median(_to_road_m(roads, (xy_m + _CHANCE_SHIFTS_M[:, None]).reshape(-1, 2)))
    if typical_m > max(25, _CLEARLY_NEARER * by_chance_m):
        raise InputError(
            f"The traces do not follow the map's roads: fixes are typically {typical_m:.0f} m from one, and random "
            f"points {by_chance_m:.0f} m. They may be shifted (BD-09 or another datum), rounded, or not from cars. "
            "Give WGS-84 degrees with five decimals or more."
        )


def gcj02_shift_deg(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    """How far east and north GCJ-02 moves a point, by the publicly known series and to within a few metres."""
    x, y = lon - 105, lat - 35

    def waves(along: Floats, *periods_and_heights: tuple[float, float]) -> Floats:
        period, height_m = np.transpose(periods_and_heights)
        return np.asarray(2 / 3 * np.sin(2 * np.pi * along[:, None] / period) @ height_m)

    both_m = 0.1 * x * y + waves(x, (1 / 3, 20), (1, 20))
    east_m = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * np.sqrt(np.abs(x)) + waves(x, (2, 20), (6, 40), (24, 150), (60, 300))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y**2 + 0.2 * np.sqrt(np.abs(x))
    north_m += waves(y, (2, 20), (6, 40), (24, 160), (60, 320))
    return (east_m + both_m) / (111_450 * np.cos(np.radians(lat))), (north_m + both_m) / 111_000


def _to_road_m(roads: RoadGraph, xy_m: Floats) -> Floats:
    far_m = 2 * _ON_MAP_M
    distance_m, _ = roads.samples[2].query(xy_m, distance_upper_bound=far_m)
    return np.asarray(np.minimum(distance_m, far_m))


def _why_off_the_map(roads: RoadGraph, lon: Floats, lat: Floats, share: float) -> str:
    slips = {
        "latitude and longitude are swapped. Swap them back": (lat, lon),
        "the longitudes have the wrong sign. West is negative": (-lon, lat),
        "the latitudes have the wrong sign. South is negative": (lon, -lat),
        "both coordinates have the wrong sign. West and south are negative": (-lon, -lat),
    }
    for cause, mended in slips.items():
        on_map = _to_road_m(roads, roads.projection.to_finite_xy(*mended)) < _ON_MAP_M
        if on_map.mean() > max(_LEAST_SHARE, 2 * share):
            return f"The traces lie off the map, because {cause}."
    map_lon, map_lat = roads.projection.to_lonlat(roads.end_xy_m.mean(axis=0))
    return (
        f"The traces lie off the map: {share:.0%} of their fixes are near its roads. They are around latitude "
        f"{np.median(lat):.3f}, longitude {np.median(lon):.3f}, and the map around {map_lat:.3f}, {map_lon:.3f}. "
        "Give a map of their area with --osm or --scenario."
    )
