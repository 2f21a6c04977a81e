"""Driving and recording beside other ways to run the same trips: `python -m benchmarks.driving`."""

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.plans import PlannedTrip
from agents.population import Population
from benchmarks.comparison import Comparison, benchmark_city, print_comparisons
from experiments.workers import Workers
from scenarios.city import City
from scenarios.settings import DaySettings, DriverSettings, Scenario
from scenarios.sumo_programs import sumo_program
from sim.driving import drive
from sim.road import Car
from sim.runs import RunPlan
from sim.sumo_files import copy_inputs, write_config

_DRIVERS = 150
_DAYS = 5
_ROUNDS = 2


def measure() -> list[Comparison]:
    """A working week of history, in CPU seconds. Ours runs in a worker, as in a job, and the peers as they come."""
    city = benchmark_city("ann_arbor")
    trips = Population(city, DriverSettings(), DaySettings(history=_DAYS - 1, test=1), 0, range(_DRIVERS)).plan()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_inputs(folder, city.network, ())
        together = _config(city, trips, folder / "together")
        by_day = [_config(city, [t for t in trips if t.day == day], folder / f"day{day}") for day in range(_DAYS)]
        peers = {
            ("driving and recording", "socket TraCI with subscriptions", 2.0): lambda: _subscribed(together),
            ("driving and recording", "libsumo reading nothing", 1 / 1.3): lambda: _unread(together),
            ("driving the history", "sumo with FCD output, a run a day", 2.0): lambda: [*map(_with_fcd, by_day)],
        }
        import libsumo  # noqa: F401  (its import is not timed for either)

        with Workers(1) as worker:
            ours = partial(worker.map, partial(_ours_s, city, folder))
            ours([trips[:2]], "warming up")
            # In turns, since a shared machine's speed drifts.
            rounds = [[*ours([trips], "driving"), *map(_cpu_s, peers.values())] for _ in range(_ROUNDS)]
    ours_s, *peers_s = map(min, zip(*rounds, strict=True))
    return [
        Comparison(stage, peer, ours_s, peer_s, target)
        for (stage, peer, target), peer_s in zip(peers, peers_s, strict=True)
    ]


def _ours_s(city: City, folder: Path, trips: Sequence[PlannedTrip]) -> float:
    return _cpu_s(lambda: drive(city, Scenario(), RunPlan("history", trips), folder))


def _cpu_s(work: Callable[[], object]) -> float:
    """Of this process and its children."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def _config(city: City, trips: Sequence[PlannedTrip], stem: Path) -> str:
    lines = []
    for trip in sorted(trips, key=lambda trip: trip.depart_s):
        car = Car(trip.name, trip.route, trip.speed_factor, trip.start_lane_m, trip.end_lane_m)
        given = car.placing | {"id": car.name, "type": "car", "depart": trip.depart_s, "speedFactor": car.speed_factor}
        attributes = " ".join(f'{key}="{value}"' for key, value in given.items())
        lines.append(f'<vehicle {attributes}><route edges="{" ".join(city.roads.sumo_id[trip.route])}"/></vehicle>')
    stem.with_suffix(".rou.xml").write_text(f"<routes>{''.join(lines)}</routes>")
    begin_s = min(trip.depart_s for trip in trips)
    write_config(stem.with_suffix(".sumocfg"), [f"{stem.name}.rou.xml"], 0, begin_s=begin_s, teleport_s=300)
    return str(stem.with_suffix(".sumocfg"))


def _subscribed(config: str) -> None:
    import traci
    from traci import constants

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
