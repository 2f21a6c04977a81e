"""Where motorways and their ramps merge. Cars take turns there, as they do on a lane for speeding up."""

import gzip
import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET

from scenarios.network.packed_files import top_elements
from scenarios.osm.elements import Elements, Tags
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.roads import RoadClass


class _Approach(NamedTuple):
    rank: tuple[int, int, float]
    lane_ends: list[tuple[float, ...]]
    """From the kerb outwards."""
    connections: dict[int, dict[str, str]]
    """By the lane that each leads to."""


def zipper_merges(roads: Elements) -> ET.ElementTree[ET.Element[str]]:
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


def crossing_connections(network: Path) -> list[dict[str, str]]:
    """The connections to delete so that the lesser of two merging roads shares only the lane on its own side.

    netconvert leads both roads into every lane. Their ways then cross, and the merge passes about one lane's flow.
    """
    approaches: dict[str, _Approach] = {}
    merges = defaultdict[str, list[_Approach]](list)
    for element in top_elements(network):
        found = element.attrib
        if element.tag == "edge" and "to" in found:
            lanes = [lane.attrib for lane in element.iter("lane")]
            ends = [tuple(map(float, lane["shape"].split()[-1].split(","))) for lane in lanes]
            rank = int(found["priority"]), len(lanes), float(lanes[0]["speed"])
            approaches[found["id"]] = _Approach(rank, ends, {})
        elif element.tag == "connection" and found["state"] == "Z" and (road := approaches.get(found["from"])):
            merges[found["to"]] += [road] * (not road.connections)
            road.connections[int(found["toLane"])] = {key: found[key] for key in ("from", "to", "fromLane", "toLane")}
    crossing = []
    for roads in (roads for roads in merges.values() if len(roads) == 2):
        # Of two equal roads, the one by the kerb joins the other.
        lesser, greater = sorted(roads, key=lambda road: (road.rank, not _is_by_the_kerb(road, roads)))
        lanes_from_own_side = sorted(lesser.connections, reverse=_is_by_the_kerb(greater, roads))
        crossing += [lesser.connections[lane] for lane in lanes_from_own_side[1:]]
    return crossing


def stagger_stop_lines(network: Path) -> None:
    """Two cars that stand equally far from a merge wait for each other for ever, so one road stops further back."""
    xml = gzip.decompress(network.read_bytes())
    first_roads = set(re.findall(rb'<junction [^>]*type="zipper"[^>]* incLanes="([^ "]+)_\d+', xml))

    def staggered(edge: re.Match[bytes]) -> bytes:
        return edge[0] + b'<stopOffset value="1.5"/>' * (edge[1] in first_roads)

    network.write_bytes(gzip.compress(re.sub(rb'<edge id="([^":]+)"[^>]*>', staggered, xml), compresslevel=1))


def _is_by_the_kerb(road: _Approach, both: list[_Approach]) -> bool:
    (other,) = (own for own in both if own is not road)
    return math.dist(road.lane_ends[-1], other.lane_ends[0]) < math.dist(road.lane_ends[0], other.lane_ends[-1])


def _is_carriageway(tags: Tags) -> bool:
    road = ROAD_TYPES[tags["highway"]]
    one_way = tags.get("oneway", "yes" if road.one_way else "no") in ("yes", "true", "1")
    return one_way and road.road_class <= RoadClass.TRUNK and "junction" not in tags
