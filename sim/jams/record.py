"""What is kept of a jam: its queue over time, the feed's messages, and its flows and delays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenarios.records import Floats, Ints, JamMessage, Queue
from sim.jams.jam import Jam
from sim.jams.life import MEASURE_EVERY_S, JamLife
from sim.road import Road


@dataclass(frozen=True, slots=True)
class JamRecord:
    """All that happened at one jam, on its day's clock."""

    jam: Jam
    stretches: Floats
    """The queue, as rows of edge, tail, head, the second from which that held, and the one until which."""
    reach_m: Floats
    """From the head to the farthest tail, for each second from the jam's start."""
    messages: list[JamMessage]
    due_s: Floats
    """In order, when each car that was bound for the jam would have passed it on a usual day."""
    delay_s: Floats
    """What each of those lost, its wait to enter the road included."""
    total_delay_s: float
    """What all cars lost that came to a road of the queue, whether bound for the jam or not."""
    passed: int

    @property
    def dissolved_s(self) -> int:
        return self.jam.start_s + len(self.reach_m)

    @property
    def demand_per_h(self) -> float:
        return self._per_h(int(np.ptp(np.searchsorted(self.due_s, [self.jam.start_s, self.jam.end_s]))))

    @property
    def passed_per_h(self) -> float:
        return self._per_h(self.passed)

    @property
    def reported(self) -> Floats:
        """The feed, in rows like those of `stretches`."""
        from_s = np.array([message.received_s for message in self.messages], float)
        return _stretches([message.queue for message in self.messages], from_s, np.append(from_s[1:], np.inf))

    def queue_at(self, second: float) -> Queue:
        edge, tail_m, head_m, from_s, until_s = self.stretches.T
        now = (from_s <= second) & (second < until_s)
        return Queue(edge[now].astype(np.int32), tail_m[now], head_m[now])

    def _per_h(self, cars: float) -> float:
        return float(3600 * cars / (self.jam.end_s - self.jam.start_s))


def record_jam(life: JamLife, usual_s: Floats) -> JamRecord:
    """`usual_s` is the time that each edge takes at that hour."""
    jam, reach_m = life.jam, np.repeat(life.reach_m, MEASURE_EVERY_S)
    measured_s = jam.start_s + MEASURE_EVERY_S * np.arange(len(life.queues), dtype=float)
    stretches = _stretches(life.queues, measured_s, measured_s + MEASURE_EVERY_S)
    due_s, delay_s, is_bound = _delays(life.road, jam, stretches[:, 0].astype(int), usual_s)
    in_time = (jam.start_s <= due_s) & (due_s < jam.start_s + len(reach_m))
    bound, total_s = in_time & (is_bound > 0), max(float(delay_s[in_time].sum()), 0)
    return JamRecord(jam, stretches, reach_m, life.feed.received, due_s[bound], delay_s[bound], total_s, life.passed)


def _delays(road: Road, jam: Jam, queued: Ints, usual_s: Floats) -> Floats:
    """For the cars whose routes touch the queue: when each was due at its head, its delay, and if it passes the jam."""
    rows, share = [], np.zeros(len(usual_s))
    share[queued], share[jam.edge] = 1, jam.lane_m / road.roads.lane_length_m[jam.edge]
    for journey in road.journeys.values():
        if len(steps := np.flatnonzero(share[route := journey.route])):
            is_bound, times_s = jam.edge in route, usual_s[route]
            last = (route == jam.edge).argmax() if is_bound else steps[-1]
            due_s = journey.ready_s + times_s[:last].sum() + share[route[last]] * times_s[last]
            took_s = min(journey.left_s, road.now_s) - journey.ready_s
            rows.append((due_s, took_s - times_s[: journey.edges_reached].sum(), is_bound))
    return np.reshape(sorted(rows), (-1, 3)).T.astype(float)


def _stretches(queues: Sequence[Queue], from_s: Floats, until_s: Floats) -> Floats:
    """A stretch that stays the same from one queue to the next is one row."""
    sizes = [len(queue.edges) for queue in queues]
    columns = [np.concatenate([getattr(queue, name) for queue in queues]) for name in ("edges", "tail_m", "head_m")]
    rows = np.column_stack([*columns, np.repeat(from_s, sizes), np.repeat(until_s, sizes)])
    rows = rows[np.argsort(columns[0], kind="stable")]
    goes_on = (rows[1:, :3] == rows[:-1, :3]).all(axis=1) & (rows[1:, 3] == rows[:-1, 4])
    merged = rows[np.append(True, ~goes_on)[: len(rows)]]
    merged[:, 4] = rows[np.append(~goes_on, True)[: len(rows)], 4]
    return np.asarray(merged)
