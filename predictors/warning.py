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

_Columns = tuple[Ints, Edges, Floats, Floats, Floats, Floats]
_QueuesByEdge = tuple[Ints, Ints, Floats, Floats, Floats, Floats]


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
    def believed(cls, time_s: Floats, fixes: Fixes, match: Match) -> Positions:
        """By the latest fix at each of the seconds."""
        fix = np.searchsorted(fixes.time_s, time_s, side="right") - 1
        edge = np.where(fix < 0, NO_EDGE, match.edge[fix]).astype(np.int32)
        return cls(time_s, edge, match.offset_m[fix], fixes.xy_m[fix], match.confidence[fix])

    @classmethod
    def true(cls, track: Track) -> Positions:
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

    def during(
        self, first_s: float, last_s: float, *, clock_zero_s: float | Floats = 0, edges: Edges | None = None
    ) -> Self:
        """The rows that hold at some time between two instants, on these edges or on all.

        They are moved from a clock that starts at `clock_zero_s`, which may be given for each jam.
        """
        if edges is None:
            firsts, lasts = np.array([0]), np.array([len(self.edge)])
        else:
            is_wanted = np.zeros(edges.max(initial=0) + 1, bool)
            is_wanted[edges] = True
            wanted = is_wanted.nonzero()[0].astype(np.int32)
            firsts, lasts = self.edge.searchsorted(wanted), self.edge.searchsorted(wanted, "right")
        zero_s = np.array(clock_zero_s, float, ndmin=1)
        return type(self)(*_during(self.columns, firsts, lasts, float(first_s), float(last_s), zero_s))

    @property
    def columns(self) -> _Columns:
        return self.jam, self.edge, self.tail_m, self.head_m, self.from_s, self.until_s


@compiled()
def _during(table: _Columns, firsts: Ints, lasts: Ints, first_s: float, last_s: float, zero_s: Floats) -> _Columns:
    jam, edge, tail_m, head_m, from_s, until_s = table
    rows, count, is_by_jam = np.empty(len(jam), np.int64), 0, len(zero_s) > 1
    for run in range(len(firsts)):
        for row in range(firsts[run], lasts[run]):
            moved_s, rows[count] = zero_s[jam[row] * is_by_jam], row
            count += (from_s[row] <= last_s - moved_s) & (until_s[row] > first_s - moved_s)
    jams, edges, rest = np.empty(count, np.int64), np.empty(count, np.int32), np.empty((4, count))
    for place, row in enumerate(rows[:count]):
        moved_s = zero_s[jam[row] * is_by_jam]
        jams[place], edges[place], rest[0, place], rest[1, place] = jam[row], edge[row], tail_m[row], head_m[row]
        rest[2, place], rest[3, place] = from_s[row] + moved_s, until_s[row] + moved_s
    return jams, edges, rest[0], rest[1], rest[2], rest[3]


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
    on_edge = _rows_by_edge(queues.edge, len(roads))
    jams, listed_as = _jams_on_paths(log.edges, on_edge, queues.jam)
    time_s = np.full((len(jams), len(horizons_s), len(thresholds)), np.inf)
    if len(jams):
        _apply_rule(
            (log.time_s, log.edge), log.arrays,
            (positions.time_s, positions.edge, positions.offset_m, positions.trust),
            (on_edge, listed_as, *queues.columns[2:]),
            roads.length_m, travel_s, horizons_s, to_exceed(thresholds), time_s,
        )  # fmt: skip
    return Warnings(jams, time_s)


def to_exceed(thresholds: Floats) -> Floats:
    """What a chance must be above, so that rounding does not decide."""
    return np.where(thresholds < NEVER, thresholds + _ROUNDING, np.inf)


@compiled()
def _rows_by_edge(queued: Edges, edge_count: int) -> Ints:
    """Each edge's first row of queues."""
    on_edge = np.zeros(edge_count + 1, np.int64)
    for edge in queued:
        on_edge[edge + 1] += 1
    return on_edge.cumsum()


