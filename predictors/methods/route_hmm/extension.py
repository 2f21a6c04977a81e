"""Routes that nobody has driven yet, between the ends of those that somebody has (the paper's Algorithm 1)."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.cluster import KMeans

from scenarios.records import NO_EDGE, Edges, Ints
from scenarios.roads import RoadGraph, routes_from, routes_to


@dataclass
class Extension:
    """The ends that are joined so far. An end is the edge by which cars arrive there."""

    clusters: int
    most_ends: int
    seed: int
    ends: list[int] = field(default_factory=list)

    def grow(self, roads: RoadGraph, driven: Iterable[Edges]) -> tuple[list[Edges], list[Edges]]:
        """The fastest and the shortest routes to and from the ends that are new, commonest ends first."""
        visits = Counter(int(end) for route in filter(len, driven) for end in (reverse(roads, route[0]), route[-1]))
        old = len(self.ends)
        new = [end for end, _ in visits.most_common() if end not in self.ends][: self.most_ends - old]
        if not new or old + len(new) < 2:
            return [], []
        self.ends += new
        cluster, exits = self._cluster(roads), reverse(roads, self.ends).tolist()
        fastest: list[Edges] = []
        shortest: list[Edges] = []
        # Both costs are in seconds, so that a turn weighs as much in one as in the other.
        for found, cost in (fastest, roads.travel_s), (shortest, roads.length_m / np.median(roads.speed_mps)):
            for index, end in enumerate(new, start=old):
                others = [other for other in range(len(self.ends)) if cluster[other] != cluster[index]]
                outwards = routes_from(roads, exits[index], cost)
                found += [outwards.route(self.ends[other]) for other in others]
                if earlier := [other for other in others if other < old]:
                    inwards = routes_to(roads, end, cost)
                    found += [inwards.route(exits[other]) for other in earlier]
        return fastest, shortest

    def _cluster(self, roads: RoadGraph) -> list[int]:
        xy_m = roads.end_xy_m[self.ends]
        count = min(self.clusters, len(np.unique(xy_m, axis=0)))
        return list(KMeans(count, init="k-means++", n_init=1, random_state=self.seed % 2**32).fit_predict(xy_m))


def reverse(roads: RoadGraph, edges: ArrayLike) -> Ints:
    """A car leaves a place the way it came, unless the road is one-way."""
    opposite = roads.opposite[np.asarray(edges)]
    return np.where(opposite == NO_EDGE, edges, opposite).astype(np.int64)
