"""Letting plain SUMO drive some traffic once, to see where and when its vehicles go."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET

from scenarios.city import City
from scenarios.network.packed_files import top_elements
from scenarios.network.sumo_programs import run_program
from scenarios.records import NO_EDGE
from sim.sumo import CAR_TYPE
from sim.sumo_files import NETWORK, copy_inputs

_ROUTES = "surveyed.xml"
# Mesoscopic, since hours of a whole city take too long car by car. A signal limits the flow by its share of green:
# with SUMO's full junction control, the short edges of real maps lock up.
_QUICKLY = {"mesosim": "true", "meso-tls-penalty": 1, "meso-tls-flow-penalty": 1, "no-internal-links": "true"}
# A car that is stuck is taken off, so that one overloaded hour does not block the later ones.
_WITHOUT_GRIDLOCK = {"time-to-teleport": 120, "time-to-teleport.remove": "true"}
_CLEARING_S = 3600


class Surveyed(NamedTuple):
    """A vehicle that entered the road."""

    name: str
    type: str
    depart_s: float
    route: tuple[int, ...]
    left_s: list[float]
    """When it left each edge, as far as it came."""
    has_stops: bool


def survey(city: City, folder: Path, options: Mapping[str, object], failure: str) -> Iterator[Surveyed]:
    """`options` name files in the folder."""
    written = {f"vehroute-output.{name}": "true" for name in ("exit-times", "last-route", "write-unfinished")}
    quiet = {"no-step-log": "true", "no-warnings": "true", "xml-validation": "never", "route-steps": 0}
    given = {**options, **written, **quiet, "vehroute-output": _ROUTES}
    run_program("sumo", [word for name, value in given.items() for word in (f"--{name}", value)], folder, failure)
    for vehicle in (element for element in top_elements(folder / _ROUTES) if element.tag == "vehicle"):
        if (route := vehicle.find("route")) is not None and vehicle.attrib["depart"][0].isdigit():
            yield Surveyed(
                vehicle.attrib["id"],
                vehicle.get("type", "DEFAULT_VEHTYPE").partition("@")[0],
                float(vehicle.attrib["depart"]),
                tuple(city.roads.edge_of.get(name, NO_EDGE) for name in route.attrib["edges"].split()),
                [left_s for left_s in map(float, route.get("exitTimes", "").split()) if left_s >= 0],
                vehicle.find("stop") is not None,
            )


def survey_cars(
    city: City, folder: Path, cars: Iterable[ET.Element], options: Mapping[str, object]
) -> Iterator[Surveyed]:
    """Vehicles or trips, as cars like the drivers', until an hour after the last is due to set out."""
    copy_inputs(folder, City(city.folder), ())
    routes = ET.Element("routes")
    ET.SubElement(routes, "vType", {key: str(value) for key, value in CAR_TYPE.items()}, id="DEFAULT_VEHTYPE")
    routes.extend(sorted(cars, key=lambda car: float(car.attrib["depart"])))
    ET.ElementTree(routes).write(folder / "cars.rou.xml", encoding="utf-8")
    end_s = float(routes[-1].get("depart", 0)) + _CLEARING_S
    inputs = {"net-file": NETWORK, "route-files": "cars.rou.xml", "end": end_s}
    return survey(
        city, folder, {**inputs, **_QUICKLY, **_WITHOUT_GRIDLOCK, **options}, "SUMO cannot drive this traffic"
    )
