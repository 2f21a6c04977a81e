"""A generated town: a grid of streets, a ring road, and a river with only three bridges.

It is placed in the Atlantic, so that nobody takes it for a real one.
"""

from itertools import groupby, product
from pathlib import Path

import numpy as np

from scenarios.osm.elements import Elements, Node, Relation, Tags, Way
from scenarios.seeds import stream

_CORNER_LON_LAT = (-30.0, 0.0)
_METRES_PER_DEGREE = 111_000.0
_BLOCK_M = 260.0
_LAST = 16
_RIVER_NORTH_OF_ROW = 7
_MAIN_STREETS = (4, 8, 12)
_BRIDGE_COLUMNS = (0, 8, _LAST)
_AVENUES = "Alder Birch Cedar Elm Fir Hazel Holly Bridge Juniper Larch Maple Oak Pine Rowan Willow"

Corner = tuple[int, int]


def write_demo_town(folder: Path) -> None:
    demo_town().write(folder / "demo.osm")


def demo_town() -> Elements:
    rng = stream(0, "demo town")
    town = Elements()
    for corner in product(range(_LAST + 1), range(_LAST + 1)):
        signal = all(line in (0, *_MAIN_STREETS, _LAST) for line in corner) and not set(corner) <= {0, _LAST}
        tags = {"highway": "traffic_signals"} if signal else {}
        town.nodes[_node_id(corner)] = _node(np.add(corner, rng.uniform(-0.16, 0.16, 2)), tags)
    for line in range(_LAST + 1):
        _add_street(town, [(line, row) for row in range(_LAST + 1)], _tags(line, northward=True), rng)
        _add_street(town, [(column, line) for column in range(_LAST + 1)], _tags(line, northward=False), rng)
    _forbid_left_turn(town, (8, 3), (8, 4), (7, 4))
    districts: list[tuple[Corner, float, int, Tags]] = [
        ((8, 5), 1.5, 50, {"shop": "convenience"}),
        ((13, 12), 1.0, 8, {"shop": "supermarket"}),
        ((3, 13), 1.2, 25, {"office": "company"}),
        ((12, 2), 1.2, 15, {"office": "company"}),
        ((8, 8), 5.0, 60, {"amenity": "cafe"}),
    ]
    for middle, spread, count, tags in districts:
        for position in rng.normal(middle, spread, (count, 2)).clip(0, _LAST):
            town.nodes[len(town.nodes) + 1] = _node(position, tags)
    return town


def _node_id(corner: Corner) -> int:
    return 1 + corner[0] * (_LAST + 1) + corner[1]


def _node(blocks: np.ndarray, tags: Tags) -> Node:
    lon, lat = _CORNER_LON_LAT + blocks * _BLOCK_M / _METRES_PER_DEGREE
    return Node(float(lon), float(lat), tags)


def _tags(line: int, *, northward: bool) -> Tags:
    if line in (0, _LAST):
        return {"highway": "primary", "name": "Ring Road", "maxspeed": "70", "lanes": "4"}
    name = f"{_AVENUES.split()[line - 1]} Avenue" if northward else f"Street {line}"
    if line in _MAIN_STREETS:
        return {"highway": "secondary", "name": name}
    one_way = {6: "yes", 10: "-1"}.get(line, "no")
    return {"highway": "residential", "name": name, "oneway": one_way}


def _add_street(town: Elements, corners: list[Corner], tags: Tags, rng: np.random.Generator) -> None:
    def is_built(block: int) -> bool:
        (column, row), (_, next_row) = corners[block : block + 2]
        if row == _RIVER_NORTH_OF_ROW < next_row:
            return column in _BRIDGE_COLUMNS
        return tags["highway"] != "residential" or rng.random() > 0.15

    for built, run in groupby(range(_LAST), is_built):
        blocks = list(run)
        if built:
            nodes = [_node_id(corner) for corner in corners[blocks[0] : blocks[-1] + 2]]
            town.ways[len(town.ways) + 1] = Way(nodes, tags)


def _forbid_left_turn(town: Elements, before: Corner, at: Corner, after: Corner) -> None:
    # A restriction names ways that end at its junction, so both streets are split there.
    via = _node_id(at)
    for key, way in list(town.ways.items()):
        if via in way.nodes:
            cut = way.nodes.index(via)
            town.ways[key] = way._replace(nodes=way.nodes[: cut + 1])
            town.ways[len(town.ways) + 1] = way._replace(nodes=way.nodes[cut:])
    source, target = (
        next(key for key, way in town.ways.items() if {via, _node_id(corner)} <= set(way.nodes))
        for corner in (before, after)
    )
    members = [("w", source, "from"), ("n", via, "via"), ("w", target, "to")]
    town.relations[1] = Relation(members, {"type": "restriction", "restriction": "no_left_turn"})
