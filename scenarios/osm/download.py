"""Fetching a map from OpenStreetMap through OSMnx. The only module that uses the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from scenarios.area import MAX_AREA_KM2, Box
from scenarios.cache import cached_folder, digest, entry
from scenarios.errors import InputError
from scenarios.osm.elements import Elements, Node, Relation, Way
from scenarios.osm.road_types import ROAD_TYPES

_FILE = "map.osm.pbf"
_BUSY = (429, 504)
_MOST_REFUSALS = 4


def downloaded_map(area: Box | str) -> Path:
    """The map of a box or a named place. It is fetched once, and then kept in the cache."""
    folder = cached_folder(entry("downloads", digest(area)), lambda draft: _fetch(area).write(draft / _FILE))
    return folder / _FILE


def _fetch(area: Box | str) -> Elements:
    import osmnx
    import shapely

    # OSMnx's graphs lose turn restrictions and reverse oneway=-1, so only its transport is used, which splits
    # large areas and keeps to the server's rate limit. That has no public name, hence the pinned version.
    from osmnx._overpass import _make_overpass_polygon_coord_strs, _overpass_request

    elements = Elements()
    with _explained_failure(area):
        outline = shapely.box(*area) if isinstance(area, Box) else osmnx.geocode_to_gdf(area).union_all()
        if (area_km2 := Box(*outline.bounds).area_km2) > MAX_AREA_KM2:
            raise InputError(
                f"{area} covers {area_km2:,.0f} km², and the limit is {MAX_AREA_KM2:,}. Give a box instead."
            )
        for polygon in _make_overpass_polygon_coord_strs(outline):
            reply = _overpass_request(data={"data": _query(polygon, int(osmnx.settings.requests_timeout))})  # type: ignore[arg-type]
            if "error" in reply.get("remark", ""):
                raise ValueError(reply["remark"])
            for element in reply["elements"]:
                _add(elements, element)
        if not elements.ways:
            raise ValueError("the server knows no roads there")
    return elements


@contextmanager
def _explained_failure(area: Box | str) -> Iterator[None]:
    import osmnx

    settings, refusals = osmnx.settings, count(1)

    def give_up_if_busy(response: Any, **_: object) -> None:
        # OSMnx would ask a busy server again and again, without end.
        if response.status_code in _BUSY and next(refusals) >= _MOST_REFUSALS:
            response.close()
            raise ValueError("the server is too busy; try again later")

    kept = settings.use_cache, settings.requests_kwargs
    settings.use_cache = False  # it would keep a second copy in ./cache
    settings.requests_kwargs = settings.requests_kwargs | {"hooks": {"response": give_up_if_busy}}
    try:
        yield
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Could not download the map of {area} ({str(error)[:200]}). Without a network, get an extract "
            "elsewhere (such as download.geofabrik.de) and give it with --osm FILE."
        ) from error
    finally:
        settings.use_cache, settings.requests_kwargs = kept


def _query(polygon: str, timeout_s: int) -> str:
    inside = f'(poly:"{polygon}")'
    return (
        f"[out:json][timeout:{timeout_s}];"
        f'way["highway"~"^({"|".join(ROAD_TYPES)})$"]{inside}->.roads;'
        f'(.roads;way["landuse"~"^(residential|commercial|industrial|retail)$"]{inside};'
        + "".join(f'nw["{key}"]{inside};' for key in ("amenity", "shop", "office", "leisure", "tourism"))
        + ');(._;>;relation(bw.roads)["restriction"];);out;'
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
