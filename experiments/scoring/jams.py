"""The jams that trips are scored against: what the feed said of them, and where their queues really were."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predictors.warning import Stretches
from scenarios.records import Edges, Floats, Ints, Track
from scenarios.roads import RoadGraph
from sim.jams.life import JamRecord


@dataclass(frozen=True)
class Jams(ABC):
    """Jams are numbered. Each has a name, an edge, and a weight in the scores."""

    names: list[str]
    edge: Edges
    weight: Floats

    @abstractmethod
    def reported(self, track: Track) -> Stretches:
        """What the feed said during a trip."""

    @abstractmethod
    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        """The jams that a trip met, and the index of the first second in which it did."""

    def queue_edges(self, jam: int, track: Track, second: int) -> Edges | None:
        """Where a queue stood in a second of a trip; None if it is only declared, and holds nobody up."""
        return None


@dataclass(frozen=True)
class StandingJams(Jams):
    """For real traces: every edge in turn is a standing, already reported jam."""

    stretches: Stretches

    @classmethod
    def on_all_edges(cls, roads: RoadGraph, traffic: Floats) -> "StandingJams":
        """Weighted by length and training traffic, and scaled so that the mean training pass weighs 1."""
        edges = np.flatnonzero(traffic).astype(np.int32)
        weight = (roads.length_m * traffic)[edges]
        columns = np.arange(len(edges)), edges, 0, roads.length_m[edges], -np.inf, np.inf
        stretches = Stretches.of_rows(np.column_stack(np.broadcast_arrays(*columns)))
        return cls(roads.sumo_id[edges].tolist(), edges, weight / np.average(weight, weights=traffic[edges]), stretches)

    def reported(self, track: Track) -> Stretches:
        return self.stretches

    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        # By the route, since a short edge can be crossed between two seconds.
        _, jams, steps = np.intersect1d(self.edge, track.route, return_indices=True)
        return jams, np.searchsorted(track.step, steps)


@dataclass(frozen=True)
class Day:
    """The queues of one day, on a clock that starts at `zero_s`. Days that share a SUMO run share the tables."""

    zero_s: float
    feed: Stretches
    truth: Stretches


@dataclass(frozen=True)
class TimedJams(Jams):
    """Jams that come and go: simulated ones, or those of a list."""

    begins_s: Floats
    """When each of `days` begins."""
    days: list[Day]
    hold_cars_up: bool = True

    def reported(self, track: Track) -> Stretches:
        day = self._day(track)
        return day.feed.during(track.time_s[0], track.time_s[-1], clock_zero_s=day.zero_s)

    def true_queues(self, track: Track, edges: Edges | None = None) -> Stretches:
        """Where the queues were during a trip, on all edges or on some."""
        day = self._day(track)
        truth = day.truth
        if edges is not None:
            first, last = (np.searchsorted(truth.edge, np.unique(edges), side) for side in ("left", "right"))
            truth = truth[np.concatenate([np.arange(*span) for span in zip(first, last, strict=True)])]
        return truth.during(track.time_s[0], track.time_s[-1], clock_zero_s=day.zero_s)

    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        truth = self.true_queues(track, track.route)
        first = np.searchsorted(track.time_s, truth.from_s)
        counts = np.searchsorted(track.time_s, truth.until_s) - first
        row = np.repeat(np.arange(len(first)), counts)
        second = np.arange(len(row)) - np.repeat(counts.cumsum() - counts - first, counts)
        offset_m = track.offset_m[second]
        inside = track.route[track.step[second]] == truth.edge[row]
        inside &= (truth.tail_m[row] <= offset_m) & (offset_m <= truth.head_m[row])
        in_time = np.argsort(second[inside], kind="stable")
        jams, earliest = np.unique(truth.jam[row[inside]][in_time], return_index=True)
        return jams, second[inside][in_time][earliest]

    def queue_edges(self, jam: int, track: Track, second: int) -> Edges | None:
        if not self.hold_cars_up:
            return None
        day, now_s = self._day(track), track.time_s[second]
        truth = day.truth.during(now_s, now_s, clock_zero_s=day.zero_s)
        return truth[truth.jam == jam].edge

    def _day(self, track: Track) -> Day:
        return self.days[int(np.searchsorted(self.begins_s, track.time_s[0], side="right")) - 1]


def queue_tables(records: Sequence[JamRecord], first_number: int) -> tuple[Stretches, Stretches]:
    """The feed and the truth of one SUMO run."""
    numbered = list(enumerate(records, first_number))
    rows = [
        np.column_stack(np.broadcast_arrays(jam, at.edge, at.tail_m, at.head_m, at.second, at.second + 1))
        for jam, at in numbered
    ]
    feed = Stretches.reported((jam, record.messages) for jam, record in numbered)
    return feed, Stretches.of_rows(np.concatenate([np.empty((0, 6)), *rows]))
