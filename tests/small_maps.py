"""Maps small enough to work out on paper."""

import numpy as np

from scenarios.city import build_city
from scenarios.osm.elements import Elements, Node, Way
from scenarios.settings import MapSettings

DEGREES_PER_M = 1 / 111_000


def draw_map(points_m, ways, corner=(-30.0, 0.0)):
    """`points_m` by node id, and `ways` as (node ids, tags)."""
    nodes = {key: Node(*(np.add(corner, np.multiply(xy, DEGREES_PER_M))).tolist(), {}) for key, xy in points_m.items()}
    return Elements(nodes, {key: Way(list(path), tags) for key, (path, tags) in enumerate(ways, 1)})


def city_of(elements, folder, name="map.osm", **settings):
    elements.write(folder / name)
    return build_city(MapSettings(osm=folder / name, **settings))


def highway(folder, lanes=1):
    """A one-way loop at 54 km/h. Far leads to Near, which Side joins too, and Near to Beyond."""

    def road(name, lanes=lanes, kind="primary"):
        return {"highway": kind, "name": name, "oneway": "yes", "lanes": str(lanes), "maxspeed": "54"}

    points = {1: (0, 0), 2: (2500, 0), 3: (3000, 0), 4: (3500, 0), 5: (3500, 900), 6: (2500, 900), 7: (0, 900)}
    ways = [
        ((1, 2), road("Far")),
        ((2, 3), road("Near")),
        ((3, 4, 5, 6), road("Beyond", lanes + 1)),
        ((6, 2), road("Side", 1, "tertiary")),
        ((6, 7, 1), road("Back")),
    ]
    return city_of(draw_map(points, ways), folder)


def edges_named(roads, *streets):
    return np.array([roads.street.tolist().index(street) for street in streets], np.int32)
