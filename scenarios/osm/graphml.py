"""Reading a street graph that OSMnx saved as GraphML, simplified or not, projected or not."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.osm.elements import Elements, Node, Tags, Way

_KEPT = ("highway", "name", "ref", "maxspeed", "lanes", "junction", "access", "bridge", "tunnel")


def read_graphml(path: Path, box: Box | None) -> Elements:
    """The roads as OSM elements. The format holds no turn restrictions and no points of interest."""
    import osmnx
    from networkx import NetworkXError

    try:
        graph = osmnx.load_graphml(path)
        if osmnx.projection.is_projected(graph.graph["crs"]):
            graph = osmnx.project_graph(graph, to_latlong=True)
        nodes = {key: Node(node["x"], node["y"], _tags(node)) for key, node in graph.nodes(data=True)}
    except (ParseError, NetworkXError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole OSMnx graph ({error!r}). Save it again with save_graphml.") from error
    elements, last_node = Elements(), max(nodes, default=0)
    for start, end, edge in graph.edges(data=True):
        two_way = not edge.get("oneway", True)
        if two_way and start > end and graph.has_edge(end, start):
            continue
        bends = list(edge["geometry"].coords)[1:-1] if "geometry" in edge else []
        inner = range(last_node + 1, (last_node := last_node + len(bends)) + 1)
        nodes |= {key: Node(lon, lat, {}) for key, (lon, lat) in zip(inner, bends, strict=True)}
        elements.add_piece(
            _first(edge.get("osmid", 1)),
            Way([start, *inner, end], _tags(edge) | {"oneway": "no" if two_way else "yes"}),
        )
    elements.nodes = {key: node for key, node in nodes.items() if box is None or box.holds(node.lon, node.lat)}
    return elements


def _tags(attributes: dict[str, Any]) -> Tags:
    return {key: str(_first(attributes[key])) for key in _KEPT if key in attributes}


def _first(value: Any) -> Any:
    """An edge merged from several ways has a list of their values."""
    return min(value) if isinstance(value, list) else value
