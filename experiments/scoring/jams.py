"""The jams that trips are scored against: what the feed said of them, and where their queues really were."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from experiments.scoring.reception import Reception
from predictors.warning import Stretches
from scenarios.records import Edges, Floats, Ints, Track
from scenarios.roads import RoadGraph
from sim.jams.record import JamRecord


@dataclass(frozen=True)
class Jams(ABC):
    """Jams are numbered. Each has a name, an edge, and a weight in the scores."""

    names: list[str]
    edge: Edges
    weight: Floats

    @abstractmethod
    def reported(self, track: Track, edges: Edges | None = None) -> Stretches:
        """What the feed said during a trip. Given `edges`, it may leave out all others, which is quicker."""

    @abstractmethod
    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        """The jams that a trip met, and the index of the first second in which it did."""

    @cached_property
    def ever_reported(self) -> Edges:
        """The edges that the feed names at some time, in rising order."""
        return np.unique(np.concatenate([feed.edge for feed in self._feeds()]))

    @abstractmethod
    def _feeds(self) -> list[Stretches]:
        """All that the feed says."""

    @property
    def is_resampled(self) -> bool:
        """Whether each pair of a trip and a jam stands for a fraction of a real one, so that counts need a scale."""
        return False

    def weights(self, track: Track) -> Floats:
        """Of each jam with this trip."""
        return self.weight


@dataclass(frozen=True)
class StandingJams(Jams):
    """For real traces: every edge in turn is a standing, already reported jam."""

    stretches: Stretches

    @classmethod
    def on_all_edges(cls, roads: RoadGraph, traffic: Floats) -> StandingJams:
        """Weighted by length and training traffic, and scaled so that the mean training pass weighs 1."""
        edges = np.flatnonzero(traffic).astype(np.int32)
        weight = (roads.length_m * traffic)[edges]
        columns = np.arange(len(edges)), edges, 0, roads.length_m[edges], -np.inf, np.inf
        stretches = Stretches.of_rows(np.column_stack(np.broadcast_arrays(*columns)))
        return cls(roads.sumo_id[edges].tolist(), edges, weight / np.average(weight, weights=traffic[edges]), stretches)

    def reported(self, track: Track, edges: Edges | None = None) -> Stretches:
        return self.stretches

    def _feeds(self) -> list[Stretches]:
        return [self.stretches]

    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        # By the route, since a short edge can be crossed between two seconds.
        _, jams, steps = np.intersect1d(self.edge, track.route, return_indices=True)
        return jams, np.searchsorted(track.step, steps)


@dataclass(frozen=True)
class QueuedJams(Jams):
    """Jams whose queues come and go."""

    _rows_by_jam: dict[int, tuple[Ints, Ints]] = field(default_factory=dict, init=False, repr=False)
    reception: Reception | None = field(default=None, kw_only=True)
    """None if the feed is heard anywhere."""

    def reported(self, track: Track, edges: Edges | None = None) -> Stretches:
        feed = self._broadcast(track, edges)
        return self.reception.heard(feed, track) if self.reception else feed

    @abstractmethod
    def _broadcast(self, track: Track, edges: Edges | None) -> Stretches:
        """The feed's messages during a trip, wherever the car was."""

    @abstractmethod
    def true_queues(self, track: Track, *, on_route: bool = False) -> Stretches:
        """Where the queues were during a trip."""

    @abstractmethod
    def queue_at(self, jam: int, track: Track, second: int) -> Stretches:
        """Where a queue stood in a second of a trip."""

    @abstractmethod
    def delay_s(self, jam: int, track: Track, second: int, travel_s: Floats) -> float:
        """What a queue that a trip met in this second cost it. `travel_s` is the usual time on each edge."""

    @abstractmethod
    def own_clock(self, jam: int) -> tuple[Stretches, Stretches]:
        """The feed and the truth of one jam as it was recorded."""

    def meetings(self, track: Track) -> tuple[Ints, Ints]:
        truth = self.true_queues(track, on_route=True)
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

    def _of_jam(self, table: Stretches, jam: int) -> Stretches:
        if id(table) not in self._rows_by_jam:
            rows = np.argsort(table.jam, kind="stable")
            self._rows_by_jam[id(table)] = np.searchsorted(table.jam[rows], np.arange(len(self.names) + 1)), rows
        start, rows = self._rows_by_jam[id(table)]
        return table[rows[start[jam] : start[jam + 1]]]


@dataclass(frozen=True)
class Day:
    """The queues of one day, on a clock that starts at `zero_s`."""

    zero_s: float
    feed: Stretches
    truth: Stretches


@dataclass(frozen=True)
class TimedJams(QueuedJams):
    """Jams on their own clock: those that the trips drove through, or those of a list."""

    begins_s: Floats
    """When each of `days` begins."""
    days: list[Day]
    hold_cars_up: bool = True

    def _feeds(self) -> list[Stretches]:
        return [day.feed for day in self.days]

    def _broadcast(self, track: Track, edges: Edges | None) -> Stretches:
        day = self._day(track)
        return day.feed.during(track.time_s[0], track.time_s[-1], clock_zero_s=day.zero_s, edges=edges)

    def true_queues(self, track: Track, *, on_route: bool = False) -> Stretches:
        day, edges = self._day(track), track.route if on_route else None
        return day.truth.during(track.time_s[0], track.time_s[-1], clock_zero_s=day.zero_s, edges=edges)

    def queue_at(self, jam: int, track: Track, second: int) -> Stretches:
        day, now_s = self._day(track), track.time_s[second]
        return self._of_jam(day.truth, jam).during(now_s, now_s, clock_zero_s=day.zero_s)

    def delay_s(self, jam: int, track: Track, second: int, travel_s: Floats) -> float:
        """The time that the trip spent on the queue's edges beyond what they usually take."""
        if not self.hold_cars_up:
            return 0.0
        in_queue = np.isin(track.route, self.queue_at(jam, track, second).edge)
        in_queue[: track.step[second]] = False
        return float(np.count_nonzero(in_queue[track.step]) - travel_s[track.route[in_queue]].sum())

    def own_clock(self, jam: int) -> tuple[Stretches, Stretches]:
        tables = ((self._of_jam(day.feed, jam), self._of_jam(day.truth, jam)) for day in self.days)
        return max(tables, key=lambda own: len(own[1].jam))

    def _day(self, track: Track) -> Day:
        return self.days[int(np.searchsorted(self.begins_s, track.time_s[0], side="right")) - 1]


def queue_tables(records: Sequence[JamRecord], first_number: int) -> tuple[Stretches, Stretches]:
    """The feed and the truth of these jams."""

    def table(parts: Sequence[Floats]) -> Stretches:
        rows = [np.insert(part, 0, jam, axis=1) for jam, part in enumerate(parts, first_number)]
        return Stretches.of_rows(np.concatenate([np.empty((0, 6)), *rows]))

    return table([record.reported for record in records]), table([record.stretches for record in records])
