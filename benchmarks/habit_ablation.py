"""Score `habit` with one part left out at a time, on half of the VED vehicles that it was developed on.

python -m benchmarks.habit_ablation VED_FOLDER ANN_ARBOR_MAP [PREDICTOR]...

It is a quick replay: one lead, two fleet models, and each predictor's best rule on these same vehicles.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from time import thread_time

import numpy as np

from experiments.pipeline.conditions import gather_conditions
from experiments.pipeline.declared_jams import standing_jams
from experiments.pipeline.forecasting import DriverForecasts, Forecasts
from experiments.pipeline.real_trips import real_trips
from experiments.pipeline.scoring_context import ScoringContext, prepare_context
from experiments.pipeline.splitting import split_by_time
from experiments.scoring.encounters import tally
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.quality import Quality
from experiments.scoring.rules import Grid, Tally
from experiments.workers import Workers
from predictors.contract import Past
from predictors.forecast_log import ForecastLog, LogWriter
from predictors.harness.registry import Spec
from predictors.harness.running import DriverPredictor, TripPredictor
from predictors.matching import progress_calls
from scenarios.city import build_city
from scenarios.settings.maps import MapSettings
from scenarios.settings.replay import ReplaySettings
from scenarios.settings.warning import WarningSettings

PARTS = ("fleet", "routes", "places", "clock", "forgetting")
PREDICTORS = ("aco", "habit(adapt=false)", *(f"habit(adapt=false, {part}=false)" for part in PARTS), "habit")


def development_context(traces: Path, osm: Path) -> ScoringContext:
    city = build_city(MapSettings(osm=osm))
    with Workers(1) as workers:
        real = real_trips(traces, city, ReplaySettings().cleaning, workers)
        names = tuple(name for name in real.drivers if int(name) % 8 == 0)
        study = split_by_time(real, city, ReplaySettings(least_trips=100, drivers=names), seed=0)
        conditions = gather_conditions(study, standing_jams)
        return prepare_context(study, conditions, WarningSettings(), workers)


def watch(driver: DriverPredictor, tests: Sequence[ObservedTrip], spent_s: list[float]) -> Iterator[ForecastLog]:
    """Updates are timed in CPU time, which other programs on the machine do not lengthen."""
    for test in driver.learning_between(tests):
        trip, log = TripPredictor(driver), LogWriter(driver.past.roads)
        for _, now in progress_calls(test.trip.departure, test.trip.fixes, test.match):
            began = thread_time()
            trip.update(now, log)
            spent_s.append(thread_time() - began)
        yield log.finish()


def main(traces: str, osm: str, *predictors: str) -> None:
    context = development_context(Path(traces), Path(osm))
    study, roads, conditions, full = context.study, context.study.city.roads, context.conditions, context.grid
    grid = Grid(full.leads_s[:1], full.horizons_s[:1, 1:4], full.thresholds[7:18], full.longest_s[:1])
    history, pieces_of = list(study.history()), cache(context.pieces)
    splits = {name: study.drivers[name].split() for name in study.tested}
    cuts_s = sorted({study.drivers[name].fleet_until_s for name in study.tested})[:3:2]
    for name in predictors or PREDICTORS:
        predictor, total, quality, spent_s = Spec.parse(name).make(), Tally.empty(grid), Quality(), list[float]()
        fleets = {at_s: predictor.fit_fleet(roads, [trip for trip in history if trip.end_s <= at_s]) for at_s in cuts_s}
        for driver, (past, tests) in splits.items():
            fleet = fleets[max(at_s for at_s in cuts_s if at_s <= study.drivers[driver].fleet_until_s)]
            fitted = DriverPredictor(predictor, Past(roads, [seen.trip for seen in past], fleet))
            logs, pieces = list(watch(fitted, tests, spent_s)), pieces_of(driver)
            warner = context.warner(Forecasts(name), DriverForecasts(logs, 0, 0, 0, np.empty(0), 0))
            total += tally(warner, pieces, [0] * len(pieces), grid, context.weights)
            for piece in pieces:
                quality.add(roads, piece.travel_s(conditions), piece, logs[piece.test])
        errors, summary = 1 + (total.false[0] - total.correct[0]).min() / total.met[0, 0], quality.summary()
        print(
            f"{name}: errors per jam met {errors:.3f}, Brier skill {summary['brier_skill']:.3f}, "
            f"calibration error {summary['calibration_error']:.3f}, update {1e6 * np.mean(spent_s[1:]):.0f} us "
            f"(99th percentile {1e6 * np.quantile(spent_s, 0.99):.0f})",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
