"""Simulated incidents on a straight motorway, beside published capacities and measured tails."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.workers import Workers
from scenarios.city import City, build_city
from scenarios.osm.elements import Elements, Node, Way
from scenarios.seeds import stream
from scenarios.settings.jams import JamKind
from scenarios.settings.maps import MapSettings
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import RUN_OUT_M
from sim.background import Stream
from sim.driving import drive
from sim.jams.jam import CAPACITY_LEFT, Jam, severities
from sim.road import Car
from sim.runs import RunPlan, RunSettings

MANUAL_PER_LANE_H = 2400
"""The Highway Capacity Manual's capacity of a freeway lane whose free speed is 70 miles an hour."""
MEASURED_TAILS_KMH = (3, 19)
"""Sakhare, Li and Bullock (2023)."""

_LIMIT_KMH = 112
_LENGTH_M = 7000.0
_START_S, _END_S = 360, 1260
_SETTLE_S = 240
_DISCHARGE_S = 240
_DEGREES_PER_M = 1 / 111_000


class IncidentCase(NamedTuple):
    """One incident, and the cars that come to it."""

    kind: JamKind
    lanes: int
    demand_per_lane_h: int


TRIALS = (
    *(IncidentCase("lane_closure", lanes, 1700) for lanes in (2, 3, 4)),
    IncidentCase("lane_closure", 2, 1200),
    IncidentCase("full_closure", 2, 1200),
)


def measure_incidents(workers: Workers, trials: tuple[IncidentCase, ...] = TRIALS) -> pd.DataFrame:
    return pd.DataFrame(workers.map(_measure, trials, "incidents"))


def _measure(trial: IncidentCase) -> dict[str, object]:
    with TemporaryDirectory() as scratch:
        city = _motorway(trial.lanes, Path(scratch))
        roads, until_s = city.roads, _END_S + _DISCHARGE_S
        route = np.array([roads.street.tolist().index("Motorway")], np.int32)
        count = trial.demand_per_lane_h * trial.lanes * until_s // 3600
        times_s = np.sort(stream(0, *trial).integers(until_s, size=count)).tolist()
        cars = Stream([(time_s, Car(str(number), route)) for number, time_s in enumerate(times_s)])
        edge = int(route[0])
        severity = float(severities(roads, trial.kind, None)[edge])
        jam = Jam("j", trial.kind, edge, roads.lane_length_m[edge] - 20 * RUN_OUT_M, _START_S, _END_S, severity)
        result = drive(city, RunSettings.of(Scenario()), RunPlan("trial", (), [jam], [cars]), Path(scratch))
    left_s = np.sort([journey.left_s for journey in result.journeys.values()])

    def flow_per_h(from_s: int, until_s: int) -> float:
        return float(3600 * np.ptp(np.searchsorted(left_s, [from_s, until_s])) / (until_s - from_s))

    seconds = np.arange(_SETTLE_S, _END_S - _START_S)
    passed_per_h = flow_per_h(_START_S + _SETTLE_S, _END_S)
    return trial._asdict() | {
        "passed_per_h": passed_per_h,
        "capacity_left": passed_per_h / (MANUAL_PER_LANE_H * trial.lanes),
        "manual_capacity_left": CAPACITY_LEFT[trial.kind][trial.lanes - 1],
        "discharge_per_lane_h": flow_per_h(_END_S + 60, _END_S + _DISCHARGE_S) / trial.lanes,
        "tail_kmh": 3.6 * np.polyfit(seconds, result.jams[0].reach_m[seconds], 1)[0],
    }


def _motorway(lanes: int, folder: Path) -> City:
    """With a road back to its start, since a map's roads must be joined."""
    corners_m = {1: (0, 0), 2: (_LENGTH_M, 0), 3: (_LENGTH_M + 500, 0), 4: (_LENGTH_M, 500), 5: (-500, 0)}
    nodes = {key: Node(x_m * _DEGREES_PER_M - 30, y_m * _DEGREES_PER_M, {}) for key, (x_m, y_m) in corners_m.items()}
    tags = {"highway": "motorway", "lanes": str(lanes), "maxspeed": str(_LIMIT_KMH)}
    ways = {1: Way([1, 2], tags | {"name": "Motorway"}), 2: Way([2, 3, 4, 5, 1], tags | {"maxspeed": "100"})}
    Elements(nodes, ways).write(folder / "motorway.osm")
    return build_city(MapSettings(osm=folder / "motorway.osm"))


def draw_incidents(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    left, discharge, tail = figure.subplots(1, 3, sharey=True)
    names = [f"{row.kind.replace('_', ' ')}, {row.lanes} lanes, {row.demand_per_lane_h}" for row in table.itertuples()]
    left.plot(table["manual_capacity_left"], names, "|", color="black", markersize=14, label="published")
    discharge.axvline(MANUAL_PER_LANE_H, color="black")
    tail.axvspan(*MEASURED_TAILS_KMH, color="0.88")
    for axes, column, title in (
        (left, "capacity_left", "Share of the capacity left"),
        (discharge, "discharge_per_lane_h", "Discharge, cars a lane and hour"),
        (tail, "tail_kmh", "Tail speed, km/h"),
    ):
        axes.plot(table[column], names, "o", color="#E69F00", label="simulated")
        axes.set_title(title, fontsize=10)
    left.legend(frameon=False, fontsize=8)
    return figure
