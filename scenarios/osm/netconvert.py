"""Turning car roads into a SUMO network with netconvert."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree as ET

from scenarios.area import DrivingSide
from scenarios.errors import InputError
from scenarios.osm.elements import Elements
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.sumo_programs import sumo_program

_OPTIONS = (
    "--geometry.remove",
    "--junctions.join",
    "--junctions.corner-detail=0",
    "--junctions.internal-link-detail=3",
    "--tls.guess-signals",
    "--tls.discard-simple",
    # Fixed-time signals run four times as fast as actuated ones, and keep paired runs alike.
    # Signals are not joined across junctions, because real maps then lock up.
    "--tls.default-type=static",
    "--no-turnarounds.tls",
    "--output.street-names",
    "--output.original-names",
    "--no-warnings",
)


def write_network(roads: Elements, centre: tuple[float, float], side: DrivingSide, network: Path) -> None:
    """Write the network in a transverse Mercator projection about `centre` (longitude, latitude)."""
    with TemporaryDirectory() as scratch:
        roads.write(Path(scratch, "roads.osm"))
        _road_types().write(Path(scratch, "types.xml"))
        projection = f"+proj=tmerc +lon_0={centre[0]:.4f} +lat_0={centre[1]:.4f} +ellps=WGS84 +units=m"
        # Bare names, because netconvert splits file options at commas.
        command = [sumo_program("netconvert"), "--osm-files=roads.osm", "--type-files=types.xml", *_OPTIONS]
        command += ["--proj", projection, f"--lefthand={side == 'left'}", "--output-file", str(network)]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"netconvert could not build a network from the map: {done.stderr.strip()}")


def _road_types() -> "ET.ElementTree[ET.Element[str]]":
    types = ET.Element("types")
    for name, road in ROAD_TYPES.items():
        ET.SubElement(
            types, "type", id=f"highway.{name}", numLanes=str(road.lanes), speed=f"{road.speed_kmh / 3.6:.2f}",
            priority=str(road.priority), oneway=str(road.one_way).lower(),
        )  # fmt: skip
    return ET.ElementTree(types)
