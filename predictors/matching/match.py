"""What the matcher believed during a trip, and what predictors are shown of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from predictors.contract import Progress
from scenarios.records import NO_EDGE, Edges, Fixes, Floats, Trip
from scenarios.runtime.compiling import compiled


@dataclass(frozen=True, slots=True)
class Match:
    """For each fix, the edge and the offset along it, as believed at that fix.

    The edge is `NO_EDGE` off the map, and until the car has moved enough to show its direction.
    The paths believed at all fixes are kept as one tree of visits to edges.
    """

    edge: Edges
    offset_m: Floats
    confidence: Floats
    """The chance that the trip really takes that edge; 0 without one."""
    visit: NDArray[np.int32]
    """For each fix, the visit that ends its path, or -1 before the trip first touches the map."""
    visit_edge: Edges
    visit_previous: NDArray[np.int32]
    visit_entered_s: Floats

    def __len__(self) -> int:
        return len(self.edge)

    def path_at(self, fix: int) -> tuple[Edges, Floats]:
        """The edges driven and when each was entered, as believed at a fix. Off the map, those driven before."""
        return self._path_to(int(self.visit[fix]))

    @property
    def path(self) -> tuple[Edges, Floats]:
        return self._path_to(int(self.visit[-1]) if len(self) else -1)

    def _path_to(self, visit: int) -> tuple[Edges, Floats]:
        rows = lineage(self.visit_previous, visit)
        return self.visit_edge[rows], self.visit_entered_s[rows]


@compiled()
def lineage(previous: NDArray[np.int32 | np.int64], last: int) -> NDArray[np.int64]:
    """The rows of a tree from its root to `last`."""
    count, row = 0, last
    while row >= 0:
        count, row = count + 1, previous[row]
    rows = np.empty(count, np.int64)
    for place in range(count - 1, -1, -1):
        rows[place], last = last, previous[last]
    return rows


def progress_calls(departure: datetime, fixes: Fixes, match: Match, since: int = 0) -> Iterator[tuple[int, Progress]]:
    """The fixes from `since` on at which a predictor is called, each with the trip as known then.

    Those are the fixes on an edge whose previous fix was not on that edge.
    """
    calls = np.flatnonzero((match.edge != NO_EDGE) & (match.edge != np.append(NO_EDGE, match.edge[:-1])))
    earlier = int(np.searchsorted(calls, since))
    seen = int(calls[earlier - 1]) + 1 if earlier else 0
    for fix in calls[earlier:].tolist():
        yield fix, Progress(departure, fixes[: fix + 1], seen, *match.path_at(fix), float(match.offset_m[fix]))
        seen = fix + 1


def matched_trip(driver: str, name: str, departure: datetime, fixes: Fixes, match: Match) -> Trip:
    return Trip(driver, name, departure, fixes, *match.path)
