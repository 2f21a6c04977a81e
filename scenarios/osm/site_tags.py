"""What a map's points of interest, land use and buildings say about where people live, work and go."""

import numpy as np

from scenarios.osm.elements import Elements, Tags
from scenarios.roads import Projection
from scenarios.sites.places import Sites

SITE_KEYS = ("amenity", "shop", "office", "leisure", "tourism", "landuse", "building")

_DWELLING_M2 = 800.0
_FURNITURE = {
    "bench", "bicycle_parking", "bicycle_rental", "drinking_water", "fountain", "grit_bin", "information",
    "parking", "parking_entrance", "parking_space", "picnic_table", "post_box", "recycling", "shelter",
    "telephone", "toilets", "vending_machine", "waste_basket", "waste_disposal", "artwork", "garden",
}  # fmt: skip
_LARGE_EMPLOYERS = {"university", "college", "hospital", "school", "townhall"}
_LARGE_SHOPS = {"supermarket", "mall", "department_store"}
_HOMES_IN = {
    "house": 1,
    "detached": 1,
    "semidetached_house": 1,
    "terrace": 3,
    "residential": 3,
    "apartments": 12,
}
_LAND = {
    "residential": (1, 0, 0),
    "commercial": (0, 0.5, 0.1),
    "industrial": (0, 0.2, 0),
    "retail": (0, 0.3, 0.5),
}


def find_sites(elements: Elements, projection: Projection) -> Sites:
    """Every tagged node and outline that draws trips."""
    lonlat, pulls = [], []
    for node in elements.nodes.values():
        if node.tags and any(pull := _pull(node.tags)):
            lonlat.append((node.lon, node.lat))
            pulls.append(pull)
    for way in elements.ways.values():
        outline = [elements.nodes[key][:2] for key in way.nodes if key in elements.nodes]
        if len(outline) < 3:
            continue
        if land := _LAND.get(way.tags.get("landuse", "")):
            # A district's pull is spread round its outline, or all its homes would share one street.
            x_m, y_m = projection.to_xy(*np.transpose(outline)).T
            plots = abs(x_m @ np.roll(y_m, 1) - y_m @ np.roll(x_m, 1)) / 2 / _DWELLING_M2
            lonlat += outline
            pulls += [tuple(np.multiply(land, plots / len(outline)))] * len(outline)
        elif any(pull := _pull(way.tags)):
            lonlat.append(outline[0])
            pulls.append(pull)
    return Sites(projection.to_xy(*np.reshape(lonlat, (-1, 2)).T), np.reshape(pulls, (-1, 3)).astype(float))


def _pull(tags: Tags) -> tuple[float, ...]:
    """The weights as a home, a workplace and a place to visit."""
    kind = next((tags[key] for key in ("shop", "amenity", "leisure", "tourism") if key in tags), None)
    if kind in _LARGE_EMPLOYERS:
        return 0, 10, 2
    if kind in _LARGE_SHOPS:
        return 0, 3, 8
    if "office" in tags or tags.get("building") in ("office", "industrial", "commercial"):
        return 0, 5, 0.2
    if kind is not None and kind not in _FURNITURE:
        return 0, 1, 1
    return _HOMES_IN.get(tags.get("building", ""), 0), 0, 0
