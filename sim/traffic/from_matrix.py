"""A day's traffic from an origin-destination matrix: od2trips makes the trips, and SUMO routes each as it sets out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd

from scenarios.city import City
from scenarios.demand.matrices import Trips
from scenarios.demand.periods import HOUR_S
from scenarios.demand.zones import Zone
from scenarios.errors import InputError
from scenarios.network.packed_files import top_elements
from scenarios.network.sumo_programs import run_program
from scenarios.roads import fastest_route
from sim.traffic.capacity import Junctions
from sim.traffic.day import DayTraffic, spans_of
from sim.traffic.fit import flow_table, hourly_shares, require_few_enough
from sim.traffic.survey import survey_cars

_Cell = tuple[str, str, int]
"""Origin, destination and hour."""

# By the last five minutes' speeds, with some taste, and a liking for main roads.
_ROUTING = {
    "device.rerouting.adaptation-interval": 30, "device.rerouting.adaptation-steps": 10,
    "device.rerouting.pre-period": 0, "weights.random-factor": 1.3, "weights.priority-factor": 0.8,
    "ignore-route-errors": "true",
}  # fmt: skip


def matrix_traffic(
    city: City, junctions: Junctions, matrix: Sequence[Trips], scratch: Path
) -> tuple[DayTraffic, pd.DataFrame]:
    """And its table of flows, in which a trip counts in the hour when it would have set out to arrive as it did."""
    require_few_enough(sum(cell.vehicles for cell in matrix))
    wanted = defaultdict[_Cell, float](float)
    for cell in matrix:
        for hour in np.flatnonzero(shares := hourly_shares(cell.period)).tolist():
            wanted[cell.origin.name, cell.destination.name, hour] += cell.vehicles * shares[hour]
    zones = {zone.name: zone for cell in matrix for zone in (cell.origin, cell.destination)}
    trips, cell_of = _make_trips(city, zones, wanted, scratch)
    cars, routed, simulated = Counter[tuple[int, tuple[int, ...]]](), Counter[_Cell](), Counter[_Cell]()
    for car in survey_cars(city, scratch, trips, _ROUTING):
        origin, destination, hour = cell_of[car.name]
        if city.roads.is_connected(np.array(car.route)):
            cars[hour, car.route] += 1
            routed[origin, destination, hour] += 1
            if len(car.left_s) == len(car.route):
                unhindered_s = car.left_s[-1] - city.roads.travel_s[list(car.route)].sum()
                simulated[origin, destination, max(hour, int(unhindered_s // HOUR_S))] += 1
    for origin, destination in sorted({cell[:2] for cell in cell_of.values()} - {cell[:2] for cell in routed}):
        if not len(fastest_route(city.roads, _edges(zones[origin].sources), _edges(zones[destination].sinks))):
            raise InputError(f"no road leads from '{origin}' to '{destination}'. Check which way each edge heads.")
    if not cars:
        raise InputError("its numbers add up to less than one trip. Give trips, not shares.")
    flows = flow_table(("origin", "destination"), [(*c, wanted[c], routed[c], simulated[c]) for c in wanted])
    return DayTraffic.of_routes(city.roads, junctions, cars, spans_of(hour for *_, hour in wanted)), flows


def _edges(weighted: Sequence[tuple[int, float]]) -> list[int]:
    return [edge for edge, _ in weighted]


def _make_trips(
    city: City, zones: Mapping[str, Zone], wanted: Mapping[_Cell, float], scratch: Path
) -> tuple[list[ET.Element], dict[str, _Cell]]:
    """Zones go by their numbers, since a street's name is no valid id."""
    names, numbers = list(zones), {name: str(number) for number, name in enumerate(zones)}
    districts, data = ET.Element("additional"), ET.Element("data")
    for name, zone in zones.items():
        district = ET.SubElement(districts, "taz", id=numbers[name])
        for tag, edges in (("tazSource", zone.sources), ("tazSink", zone.sinks)):
            for edge, weight in edges:
                ET.SubElement(district, tag, id=str(city.roads.sumo_id[edge]), weight=str(weight))
    hours = [ET.SubElement(data, "interval", begin=str(HOUR_S * h), end=str(HOUR_S * (h + 1))) for h in range(24)]
    for (origin, destination, hour), vehicles in wanted.items():
        relation = {"from": numbers[origin], "to": numbers[destination], "count": f"{vehicles:.6f}"}
        ET.SubElement(hours[hour], "tazRelation", relation)
    ET.ElementTree(districts).write(scratch / "zones.xml", encoding="utf-8")
    ET.ElementTree(data).write(scratch / "matrix.xml", encoding="utf-8")
    arguments = ["--taz-files", "zones.xml", "--tazrelation-files", "matrix.xml", "--output-file", "trips.xml"]
    run_program("od2trips", [*arguments, "--no-step-log", "--xml-validation", "never"], scratch, "od2trips refuses it")
    trips, cell_of = [element for element in top_elements(scratch / "trips.xml") if element.tag == "trip"], {}
    for trip in trips:
        origin, destination = (names[int(trip.attrib.pop(end))] for end in ("fromTaz", "toTaz"))
        hour = min(int(float(trip.attrib["depart"]) // HOUR_S), 23)
        cell_of[trip.attrib["id"]] = origin, destination, hour - ((origin, destination, hour) not in wanted)
    return trips, cell_of
