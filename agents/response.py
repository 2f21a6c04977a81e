"""How drivers answer a queue: who hears of it, who acts, and which way they then go."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scenarios.records import Bools, Edges, Floats, Queue
from scenarios.roads import RoadGraph, fastest_route
from scenarios.seeds import stream
from scenarios.settings.closed_loop import ClosedLoopSettings

FAMILIARITY = 1.4
"""The planned roads seem this much faster, so that a detour rejoins them."""
LEAST_GAIN_S = 20.0


class ResponseTraits(NamedTuple):
    """By car. Each is drawn apart from the others, and whoever has one at some share has it at every higher one."""

    is_equipped: Bools
    complies: Bools
    navigates: Bools
    turns_away: Bools


def draw_traits(seed: int, jam: str, cars: int, settings: ClosedLoopSettings) -> ResponseTraits:
    shares = settings.equipped_share, settings.compliance, settings.navigation_share, settings.turn_away_share
    return ResponseTraits(*(stream(seed, jam, "habits").random((len(shares), cars)) < np.array(shares)[:, None]))


@dataclass(frozen=True)
class WayAhead:
    """The rest of a trip as its driver knows it, from `offset_m` on the first edge."""

    roads: RoadGraph
    edges: Edges
    offset_m: float

    @property
    def starts_m(self) -> Floats:
        """From the car to the start of each edge."""
        length_m = self.roads.length_m[self.edges]
        return np.asarray(length_m.cumsum() - length_m - self.offset_m)

    def through(self, queue: Queue) -> tuple[float, float] | None:
        """How far ahead the way enters a queue and leaves it, if it does."""
        step, row = np.nonzero(self.edges[:, None] == queue.edges)
        if not len(step):
            return None
        starts_m = self.starts_m[step]
        tail_m, head_m = starts_m + queue.tail_m[row], starts_m + queue.head_m[row]
        return (float(tail_m[head_m >= 0].min()), float(head_m.max())) if head_m.max() >= 0 else None

    def stretch(self, away_m: float, length_m: float) -> Queue:
        """A queue of this length, this far along the way."""
        edge_m, tail_m = self.roads.length_m[self.edges], away_m - self.starts_m
        head_m = tail_m + length_m
        on = (tail_m < edge_m) & (head_m > 0)
        return Queue(self.edges[on], tail_m[on].clip(0), np.minimum(head_m, edge_m)[on])

    def detour(
        self, committed: int, usual_s: Floats, believed_s: Floats, most_extra_s: float, familiarity: float = FAMILIARITY
    ) -> Edges | None:
        """Another way to the same place, which keeps the first `committed` edges.

        None if no way saves enough of the believed delay, or if it adds more than `most_extra_s` on an empty road.
        """
        kept, planned = self.edges[: committed - 1], self.edges[committed - 1 :]
        if len(planned) < 2:
            return None
        felt_s = believed_s.copy()
        felt_s[planned] -= usual_s[planned] * (1 - 1 / familiarity)
        other = fastest_route(self.roads, int(planned[0]), int(planned[-1]), felt_s)
        if len(other) < 2 or self._extra_s(other, planned, self.roads.travel_s) > most_extra_s:
            return None
        gain_s = min(self._extra_s(other, planned, usual_s), 0) - self._extra_s(other, planned, believed_s)
        return np.concatenate([kept, other]) if gain_s > LEAST_GAIN_S else None

    def _extra_s(self, other: Edges, planned: Edges, travel_s: Floats) -> float:
        other_s, planned_s = (
            travel_s[route].sum() + self.roads.turn_delay_s[self.roads.turns_along(route)].sum()
            for route in (other, planned)
        )
        return float(other_s - planned_s)
