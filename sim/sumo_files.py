"""The files that SUMO reads: a configuration, and a finished run's traffic for sumo-gui to show again."""

import gzip
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree as ET

from scenarios.city import City
from scenarios.network.packed_files import top_elements
from scenarios.network.sumocfg.scenario import write_options
from scenarios.roads import RoadGraph
from sim.jams.bottleneck import ZONE_M, Hold
from sim.jams.jam import Jam
from sim.road import Road
from sim.sumo import CAR_TYPE

TRAFFIC = "traffic.rou.xml.gz"
NETWORK = "city.net.xml.gz"
_CAR_TYPES = "cars.add.xml"
_DRIVER_COLOUR = "255,140,0"
_SQUEEZE_PAST_S = 15
"""Drivers edge round a car that has stood this long in a junction. Junctions that overlap would else lock up."""


@dataclass(frozen=True)
class SumoInputs:
    """What a run reads besides the network: files in its folder, and the options of a user's scenario."""

    routes: Sequence[str] = ()
    additionals: Sequence[str] = ()
    options: Mapping[str, object] = field(default_factory=dict)


def copy_inputs(folder: Path, city: City, route_files: Sequence[Path], *, with_demand: bool = True) -> SumoInputs:
    """Put the inputs in a folder under plain names, since SUMO splits paths at commas.

    Without its demand, a user's SUMO scenario still has its signals and all else that belongs to the roads.
    """
    shutil.copy(city.network, folder / NETWORK)
    names = [f"background{number}.rou.xml{'.gz' * (file.suffix == '.gz')}" for number, file in enumerate(route_files)]
    for file, name in zip(route_files, names, strict=True):
        shutil.copy(file, folder / name)
    if city.sumo is None:
        return SumoInputs(names)
    facts = city.sumo.facts
    for file in city.sumo.files:
        shutil.copy(file, folder)
    options = facts.options | {"ignore-route-errors": "true"}  # it may close a road that a driver means to take
    if with_demand:
        return SumoInputs([*facts.routes, *names], facts.additionals, options)
    # The drivers' cars need no shorter step, and a whole day at one would take that much longer.
    options = {name: value for name, value in options.items() if not name.endswith("step-length")}
    return SumoInputs(names, facts.without_demand, options)


def write_config(path: Path, inputs: SumoInputs, seed: int, *, begin_s: int = 0, teleport_s: float = -1) -> None:
    """For a folder that `copy_inputs` has filled."""
    types = ET.Element("additional")
    car = ET.SubElement(types, "vType", {key: str(value) for key, value in CAR_TYPE.items()})
    # A user's options are for their own vehicles: ours are neither rerouted nor multiplied.
    ET.SubElement(car, "param", key="has.rerouting.device", value="false")
    if scale := float(str(inputs.options.get("scale", 0))):
        car.set("scale", str(1 / scale))
    ET.ElementTree(types).write(path.with_name(_CAR_TYPES))
    options = {
        "ignore-junction-blocker": _SQUEEZE_PAST_S,
        **inputs.options,
        "net-file": NETWORK,
        "additional-files": ",".join([_CAR_TYPES, *inputs.additionals]),
        "route-files": ",".join(inputs.routes),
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
    write_options(path, options)


def lanes_by_edge(network: Path) -> dict[str, list[str]]:
    edges = (element for element in top_elements(network) if element.tag == "edge")
    return {edge.attrib["id"]: [lane.attrib["id"] for lane in edge.iter("lane")] for edge in edges}


def write_speed_signs(path: Path, roads: RoadGraph, lanes: Mapping[str, Sequence[str]], jams: Sequence[Jam]) -> None:
    """Jams for vehicles that are read from a user's files, and so cannot be given stops: limits that pass as many."""
    signs = ET.Element("additional")
    for jam in jams:
        sign = ET.SubElement(signs, "variableSpeedSign", id=jam.name, lanes=" ".join(lanes[roads.sumo_id[jam.edge]]))
        crawl_mps = replace(jam, kind="slowdown").crawl_mps(roads)
        ET.SubElement(sign, "step", time=str(jam.start_s), speed=f"{max(crawl_mps, 0.01):.3f}")
        ET.SubElement(sign, "step", time=str(jam.end_s), speed="-1")
    ET.ElementTree(signs).write(path, encoding="utf-8")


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
