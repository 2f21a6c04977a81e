"""Reading a SUMO network into a road graph."""

import gzip
import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree as ET
from xml.sax.saxutils import unescape

import numpy as np

from scenarios.errors import InputError
from scenarios.osm.elements import PIECE_STRIDE
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.records import Floats
from scenarios.roads import Projection, RoadClass, RoadGraph

_CLASS_BY_SPEED_MPS = ((25, RoadClass.MOTORWAY), (16, RoadClass.PRIMARY), (10, RoadClass.TERTIARY))


@dataclass
class _Edge:
    attributes: dict[str, str]
    car_lanes: list[dict[str, str]]
    osm_ways: str
    turns: dict[str, bool] = field(default_factory=dict)
    """The edges that it leads to, and whether by a U-turn."""
    ends_at_signal: bool = False


def read_network(path: Path) -> RoadGraph:
    try:
        location, edges, junctions = _parse(path)
    except (ET.ParseError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole SUMO network ({error}). Build or copy it again.") from error
    if not edges:
        raise InputError(f"{path} has no roads open to cars. Give a SUMO network (.net.xml) that has some.")
    if location.get("projParameter", "!") in ("!", "-", "."):
        raise InputError(
            f"{path} has no projection, so its roads cannot be placed on Earth. "
            "Build it again with netconvert --proj.utm from input in longitude and latitude."
        )
    east_m, north_m = map(float, location["netOffset"].split(","))
    return _graph(Projection(location["projParameter"], (east_m, north_m)), edges, junctions)


def _parse(path: Path) -> tuple[dict[str, str], dict[str, _Edge], dict[str, tuple[float, float]]]:
    location: dict[str, str] = {}
    edges: dict[str, _Edge] = {}
    junctions: dict[str, tuple[float, float]] = {}
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        for _, element in ET.iterparse(file):
            found = element.attrib
            if element.tag == "location":
                location = dict(found)
            elif element.tag == "edge" and "from" in found and "function" not in found:
                if lanes := [dict(lane.attrib) for lane in element.iter("lane") if _allows_cars(lane.attrib)]:
                    edges[found["id"]] = _Edge(dict(found), lanes, _osm_ways(element))
            elif element.tag == "junction":
                junctions[found["id"]] = float(found["x"]), float(found["y"])
            elif element.tag == "connection":
                _add_turn(edges, found)
            if element.tag in ("edge", "junction", "connection", "tlLogic"):
                element.clear()
    return location, edges, junctions


def _allows_cars(attributes: dict[str, str]) -> bool:
    cars = {"passenger", "all"}
    allowed, barred = attributes.get("allow", "all"), attributes.get("disallow", "")
    return not cars.isdisjoint(allowed.split()) and cars.isdisjoint(barred.split())


def _osm_ways(edge: ET.Element) -> str:
    named = [param.attrib["value"] for param in edge.iter("param") if param.get("key") == "origId"]
    ways = (named[0] if named else edge.attrib["id"].lstrip("-").partition("#")[0]).split()
    return " ".join(str(int(way) % PIECE_STRIDE) if way.isdecimal() else way for way in ways)


def _add_turn(edges: dict[str, _Edge], connection: dict[str, str]) -> None:
    ends = [(connection[end], connection[f"{end}Lane"]) for end in ("from", "to")]
    for name, index in ends:
        if name not in edges or all(lane["index"] != index for lane in edges[name].car_lanes):
            return
    if _allows_cars(connection):
        edge = edges[connection["from"]]
        edge.turns[connection["to"]] = connection["dir"] in "tT"
        edge.ends_at_signal |= "tl" in connection


def _graph(projection: Projection, by_id: dict[str, _Edge], junctions: dict[str, tuple[float, float]]) -> RoadGraph:
    edges = list(by_id.values())
    edge_index = {name: index for index, name in enumerate(by_id)}
    junction_index = {name: index for index, name in enumerate(junctions)}
    middle_lanes = [edge.car_lanes[len(edge.car_lanes) // 2] for edge in edges]
    lane_shapes = [_points(lane["shape"]) for lane in middle_lanes]
    shapes = [
        np.array([junctions[edge.attributes["from"]], *points, junctions[edge.attributes["to"]]])
        for edge, points in zip(edges, lane_shapes, strict=True)
    ]
    offsets = [_offsets_m(shape) for shape in shapes]
    turns = [sorted((edge_index[name], is_u) for name, is_u in edge.turns.items()) for edge in edges]
    angles = [
        180.0 if is_u else _angle_deg(lane_shapes[edge][-2:], lane_shapes[onto][:2])
        for edge, options in enumerate(turns)
        for onto, is_u in options
    ]
    speed_mps = [max(float(lane["speed"]) for lane in edge.car_lanes) for edge in edges]
    return RoadGraph(
        projection=projection,
        sumo_id=np.array(list(by_id)),
        street=np.array([_street(edge) for edge in edges]),
        osm_ways=np.array([edge.osm_ways for edge in edges], np.dtypes.StringDType()),
        from_junction=np.array([junction_index[edge.attributes["from"]] for edge in edges], np.int32),
        to_junction=np.array([junction_index[edge.attributes["to"]] for edge in edges], np.int32),
        length_m=np.array([along[-1] for along in offsets]),
        speed_mps=np.array(speed_mps),
        lanes=np.array([len(edge.car_lanes) for edge in edges]),
        road_class=np.array(list(map(_road_class, edges, speed_mps))),
        ends_at_signal=np.array([edge.ends_at_signal for edge in edges]),
        lane_start_m=np.array([along[1] for along in offsets]),
        lane_length_m=np.array([float(lane["length"]) for lane in middle_lanes]),
        shape_start=np.cumsum([0, *map(len, shapes)]),
        shape_xy_m=np.concatenate(shapes),
        shape_offset_m=np.concatenate(offsets),
        turn_start=np.cumsum([0, *map(len, turns)]),
        turn_edge=np.array([onto for options in turns for onto, _ in options], np.int32),
        turn_angle_deg=np.array(angles),
    )


def _street(edge: _Edge) -> str:
    # netconvert escapes the names that it takes from OSM twice.
    return unescape(edge.attributes.get("name", ""), {"&apos;": "'", "&quot;": '"'})[:80]


def _points(shape: str) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y, *_ in (point.split(",") for point in shape.split())]


def _offsets_m(shape: Floats) -> Floats:
    # No piece has length zero, so that offsets rise strictly.
    return np.concatenate([[0.0], np.maximum(np.hypot(*(shape[1:] - shape[:-1]).T), 1e-3).cumsum()])


def _angle_deg(before: list[tuple[float, float]], after: list[tuple[float, float]]) -> float:
    old, new = (math.atan2(end[1] - start[1], end[0] - start[0]) for start, end in (before, after))
    return (math.degrees(new - old) + 180) % 360 - 180


def _road_class(edge: _Edge, speed_mps: float) -> RoadClass:
    for name in edge.attributes.get("type", "").split("|"):
        if road := ROAD_TYPES.get(name.removeprefix("highway.")):
            return road.road_class
    return next((kind for least, kind in _CLASS_BY_SPEED_MPS if speed_mps > least), RoadClass.RESIDENTIAL)
