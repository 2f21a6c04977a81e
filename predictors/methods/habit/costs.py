"""A driver's perceived cost of each turn and the edge that it enters, predicted from the map and the counts."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from predictors.methods.habit.network import Perceptron
from scenarios.records import Floats, Floats32, Ints
from scenarios.roads import RoadGraph

_TURN_S = 10.0


@dataclass(frozen=True)
class TurnTable:
    """Some turns, each with a row of features: the map's, the fleet's counts, and one driver's."""

    turns: Ints
    features: Floats32
    plain_s: Floats

    @classmethod
    def of_fleet(cls, roads: RoadGraph, taken: Floats, driven: Floats) -> Self:
        """All turns, as a driver sees them who has never been near. `taken` is by turn, and `driven` by edge."""
        turns = np.arange(len(taken))
        size = np.full((len(turns), 1), np.log1p(driven.mean()))
        counts = _counted(roads, taken, driven, turns)
        features = np.hstack([_map_features(roads), size, counts, np.zeros_like(counts)], dtype=np.float32)
        return cls(turns, features, roads.travel_s[roads.turn_edge] + _TURN_S)

    def known_to(self, roads: RoadGraph, taken: Floats, driven: Floats) -> TurnTable:
        """Out of all turns, those that this driver's counts bear on."""
        known = (driven > 0) | np.append(driven > 0, False)[roads.opposite]
        turns = np.flatnonzero(known[roads.turn_edge] | (driven > 0)[roads.turn_from])
        features, counts = self.features[turns], _counted(roads, taken, driven, turns)
        features[:, -counts.shape[1] :] = counts
        return TurnTable(turns, features, self.plain_s[turns])

    def cost_s(self, network: Perceptron) -> Floats:
        return np.asarray(self.plain_s * np.exp(np.clip(network.scores(self.features), -6, 5)))

    def overlaid_on(self, cost_s: Floats, network: Perceptron) -> Floats:
        """The costs of all turns, with these turns' own."""
        cost_s = cost_s.copy()
        cost_s[self.turns] = self.cost_s(network)
        return cost_s


def _counted(roads: RoadGraph, taken: Floats, driven: Floats, turns: Ints) -> Floats:
    left, entered = roads.turn_from[turns], roads.turn_edge[turns]
    passed, chosen = np.bincount(roads.turn_from, taken, len(roads))[left], taken[turns]
    the_other_way = np.append(taken, 0)[_reverse_turns(roads)[turns]], np.append(driven, 0)[roads.opposite[entered]]
    counts = np.log1p(2 * np.column_stack([chosen, passed, driven[entered], *the_other_way])) / 2
    return np.column_stack([counts, np.log((passed + 0.3) / (chosen + 0.3)) / 2])


@lru_cache(maxsize=2)
def _reverse_turns(roads: RoadGraph) -> Ints:
    """Each turn as driven the other way, or -1."""
    pairs = roads.opposite[np.column_stack([roads.turn_edge, roads.turn_from])]
    return np.where(pairs.min(axis=1) < 0, -1, roads.turns_along(pairs.clip(0).ravel())[::2])


@lru_cache(maxsize=2)
def _map_features(roads: RoadGraph) -> Floats:
    left, entered, bend = roads.turn_from, roads.turn_edge, np.abs(roads.turn_angle_deg) / 90
    least_bend = np.full(len(roads), np.inf)
    np.minimum.at(least_bend, left, bend)
    ways_on = np.bincount(left, ~roads.turn_is_u, len(roads))
    return np.column_stack(
        [
            np.log(roads.travel_s[entered] / 10) / 2,
            np.log(roads.speed_mps[entered] / 14) * 2,
            np.log(roads.lanes[entered]),
            roads.road_class[entered] / 3 - 1,
            roads.road_class[left] / 3 - 1,
            roads.ends_at_signal[entered],
            roads.ends_at_signal[left],
            np.minimum(bend, 1.2),
            bend == least_bend[left],
            roads.turn_is_u,
            (roads.street[left] == roads.street[entered]) & (roads.street[left] != ""),
            ways_on[left] / 2 - 1,
        ]
    )
