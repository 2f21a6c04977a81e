"""Reading a street graph that OSMnx saved as GraphML, simplified or not, projected or not."""

from itertools import count
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

lazy import osmnx
lazy from networkx import NetworkXError

from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.osm.elements import Elements, Node, Tags, Way
from scenarios.osm.road_tags import admits_cars
from scenarios.osm.road_types import ROAD_TYPES

Attributes = dict[str, Any]
"""Of a node or an edge. An edge merged from several ways has a list of their values, in no order."""

_ALL_VALUES_COUNT = ("highway", "maxspeed", "lanes")
_MERGED_KEYS = ("highway", "maxspeed", "lanes", "access")


def read_graphml(path: Path, box: Box | None) -> Elements:
    graph = _load(path)
    edges = list(graph.edges(data=True))
    simplified = graph.graph.get("simplified", False)
    # With `all_oneway`, each road is one edge, whose `oneway` is OSM's own tag.
    all_oneway = any(_listed(edge.get("oneway"))[0] not in ("True", "False", True, False) for *_, edge in edges)
    if all_oneway and simplified:
        raise InputError(
            f"{path} was simplified with OSMnx's settings.all_oneway, which merges one-way with two-way roads. "
            "Build the graph again with simplify=False, or without all_oneway."
        )
    elements, free_ids = Elements(), count(max(graph, default=0) + 1)
    for key, node in graph.nodes(data=True):
        elements.add_node(key, Node(node["x"], node["y"], _tags(node)), box)
    added = set()
    for start, end, edge in sorted(edges, key=lambda each: each[2].get("reversed") is True):
        bends = tuple(edge["geometry"].coords)[1:-1] if "geometry" in edge else ()
        tags = _way_tags(edge, all_oneway=all_oneway)
        if tags.get("oneway") == "no" and (end, start, bends[::-1]) in added:
            continue
        added.add((start, end, bends))
        inner = [next(free_ids) for _ in bends]
        for key, (lon, lat) in zip(inner, bends, strict=True):
            elements.add_node(key, Node(lon, lat, {}), box)
        way = min(_listed(edge.get("osmid", 1)))
        elements.add_piece(way, Way([start, *inner, end], tags))
    elements.notes = ["a map saved by OSMnx has no turn restrictions or points of interest, and usually no barriers"]
    if simplified:
        merged = sum(any(isinstance(edge.get(key), list) for key in _MERGED_KEYS) for *_, edge in edges)
        elements.notes += [
            "the graph is simplified, so it has lost the traffic signals that are mapped at the stop line and not on "
            "the junction, in many towns most of them: build it with simplify=False to keep them",
            f"{merged:,} of its {len(edges):,} edges merge unlike ways: each gets the lowest class of car road, speed "
            "limit and number of lanes among them, and is open from end to end even if a part is a path",
        ]
    return elements


def _load(path: Path) -> Any:
    try:
        graph = osmnx.load_graphml(path, edge_dtypes={"oneway": str})
        if not graph.is_directed():
            raise InputError(f"{path} is an undirected graph. Save it before OSMnx's to_undirected.")
        if any("x" not in node or "y" not in node for _, node in graph.nodes(data=True)):
            raise ValueError("a node has no position")
        if osmnx.projection.is_projected(graph.graph["crs"]):
            graph = osmnx.project_graph(graph, to_latlong=True)
    except (ParseError, NetworkXError, AttributeError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole OSMnx graph ({error!r}). Save it again with save_graphml.") from error
    return graph


def _way_tags(edge: Attributes, *, all_oneway: bool) -> Tags:
    tags = _tags(edge)
    if kinds := [kind for kind in ROAD_TYPES if kind in _listed(edge.get("highway"))]:
        tags["highway"] = max(kinds, key=lambda kind: (ROAD_TYPES[kind].road_class, -ROAD_TYPES[kind].priority))
    if closed := [access for access in _listed(edge.get("access", "yes")) if not admits_cars(access)]:
        tags["access"] = min(closed)
    turned = tags.get("oneway") in ("-1", "reverse")  # OSMnx has already turned such an edge round
    if turned or not all_oneway:
        tags["oneway"] = "yes" if turned or "True" in _listed(edge["oneway"]) else "no"
    if tags.get("oneway") == "yes" or edge.get("reversed", False) is not False:
        # The edge may run against its ways, and then their forward is its backward.
        tags = {key: value for key, value in tags.items() if not key.endswith((":forward", ":backward"))}
    return tags


def _tags(attributes: Attributes) -> Tags:
    given = {key: sorted(map(str, _listed(value))) for key, value in attributes.items() if key != "geometry"}
    return {key: ";".join(each if key in _ALL_VALUES_COUNT else each[:1]) for key, each in given.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
