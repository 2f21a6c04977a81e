"""The study of six networks that tell the destination from a window of GeoLife fixes."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
lazy from scipy.spatial import KDTree
lazy from sklearn.metrics import f1_score

from experiments.reproduce.study import Row, StudyOptions, StudyTable
from predictors.methods.coordinate_bilstm.settings import VARIANTS, WindowSettings
from predictors.methods.coordinate_bilstm.windows import Scaling, Windows, features
from predictors.routes.places import cluster_places
from scenarios.errors import InputError
from scenarios.records import Bools, Fixes, Floats, Ints
from scenarios.roads import Projection
from scenarios.seeds import stream
from scenarios.traces import Traces, read_traces
lazy from predictors.methods.coordinate_bilstm.network import WindowNetwork

TRAINING = WindowSettings(date=True, epochs=10, epoch_windows=19_200)
"""Minutes of training for all six networks, where the paper gave each up to two hours."""

_ZONE = ZoneInfo("Asia/Shanghai")
_RADIUS_M = 500.0
_LEAST_VISITS = 3
_RARE_VISITS = 10
_MOST_VALIDATION, _MOST_TEST = 2048, 10_240
_UNSEEN_STRIDE = 5


class _Published(NamedTuple):
    accuracy: float
    f_score: float
    unseen: float | None


# The paper's tables 4 and 7.
_PUBLISHED = {
    "static_dnn": _Published(0.82127, 0.81935, None),
    "dynamic_dnn": _Published(0.83272, 0.83136, None),
    "lstm": _Published(0.89860, 0.89820, 0.51590),
    "bilstm": _Published(0.92291, 0.92274, 0.46463),
    "lstm_attention": _Published(0.96431, 0.96431, 0.44756),
    "bilstm_attention": _Published(0.96330, 0.96328, 0.55370),
}


@dataclass(frozen=True)
class Split:
    """Windows, by their last rows. `unseen` come from trips that were set aside before the others were shuffled."""

    windows: Windows
    training: Ints
    validation: Ints
    test: Ints
    unseen: Ints


class WindowScores(NamedTuple):
    """On the shuffled test windows, and then on the trips that were set aside."""

    accuracy: float
    f_score: float
    unseen_accuracy: float
    unseen_f_score: float
    unseen_trips: float
    """The mean share of a trip that is predicted right."""
    unseen_rare_trips: float | None


def run(options: StudyOptions, training: WindowSettings = TRAINING) -> list[StudyTable]:
    traces = read_traces(options.data_path("GeoLife's Data folder"), "bilstm")
    split = split_windows(label_trips(traces), training.window, options.seed)
    variants = [replace(training, variant=variant) for variant in VARIANTS]
    tasks = [(split, each, by_range, options.seed) for by_range in (False, True) for each in variants]
    tasks.append((split, replace(training, date=False), False, options.seed))
    *measured, undated = options.workers.map(measure, tasks, "training")
    scores, ranged = measured[: len(VARIANTS)], measured[len(VARIANTS) :]
    rows = [(variant, _PUBLISHED[variant], ours) for variant, ours in zip(VARIANTS, scores, strict=True)]
    visits = np.bincount(split.windows.destination)
    columns = ("shuffled windows", "unseen trips")
    return [
        StudyTable(
            "Trips and destinations",
            [
                Row("Trips of 10 minutes or more", None, [len(traces)], ",d"),
                Row("Trips to a destination with three visits or more", None, [int(visits.sum())], ",d"),
                Row("Destinations", 49, [len(visits)], ",d"),
                Row("Trips set aside", 1, [len(np.unique(split.windows.trip[split.unseen]))], ",d"),
                Row("Training windows", None, [len(split.training)], ",d"),
            ],
        ),
        StudyTable(
            "Accuracy",
            [
                *(Row(name, paper.accuracy, [ours.accuracy, ours.unseen_accuracy]) for name, paper, ours in rows),
                Row(f"{training.variant} without the date", None, [undated.accuracy, undated.unseen_accuracy]),
                Row("No network: the driver's training window nearest in time", None, _nearest_in_time_accuracy(split)),
            ],
            columns,
            "Shuffled windows, the paper's protocol, leak: every test window has neighbours from its own trip in "
            f"training. One run, on at most {training.epochs * training.epoch_windows:,} windows for each network; "
            "the paper gives the mean of ten runs trained to the end.",
        ),
        StudyTable(
            "Accuracy with each feature scaled to its range",
            [
                Row(name, paper.accuracy, [ours.accuracy, ours.unseen_accuracy])
                for (name, paper, _), ours in zip(rows, ranged, strict=True)
            ],
            columns,
            "The paper does not say how it scales. A few trips abroad stretch the range, so that Beijing is a dot.",
        ),
        StudyTable(
            "F-score, weighted by destination",
            [Row(name, paper.f_score, [ours.f_score, ours.unseen_f_score]) for name, paper, ours in rows],
            columns,
        ),
        StudyTable(
            "Share of an unseen trip that is predicted right",
            [Row(name, paper.unseen, [ours.unseen_rare_trips, ours.unseen_trips]) for name, paper, ours in rows[2:]],
            ("to rare destinations", "to all"),
            f"The paper's figure is of one trip, to a rare destination. Rare here is under {_RARE_VISITS} visits.",
        ),
    ]


def label_trips(traces: Traces) -> Windows:
    """The trips to destinations that were visited often enough."""
    # Mercator keeps circles round, also for the trips far from the others.
    projection = Projection(f"+proj=merc +lat_ts={np.median(traces.lat):.3f} +datum=WGS84", (0, 0))
    xy_m = projection.to_xy(traces.lon, traces.lat)
    place = cluster_places(xy_m[traces.start[1:] - 1], _RADIUS_M, 1).member_place
    kept = np.flatnonzero(np.bincount(place)[place] >= _LEAST_VISITS)
    if not len(kept):
        raise InputError(f"No destination is visited {_LEAST_VISITS} times in these traces. Give more of them.")
    drivers, rows = traces.drivers, []
    for trip in kept.tolist():
        fixes = Fixes(traces.time_s, xy_m)[traces.start[trip] : traces.start[trip + 1]]
        departure = datetime.fromtimestamp(fixes.time_s[0], _ZONE)
        rows.append(features(departure, fixes, np.arange(len(fixes)), drivers.index(traces.driver[trip])))
    return Windows.of(rows, np.unique(place[kept], return_inverse=True)[1])


def split_windows(windows: Windows, length: int, seed: int) -> Split:
    """Set one in six of each destination's trips aside, then split the other windows 80, 10 and 10%."""
    random = stream(seed, "bilstm", "split")
    order = random.permutation(len(windows.destination))
    aside: Bools = np.zeros(len(order), np.bool_)
    aside[order[np.argsort(windows.destination[order], kind="stable")][::6]] = True
    whole = np.flatnonzero(np.arange(len(windows.trip)) - windows.first_row[windows.trip] >= length - 1)
    unseen, shuffled = whole[aside[windows.trip[whole]]], random.permutation(whole[~aside[windows.trip[whole]]])
    if not len(unseen) or len(shuffled) < 10:
        raise InputError(f"Too few trips in these traces have {length} fixes or more. Give denser ones.")
    training, validation, test = np.split(shuffled, [len(shuffled) * 8 // 10, len(shuffled) * 9 // 10])
    return Split(windows, training, validation[:_MOST_VALIDATION], test[:_MOST_TEST], unseen[::_UNSEEN_STRIDE])


def measure(task: tuple[Split, WindowSettings, bool, int]) -> WindowScores:
    split, settings, by_range, seed = task
    windows, random = split.windows, stream(seed, "bilstm", settings.variant)
    visits = np.bincount(windows.destination)
    network = WindowNetwork.new(settings, windows.rows[split.training], len(visits), random)
    if by_range:
        low, high = network.scaling.low, network.scaling.high
        network = replace(network, scaling=Scaling(low, 1 / np.maximum(high - low, 1.0), low, high))
    network = network.trained(windows, split.training, split.validation, random)
    figures: list[float] = []
    for rows in split.test, split.unseen:
        predicted, truth = network.chances_at(windows, rows).argmax(axis=1), windows.labels(rows)
        figures += [float(np.mean(predicted == truth)), f1_score(truth, predicted, average="weighted", zero_division=0)]
    trips, trip_of = np.unique(windows.trip[split.unseen], return_inverse=True)
    right: Floats = np.bincount(trip_of, predicted == truth) / np.bincount(trip_of)
    rare = right[visits[windows.destination[trips]] < _RARE_VISITS]
    return WindowScores._make([*figures, float(right.mean()), float(rare.mean()) if len(rare) else None])


def _nearest_in_time_accuracy(split: Split) -> list[float]:
    """The accuracy of looking the answer up by driver, date and time, with no position at all."""
    windows = split.windows
    driver, clock_s, date = windows.rows[:, 4:7].T
    key = (driver * 1e11 + date * 86_400 + clock_s)[:, None]
    tree = KDTree(key[split.training])
    return [
        float(np.mean(windows.labels(split.training[tree.query(key[rows])[1]]) == windows.labels(rows)))
        for rows in (split.test, split.unseen)
    ]
