"""Driving and recording beside other ways to run the same trips: `python -m benchmarks.driving`."""

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import traci
lazy from traci import constants

from agents.plans import PlannedTrip
from agents.population import Population
from benchmarks.comparison import PeerTiming, benchmark_city, print_comparisons
from experiments.workers import Workers
from scenarios.city import City
from scenarios.network.sumo_programs import sumo_program
from scenarios.settings.drivers import DaySettings
from scenarios.settings.scenario import Scenario
from sim.driving import drive
from sim.road import Car
from sim.runs import RunPlan, RunSettings, RunSpec, group_days
from sim.sumo import CAR_TYPE
from sim.sumo_files import SumoInputs, copy_inputs, write_config
from sim.traffic.city_traffic import CityTraffic, traffic_folder

_WEEK_DAYS = 5
_TURNS = 2


def measure() -> list[PeerTiming]:
    """Ann Arbor's history, in CPU seconds. Ours runs in a worker, as in a job, and the peers as they come."""
    city, scenario = benchmark_city("ann_arbor"), Scenario()
    days = DaySettings(history=scenario.days.history, test=1)
    trips = Population(city, scenario.drivers, days, 0, range(scenario.drivers.count)).plan()
    traffic, runs = CityTraffic(traffic_folder(city)), group_days(city.roads, scenario)
    history = [RunSpec.of(scenario, traffic, run).plan(trips) for run in runs if not run.is_test]
    week = RunPlan("week", [trip for trip in trips if trip.day < _WEEK_DAYS])
    import libsumo  # noqa: F401  (its import is not timed for either)

    with TemporaryDirectory() as scratch, Workers(1) as worker:
        folder = Path(scratch)
        copy_inputs(folder, city, ())
        together = _config(city, week.trips, folder / "week")
        by_day = [_config(city, [t for t in trips if t.day == d], folder / f"day{d}") for d in range(days.history)]

        def ours(*runs: RunPlan) -> float:
            return sum(worker.map(partial(_ours_s, city, folder), runs, "driving"))

        def turn() -> list[float]:
            on_week = ours(week), _cpu_s(_subscribed, together), _cpu_s(_unread, together)
            return [*on_week, ours(*history), sum(_cpu_s(_with_fcd, config) for config in by_day)]

        ours(RunPlan("warming up", trips[:2]))
        turns = [turn() for _ in range(_TURNS)]  # since a shared machine's speed drifts
    ours_s, socket_s, unread_s, history_s, plain_s = map(min, zip(*turns, strict=True))
    return [
        PeerTiming("driving and recording", "socket TraCI with subscriptions", ours_s, socket_s),
        PeerTiming("driving and recording", "libsumo reading nothing", ours_s, unread_s),
        PeerTiming("driving the history", "sumo with FCD output, a run a day", history_s, plain_s),
    ]


def _ours_s(city: City, folder: Path, run: RunPlan) -> float:
    return _cpu_s(drive, city, RunSettings.of(Scenario()), run, folder)


def _cpu_s(work: Callable[..., object], *arguments: object) -> float:
    """Of this process and its children."""
    before = sum(os.times()[:4])
    work(*arguments)
    return sum(os.times()[:4]) - before


def _config(city: City, trips: Sequence[PlannedTrip], stem: Path) -> str:
    lines = []
    for trip in sorted(trips, key=lambda trip: trip.depart_s):
        car = Car(trip.name, trip.route, trip.speed_factor, trip.start_lane_m, trip.end_lane_m)
        given = car.placing | {
            "id": car.name,
            "type": CAR_TYPE["id"],
            "depart": trip.depart_s,
            "speedFactor": car.speed_factor,
        }
        attributes = " ".join(f'{key}="{value}"' for key, value in given.items())
        lines.append(f'<vehicle {attributes}><route edges="{" ".join(city.roads.sumo_id[trip.route])}"/></vehicle>')
    stem.with_suffix(".rou.xml").write_text(f"<routes>{''.join(lines)}</routes>")
    begin_s = min(trip.depart_s for trip in trips)
    write_config(stem.with_suffix(".sumocfg"), SumoInputs([f"{stem.name}.rou.xml"]), 0, begin_s=begin_s, teleport_s=300)
    return str(stem.with_suffix(".sumocfg"))


def _subscribed(config: str) -> None:
    traci.start([sumo_program("sumo"), "-c", config])
    traci.simulation.subscribe([constants.VAR_DEPARTED_VEHICLES_IDS, constants.VAR_MIN_EXPECTED_VEHICLES])
    rows = []
    while (second := traci.simulation.getSubscriptionResults())[constants.VAR_MIN_EXPECTED_VEHICLES]:
        for car in second[constants.VAR_DEPARTED_VEHICLES_IDS]:
            traci.vehicle.subscribe(car, [constants.VAR_POSITION, constants.VAR_ROUTE_INDEX])
        rows += traci.vehicle.getAllSubscriptionResults().items()
        traci.simulationStep()
    traci.close()


def _unread(config: str) -> None:
    import libsumo

    libsumo.start(["sumo", "-c", config])
    while libsumo.simulation.getMinExpectedNumber():
        libsumo.simulationStep(libsumo.simulation.getTime() + 600)
    libsumo.close()


def _with_fcd(config: str) -> None:
    output = ["--fcd-output", f"{config}.parquet", "--fcd-output.attributes", "x,y,lane", "--fcd-output.skip-empty"]
    subprocess.run([sumo_program("sumo"), "-c", config, *output], check=True)


if __name__ == "__main__":
    print_comparisons(measure())
