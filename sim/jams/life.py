"""A jam's life: its traffic, the bottleneck, the queue that grows and dissolves, and what the feed says of it."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from scenarios.records import Edges, Floats, Ints, JamMessage, Queue
from scenarios.settings import FeedSettings, QueueSettings
from sim.jams.bottleneck import Bottleneck, Hold
from sim.jams.jam import Jam
from sim.jams.queues import NO_QUEUE, QueueGauge
from sim.road import Process, Road

# Longer than any red light. A queue whose head stands still for this long after its jam is a deadlock.
_STALLED_S = 180


@dataclass(frozen=True, slots=True)
class JamRecord:
    """All that happened at one jam. The queue has one row for each second and edge."""

    jam: Jam
    second: Ints
    edge: Edges
    tail_m: Floats
    head_m: Floats
    reach_m: Floats
    """From the head to the farthest tail, for each second from the jam's start."""
    messages: list[JamMessage]


@dataclass
class JamLife:
    """The SimPy processes of one jam."""

    road: Road
    jam: Jam
    queue_settings: QueueSettings
    feed: FeedSettings
    queue: Queue = NO_QUEUE
    alive: bool = False
    """From the jam's start until its queue has dissolved."""
    messages: list[JamMessage] = field(default_factory=list)
    holds: dict[str, Hold] = field(default_factory=dict)
    _queues: list[Queue] = field(default_factory=list)
    _reach_m: list[float] = field(default_factory=list)

    def live(self) -> Process:
        clock = self.road.clock
        yield clock.timeout(self.jam.start_s - clock.now)
        self.alive = True
        reporting = clock.process(self._report())
        gauge = QueueGauge(self.road.roads, self.queue_settings, self.jam)
        bottleneck = Bottleneck(self.road, self.jam)
        while clock.now < self.jam.end_s:
            bottleneck.control()
            self._note(gauge.behind_jam(cache(self._slow_cars)), gauge.reach_m)
            yield clock.timeout(1)
        bottleneck.lift()
        self.holds = bottleneck.holds
        moved_s = clock.now
        while len(self.queue.edges) and clock.now - moved_s < _STALLED_S:
            heads_m = self.queue.head_m
            self._note(gauge.dissolving(cache(self._slow_cars)), gauge.reach_m)
            if not np.array_equal(heads_m, self.queue.head_m[: len(heads_m)]):
                moved_s = clock.now
            yield clock.timeout(1)
        self.queue, self.alive = NO_QUEUE, False
        yield reporting

    def record(self) -> JamRecord:
        sizes = [len(queue.edges) for queue in self._queues]
        return JamRecord(
            self.jam,
            np.repeat(self.jam.start_s + np.arange(len(sizes)), sizes),
            np.concatenate([queue.edges for queue in self._queues]),
            np.concatenate([queue.tail_m for queue in self._queues]),
            np.concatenate([queue.head_m for queue in self._queues]),
            np.array(self._reach_m),
            self.messages,
        )

    def _note(self, queue: Queue, reach_m: float) -> None:
        self.queue = queue
        self._queues.append(queue)
        self._reach_m.append(reach_m)

    def _slow_cars(self, edge: int) -> list[float]:
        sumo, slow_mps = self.road.sumo, self.queue_settings.speed_mps
        position_m, speed_mps = sumo.lane_position_m, sumo.speed_mps
        return sorted([position_m(car) for car in self.road.cars_on(edge) if speed_mps(car) < slow_mps], reverse=True)

    def _report(self) -> Process:
        """The feed: at each multiple of its period it sends the queue, which arrives after its delay."""
        clock = self.road.clock
        while self.alive:
            yield clock.timeout(self.feed.period_s - clock.now % self.feed.period_s)
            yield clock.timeout(0)  # after this second's measurement
            delivery = clock.process(self._deliver(self.queue))
        yield delivery

    def _deliver(self, queue: Queue) -> Process:
        yield self.road.clock.timeout(self.feed.delay_s)
        self.messages.append(JamMessage(self.jam.name, self.road.now_s, queue))
