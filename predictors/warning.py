"""The warning rule, the same for every predictor.

Each second, add up the weights of the latest forecast's paths that enter a reported queue within the horizon.
Discount the sum by the matcher's doubt that the car is on the edge where those paths start.
Warn, once for each trip and jam, when the result exceeds the threshold.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from predictors.forecast_log import ForecastLog, PathArrays
from predictors.matching import Match
from scenarios.records import NO_EDGE, Bools, Edges, Fixes, Floats, Ints, JamMessage, Track, Trip
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

NEVER = 1.0
"""The threshold that no chance exceeds."""

_ROUNDING = 1e-9
_PRIOR_PASSES = 3
_SLOWEST = 5.0
_CAUTION = 16.0


class Rule(NamedTuple):
    """When to warn."""

    horizon_s: float
    threshold: float


class Positions(NamedTuple):
    """Where a car takes itself to be in each second. The edge is `NO_EDGE` off the map."""

    time_s: Floats
    edge: Edges
    offset_m: Floats
    xy_m: Floats
    confidence: Floats
    """The chance that the edge is right."""

    @classmethod
    def believed(cls, time_s: Floats, fixes: Fixes, match: Match) -> "Positions":
        """By the latest fix at each of the seconds."""
        fix = np.searchsorted(fixes.time_s, time_s, side="right") - 1
        edge = np.where(fix < 0, NO_EDGE, match.edge[fix]).astype(np.int32)
        return cls(time_s, edge, match.offset_m[fix], fixes.xy_m[fix], match.confidence[fix])

    @classmethod
    def true(cls, track: Track) -> "Positions":
        return cls(track.time_s, track.route[track.step], track.offset_m, track.xy_m, np.ones(len(track.step)))

    @property
    def trust(self) -> Floats:
        """What a chance counts for. A warning cannot be taken back and doubt soon clears, so waiting is cheap."""
        return np.asarray(self.confidence**_CAUTION)


@dataclass(frozen=True, slots=True)
class Stretches:
    """Queues as a table sorted by edge. A row holds from `from_s` until just before `until_s`."""

    jam: Ints
    edge: Edges
    tail_m: Floats
    head_m: Floats
    from_s: Floats
    until_s: Floats

    @classmethod
    def of_rows(cls, rows: Floats) -> Self:
        jam, edge, *rest = rows[np.argsort(rows[:, 1], kind="stable")].T.copy()
        return cls(jam.astype(np.int64), edge.astype(np.int32), *rest)

    @classmethod
    def reported(cls, messages: Iterable[tuple[int, Sequence[JamMessage]]]) -> Self:
        """From each jam's number and its messages in order."""
        rows = [np.empty((0, 6))]
        for jam, sent in messages:
            for message, following in pairwise([*sent, None]):
                if message is not None and len((queue := message.queue).edges):
                    until_s = following.received_s if following else np.inf
                    columns = jam, queue.edges, queue.tail_m, queue.head_m, message.received_s, until_s
                    rows.append(np.column_stack(np.broadcast_arrays(*columns)))
        return cls.of_rows(np.concatenate(rows))

    def __getitem__(self, rows: Bools | Ints) -> Self:
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows  # a mask would be scanned for each column
        return type(self)(*(getattr(self, column)[numbers] for column in self.__slots__))

    def on_edges(self, edges: Edges) -> Self:
        wanted = np.flatnonzero(np.bincount(edges)).astype(np.int32)
        first, last = self.edge.searchsorted(wanted), self.edge.searchsorted(wanted, "right")
        counts = last - first
        return self[np.arange(counts.sum()) + np.repeat(last - counts.cumsum(), counts)]

    def during(self, first_s: float, last_s: float, *, clock_zero_s: float | Floats = 0) -> Self:
        """The rows that hold at some time between two instants, moved from clocks that start at `clock_zero_s`."""
        rows = np.flatnonzero((self.from_s <= last_s - clock_zero_s) & (self.until_s > first_s - clock_zero_s))
        part, zero_s = self[rows], np.broadcast_to(clock_zero_s, self.jam.shape)[rows]
        part.from_s[:] += zero_s
        part.until_s[:] += zero_s
        return part


class Warnings(NamedTuple):
    """When each jam was first warned of, by horizon and threshold: shape (jams, horizons, thresholds)."""

    jams: Ints
    time_s: Floats
    """Infinite for never."""


