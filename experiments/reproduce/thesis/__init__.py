"""Ekhage and Fredlund, Connected Queue Warning (Chalmers, 2025), on GeoLife."""

from dataclasses import replace
from datetime import UTC
from itertools import product
from typing import get_args

import numpy as np

from experiments.pipeline.real_trips import real_trips
from experiments.reproduce.study import Row, StudyOptions, StudyTable
from experiments.reproduce.thesis.journeys import FRAGMENT_FIXES, Funnel, funnel
from experiments.reproduce.thesis.protocol import OUTCOMES, RULES, OutcomeShares
from experiments.reproduce.thesis.trials import (
    MODELS,
    SHARES,
    Training,
    Trial,
    TrialResult,
    forest_trial,
    rival_trial,
    run_trial,
)
from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.records import Floats

_BEIJING = Box(116.08, 39.68, 116.77, 40.18)
_SPLITS = 100
_LEAST_JOURNEYS = 20
_FILTERS = ("stated rules", f"{FRAGMENT_FIXES} fixes or more")
_TRAININGS = ("thesis's protocol", "clean", "our training")
_RIVALS = ("habit", "ngram", "markov", "aco", "rf_blstm", "route_hmm", "froehlich_krumm")
_KINDS = ("worst", "typical", "best")
_BLSTM = {"worst": (0.9062, 0.9375), "typical": (0.7969, 0.9531), "best": (0.9020, 1.0)}
# Tables 3.4 to 3.6 as journeys of 64, for each of the `RULES` and `OUTCOMES`.
_WARNINGS = {
    "worst": ((53, 3, 8), (50, 3, 11), (52, 5, 7), (50, 4, 10), (49, 9, 6), (49, 8, 7)),
    "typical": ((55, 1, 8), (52, 1, 11), (53, 1, 10), (54, 1, 9), (53, 4, 7), (52, 4, 8)),
    "best": ((61, 1, 2), (57, 1, 6), (56, 4, 4), (55, 3, 6), (57, 5, 2), (56, 5, 3)),
}
ResultsBySplit = dict[str, list[TrialResult]]
"""For each kind of split, one for each way to train."""


def run(options: StudyOptions) -> list[StudyTable]:
    data, city = options.data_path("GeoLife's Data folder"), options.city(_BEIJING)
    matched = real_trips(data, city, "thesis", options.workers)
    trips = [trip for driver in matched.drivers for trip in matched.load(driver)]
    stated, kept = funnel(trips, least_fixes=0), funnel(trips)
    if (usable := sum(len(journey.edges) > 1 for journey in kept.journeys)) < _LEAST_JOURNEYS:
        raise InputError(
            f"Only {usable} journeys in {data} run on the map between common places, and the study needs "
            f"{_LEAST_JOURNEYS}. Give GeoLife's whole Data folder and a map of all Beijing."
        )

    seeds = range(options.seed * _SPLITS, (options.seed + 1) * _SPLITS)
    in_utc = [replace(journey, departure=journey.departure.astimezone(UTC)) for journey in kept.journeys]
    cases = (stated.journeys, stated.places), (kept.journeys, kept.places), (in_utc, kept.places), (kept.cleaned, None)
    forests = np.array([[forest_trial(city.roads, some, at, seed) for seed in seeds] for some, at in cases])

    accuracy = forests[1, :, 0]
    chosen = accuracy.argmin(), np.abs(accuracy - accuracy.mean()).argmin(), accuracy.argmax()
    trials = [Trial(city, kept.journeys, kept.places, seeds[i], way) for i, way in product(chosen, get_args(Training))]
    done = iter(options.workers.map(run_trial, trials, "training networks"))
    results = {kind: [next(done) for _ in _TRAININGS] for kind in _KINDS}
    rivals = options.workers.map(rival_trial, list(product(_RIVALS, trials[:: len(_TRAININGS)])), "other predictors")
    return [
        _funnel_table(stated, kept),
        _forest_table(forests),
        _blstm_table(results),
        _progress_table(results),
        *(_warning_table(f"the {kind} split", {kind: results[kind]}) for kind in _KINDS),
        _warning_table("mean of the three splits", results),
        _rival_table(rivals),
    ]


