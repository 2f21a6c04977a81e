"""Turning car roads into a SUMO network with netconvert."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree as ET

from scenarios.area import DrivingSide
from scenarios.errors import InputError
from scenarios.network.sumo_programs import sumo_program
from scenarios.osm.barred_connections import barred_connections
from scenarios.osm.car_roads import CarRoads
from scenarios.osm.merges import crossing_connections, stagger_stop_lines, zipper_merges
from scenarios.osm.restrictions import Restrictions
from scenarios.osm.road_tags import UNREAD_SPEED
from scenarios.osm.road_types import ROAD_TYPES
from scenarios.osm.signals import coordinate_signals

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
)


def write_network(roads: CarRoads, centre: tuple[float, float], side: DrivingSide, network: Path) -> None:
    """Write the network in a transverse Mercator projection about `centre` (longitude, latitude).

    `roads.ignored` gains the rules that it lacks.
    """
    restrictions = Restrictions(roads.relations, roads.elements, roads.ignored)
    projection = f"+proj=tmerc +lon_0={centre[0]:.4f} +lat_0={centre[1]:.4f} +ellps=WGS84 +units=m"
    with TemporaryDirectory() as scratch:
        built = Path(scratch, "roads.net.xml.gz")
        replace(roads.elements, relations=dict(enumerate(restrictions.at_nodes, 1))).write(Path(scratch, "roads.osm"))
        _road_types().write(Path(scratch, "types.xml"))
        zipper_merges(roads.elements).write(Path(scratch, "merges.xml"))
        inputs = ["--osm-files=roads.osm", "--node-files=merges.xml", "--type-files=types.xml", "--proj", projection]
        warnings = _netconvert(built, *inputs, *_OPTIONS, f"--lefthand={side == 'left'}")
        roads.ignored[UNREAD_SPEED] += len(set(re.findall(r"'maxspeed\S*' is not numeric .* edge '(.*)'", warnings)))
        barred = barred_connections(built, restrictions, roads.ignored)
        if unwanted := [{"from": source, "to": target} for source, target in barred] + crossing_connections(built):
            deletions = ET.Element("connections")
            deletions.extend(ET.Element("delete", connection) for connection in unwanted)
            ET.ElementTree(deletions).write(Path(scratch, "unwanted.xml"))
            _netconvert(built, f"--sumo-net-file={built.name}", "--connection-files=unwanted.xml")
        stagger_stop_lines(built)
        coordinate_signals(built)
        shutil.move(built, network)


def _netconvert(network: Path, *options: str) -> str:
    """Return its warnings. It runs beside the network with bare file names, since it splits paths at commas."""
    command = [sumo_program("netconvert"), *options, "--aggregate-warnings=-1", f"--output-file={network.name}"]
    done = subprocess.run(command, cwd=network.parent, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        errors = " ".join(line for line in done.stderr.splitlines() if not line.startswith("Warning"))
        raise InputError(f"netconvert could not build a network from the map: {errors}")
    return done.stderr


def _road_types() -> ET.ElementTree[ET.Element[str]]:
    types = ET.Element("types")
    for name, road in ROAD_TYPES.items():
        ET.SubElement(
            types, "type", id=f"highway.{name}", numLanes=str(road.lanes), speed=f"{road.speed_kmh / 3.6:.2f}",
            priority=str(road.priority), oneway=str(road.one_way).lower(),
        )  # fmt: skip
    return ET.ElementTree(types)
