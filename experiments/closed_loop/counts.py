"""The cached stage that scores the congestion estimate against the cars that were counted in the open loop."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from experiments.closed_loop.effects import Clusters, Estimate
from experiments.closed_loop.pairs import Course
from experiments.scoring.intervals import ratio
from experiments.scoring.yardsticks import Oracle, true_forecasts
from experiments.stages.forecasting import Forecasts
from experiments.workers import Workers
from predictors.congestion import add_expected_cars
from scenarios import cache
from scenarios.records import Track

_HOUR_S = 3600
_CLOCK_HOURS = 48
_BASELINES = ("last_window", "usual")


class Counts(NamedTuple):
    """Cars entering each edge (a column) in each window of each run's clock (a row)."""

    counted: csr_array
    """Of all drivers."""
    seen: csr_array
    """Of the equipped ones, as is the estimate."""
    estimate: csr_array


def score_estimate(course: Course, source: Forecasts | Oracle, workers: Workers) -> dict[str, Estimate]:
    """Errors are root mean squares as a share of the counts' own: 0 is perfect, and expecting no cars scores 1."""
    study, work = course.bench.study, partial(_sum_up, course, source)
    hours = cache.cached(cache.entry_for("congestion", work), partial(work, workers))
    # One car's forecast bears on many windows and edges, so whole hours are drawn, in the place of jams.
    total = partial(Clusters([""], hours["jam"], study.seed).total, hours)
    errors = {name: np.sqrt(ratio(total(hours[name]), total(hours["squares"]))) for name in ("estimate", *_BASELINES)}
    return {
        "congestion_error": errors["estimate"],
        **{f"congestion_error_of_{name}": errors[name] for name in _BASELINES},
        **{f"congestion_error_less_{name}": errors["estimate"] - errors[name] for name in _BASELINES},
        "congestion_estimated_per_counted": ratio(total(hours["estimated"]), total(hours["counted"])),
    }


def _sum_up(course: Course, source: Forecasts | Oracle, workers: Workers) -> pd.DataFrame:
    by_driver = workers.map(partial(_count, course, source), course.bench.study.tested, "counting cars")
    counts = Counts(*(reduce(add, tables) for tables in zip(*by_driver, strict=True)))
    return pd.DataFrame(_sums_by_hour(course, counts))


def _windows(course: Course) -> int:
    return _CLOCK_HOURS * _HOUR_S // course.scenario.closed_loop.window_s


def _count(course: Course, source: Forecasts | Oracle, driver: str) -> Counts:
    bench, window_s, windows = course.bench, course.scenario.closed_loop.window_s, _windows(course)
    roads, is_equipped = bench.study.city.roads, driver in course.equipped
    pieces = {piece.trip: piece for piece in bench.pieces(driver)} if is_equipped else {}
    logs = source.of(driver).logs if isinstance(source, Forecasts) else None
    counted, estimate = [np.empty((3, 0))], [np.empty((3, 0))]
    for number, run in enumerate(course.runs):
        for trip in run.trips(driver):
            entered_s, edges = _entries(trip.track)
            # A window runs from just after the second in which the estimate is made.
            counted.append(np.array([np.ones(len(edges)), number * windows + (entered_s - 1) // window_s, edges]))
            if (piece := pieces.get(trip.plan.name)) is None:
                continue
            log, at = (logs[piece.test], piece.believed) if logs else true_forecasts(piece.track)
            for second in np.flatnonzero(trip.track.time_s % window_s == 0):
                call = int(np.searchsorted(log.time_s, at.time_s[second], side="right")) - 1
                if call >= 0 and log.edge[call] == at.edge[second]:
                    cars = np.zeros(len(roads))
                    add_expected_cars(cars, roads, bench.ground.travel_s, log, call, at.offset_m[second], window_s)
                    row, (on,) = number * windows + trip.track.time_s[second] // window_s, cars.nonzero()
                    estimate.append(np.array([cars[on], np.full(len(on), row), on]))
    tables = [
        coo_array((cars, np.array(cell, int)), shape=(len(course.runs) * windows, len(roads))).tocsr()
        for cars, *cell in (np.hstack(counted), np.hstack(estimate))
    ]
    return Counts(tables[0], tables[0] * int(is_equipped), tables[1])


def _entries(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """When each edge after the first was entered, though it be crossed between two seconds."""
    steps = np.arange(1, track.step.max(initial=0) + 1)
    return track.time_s[np.searchsorted(track.step, steps)], track.route[steps]


def _sums_by_hour(course: Course, counts: Counts) -> Iterator[dict[str, object]]:
    """`last_window` repeats the equipped cars' last count, and `usual` is their history's mean for the hour."""
    windows, share = _windows(course), course.scenario.closed_loop.equipped_share
    hour_of = np.arange(windows) * course.scenario.closed_loop.window_s // _HOUR_S
    for number, run in enumerate(course.runs):
        like_days = {
            other: len(past.days.days)
            for other, past in enumerate(course.runs)
            if not past.days.is_test and past.days.is_weekend == run.days.is_weekend
        }
        for hour in range(_CLOCK_HOURS if run.days.is_test else 0):
            within = np.flatnonzero(hour_of == hour)
            rows = number * windows + within
            counted = counts.counted[rows].toarray()
            past = sum(counts.seen[other * windows + within].mean(axis=0) for other in like_days)
            guesses = {
                "estimate": counts.estimate[rows].toarray(),
                "last_window": counts.seen[(rows - 1).clip(0)].toarray(),
                "usual": past * len(run.days.days) / max(sum(like_days.values()), 1),
            }
            sums = {name: ((guess / share - counted) ** 2).sum() for name, guess in guesses.items()}
            sums |= {"squares": (counted**2).sum(), "counted": counted.sum()}
            if any(sums.values()):
                yield sums | {"estimated": guesses["estimate"].sum() / share, "jam": f"{run.days.name} {hour}"}
