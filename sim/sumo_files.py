"""The files that SUMO reads: a configuration, and a finished run's traffic for sumo-gui to show again."""

import gzip
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree as ET

from sim.jams.bottleneck import ZONE_M, Hold
from sim.road import Road
from sim.sumo import CAR_TYPE

TRAFFIC = "traffic.rou.xml.gz"
NETWORK = "city.net.xml.gz"
_CAR_TYPES = "cars.add.xml"
_DRIVER_COLOUR = "255,140,0"


def copy_inputs(folder: Path, network: Path, route_files: Sequence[Path]) -> list[str]:
    """Put the inputs in a folder under plain names, since SUMO splits paths at commas. Return the route files'."""
    shutil.copy(network, folder / NETWORK)
    names = [f"background{number}.rou.xml{'.gz' * (file.suffix == '.gz')}" for number, file in enumerate(route_files)]
    for file, name in zip(route_files, names, strict=True):
        shutil.copy(file, folder / name)
    return names


def write_config(path: Path, routes: Sequence[str], seed: int, *, begin_s: int = 0, teleport_s: float = -1) -> None:
    """For a folder that `copy_inputs` has filled."""
    types = ET.Element("additional")
    ET.SubElement(types, "vType", {key: str(value) for key, value in CAR_TYPE.items()})
    ET.ElementTree(types).write(path.with_name(_CAR_TYPES))
    options = {
        "net-file": NETWORK,
        "additional-files": _CAR_TYPES,
        "route-files": ",".join(routes),
        "route-steps": 0,  # read bit by bit, a file that is not sorted by departure would silently lose cars
        "begin": begin_s,
        "seed": seed % 2**31,
        "time-to-teleport": teleport_s,
        "extrapolate-departpos": "true",  # a car that waited to enter makes up part of a step
        "collision.action": "remove",
        "collision.mingap-factor": 0,
        "xml-validation": "never",
        "xml-validation.routes": "never",
        "no-step-log": "true",
        "no-warnings": "true",
        "duration-log.disable": "true",
    }
    config = ET.Element("configuration")
    for name, value in options.items():
        if value != "":
            ET.SubElement(config, name, value=str(value))
    ET.indent(config)
    ET.ElementTree(config).write(path, encoding="utf-8")


def write_traffic(folder: Path, road: Road, holds: Iterable[Mapping[str, Hold]]) -> None:
    """Every car that entered, with what the jams did to it as waypoints and stops."""
    stops: dict[str, list[Hold]] = {}
    for by_car in holds:
        for name, hold in by_car.items():
            stops.setdefault(name, []).append(hold)
    routes = ET.Element("routes")
    for name, (car, entered_s) in road.entered.items():
        vehicle = ET.SubElement(
            routes, "vehicle", car.placing, id=name, type=str(CAR_TYPE["id"]), depart=str(entered_s - 1)
        )
        vehicle.set("speedFactor", f"{car.speed_factor}")
        if car.end_lane_m is not None:
            vehicle.set("color", _DRIVER_COLOUR)
        route = car.route.tolist()
        ET.SubElement(vehicle, "route", edges=" ".join(road.edge_ids[edge] for edge in route))
        for hold in sorted(stops.get(name, ()), key=lambda hold: (route.index(hold.jam.edge), hold.jam.lane_m)):
            passes = hold.jam.edge != route[-1] or (car.end_lane_m or hold.jam.lane_m) >= hold.jam.lane_m
            if passes:
                ET.SubElement(vehicle, "stop", _stop(hold))
    with gzip.open(folder / TRAFFIC, "wb", compresslevel=1) as file:
        ET.ElementTree(routes).write(file, encoding="utf-8")


def _stop(hold: Hold) -> dict[str, str]:
    place = {"lane": hold.lane, "startPos": f"{hold.jam.lane_m - ZONE_M:.2f}", "endPos": f"{hold.jam.lane_m:.2f}"}
    return place | ({"speed": f"{hold.speed_mps:.3f}"} if hold.speed_mps else {"until": str(hold.jam.end_s)})
