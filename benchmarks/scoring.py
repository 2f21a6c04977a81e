"""Checks of the scoring: `python -m benchmarks.scoring SCENARIO SEEDS [spread] [agreement] [KEY=VALUE ...]`.

`spread` holds the intervals against the spread of estimates over seeds. `agreement` holds every trip against every
queue beside driving through the jams. For that, each episode is driven again on its own clock, with the trips of all
like test days that come to its queue really in it, so that there are enough meetings and no two jams mix.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from benchmarks.comparison import map_of
from benchmarks.episodes_as_driven import drive_with_trips
from experiments.jobs.predictor_specs import check_predictors
from experiments.jobs.simulation import record_queues, simulate_trips
from experiments.output.tables import bootstrap_of, errors_per_jam_met, resampled_counts, score_tables
from experiments.pipeline.driving import DrivenRun
from experiments.pipeline.evaluation import evaluate
from experiments.pipeline.forecasting import Forecasts, fit_driver
from experiments.pipeline.matchers import matcher_for
from experiments.pipeline.observing import receiver_for, time_zone
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.timings import Timings
from experiments.report.terminal import print_table
from experiments.scoring.encounters import list_encounters, weighted_counts
from experiments.scoring.intervals import interval
from experiments.scoring.jams import Day, TimedJams, queue_tables
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.outcomes import COUNTED
from experiments.scoring.pieces import Piece, prepare_pieces
from experiments.workers import Workers
from predictors.forecast_log import ForecastLog
from predictors.harness.registry import Spec
from predictors.matching import matched_trip
from predictors.warning import Rule, Stretches, Warnings, first_warnings
from scenarios.records import Floats
from scenarios.runtime import cache
from scenarios.scenario_file import load_scenario, parse_assignments
from scenarios.settings.scenario import Scenario
from sim.driving import DrivenTrip
from sim.road import Fate

PREDICTORS = ("habit", "markov")


class _Seed(NamedTuple):
    scenario: Scenario
    context: ScoringContext
    episodes: Sequence[DrivenRun]
    driven: Sequence[Path]
    """Each episode with its trips in it."""


def main(name: str, seeds: int, parts: Sequence[str], settings: Mapping[str, object]) -> None:
    scores, ratios, totals = [], [], []
    with Workers() as workers:
        for seed in range(seeds):
            scenario = load_scenario(name, osm=None if name == "demo" else map_of(name), settings=settings, seed=seed)
            simulated = simulate_trips(scenario, workers, Timings())
            episodes, conditions = record_queues(scenario, simulated, workers, Timings())
            specs, _ = check_predictors(PREDICTORS, scenario.warning)
            evaluation = evaluate(simulated.study, conditions, scenario.warning, specs, workers, Timings())
            by_lead, pairs, *_ = score_tables(context := evaluation.context, evaluation.predictor_scores)
            scores.append(by_lead.query("lead_s == 60"))
            ratios.append(pairs.query("lead_s == 60 and predictor == 'habit'"))
            if "agreement" in parts:
                driven = drive_with_trips(simulated.city, simulated.runs, simulated.jammed, episodes, workers)
                for label, scored in evaluation.predictor_scores.items():
                    work = partial(_cells, _Seed(scenario, context, episodes, driven), label, evaluation.sources[label])
                    cells = pd.concat(workers.map(partial(work, scored.rules), context.study.tested, label))
                    for way, own in (("as driven", cells), ("every trip", scored.findings.cells)):
                        totals.append((label, way, *_resampled(context, own[own["lead_s"] == 60])))
                _print_agreement(totals, seed + 1)
            if "spread" in parts and seed:
                _print_spread(pd.concat(scores), pd.concat(ratios))


def _print_spread(scores: pd.DataFrame, ratios: pd.DataFrame) -> None:
    columns = ["errors_per_jam_met", "errors_low", "errors_high"]
    figures = {name: own[columns] for name, own in scores.groupby("predictor")}
    rows = []
    for name, own in (figures | {"habit / markov": ratios[["ratio", "ratio_low", "ratio_high"]]}).items():
        value, low, high = own.to_numpy().T
        held = np.count_nonzero((low <= value.mean()) & (value.mean() <= high))
        rows.append((name, value.mean(), 1.96 * value.std(ddof=1), np.mean(high - low) / 2, f"{held} of {len(value)}"))
    headings = ["", "mean", "1.96 standard deviations", "mean half-width", "intervals that hold the mean"]
    print_table("Over seeds, at 60 s", pd.DataFrame(rows, columns=headings).round(3))


def _print_agreement(totals: Sequence[tuple[str, str, Floats, int]], seeds: int) -> None:
    rows = []
    for label in PREDICTORS:
        own = {way: [row[2:] for row in totals if row[:2] == (label, way)] for way in ("every trip", "as driven")}
        shifted, driven = (errors_per_jam_met(*sum(counts for counts, _ in by_seed)) for by_seed in own.values())
        meetings = sum(count for _, count in own["as driven"])
        rows.append((label, shifted[0], driven[0], (shifted - driven)[0], *interval((shifted - driven)[1:]), meetings))
    headings = ["", "every trip", "as driven", "difference", "low", "high", "meetings as driven"]
    print_table(f"Errors per jam met at 60 s, {seeds} seeds", pd.DataFrame(rows, columns=headings).round(3))


def _resampled(context: ScoringContext, cells: pd.DataFrame) -> tuple[Floats, int]:
    """The counts in the sample and in each resample, with every seed's meetings adding up to 1; and the meetings."""
    counts = resampled_counts(bootstrap_of(context), cells, COUNTED, {})
    return counts / (counts[0, 0] + counts[2, 0]), int(cells["meetings"].sum())


