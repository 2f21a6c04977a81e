"""Reading an OSM file, and cutting out its car roads."""

from itertools import groupby
from pathlib import Path

import osmium

from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.osm.elements import Elements, Node, Relation, Tags, Way
from scenarios.osm.graphml import read_graphml
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.osm.site_tags import SITE_KEYS

MAX_XML_BYTES = 2_000_000_000
MAX_PACKED_BYTES = 200_000_000


_ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")
_ROAD_KEYS = (
    "highway", "name", "ref", "oneway", "junction", "maxspeed", "maxspeed:forward", "maxspeed:backward",
    "lanes", "lanes:forward", "lanes:backward", "layer", "bridge", "tunnel",
)  # fmt: skip


def read_osm(path: Path, box: Box | None) -> Elements:
    """The roads, turn restrictions and sites of a file, without the nodes that lie outside the box."""
    limit = MAX_XML_BYTES if path.suffix in (".osm", ".graphml") else MAX_PACKED_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit / 1e6:,.0f} MB. Cut out your area with `osmium extract`.")
    if path.suffix == ".graphml":
        return read_graphml(path, box)
    try:
        elements = _read_ways_and_relations(path)
        _read_nodes(path, box, elements)
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        if isinstance(error, osmium.InvalidLocationError) or "coordinate" in str(error):
            raise InputError(
                f"{path} has positions that are not degrees of longitude and latitude ({error}). "
                "It seems to be projected: save it again in WGS-84 (in OSMnx, before project_graph)."
            ) from error
        raise InputError(
            f"{path} is not a whole OSM file ({error}). If it was cut short, download it again; "
            "its name must end in .osm, .osm.gz, .osm.bz2, .osm.pbf or .graphml."
        ) from error
    return elements


def _read_ways_and_relations(path: Path) -> Elements:
    elements = Elements()
    wanted = osmium.filter.KeyFilter("highway", "restriction", *SITE_KEYS)
    for item in osmium.FileProcessor(path, osmium.osm.WAY | osmium.osm.RELATION).with_filter(wanted):
        if isinstance(item, osmium.osm.Way):
            elements.ways[item.id] = Way([node.ref for node in item.nodes], dict(item.tags))
        elif isinstance(item, osmium.osm.Relation) and "restriction" in item.tags:
            members = [(member.type, member.ref, member.role) for member in item.members]
            elements.relations[item.id] = Relation(members, dict(item.tags))
    return elements


def _read_nodes(path: Path, box: Box | None, elements: Elements) -> None:
    # A pass of its own, since editors and Overpass write ways before nodes, and negative ids.
    on_ways = {node for way in elements.ways.values() for node in way.nodes}
    for item in osmium.FileProcessor(path, osmium.osm.NODE):
        if isinstance(item, osmium.osm.Node) and (item.id in on_ways or len(item.tags)):
            lon, lat = item.lon, item.lat
            if box is None or box.holds(lon, lat):
                elements.nodes[item.id] = Node(lon, lat, dict(item.tags) if len(item.tags) else {})


def car_roads(elements: Elements) -> Elements:
    """The ways open to cars, cut where their nodes are missing, with their signals and restrictions."""
    roads = Elements()
    for key, way in elements.ways.items():
        if _carries_cars(way.tags):
            tags = {name: way.tags[name] for name in _ROAD_KEYS if name in way.tags}
            runs = [list(run) for known, run in groupby(way.nodes, elements.nodes.__contains__) if known]
            for nodes in (run for run in runs if len(set(run)) > 1):
                roads.add_piece(key, Way(nodes, tags))
    for key in {node for way in roads.ways.values() for node in way.nodes}:
        node = elements.nodes[key]
        signal = node.tags.get("highway") == "traffic_signals"
        roads.nodes[key] = node._replace(tags={"highway": "traffic_signals"} if signal else {})
    for key, relation in elements.relations.items():
        if all(ref in (roads.nodes if kind == "n" else roads.ways) for kind, ref, _ in relation.members):
            roads.relations[key] = relation
    return roads


def _carries_cars(tags: Tags) -> bool:
    access = next((tags[key] for key in _ACCESS_KEYS if key in tags), "yes")
    return tags.get("highway") in ROAD_TYPES and access not in ("no", "private") and tags.get("area") != "yes"