@compiled()
def _jams_on_paths(edges: Edges, on_edge: Ints, jam_of: Ints) -> tuple[Ints, Ints]:
    """The jams with a queue on one of these edges, and for each row of queues its jam's index among them."""
    is_ahead = np.zeros(len(on_edge), np.bool_)
    for edge in edges:
        is_ahead[edge] = True
    is_listed = np.zeros(jam_of.max() + 1 if len(jam_of) else 0, np.bool_)
    for edge in is_ahead.nonzero()[0]:
        for row in range(on_edge[edge], on_edge[edge + 1]):
            is_listed[jam_of[row]] = True
    return is_listed.nonzero()[0], is_listed.cumsum()[jam_of] - 1


@compiled()
def _apply_rule(
    calls: tuple[Floats, Edges], forecasts: PathArrays, seconds: tuple[Floats, Edges, Floats, Floats],
    queues: _QueuesByEdge, length_m: Floats, travel_s: Floats, horizons_s: Floats, thresholds: Floats, warned_s: Floats,
) -> None:  # fmt: skip
    (called_s, called_on), weights = calls, forecasts[1]
    time_s, on_now, offset_m, trust = seconds
    _, jam_of, _, _, from_s, until_s = queues
    chance = np.zeros(warned_s.shape[:2])
    exceeded = np.zeros(warned_s.shape[:2], np.int64)
    counted = np.full(len(warned_s), -1)  # the last path that each jam was counted for
    touched = np.empty(len(warned_s), np.int64)
    first_second = np.searchsorted(time_s, np.append(called_s, np.inf))
    for call, edge in enumerate(called_on):
        held = [s for s in range(first_second[call], first_second[call + 1]) if on_now[s] == edge]
        if not held:
            continue
        reach_s = horizons_s[-1] + travel_s[edge] * max([offset_m[second] for second in held]) / length_m[edge]
        crossings = _crossings(forecasts, call, queues, time_s[held[0]], time_s[held[-1]], reach_s, length_m, travel_s)
        for second in held:
            now_s, count, passed_s = time_s[second], 0, travel_s[edge] * offset_m[second] / length_m[edge]
            for path, row, enter_s, left_at_m in crossings:
                jam = jam_of[row]
                if counted[jam] == path or offset_m[second] > left_at_m or not from_s[row] <= now_s < until_s[row]:
                    continue
                if counted[jam] < 0:
                    touched[count] = jam
                    count += 1
                counted[jam] = path
                for horizon in range(len(horizons_s)):
                    if enter_s - passed_s <= horizons_s[horizon]:
                        chance[jam, horizon] += weights[path]
                        break
            for jam in touched[:count]:
                total, counted[jam] = 0.0, -1
                for horizon in range(len(horizons_s)):
                    total += trust[second] * chance[jam, horizon]
                    chance[jam, horizon] = 0.0
                    while exceeded[jam, horizon] < len(thresholds) and total > thresholds[exceeded[jam, horizon]]:
                        warned_s[jam, horizon, exceeded[jam, horizon]] = now_s
                        exceeded[jam, horizon] += 1


@compiled()
def _crossings(
    forecasts: PathArrays, call: int, queues: _QueuesByEdge, first_s: float, last_s: float, reach_s: float,
    length_m: Floats, travel_s: Floats,
) -> list[tuple[int, int, float, float]]:  # fmt: skip
    """Where a forecast's paths enter the queues that stand at some time between two instants, in driving order.

    Each is a path, a row of queues, the time to it from the start of the first edge, and the offset on that edge past
    which the car has left it behind.
    """
    (path_start, _, edge_start, edges), (on_edge, jam_of, tail_m, head_m, from_s, until_s) = forecasts, queues
    crossings, hidden_on = [], np.full(jam_of.max() + 1, -1)
    for path in range(path_start[call], path_start[call + 1]):
        ahead_s = 0.0
        for step in range(edge_start[path], edge_start[path + 1]):
            edge = edges[step]
            for row in range(on_edge[edge], on_edge[edge + 1]):
                if from_s[row] <= last_s and first_s < until_s[row] and hidden_on[jam_of[row]] != path:
                    left_at_m = head_m[row] if step == edge_start[path] else np.inf
                    crossings.append((path, row, ahead_s + travel_s[edge] * tail_m[row] / length_m[edge], left_at_m))
                    if from_s[row] <= first_s and last_s < until_s[row] and left_at_m == np.inf:
                        hidden_on[jam_of[row]] = path  # the rest of this queue is never the first to be entered
            ahead_s += travel_s[edge]
            if ahead_s > reach_s:
                break
    return crossings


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