def _cells(seed: _Seed, label: str, clear: Forecasts, rules: list[list[Rule]], driver: str) -> pd.DataFrame:
    """A trip that is in an episode is scored there, and against all other jams as on its clear day."""
    scenario, context, episodes, _ = seed
    study, days, zone = context.study, scenario.days, time_zone(context.study.city, scenario)
    history, tests = study.drivers[driver].split()
    predictor = fit_driver(study, Spec.parse(label), study.drivers[driver], [past.trip for past in history])
    on_own_clock, in_episodes = _tables(tuple(episodes)), _by_trip(tuple(seed.driven))
    kinds = [days.is_weekend(day) for day in range(days.history, days.total)]
    parts = []
    for test, log in zip(predictor.learning_between(tests), clear.of(driver).logs, strict=True):
        day = int(test.trip.name.split("-")[1])
        zero_s, is_weekend, own = days.zero_hour_s(day, zone), days.is_weekend(day), in_episodes.get(test.trip.name, [])
        score = partial(_encounters, context, rules[context.half(driver, test.trip.start_s)])
        found = score(test, log, Day(zero_s, *on_own_clock[is_weekend]))
        rows = [found[~found["jam"].isin([jam for jam, _ in own])]]
        for jam, driven in (pair for pair in own if pair[1].fate is Fate.ARRIVED):
            track = replace(driven.track, time_s=driven.track.time_s + zero_s)
            receiver = receiver_for(scenario.gnss.receiver, scenario.seed, test.trip.name)
            fixes = receiver.observe(track.time_s, track.xy_m)
            match = matcher_for(study.city, scenario.gnss.receiver.sigma_m).match(fixes)
            departure = datetime.fromtimestamp(track.time_s[0], ZoneInfo(zone))
            trip = matched_trip(driver, test.trip.name, departure, fixes, match)
            queue = Day(zero_s, *queue_tables(cache.read_record(seed.driven[jam] / "jams"), jam))
            rows.append(score(ObservedTrip(trip, match, (track,)), predictor.forecast_trip(trip, match), queue))
        parts.append(pd.concat(rows).assign(weight=1 / kinds.count(is_weekend)))
    table = pd.concat(parts, ignore_index=True)
    return weighted_counts(table).assign(lead_s=table["lead_s"], jam=table["jam"], driver=study.tested.index(driver))


@lru_cache(maxsize=1)
def _tables(episodes: tuple[DrivenRun, ...]) -> dict[bool, list[Stretches]]:
    """The feed and the truth of all weekday jams, and of all weekend ones."""
    both = queue_tables([episode.jams()[0] for episode in episodes], 0)
    is_weekend = np.array([episode.days.is_weekend for episode in episodes])
    return {kind: [table[is_weekend[table.jam] == kind] for table in both] for kind in (False, True)}


@lru_cache(maxsize=1)
def _by_trip(driven: tuple[Path, ...]) -> dict[str, list[tuple[int, DrivenTrip]]]:
    found: dict[str, list[tuple[int, DrivenTrip]]] = {}
    for jam, folder in enumerate(driven):
        for trip in cache.read_record(folder):
            found.setdefault(trip.plan.name, []).append((jam, trip))
    return found


def _encounters(
    context: ScoringContext, rules: list[Rule], trip: ObservedTrip, log: ForecastLog, day: Day
) -> pd.DataFrame:
    roads, shifted = context.study.city.roads, context.conditions.jams
    jams = TimedJams(shifted.names, shifted.edge, shifted.weight, np.array([-np.inf]), [day], hold_cars_up=False)
    conditions = replace(context.conditions, jams=jams)

    def warn(piece: Piece, horizons_s: Floats, thresholds: Floats) -> Warnings:
        queues = jams.reported(piece.track)
        return first_warnings(roads, conditions.travel_s, log, piece.believed, queues, horizons_s, thresholds)

    pieces = prepare_pieces(roads, conditions, context.grid.leads, [], [trip])
    return list_encounters(warn, pieces, [rules], context.grid, lambda _: jams.weight)


if __name__ == "__main__":
    scenario_name, seed_count, *words = sys.argv[1:]
    main(scenario_name, int(seed_count), words, parse_assignments([word for word in words if "=" in word]))
