"""IoT-Driven Destination Prediction in Smart Urban Mobility: Markov chains against HMMs, on VED."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from experiments.reproduce.markov_vs_hmm.folds import METRICS, MODELS, cross_validate
from experiments.reproduce.markov_vs_hmm.sampling import RECURRENCES, least_trips, read_trip_ends, recurring
from experiments.reproduce.study import Row, StudyOptions, StudyTable, Value
from scenarios.errors import InputError
from scenarios.records import Floats

_CELLS_M = (10, 100)
_PUBLISHED = ((0.5908, 0.6829, 0.6148), (0.6101, 0.4430, 0.4727))
_PUBLISHED_P = (0.0248, "<0.0001", "<0.0001")
_PUBLISHED_APART = (0.783, 0.957, 0.870)
_PUBLISHED_VEHICLES = {
    181, 185, 223, 231, 276, 283, 292, 309, 323, 340, 366, 371, 388, 450, 452, 457, 521, 531, 560, 561, 565, 575, 597
}  # fmt: skip
_LEAST_VEHICLES = 3


@dataclass(frozen=True)
class _Sample:
    recurring: pd.DataFrame
    least_trips: int | None
    vehicles: dict[str, pd.DataFrame]


def run(options: StudyOptions) -> list[StudyTable]:
    data = options.data_path("VED's folder of weekly files, or a table of its trips' ends")
    ends = read_trip_ends(data)
    samples = {f"{cell_m} m cells": _sample(ends, cell_m) for cell_m in _CELLS_M}
    tables = [_sample_table(samples)]
    for name, sample in samples.items():
        if len(sample.vehicles) >= _LEAST_VEHICLES:
            scores = np.array([cross_validate(trips, options.seed) for trips in sample.vehicles.values()])
            tables += [_score_table(name, scores), _test_table(name, scores)]
    if len(tables) == 1:
        raise InputError(
            f"Fewer than {_LEAST_VEHICLES} vehicles in {data} have enough trips that recur {RECURRENCES} times. "
            "Give all of VED's weeks."
        )
    return tables


def _sample(ends: pd.DataFrame, cell_m: float) -> _Sample:
    trips = recurring(ends, cell_m)
    least = least_trips(trips)
    return _Sample(trips, least, {str(v): own for v, own in trips.groupby("vehicle") if least and len(own) >= least})


def _sample_table(samples: dict[str, _Sample]) -> StudyTable:
    each, theirs = samples.values(), set(map(str, _PUBLISHED_VEHICLES))
    rows = [
        Row("Vehicles with a recurring pair", 99, [s.recurring.vehicle.nunique() for s in each], ","),
        Row("Their recurring trips", 3776, [len(s.recurring) for s in each], ","),
        Row("Least trips, by Algorithm 1", 50, [s.least_trips for s in each], ","),
        Row("Vehicles kept", 23, [len(s.vehicles) for s in each], ","),
        Row("Of those, among the paper's", 23, [len(theirs & set(s.vehicles)) for s in each], ","),
        Row("Trips kept", 2129, [sum(map(len, s.vehicles.values())) for s in each], ","),
    ]
    return StudyTable("The sample", rows, list(samples))


def _score_table(name: str, scores: Floats) -> StudyTable:
    markov, *hmms = scores.mean(axis=(0, 1)).tolist()
    blank = [None] * (len(hmms) - 1)
    rows = [Row(f"Markov {m}", _PUBLISHED[0][i], [markov[i], *blank], ".3f") for i, m in enumerate(METRICS)]
    rows += [Row(f"HMM {m}", _PUBLISHED[1][i], [hmm[i] for hmm in hmms], ".3f") for i, m in enumerate(METRICS)]
    return StudyTable(f"Scores, {name}", rows, ("as described", *MODELS[2:]))


def _test_table(name: str, scores: Floats) -> StudyTable:
    rows = []
    for i, metric in enumerate(METRICS):
        markov, hmm = scores[:, :, 0, i], scores[:, :, 1, i]
        apart = np.mean([_paired_p(*folds) < 0.05 for folds in zip(markov, hmm, strict=True)])
        rows += [
            Row(f"{metric}: p, paired by vehicle", _PUBLISHED_P[i], [_paired_p(markov.mean(1), hmm.mean(1))], ".2g"),
            Row(f"{metric}: p, paired by fold", None, [_paired_p(markov.ravel(), hmm.ravel())], ".2g"),
            Row(f"{metric}: vehicles with p < 0.05", _PUBLISHED_APART[i], [float(apart)]),
        ]
    normality = [
        Row(f"Shapiro-Wilk p of the {model} precisions", "normal", [_normal_p(scores[:, :, m, 0].mean(1))], ".2g")
        for m, model in enumerate(MODELS[:2])
    ]
    note = "Folds share their training trips, so a test that pairs folds overstates the evidence."
    return StudyTable(f"Markov against the HMM, {name}", normality + rows, note=note)


def _paired_p(one: Floats, other: Floats) -> float:
    if np.ptp(one - other) < 1e-12:  # the test divides by the spread
        return float(np.allclose(one, other))
    return float(stats.ttest_rel(one, other).pvalue)


def _normal_p(values: Floats) -> Value:
    return float(stats.shapiro(values).pvalue) if np.ptp(values) else None
