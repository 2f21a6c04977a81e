"""Maps small enough to work out on paper."""

import numpy as np

from scenarios.city import build_city
from scenarios.osm.elements import Elements, Node, Way
from scenarios.settings.maps import MapSettings

DEGREES_PER_M = 1 / 111_000


def draw_map(points_m, ways, corner=(-30.0, 0.0)):
    """`points_m` by node id, and `ways` as (node ids, tags)."""
    nodes = {key: Node(*(np.add(corner, np.multiply(xy, DEGREES_PER_M))).tolist(), {}) for key, xy in points_m.items()}
    return Elements(nodes, {key: Way(list(path), tags) for key, (path, tags) in enumerate(ways, 1)})


def grid_map(points_m=None, ways=(), corner=(-30.0, 0.0)):
    """Nodes 1 to 9 in rows from the south-west, 500 m apart. Ways 1 to 3 are its rows, and 4 to 6 its columns."""
    grid = {1 + 3 * row + column: (500 * column, 500 * row) for row in range(3) for column in range(3)}
    lines = {f"Row {row}": range(1 + 3 * row, 4 + 3 * row) for row in range(3)}
    lines |= {f"Column {column}": range(1 + column, 10, 3) for column in range(3)}
    streets = [(nodes, {"highway": "secondary", "name": name}) for name, nodes in lines.items()]
    return draw_map(grid | (points_m or {}), [*streets, *ways], corner)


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
