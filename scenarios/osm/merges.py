"""Where motorways and their ramps merge. Cars take turns there, as they do on a lane for speeding up."""

import gzip
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree as ET

from scenarios.osm.elements import Elements, Tags
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.roads import RoadClass


def zipper_merges(roads: Elements) -> "ET.ElementTree[ET.Element[str]]":
    """A node file for netconvert. By SUMO's default, a ramp would stop and wait for a gap that a queue never leaves."""
    entering, leaving, other = Counter[int](), Counter[int](), set[int]()
    for way in roads.ways.values():
        if _is_carriageway(way.tags):
            entering.update(way.nodes[1:])
            leaving.update(way.nodes[:-1])
        else:
            other.update(way.nodes)
    nodes = ET.Element("nodes")
    for node, count in entering.items():
        if count == 2 and leaving[node] == 1 and node not in other and not roads.nodes[node].tags:
            ET.SubElement(nodes, "node", id=str(node), type="zipper")
    return ET.ElementTree(nodes)


def stagger_stop_lines(network: Path) -> None:
    """Two cars that stand equally far from a merge wait for each other for ever, so one road stops further back."""
    xml = gzip.decompress(network.read_bytes())
    first_roads = set(re.findall(rb'<junction [^>]*type="zipper"[^>]* incLanes="([^ "]+)_\d+', xml))

    def staggered(edge: re.Match[bytes]) -> bytes:
        return edge[0] + b'<stopOffset value="1.5"/>' * (edge[1] in first_roads)

    network.write_bytes(gzip.compress(re.sub(rb'<edge id="([^":]+)"[^>]*>', staggered, xml), compresslevel=1))


def _is_carriageway(tags: Tags) -> bool:
    road = ROAD_TYPES[tags["highway"]]
    one_way = tags.get("oneway", "yes" if road.one_way else "no") in ("yes", "true", "1")
    return one_way and road.road_class <= RoadClass.TRUNK and "junction" not in tags
