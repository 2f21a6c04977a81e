"""The yardstick `upstream`: cars are warned by a relevance distance and direction, as an ETSI DENM gives them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import dijkstra

from experiments.scoring.yardsticks import Radius
from predictors.warning import Positions, Stretches, Warnings, to_exceed
from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

_Distances = NDArray[np.float32]

_KEPT_BYTES = 2**28
_REACH_STEP_M = 1000.0
_LOOK_AHEAD_M = 5.0


@dataclass(frozen=True)
class Upstream(Radius):
    """Any reported queue within a distance by road, without turning round, if it lies ahead of the car's heading."""

    def warnings(
        self, roads: RoadGraph, speed_mps: float, positions: Positions, queues: Stretches, horizons_s: Floats,
        thresholds: Floats, ever_reported: Edges | None = None,
    ) -> Warnings:  # fmt: skip
        radii_m, on_map = self.radii_m(horizons_s, speed_mps), positions.edge != NO_EDGE
        if not (on_map.any() and len(queues.jam)):
            return Warnings(np.empty(0, np.int64), np.empty((0, len(radii_m), len(thresholds))))
        at = Positions(*(column[on_map] for column in positions))
        driven, source = np.unique(at.edge, return_inverse=True)
        queued, target = np.unique(queues.edge, return_inverse=True)
        ends = None if ever_reported is None else ever_reported.astype(np.int32).tobytes()
        between_m = _road_distances(roads, ends).between(driven, queued, radii_m[-1])
        near = (between_m.min(axis=0) <= radii_m[-1])[target]
        queues, target = queues[near], target[near]

        jams, row_jam = np.unique(queues.jam, return_inverse=True)
        time_s = np.full((len(jams), len(radii_m), len(thresholds)), np.inf)
        xy_m, ahead_xy_m, behind_xy_m = (
            roads.position(at.edge, at.offset_m + by_m) for by_m in (0, _LOOK_AHEAD_M, -_LOOK_AHEAD_M)
        )
        _first_within(
            (at.time_s, source, at.offset_m, roads.length_m[at.edge], xy_m, ahead_xy_m - behind_xy_m, at.trust),
            (row_jam, target, queues.tail_m, queues.head_m, roads.position(queues.edge, queues.tail_m)),
            np.searchsorted(at.time_s, [queues.from_s, queues.until_s]), between_m, driven[:, None] == queued,
            radii_m, to_exceed(thresholds), time_s,
        )  # fmt: skip
        warned = np.isfinite(time_s[:, -1, 0])
        return Warnings(jams[warned], time_s[warned])


class _RoadDistances:
    """From the end of an edge to the start of others; to the edge itself, minus its length.

    Only the distances to `ends` are kept, or few of the searches on a large map would fit in memory.
    """

    def __init__(self, roads: RoadGraph, ends: Edges) -> None:
        turns = roads.turn_from[~roads.turn_is_u], roads.turn_edge[~roads.turn_is_u]
        self._graph = csr_array((roads.length_m[turns[0]], turns), shape=(len(roads), len(roads)))
        self._length_m, self._ends, self._reach_m = roads.length_m, ends, 0.0
        self._from_end_of = lru_cache(maxsize=_KEPT_BYTES // (4 * len(ends)))(self._search)

    def between(self, starts: Edges, ends: Edges, reach_m: float) -> _Distances:
        """Those beyond the reach may be infinite."""
        if reach_m > self._reach_m:
            self._reach_m = _REACH_STEP_M * np.ceil(reach_m / _REACH_STEP_M)
            self._from_end_of.cache_clear()
        columns = self._ends.searchsorted(ends)
        return np.array([self._from_end_of(edge)[columns] for edge in starts.tolist()])

    def _search(self, edge: int) -> _Distances:
        own_m = self._length_m[edge]
        from_start_m = dijkstra(self._graph, indices=edge, limit=self._reach_m + own_m)
        return np.asarray(from_start_m[self._ends] - own_m, np.float32)


@lru_cache(maxsize=1)
def _road_distances(roads: RoadGraph, ends: bytes | None) -> _RoadDistances:
    every_edge = np.arange(len(roads), dtype=np.int32)
    return _RoadDistances(roads, every_edge if ends is None else np.frombuffer(ends, np.int32))


@compiled()
def _first_within(
    car: tuple[Floats, Ints, Floats, Floats, Floats, Floats, Floats], queues: tuple[Ints, Ints, Floats, Floats, Floats],
    seconds: Ints, between_m: _Distances, is_same_edge: NDArray[np.bool_], radii_m: Floats, thresholds: Floats,
    warned_s: Floats,
) -> None:  # fmt: skip
    time_s, source, offset_m, length_m, xy_m, heading, trust = car
    jam_of, target, tail_m, head_m, tail_xy_m = queues
    for row in range(len(jam_of)):
        warned, best_trust, best_m = warned_s[jam_of[row]], -1.0, np.inf
        for second in range(seconds[0, row], seconds[1, row]):
            way_m = length_m[second] - offset_m[second] + between_m[source[second], target[row]] + tail_m[row]
            if way_m > radii_m[-1]:
                continue
            east_m, north_m = tail_xy_m[row, 0] - xy_m[second, 0], tail_xy_m[row, 1] - xy_m[second, 1]
            if is_same_edge[source[second], target[row]]:
                is_ahead = offset_m[second] <= head_m[row]
            else:
                is_ahead = east_m * heading[second, 0] + north_m * heading[second, 1] > 0
            radius = np.searchsorted(radii_m, way_m)
            if not is_ahead or (trust[second] <= best_trust and radii_m[radius] >= best_m):
                continue  # an earlier second has met every rule that this one meets
            best_trust, best_m = trust[second], radii_m[radius]
            exceeded = np.searchsorted(thresholds, trust[second])
            for wider in range(radius, len(radii_m)):
                for threshold in range(exceeded - 1, -1, -1):
                    if warned[wider, threshold] <= time_s[second]:
                        break
                    warned[wider, threshold] = time_s[second]
