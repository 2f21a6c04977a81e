"""Reading a SUMO network into a road graph."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree as ET
from xml.sax.saxutils import unescape

import numpy as np
lazy from pyproj import Geod
lazy from pyproj.exceptions import ProjError

from scenarios.area import Box, DrivingSide
from scenarios.errors import InputError
from scenarios.network.packed_files import UNPACKING_ERRORS, open_unpacked, require_bounded_xml
from scenarios.osm.elements import whole_way
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.records import Floats
from scenarios.roads import Projection, RoadClass, RoadGraph

IN_THE_ATLANTIC = "+proj=tmerc +lat_0=0 +lon_0=-30 +datum=WGS84 +units=m"

_MOST_SCALE_ERROR = 0.01
_CLASS_BY_SPEED_MPS = ((25, RoadClass.MOTORWAY), (16, RoadClass.PRIMARY), (10, RoadClass.TERTIARY))


@dataclass
class _Edge:
    attributes: dict[str, str]
    car_lanes: list[dict[str, str]]
    osm_ways: str
    turns: dict[str, bool] = field(default_factory=dict)
    """The edges that it leads to, and whether by a U-turn."""
    ends_at_signal: bool = False


def read_network(path: Path, *, anywhere: bool = False) -> RoadGraph:
    """With `anywhere`, a network that cannot be placed on Earth is put where nobody takes it for a real town."""
    try:
        require_bounded_xml(path, "Cut out your area with netconvert --keep-edges.in-geo-boundary.")
        location, edges, junctions = _parse(path)
    except (ET.ParseError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{path} is not a whole SUMO network ({error}). Build or copy it again.") from error
    if not edges:
        raise InputError(f"{path} has no roads open to cars. Give a SUMO network (.net.xml) that has some.")
    middle_m = np.median(list(junctions.values()), axis=0)
    try:
        projection = _projection(path, location, middle_m)
    except InputError:
        if not anywhere:
            raise
        projection = Projection(IN_THE_ATLANTIC, tuple(middle_m.tolist()))
    return _graph(projection, edges, junctions)


def driving_side_of(network: Path) -> DrivingSide:
    with open_unpacked(network) as file:
        _, root = next(ET.iterparse(file, ["start"]))
    return "left" if root.get("lefthand") in ("true", "1") else "right"


def _projection(path: Path, location: dict[str, str], middle_m: Floats) -> Projection:
    """SUMO drives in the network's units as if they were metres, so they must be."""
    rebuild = "Build it again with netconvert --proj.utm from input in longitude and latitude."
    definition = location.get("projParameter", "!")
    if definition in ("!", "-", "."):
        raise InputError(f"{path} has no projection, so its roads cannot be placed on Earth. {rebuild}")
    east_m, north_m = map(float, location["netOffset"].split(",")[:2])
    projection = Projection(definition, (east_m, north_m))
    try:
        (lon, lat), *steps = projection.to_lonlat(middle_m + np.array([(0, 0), (1, 0), (0, 1)]))
    except ProjError as error:
        raise InputError(f"{path} has a projection that PROJ cannot read ({error}). {rebuild}") from error
    unit_m = [Geod(ellps="WGS84").inv(lon, lat, *step)[2] for step in steps]
    if not np.allclose(unit_m, 1, rtol=_MOST_SCALE_ERROR):
        raise InputError(
            f"{path} is not in true metres: in its projection, {definition}, 1,000 units are {1000 * unit_m[0]:,.0f} m "
            f"eastwards and {1000 * unit_m[1]:,.0f} m northwards, so lengths and speeds would be wrong. {rebuild}"
        )
    # netconvert does not record a rotation, but it does record where its input lay.
    west, south, east, north = map(float, location.get("origBoundary", "-180,-90,180,90").split(","))
    in_degrees = -180 <= west < east <= 180 and -90 <= south < north <= 90
    if in_degrees and not Box(west - 0.01, south - 0.01, east + 0.01, north + 0.01).holds(lon, lat):
        raise InputError(
            f"The projection of {path} puts its roads at lon {lon:.3f}, lat {lat:.3f}, outside its origBoundary. "
            f"It may have been rotated, mirrored or moved. {rebuild}"
        )
    return projection


def _parse(path: Path) -> tuple[dict[str, str], dict[str, _Edge], dict[str, tuple[float, float]]]:
    location: dict[str, str] = {}
    edges: dict[str, _Edge] = {}
    junctions: dict[str, tuple[float, float]] = {}
    with open_unpacked(path) as file:
        for _, element in ET.iterparse(file):
            found = element.attrib
            if element.tag == "location":
                location = dict(found)
            elif element.tag == "edge" and "from" in found and found.get("function", "normal") == "normal":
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
    return " ".join(str(whole_way(int(way))) if way.isdecimal() else way for way in ways)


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
        road_class=np.array(list(map(_road_class, edges, speed_mps, strict=True))),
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
