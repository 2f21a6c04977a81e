"""How a driver answers a warning: who gets one, who heeds it, and which way they then go."""

from dataclasses import dataclass

import numpy as np

from scenarios.records import Edges, Floats, Queue
from scenarios.roads import RoadGraph, fastest_route, routes_from
from scenarios.seeds import stream

# The planned roads seem this much faster, so that a detour rejoins them and gains nothing by mending the habit.
_FAMILIARITY = 1.4


def is_equipped(seed: int, driver: str, share: float) -> bool:
    """Whoever is equipped at one share is at every higher one."""
    return stream(seed, driver, "equipped").random() < share


def complies(seed: int, trip: str, jam: str, compliance: float) -> bool:
    return stream(seed, trip, jam, "compliance").random() < compliance


@dataclass(frozen=True)
class WayAhead:
    """The rest of a trip as its driver knows it, from `offset_m` on the first edge to `end_m` on the last."""

    roads: RoadGraph
    edges: Edges
    offset_m: float
    end_m: float

    @property
    def starts_m(self) -> Floats:
        """From the car to the start of each edge."""
        length_m = self.roads.length_m[self.edges]
        return np.asarray(length_m.cumsum() - length_m - self.offset_m)

    def through(self, queue: Queue) -> tuple[float, float] | None:
        """How far ahead the way enters a queue and leaves it, if it does."""
        step, row = np.nonzero(self.edges[:, None] == queue.edges)
        starts_m = self.starts_m
        tail_m, head_m = starts_m[step] + queue.tail_m[row], starts_m[step] + queue.head_m[row]
        to_come = (head_m >= 0) & (tail_m <= starts_m[-1] + self.end_m)
        return (float(tail_m[to_come].min()), float(head_m[to_come].max())) if to_come.any() else None

    def imagine(self, queue: Queue) -> Queue:
        """Where on this way a driver takes a queue to be, if told only its distance by road and its length."""
        length_m = self.roads.length_m
        to_end_m = routes_from(self.roads, int(self.edges[0])).length_m[queue.edges] + length_m[self.edges[0]]
        away_m = to_end_m - length_m[queue.edges] + queue.tail_m - self.offset_m
        tail_m = away_m[away_m > 0].min(initial=np.inf) - self.starts_m
        head_m = tail_m + queue.length_m
        on = (tail_m < length_m[self.edges]) & (head_m > 0)
        return Queue(self.edges[on], tail_m[on].clip(0), np.minimum(head_m, length_m[self.edges])[on])

    def detour(self, queued: Edges, committed: int, most_extra_s: float, travel_s: Floats) -> Edges | None:
        """Another way to the same place that keeps the first `committed` edges and then avoids the queued ones.

        None if there is none, or if it adds more than `most_extra_s` to the trip on an empty road.
        """
        kept, planned = self.edges[: committed - 1], self.edges[committed - 1 :]
        if len(planned) < 2:
            return None
        felt_s = travel_s.copy()
        felt_s[planned] /= _FAMILIARITY
        felt_s[queued] = np.inf
        other = fastest_route(self.roads, int(planned[0]), int(planned[-1]), felt_s)
        if len(other) < 2 or self._driving_s(other) - self._driving_s(planned) > most_extra_s:
            return None
        return np.concatenate([kept, other])

    def _driving_s(self, route: Edges) -> float:
        return float(self.roads.travel_s[route].sum() + self.roads.turn_delay_s[self.roads.turns_along(route)].sum())
