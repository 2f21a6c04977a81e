"""Where on the roads people live, work and visit."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from scenarios.records import Floats
from scenarios.roads import RoadClass, RoadGraph

_LEAST_LANE_M = 20.0
_WALK_M = 400.0
# By `Use`. Maps hold the shops of the centre and miss many elsewhere, so sites never decide alone.
_MOST_TRUST = (1.0, 0.25, 0.25)
# With this many sites of a kind, they have half of that trust.
_SITES_TO_TRUST = (2000, 20, 20)
# By `RoadClass`: shops and workplaces line the main roads.
_FRONTAGE = np.array([0, 0, 1, 1, 0.5, 0.3, 0.01])


class Use(IntEnum):
    """What a place is to a driver."""

    HOME = 0
    WORK = 1
    VISIT = 2


@dataclass(frozen=True, slots=True)
class Sites:
    """Points of interest, buildings and land use: positions (n, 2) and a weight for each `Use` (n, 3)."""

    xy_m: Floats = field(default_factory=lambda: np.empty((0, 2)))
    pull: Floats = field(default_factory=lambda: np.empty((0, len(Use))))


def place_chances(roads: RoadGraph, sites: Sites) -> Floats:
    """For each `Use`, the chance that such a place lies on each edge. Cars can reach and leave them all."""
    usable = roads.in_core & (roads.lane_length_m >= _LEAST_LANE_M)
    streets = usable & (roads.road_class > RoadClass.TRUNK)
    residential = streets & (roads.road_class >= RoadClass.MINOR)
    # A map of a valley or an interchange may have next to no residential road.
    fallback = next((kind for kind in (residential, streets) if kind.sum() > 0.1 * usable.sum()), usable)
    by_length = roads.length_m * fallback / roads.length_m[fallback].sum()
    frontage_m = roads.length_m * roads.lanes * streets * _FRONTAGE[roads.road_class]
    by_frontage = frontage_m / frontage_m.sum() if frontage_m.any() else by_length
    edges, _, distance_m = roads.nearest_edges(sites.xy_m, among=streets | fallback)
    chances = np.empty((len(Use), len(roads)))
    for use in Use:
        pull = sites.pull[:, use] * (distance_m <= _WALK_M)
        count = np.count_nonzero(pull)
        trust = _MOST_TRUST[use] * count / (count + _SITES_TO_TRUST[use])
        by_site = np.bincount(edges, pull, len(roads)) / (pull.sum() or 1)
        chances[use] = trust * by_site + (1 - trust) * (by_length if use is Use.HOME else by_frontage)
    return chances