def first_warnings(
    roads: RoadGraph, travel_s: Floats, log: ForecastLog, positions: Positions, queues: Stretches,
    horizons_s: Floats, thresholds: Floats,
) -> Warnings:  # fmt: skip
    """Apply the rule to a trip for all of the horizons and thresholds, both in rising order."""
    ahead = np.zeros(len(roads), bool)
    ahead[log.edges] = True
    queues = queues[ahead[queues.edge]]
    jams, row_jam = np.unique(queues.jam, return_inverse=True)
    time_s = np.full((len(jams), len(horizons_s), len(thresholds)), np.inf)
    if len(jams):
        on_edge = np.repeat(np.arange(len(row_jam) + 1), np.diff(queues.edge, prepend=-1, append=len(roads)))
        call = np.searchsorted(log.time_s, positions.time_s, side="right") - 1
        call[positions.edge != log.edge[call]] = -1
        _apply_rule(
            log.arrays, (positions.time_s, call, positions.offset_m, positions.trust),
            (on_edge, row_jam, queues.tail_m, queues.head_m, queues.from_s, queues.until_s),
            roads.length_m, travel_s, horizons_s, to_exceed(thresholds), time_s,
        )  # fmt: skip
    return Warnings(jams, time_s)


def to_exceed(thresholds: Floats) -> Floats:
    """What a chance must be above, so that rounding does not decide."""
    return np.where(thresholds < NEVER, thresholds + _ROUNDING, np.inf)


@compiled()
def _apply_rule(  # noqa: C901 (one loop, because calls that pass arrays are slow)
    forecasts: PathArrays, seconds: tuple[Floats, Ints, Floats, Floats],
    queues: tuple[Ints, Ints, Floats, Floats, Floats, Floats], length_m: Floats, travel_s: Floats,
    horizons_s: Floats, thresholds: Floats, warned_s: Floats,
) -> None:  # fmt: skip
    path_start, weights, edge_start, edges = forecasts
    time_s, calls, offset_m, trust = seconds
    on_edge, jam_of, tail_m, head_m, from_s, until_s = queues
    chance = np.zeros(warned_s.shape[:2])
    exceeded = np.zeros(warned_s.shape[:2], np.int64)
    counted = np.full(len(warned_s), -1)  # the last path that each jam was counted for
    touched = np.empty(len(warned_s), np.int64)
    stop = edge_start[:-1].copy()  # past each path's last edge with a queue, since most have none
    for path in range(len(stop)):
        for step in range(edge_start[path], edge_start[path + 1]):
            if on_edge[edges[step]] < on_edge[edges[step] + 1]:
                stop[path] = step + 1
    for second in range(len(time_s)):
        call, now_s, count = calls[second], time_s[second], 0
        if call < 0:
            continue
        for path in range(path_start[call], path_start[call + 1]):
            first = edge_start[path]
            ahead_s = -travel_s[edges[first]] * offset_m[second] / length_m[edges[first]]
            for step in range(first, stop[path]):
                edge = edges[step]
                for row in range(on_edge[edge], on_edge[edge + 1]):
                    jam = jam_of[row]
                    passed = step == first and offset_m[second] > head_m[row]
                    if counted[jam] == path or passed or not from_s[row] <= now_s < until_s[row]:
                        continue
                    if counted[jam] < 0:
                        touched[count] = jam
                        count += 1
                    counted[jam] = path
                    enter_s = ahead_s + travel_s[edge] * tail_m[row] / length_m[edge]
                    for horizon in range(len(horizons_s)):
                        if enter_s <= horizons_s[horizon]:
                            chance[jam, horizon] += weights[path]
                            break
                ahead_s += travel_s[edge]
                if ahead_s > horizons_s[-1]:
                    break
        for jam in touched[:count]:
            total, counted[jam] = 0.0, -1
            for horizon in range(len(horizons_s)):
                total += trust[second] * chance[jam, horizon]
                chance[jam, horizon] = 0.0
                while exceeded[jam, horizon] < len(thresholds) and total > thresholds[exceeded[jam, horizon]]:
                    warned_s[jam, horizon, exceeded[jam, horizon]] = now_s
                    exceeded[jam, horizon] += 1


def typical_travel_s(roads: RoadGraph, history: Iterable[Trip]) -> tuple[Floats, Floats]:
    """The time that each edge takes, and the number of passes behind it.

    It is the history's mean, drawn towards the map's time at the history's pace.
    """
    passes, spent_s = np.zeros(len(roads)), np.zeros(len(roads))
    for trip in history:
        whole = np.flatnonzero(roads.turns_along(trip.edges) >= 0)[1:]
        edges = trip.edges[whole]
        np.add.at(passes, edges, 1)
        # Capped, since a stop for fuel says nothing of the road.
        np.add.at(spent_s, edges, np.minimum(np.diff(trip.entered_s)[whole], 60 + _SLOWEST * roads.travel_s[edges]))
    pace = spent_s.sum() / (passes @ roads.travel_s) if spent_s.any() else 1.0
    return (spent_s + _PRIOR_PASSES * pace * roads.travel_s) / (passes + _PRIOR_PASSES), passes
