"""Simulated drivers beside real ones: their habits, their roads and their hours."""

import logging
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.jobs.real_traces import replayed_trips
from experiments.jobs.simulation import simulate_trips
from experiments.pipeline.timings import Timings
from experiments.scoring.observed import ObservedTrip
from experiments.validate.habits import measure_habits
from experiments.validate.road_use import RoadUse, road_use_table
from experiments.workers import Workers
from scenarios.city import build_city
from scenarios.errors import InputError, suggestion
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.settings.jams import JamSettings
from scenarios.settings.scenario import Scenario

LEAST_TRIPS = 100
_TRIPS_PER_DAY = 2.3
_DRIVER_DAYS_PER_RUN = 1000
_DAY_S = 86_400
_COLOURS = {"real": "#0072B2", "simulated": "#E69F00"}


class DriverComparison(NamedTuple):
    """`habits` has a row for each real and each simulated driver with enough trips."""

    habits: pd.DataFrame
    road_use: pd.DataFrame
    departures: dict[str, Floats]


def compare_drivers(traces: Path, scenario: Scenario, workers: Workers) -> DriverComparison:
    """The simulated drivers drive for as long as the real ones, and their trips are thinned as much."""
    city = build_city(scenario.map)
    real = replayed_trips(traces, city, scenario, workers)
    logging.getLogger(__name__).info("\n".join(real.notes))
    chosen = scenario.replay.drivers or real.drivers
    for name in (name for name in chosen if name not in real.drivers):
        raise InputError(f"replay.drivers: the traces have no driver '{name}'.{suggestion(name, real.drivers)}")
    counts = np.bincount(real.table.driver)[[real.drivers.index(name) for name in chosen]]
    if not (counts >= LEAST_TRIPS).any():
        raise InputError(f"No driver in {traces} has {LEAST_TRIPS} trips, which it takes to measure habits.")
    days = min(int(np.ptp(real.table.start_s) / _DAY_S) + 1, 1000)
    share = min(1.0, float(np.median(counts[counts >= LEAST_TRIPS])) / days / _TRIPS_PER_DAY)
    per_run = int(np.clip(_DRIVER_DAYS_PER_RUN / share / scenario.drivers.total, 1, 100))
    thinned = {
        "drivers": scenario.drivers.model_copy(update={"recorded_share": share}),
        "days": scenario.days.model_copy(update={"history": days - 1, "test": 1, "per_run": per_run}),
        "jams": JamSettings(per_day=0),
    }
    study = simulate_trips(scenario.model_copy(update=thinned), workers, Timings()).study
    real_habits, real_uses = _measure(city.roads, map(real.load, chosen))
    habits, uses = _measure(city.roads, (driver.trips() for driver in study.drivers.values()))
    real_use, use = reduce(add, real_uses), reduce(add, uses)
    groups = {"real": (real_use, real_use), "simulated": (use, real_use)}
    if others := [name for name in real.drivers if name not in chosen]:
        groups["other real"] = reduce(add, (RoadUse.of(city.roads, real.load(name)) for name in others)), real_use
    elif len(real_uses) > 1:
        groups["real, half against half"] = reduce(add, real_uses[::2]), reduce(add, real_uses[1::2])
    return DriverComparison(
        pd.concat({"real": real_habits, "simulated": habits}, names=["drivers"]).reset_index(level=0),
        road_use_table(city.roads, groups),
        {"real": real_use.departures, "simulated": use.departures},
    )


def _measure(roads: RoadGraph, drivers: Iterable[Sequence[ObservedTrip]]) -> tuple[pd.DataFrame, list[RoadUse]]:
    habits, uses = [], []
    for trips in drivers:
        uses.append(RoadUse.of(roads, trips))
        if len(trips) >= LEAST_TRIPS:
            habits.append(measure_habits(roads, [observed.trip for observed in trips]))
    return pd.DataFrame(habits), uses


def percentiles(habits: pd.DataFrame) -> pd.DataFrame:
    """For each habit, the median with the 10th and 90th percentiles."""
    columns = {
        f"{kind} ({len(rows)} drivers)": [
            "{1:.2f} ({0:.2f}-{2:.2f})".format(*rows[habit].quantile([0.1, 0.5, 0.9])) for habit in habits.columns[1:]
        ]
        for kind, rows in habits.groupby("drivers")
    }
    return pd.DataFrame({"per driver": habits.columns[1:]} | columns)


def draw_habits(comparison: DriverComparison) -> Figure:
    figure, habits = Figure(figsize=(9, 8.5), layout="constrained"), comparison.habits
    grid = figure.add_gridspec(2, height_ratios=(3.2, 1))
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    hours = below.subplots()
    for kind, departures in comparison.departures.items():
        hours.stairs(departures / departures.sum(), color=_COLOURS[kind], linewidth=1.5, label=kind)
    hours.set(xlabel="Hour of the day", ylabel="Share of departures", xticks=range(0, 25, 3))
    hours.legend(frameon=False)
    for axes, habit in zip(above.subplots(3, 3, sharey=True).flat, habits.columns[1:], strict=True):
        for kind, rows in habits.groupby("drivers"):
            axes.ecdf(rows[habit].dropna(), color=_COLOURS[kind], label=kind)
        axes.set_title(habit, fontsize=10)
    above.supylabel("Share of drivers at or below", fontsize=10)
    return figure
