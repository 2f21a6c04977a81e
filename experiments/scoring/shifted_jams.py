"""Every trip against every recorded queue, with the queue's clock shifted to the trip's.

An unwarned car knows nothing of a queue before it meets it, so its trip on a clear day holds up to that second.
For each trip, each jam gets one start, drawn evenly from those at which the two overlap. The pair weighs the
length of that span times the jam's chance at that hour. Sums then estimate what driving through the jams would give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from experiments.scoring.jams import QueuedJams, queue_tables
from predictors.warning import Stretches
from scenarios.records import Bools, Edges, Floats, Track
from scenarios.seeds import stream
from sim.jams.record import JamRecord

_PAIRS_AT_HAND = 10**7
"""Every predictor needs the same shifts twice, and drawing them takes as long as applying the warning rule."""


@dataclass(frozen=True)
class ShiftedJams(QueuedJams):
    """The tables are on each jam's own clock. `begins_s`, `zero_s` and `is_weekend` are by test day."""

    feed: Stretches
    truth: Stretches
    start_s: Floats
    end_s: Floats
    silent_s: Floats
    """When the feed's last word on each jam arrived."""
    chance_by_hour: Floats
    delays: list[tuple[Floats, Floats]]
    """For each jam, when its cars were due there and what they lost."""
    begins_s: Floats
    zero_s: Floats
    is_weekend: Bools
    seed: int

    @classmethod
    def of(
        cls, records: Sequence[JamRecord], chance_by_hour: Floats, *, begins_s: Floats, zero_s: Floats,
        is_weekend: Bools, seed: int,
    ) -> Self:  # fmt: skip
        jams = [record.jam for record in records]
        feed, truth = queue_tables(records, 0)
        return cls(
            [jam.name for jam in jams],
            np.array([jam.edge for jam in jams], np.int32),
            np.ones(len(jams)),
            feed,
            truth,
            np.array([jam.start_s for jam in jams], float),
            np.array([jam.end_s for jam in jams], float),
            np.array([record.messages[-1].received_s for record in records], float),
            chance_by_hour,
            [(record.due_s, record.delay_s) for record in records],
            begins_s,
            zero_s,
            is_weekend,
            seed,
        )

    @property
    def is_resampled(self) -> bool:
        return True

    def weights(self, track: Track) -> Floats:
        return self._shifts(track)[1]

    def _feeds(self) -> list[Stretches]:
        return [self.feed]

    def _broadcast(self, track: Track, edges: Edges | None) -> Stretches:
        return self._during(self.feed, track, edges)

    def true_queues(self, track: Track, *, on_route: bool = False) -> Stretches:
        return self._during(self.truth, track, track.route if on_route else None)

    def queue_at(self, jam: int, track: Track, second: int) -> Stretches:
        now_s = track.time_s[second] - self._shifts(track)[0][jam]
        return self._of_jam(self.truth, jam).during(now_s, now_s)

    def delay_s(self, jam: int, track: Track, second: int, travel_s: Floats) -> float:
        """What the episode's cars lost that came at that time, by the share of the queue that is on the trip's way."""
        queue, (due_s, lost_s) = self.queue_at(jam, track, second), self.delays[jam]
        on_way = np.isin(queue.edge, track.route[track.step[second] :])
        if not (len(due_s) and on_way.any()):
            return 0.0
        length_m, passing_s = queue.head_m - queue.tail_m, track.time_s[second] + travel_s[queue.edge[on_way]].sum() / 2
        share = 1 if self.edge[jam] in queue.edge[on_way] else length_m[on_way].sum() / max(length_m.sum(), 1)
        return float(share * np.interp(passing_s - self._shifts(track)[0][jam], due_s, lost_s))

    def own_clock(self, jam: int) -> tuple[Stretches, Stretches]:
        return self._of_jam(self.feed, jam), self._of_jam(self.truth, jam)

    def _shifts(self, track: Track) -> tuple[Floats, Floats]:
        """For each jam, the instant at which its clock starts for this trip, and the pair's weight."""
        return self._draw_shifts(int(track.time_s[0]), int(track.time_s[-1]), int(track.route[0]))

    @cached_property
    def _draw_shifts(self) -> Callable[[int, int, int], tuple[Floats, Floats]]:
        return lru_cache(_PAIRS_AT_HAND // max(len(self.names), 100))(self._shifts_of)

    def _shifts_of(self, first_s: int, last_s: int, first_edge: int) -> tuple[Floats, Floats]:
        day = int(np.searchsorted(self.begins_s, first_s, side="right")) - 1
        life_s = self.silent_s - self.start_s
        span_s = life_s + last_s - first_s + 1
        luck = stream(self.seed, "shifts", first_s, last_s, first_edge).random(len(span_s))
        zero_s = np.floor(first_s - life_s + luck * span_s) - self.start_s
        hour = ((zero_s + (self.start_s + self.end_s) / 2 - self.zero_s[day]) // 3600 % 24).astype(int)
        return zero_s, span_s / 3600 * self.chance_by_hour[np.arange(len(hour)), int(self.is_weekend[day]), hour]

    def _during(self, table: Stretches, track: Track, edges: Edges | None) -> Stretches:
        zero_s, weight = self._shifts(track)
        zero_s = np.where(weight > 0, zero_s, np.inf)
        return table.during(track.time_s[0], track.time_s[-1], clock_zero_s=zero_s, edges=edges)
