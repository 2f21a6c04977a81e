"""One SUMO run of an incident, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scenarios.city import City
from scenarios.records import Bools, Floats
from scenarios.settings.closed_loop import ClosedLoopSettings
from sim.closed_loop.area import with_run_outs
from sim.closed_loop.drivers import Drivers, IssuedWarning
from sim.closed_loop.incident import Incident
from sim.closed_loop.safety import Meeting, TailWatch
from sim.closed_loop.travellers import Travellers
from sim.driving import Run, drive
from sim.runs import RunPlan, RunSettings
from sim.traffic.city_traffic import CityTraffic


@dataclass(frozen=True)
class IncidentResult:
    """The arrays are by car, and every car has a time."""

    took_s: Floats
    driven_m: Floats
    is_diverted: Bools
    meetings: dict[int, Meeting]
    warnings: list[IssuedWarning]
    longest_m: float
    lifted: int


def drive_incident(
    city: City, traffic: CityTraffic, settings: RunSettings, incident: Incident, response: ClosedLoopSettings | None,
    equip: Callable[[Travellers, Drivers], None] | None = None,
) -> IncidentResult:  # fmt: skip
    """Without a `response` the same cars drive with no jam. Without `equip` nobody is warned."""
    roads, jam, loaded = city.roads, incident.jam, with_run_outs(city.roads, incident.area)
    parts: list[tuple[Travellers, dict[int, Meeting], list[IssuedWarning]]] = []

    def prepare(run: Run) -> None:
        travellers = Travellers(run.road, incident, loaded)
        run.awaited.append(travellers.send())
        if response is None:
            parts.append((travellers, {}, []))
            return
        tail = TailWatch(travellers, run.jams[0], settings.queue)
        run.awaited.append(tail.watch())
        drivers = Drivers(travellers, run.jams[0], tail, response, settings.seed)
        if equip:
            equip(travellers, drivers)
        parts.append((travellers, tail.meetings, drivers.warnings))

    plan = RunPlan(jam.name, jams=[jam] if response else [], traffic=traffic, sends_traffic=False)
    result = drive(city, settings, plan, None, part=loaded, prepare=prepare)
    ((travellers, meetings, warnings),) = parts
    cars = travellers.cars
    is_diverted = np.array([car.is_diverted for car in cars], bool)
    driven_m = incident.flows.sums(roads.length_m)[incident.route_of]
    driven_m[is_diverted] = [roads.length_m[car.route].sum() for car in cars if car.is_diverted]
    took_s = np.array([car.due_s[-1] + car.shortcut_s for car in cars]) - incident.depart_s
    longest_m = max((float(record.reach_m.max()) for record in result.jams), default=0)
    return IncidentResult(took_s, driven_m, is_diverted, meetings, warnings, longest_m, travellers.lifted)