def _rival_table(rivals: list[OutcomeShares]) -> StudyTable:
    correct = np.reshape([[shares[rule][0] for rule in RULES] for shares in rivals], (len(_RIVALS), len(_KINDS), -1))
    published = np.mean(list(_WARNINGS.values()), axis=0)[:, 0] / 64
    rows = [
        Row(f"{rule.junctions} junctions, {rule.confidence:.0%}", published[i], correct[:, :, i].mean(axis=1).tolist())
        for i, rule in enumerate(RULES)
    ]
    return StudyTable(
        "Correct warnings from each predictor's forecasts, jams at forks, mean of three splits", rows, _RIVALS
    )


def _funnel_table(*funnels: Funnel) -> StudyTable:
    labels = "Journeys after cleaning", "Clusters", "Journeys between clusters", "Journeys kept", "Places", "Users"
    measured = [
        [len(f.cleaned), f.clusters, f.clustered, len(f.journeys), len(f.places), len({j.driver for j in f.journeys})]
        for f in funnels
    ]
    rows = zip(labels, (660, 12, 288, 254, 10, 6), np.transpose(measured).tolist(), strict=True)
    pairs = Row("Commonest pairs", "79, 76, 34, 16", [", ".join(map(str, f.pair_counts()[:4])) for f in funnels])
    return StudyTable("Journeys", [*(Row(*row, style=",") for row in rows), pairs], _FILTERS)


def _forest_table(forests: Floats) -> StudyTable:
    accuracy, (origin, band, weekday) = forests[:, :, 0], forests[:, :, 1:].mean(axis=1).T.tolist()
    rows = [
        Row("Mean accuracy", 0.7976, accuracy.mean(axis=1).tolist()),
        Row("Worst split", 0.6875, accuracy.min(axis=1).tolist()),
        Row("Best split", 0.8906, accuracy.max(axis=1).tolist()),
        Row("Importance of the origin", 0.4282, origin, ".2f"),
        Row("Importance of the time band", 0.4336, band, ".2f"),
        Row("Importance of the weekday", 0.1382, weekday, ".2f"),
    ]
    note = "`clean` finds places in the training journeys alone, and tests on every journey, wherever it ends."
    return StudyTable(f"The forest over {_SPLITS} splits", rows, (*_FILTERS, "the same in UTC", "clean"), note)


def _blstm_table(results: ResultsBySplit) -> StudyTable:
    rows = [
        Row(f"{kind} split, at {SHARES[at]:.0%}", published, [r.accuracy["BLSTM"][at] for r in results[kind]])
        for kind in _KINDS
        for at, published in zip((6, 10), _BLSTM[kind], strict=True)
    ]
    note = "The thesis stops training on the journeys that it reports; `clean` stops on a quarter of the others."
    return StudyTable("The BLSTM's accuracy", rows, _TRAININGS, note)


def _progress_table(results: ResultsBySplit) -> StudyTable:
    columns = [*((0, name) for name in MODELS), (1, "all three"), (2, "all three")]
    means = np.mean([[ways[way].accuracy[name] for way, name in columns] for ways in results.values()], axis=0)
    published: dict[float, str] = {1: "89% to 97% (all three)"}
    rows = [Row(f"{share:.0%}", published.get(share), row) for share, row in zip(SHARES, means.T.tolist(), strict=True)]
    names = [*MODELS, *(f"all three, {way}" for way in _TRAININGS[1:])]
    return StudyTable("Accuracy by share of the journey, mean of the three splits", rows, names)


def _warning_table(title: str, results: ResultsBySplit) -> StudyTable:
    published = np.mean([_WARNINGS[kind] for kind in results], axis=0) / 64
    columns = [
        [*own.warnings, clean.warnings[0], ours.forecast_warnings or {}] for own, clean, ours in results.values()
    ]
    measured = np.mean([[[shares[rule] for rule in RULES] for shares in split] for split in columns], axis=0)
    rows = [
        Row(f"{rule.junctions} junctions, {rule.confidence:.0%}: {name}", published[i, j], measured[:, i, j].tolist())
        for i, rule in enumerate(RULES)
        for j, name in enumerate(OUTCOMES)
    ]
    return StudyTable(
        f"Warnings, {title}", rows, ("jams at forks", "5 junctions on", "only the random jam", "clean", "our forecasts")
    )
