"""Cutting a map down to the roads that cars may drive, with a count of all that is dropped or ignored."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise

from scenarios.osm.elements import Elements, Node, Relation, Way
from scenarios.osm.road_tags import blocks_cars, ignored_at, is_reversible, is_signal, read_road
from scenarios.osm.road_types import ROAD_TYPES

_BARRIER_GAP_DEG = 1e-5  # about a metre


@dataclass
class CarRoads:
    """The ways and nodes to give netconvert, and what became of the others."""

    elements: Elements = field(default_factory=Elements)
    relations: list[Relation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)
    """How often the map gives each kind of rule that the network will not have."""


def car_roads(whole: Elements) -> CarRoads:
    roads = CarRoads(relations=list(whole.relations.values()))
    kept = roads.elements
    ways = {key: way for key, way in whole.ways.items() if "highway" in way.tags}
    closed = reversible = incomplete = 0
    for key, way in ways.items():
        if way.tags["highway"] not in ROAD_TYPES or way.tags.get("area") == "yes" or whole.cropped >= set(way.nodes):
            continue
        road = read_road(way.tags)
        if not road.sides:
            reversible += is_reversible(way.tags)
            closed += not is_reversible(way.tags)
            continue
        incomplete += any(node not in whole.nodes and node not in whole.cropped for node in way.nodes)
        for known, run in groupby(way.nodes, whole.nodes.__contains__):
            if known and len(nodes := [node for node, _ in groupby(run)]) > 1:
                kept.add_piece(key, Way(nodes, road.tags))
        if key in kept.ways:
            roads.ignored.update(road.ignored)
    dropped = sum(key not in kept.ways for key in ways)
    for key in {node for way in kept.ways.values() for node in way.nodes}:
        node = whole.nodes[key]
        kept.nodes[key] = node._replace(tags={"highway": "traffic_signals"} if is_signal(node.tags) else {})
        roads.ignored.update(ignored_at(node.tags) if node.tags else ())
    barriers = _end_at_barriers(kept, whole)
    counts = {
        "ways dropped because their tags close them to cars": closed,
        "ways dropped because their direction changes during the day (oneway=reversible)": reversible,
        "ways cut or dropped because the file lacks some of their nodes": incomplete,
        "bollards, closed gates and other barriers at which roads end": barriers,
    }
    roads.notes = [f"dropped {dropped:,} of {len(ways):,} ways: not for cars, or outside the area"]
    roads.notes += [f"{what}: {number:,}" for what, number in counts.items() if number]
    return roads


def _end_at_barriers(roads: Elements, whole: Elements) -> int:
    """Give each road that meets another at a barrier a dead end of its own. Return the number of such barriers."""
    arms = Counter(node for way in roads.ways.values() for segment in pairwise(way.nodes) for node in segment)
    barriers = {node for node, number in arms.items() if number > 1 and blocks_cars(whole.nodes[node].tags)}
    free_ids = count(max(whole.nodes.keys() | whole.cropped, default=0) + 1)
    for key, way in list(roads.ways.items()):
        if not barriers.isdisjoint(way.nodes):
            del roads.ways[key]
            for nodes in _split(way.nodes, barriers):
                for end, neighbour in ((0, nodes[1]), (-1, nodes[-2])):
                    if nodes[end] in barriers:
                        short = _short_of(whole.nodes[nodes[end]], whole.nodes[neighbour])
                        nodes[end] = next(free_ids)
                        roads.nodes[nodes[end]] = short
                roads.add_piece(key, Way(nodes, way.tags))
    for node in barriers:
        del roads.nodes[node]
    return len(barriers)


def _split(nodes: list[int], barriers: set[int]) -> Iterator[list[int]]:
    inner = [index for index in range(1, len(nodes) - 1) if nodes[index] in barriers]
    for first, last in pairwise([0, *inner, len(nodes) - 1]):
        yield nodes[first : last + 1]


def _short_of(barrier: Node, neighbour: Node) -> Node:
    # netconvert would merge two dead ends at one position.
    east, north = neighbour.lon - barrier.lon, neighbour.lat - barrier.lat
    share = _BARRIER_GAP_DEG / max(math.hypot(east, north), 3 * _BARRIER_GAP_DEG)
    return Node(barrier.lon + share * east, barrier.lat + share * north, {})
