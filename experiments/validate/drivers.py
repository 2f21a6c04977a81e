"""Simulated drivers beside real ones, habit by habit."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.evaluation import Timings
from experiments.replaying import replayed_trips
from experiments.simulation import simulate_trips
from experiments.study import ObservedTrip
from experiments.validate.habits import measure_habits
from experiments.workers import Workers
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.roads import RoadGraph
from scenarios.settings import Scenario

LEAST_TRIPS = 100
_TRIPS_PER_DAY = 2.3
_DAY_S = 86_400
_COLOURS = {"real": "#0072B2", "simulated": "#E69F00"}


def compare_drivers(traces: Path, scenario: Scenario, workers: Workers) -> pd.DataFrame:
    """A row for each real and each simulated driver. As many are simulated, for as long, and thinned as much."""
    city = build_city(scenario.map)
    real = replayed_trips(traces, city, scenario, workers)
    logging.getLogger(__name__).info("\n".join(real.notes))
    counts = np.bincount(real.table.driver)
    if not (counts >= LEAST_TRIPS).any():
        raise InputError(f"No driver in {traces} has {LEAST_TRIPS} trips, which it takes to measure habits.")
    days = min(int(np.ptp(real.table.start_s) / _DAY_S) + 1, 1000)
    share = min(1.0, float(np.median(counts[counts >= LEAST_TRIPS])) / days / _TRIPS_PER_DAY)
    thinned = {
        "drivers": scenario.drivers.model_copy(
            update={"count": int((counts >= LEAST_TRIPS).sum()), "recorded_share": share}
        ),
        "days": scenario.days.model_copy(update={"history": days - 1, "test": 1, "per_run": 100}),
        "jams": scenario.jams.model_copy(update={"per_day": 0, "placed": ()}),
    }
    study = simulate_trips(scenario.model_copy(update=thinned), workers, Timings()).study
    tables = {
        "real": _measure(city.roads, (real.load(name) for name in real.drivers)),
        "simulated": _measure(city.roads, (driver.trips() for driver in study.drivers.values())),
    }
    return pd.concat(tables, names=["drivers"]).reset_index(level=0)


def _measure(roads: RoadGraph, drivers: Iterable[Iterable[ObservedTrip]]) -> pd.DataFrame:
    by_driver = ([observed.trip for observed in trips] for trips in drivers)
    return pd.DataFrame(measure_habits(roads, trips) for trips in by_driver if len(trips) >= LEAST_TRIPS)


def percentiles(habits: pd.DataFrame) -> pd.DataFrame:
    """For each habit, the median with the 10th and 90th percentiles."""
    columns = {
        f"{kind} ({len(rows)} drivers)": [
            "{1:.2f} ({0:.2f}-{2:.2f})".format(*rows[habit].quantile([0.1, 0.5, 0.9])) for habit in habits.columns[1:]
        ]
        for kind, rows in habits.groupby("drivers")
    }
    return pd.DataFrame({"per driver": habits.columns[1:]} | columns)


def draw_habits(habits: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    for axes, habit in zip(figure.subplots(3, 3, sharey=True).flat, habits.columns[1:], strict=True):
        for kind, rows in habits.groupby("drivers"):
            axes.ecdf(rows[habit].dropna(), color=_COLOURS[kind], label=kind)
        axes.set_title(habit, fontsize=10)
    figure.axes[0].legend(frameon=False)
    figure.supylabel("Share of drivers at or below", fontsize=10)
    return figure
