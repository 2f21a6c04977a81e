"""How good forecasts are apart from any jam: calibration, and accuracy of route and destination."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from experiments.scoring.intervals import ratio
from experiments.scoring.pieces import Piece
from experiments.scoring.sums import Sums
from predictors.forecast_log import ForecastLog, PathArrays
from scenarios.records import Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

WINDOW_S = (30.0, 120.0)
LEAST_CHANCE = 0.1
SAME_PLACE_M = 500.0
SHARES = np.linspace(0, 0.9, 10)
DISTANCES_M = np.array([0, 250, 500, 1000, 2000, 4000, 8000.0])
_FINE_BINS = 1000
_BINS = 10


@dataclass
class Quality(Sums):
    """Sums over trips, which can be added up over drivers."""

    chances: Floats = field(default_factory=lambda: np.zeros((_FINE_BINS + 1, 3)))
    """By forecast chance: the count of edges, the sum of their chances, and how many were driven."""
    brier: Floats = field(default_factory=lambda: np.zeros(2))
    """The squared error, and that of forecasting nothing."""
    marks: Floats = field(default_factory=lambda: np.zeros((len(SHARES) + len(DISTANCES_M), 3)))
    """At each mark: the trips, those with the right destination, and the sum of route overlaps."""
    flips: Floats = field(default_factory=lambda: np.zeros(2))
    """Changes of the likeliest destination, and the trips that were given one."""

    def add(self, roads: RoadGraph, travel_s: Floats, piece: Piece, log: ForecastLog) -> None:
        track = piece.track
        calls = np.flatnonzero((log.time_s > track.time_s[0] - 1) & (log.time_s <= track.time_s[-1]))
        second = np.searchsorted(track.time_s, log.time_s[calls])
        passed = np.array([piece.believed.offset_m[second], track.offset_m[second]])
        steps = track.step[second]
        _add_chances(log.arrays, calls, track.route, steps, passed, roads.length_m, travel_s, self.chances, self.brier)
        if not piece.ends_in_gap and piece.driven_m[-1] > 0:
            self._add_marks(roads, piece, log)
            named = log.destination[calls][~np.isnan(log.destination[calls, 0])]
            self.flips += np.array([(np.hypot(*np.diff(named[:, :2], axis=0).T) > SAME_PLACE_M).sum(), len(named) > 0])

    def _add_marks(self, roads: RoadGraph, piece: Piece, log: ForecastLog) -> None:
        track, marks_m = piece.track, np.append(SHARES * piece.driven_m[-1], DISTANCES_M)
        reached = np.flatnonzero(marks_m < piece.driven_m[-1])
        second = np.searchsorted(piece.driven_m, marks_m[reached])
        self.marks[reached, 0] += 1
        if not len(log.time_s):
            return
        # The first forecast stands for the start, since the matcher takes some seconds to find the car.
        calls = np.maximum(np.searchsorted(log.time_s, track.time_s[second], side="right") - 1, 0)
        self.marks[reached, 1] += np.hypot(*(log.destination[calls, :2] - track.xy_m[-1]).T) <= SAME_PLACE_M
        self.marks[reached, 2] += _overlaps(log.arrays, calls, track.route, track.step[second], roads.length_m)

    def calibration(self) -> pd.DataFrame:
        """Ten bins of equal count. Forecasts of one chance that straddle two bins are shared between them."""
        running = np.vstack([np.zeros(3), self.chances[self.chances[:, 0] > 0].cumsum(axis=0)])
        bounds = np.linspace(0, running[-1, 0], _BINS + 1)
        count, chance, driven = (np.diff(np.interp(bounds, running[:, 0], column)) for column in running.T)
        return pd.DataFrame({"edges": count, "chance": ratio(chance, count), "driven": ratio(driven, count)})

    def accuracy(self) -> pd.DataFrame:
        trips, right, overlap = self.marks.T
        return pd.DataFrame(
            {
                "by": ["share"] * len(SHARES) + ["distance_m"] * len(DISTANCES_M),
                "at": np.append(SHARES.round(1), DISTANCES_M),
                "trips": trips.astype(int),
                "destination_accuracy": ratio(right, trips) if self.flips[1] else np.nan,
                "route_overlap": ratio(overlap, trips),
            }
        )

    def summary(self) -> dict[str, float]:
        bins = self.calibration()
        return {
            "calibration_error": float((bins["chance"] - bins["driven"]).abs().mean()),
            "brier_skill": float(1 - ratio(self.brier[0], self.brier[1])),
            "destination_flips_per_trip": float(ratio(self.flips[0], self.flips[1])),
        }


@compiled()
def _add_chances(
    forecasts: PathArrays, calls: Ints, route: Edges, steps: Ints, passed_m: Floats,
    length_m: Floats, travel_s: Floats, bins: Floats, brier: Floats,
) -> None:  # fmt: skip
    """Judge each edge that a path, or the true route, enters within the window. It counts as driven if it is later."""
    path_start, weights, edge_start, edges = forecasts
    chance = np.zeros(len(length_m))
    on_path, judged_in, last_step = np.full(len(chance), -1), np.full(len(chance), -1), np.full(len(chance), -1)
    for step in range(len(route)):
        last_step[route[step]] = step
    for number in range(len(calls)):
        call, first_path, last_path = calls[number], path_start[calls[number]], path_start[calls[number] + 1]
        for path in range(first_path, last_path):
            for edge in edges[edge_start[path] : edge_start[path + 1]]:
                chance[edge] += weights[path] * (on_path[edge] != path)
                on_path[edge] = path
        for path in range(first_path, last_path + 1):
            is_true = path == last_path
            along = route[steps[number] :] if is_true else edges[edge_start[path] : edge_start[path + 1]]
            ahead_s = -travel_s[along[0]] * passed_m[int(is_true), number] / length_m[along[0]]
            for edge in along:
                if WINDOW_S[0] <= ahead_s <= WINDOW_S[1] and judged_in[edge] != call:
                    judged_in[edge] = call
                    driven = 1.0 if last_step[edge] >= steps[number] else 0.0
                    brier[0] += (chance[edge] - driven) * (chance[edge] - driven)
                    brier[1] += driven
                    if not is_true and chance[edge] >= LEAST_CHANCE:
                        row = min(int(chance[edge] * _FINE_BINS), _FINE_BINS)
                        bins[row, 0] += 1
                        bins[row, 1] += chance[edge]
                        bins[row, 2] += driven
                ahead_s += travel_s[edge]
        for edge in edges[edge_start[first_path] : edge_start[last_path]]:
            chance[edge] = 0.0


@compiled()
def _overlaps(forecasts: PathArrays, calls: Ints, route: Edges, steps: Ints, length_m: Floats) -> Floats:
    """The length that each heaviest path shares with the rest of the route, over the length of both together."""
    path_start, weights, edge_start, edges = forecasts
    overlaps, said_in, driven_in = np.zeros(len(calls)), np.full(len(length_m), -1), np.full(len(length_m), -1)
    for number, call in enumerate(calls):
        if path_start[call] == path_start[call + 1]:
            continue
        heaviest = path_start[call] + weights[path_start[call] : path_start[call + 1]].argmax()
        both_m = either_m = 0.0
        for edge in edges[edge_start[heaviest] : edge_start[heaviest + 1]]:
            either_m += length_m[edge] * (said_in[edge] != number)
            said_in[edge] = number
        for edge in route[steps[number] :]:
            if driven_in[edge] != number:
                driven_in[edge] = number
                both_m += length_m[edge] * (said_in[edge] == number)
                either_m += length_m[edge] * (said_in[edge] != number)
        overlaps[number] = both_m / either_m
    return overlaps
