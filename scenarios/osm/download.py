"""Fetching a map from OpenStreetMap through OSMnx. The only module that uses the network."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path
from typing import Any

lazy import osmnx
lazy import shapely
lazy from osmnx import settings
lazy from osmnx._overpass import _overpass_request
lazy from shapely import Geometry, Polygon

from scenarios.area import MAX_AREA_KM2, Box
from scenarios.errors import InputError
from scenarios.osm.elements import Elements, Node, Relation, Way
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.runtime.cache import DOWNLOADS, cached_folder, digest, entry

_FILE = "map.osm.pbf"
_PLACE_FILE = "place.txt"
_BUSY = (429, 504)
_MOST_REFUSALS_IN_A_ROW = 4


def downloaded_map(area: Box | str) -> Path:
    """The map of a box or a named place. It is fetched once, and then kept in the cache."""
    return cached_folder(entry(DOWNLOADS, digest(area)), lambda draft: _download(area, draft)) / _FILE


def downloaded_place(place: str) -> str | None:
    """The full name and the size of what the search for a place found. Version 0.1.0 did not keep them."""
    file = downloaded_map(place).with_name(_PLACE_FILE)
    return file.read_text("utf-8") if file.exists() else None


def _download(area: Box | str, folder: Path) -> None:
    elements = Elements()
    with _explained_failure(area):
        if isinstance(area, Box):
            outline = shapely.box(*area)
        else:
            with _one_request():
                found = osmnx.geocode_to_gdf(area)
            outline, name = shapely.make_valid(found.geometry[0]), found.iloc[0].get("display_name", area)
            area_km2 = sum(map(_area_km2, shapely.get_parts(outline)))
            if area_km2 > MAX_AREA_KM2:
                raise InputError(
                    f"'{area}' was found as {name}, which covers {area_km2:,.0f} km², and the limit is "
                    f"{MAX_AREA_KM2:,}. Give a more exact name, or a box instead."
                )
            (folder / _PLACE_FILE).write_text(f"{name}, of {area_km2:,.0f} km²", "utf-8")
        for part in _parts(outline, osmnx.settings.max_query_area_size / 1e6):
            for element in _ask_overpass(_query(part, int(osmnx.settings.requests_timeout))):
                _add(elements, element)
        if not elements.ways:
            raise ValueError("the server knows no roads there")
    elements.write(folder / _FILE)


def _area_km2(polygon: Polygon) -> float:
    return float(polygon.area / polygon.envelope.area * Box(*polygon.bounds).area_km2) if polygon.area else 0.0


def _parts(outline: Geometry, most_km2: float) -> Iterator[Polygon]:
    """Polygons small enough to ask for. OSMnx would take their convex hull, and so all that lies up to an exclave."""
    for part in shapely.get_parts(outline):
        if part.geom_type == "Polygon" and _area_km2(part) <= most_km2:
            yield part
        elif part.area:
            west, south, east, north = part.bounds
            lon, lat = (west + east) / 2, (south + north) / 2
            for x, y in product((west, east), (south, north)):
                yield from _parts(part & shapely.box(x, y, lon, lat), most_km2)


def _ask_overpass(query: str) -> list[dict[str, Any]]:
    # OSMnx's graphs lose turn restrictions and reverse oneway=-1, so only its transport is used, which keeps to the
    # server's rate limit. That has no public name, hence the pinned version.
    with _one_request():
        reply = _overpass_request(OrderedDict(data=query))
    if "elements" not in reply or "error" in reply.get("remark", ""):
        raise ValueError(reply.get("remark", reply))
    return list(reply["elements"])


@contextmanager
def _one_request() -> Iterator[None]:
    """Left alone, OSMnx asks a busy server without end, and so too the status page of one that has no rate limit."""
    refusals = count(1)

    def bound_the_waiting(response: Any, **_: object) -> None:
        settings.overpass_rate_limit = False
        if response.status_code in _BUSY and next(refusals) >= _MOST_REFUSALS_IN_A_ROW:
            response.close()
            raise ValueError("the server is too busy; try again later")

    kept = settings.use_cache, settings.overpass_rate_limit, settings.requests_kwargs
    settings.use_cache = False  # it would keep a second copy in ./cache
    settings.requests_kwargs = settings.requests_kwargs | {"hooks": {"response": bound_the_waiting}}
    try:
        yield
    finally:
        settings.use_cache, settings.overpass_rate_limit, settings.requests_kwargs = kept


@contextmanager
def _explained_failure(area: Box | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Could not download the map of {area} ({str(error)[:200]}). Without a network, get an extract "
            "elsewhere (such as download.geofabrik.de) and give it with --osm FILE."
        ) from error


def _query(polygon: Polygon, timeout_s: int) -> str:
    corners = " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in polygon.exterior.coords)
    inside = f'(poly:"{corners}")'
    return (
        f"[out:json][timeout:{timeout_s}];"
        f'way["highway"~"^({"|".join(ROAD_TYPES)})$"]{inside}->.roads;'
        f'(.roads;way["landuse"~"^(residential|commercial|industrial|retail)$"]{inside};'
        + "".join(f'nw["{key}"]{inside};' for key in ("amenity", "shop", "office", "leisure", "tourism"))
        + ');(._;>;relation(bw.roads)["type"~"^restriction"];);out;'
    )


def _add(elements: Elements, element: dict[str, Any]) -> None:
    tags = element.get("tags", {})
    if element["type"] == "node":
        elements.nodes[element["id"]] = Node(element["lon"], element["lat"], tags)
    elif element["type"] == "way":
        elements.ways[element["id"]] = Way(element["nodes"], tags)
    else:
        members = [(member["type"][0], member["ref"], member["role"]) for member in element["members"]]
        elements.relations[element["id"]] = Relation(members, tags)
