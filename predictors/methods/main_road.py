"""The yardstick that learns nothing: the car stays on its road."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from predictors.contract import Forecast, Past, Predictor, Progress
from predictors.paths import Choices, expand
from scenarios.roads import RoadGraph

_SLIGHT_BEND_DEG = 45.0


@dataclass(frozen=True)
class MainRoad(Predictor[RoadGraph, None]):
    """One path: along the same street, else straight on, else the same class of road, until the road ends."""

    def fit(self, past: Past) -> RoadGraph:
        return past.roads

    def forecast(self, model: RoadGraph, state: None, now: Progress) -> Forecast:
        return Forecast(*expand(model, now.edge, _staying_on(model)))


@lru_cache(maxsize=2)
def _staying_on(roads: RoadGraph) -> Choices:
    left, entered, bend_deg = roads.turn_from, roads.turn_edge, np.abs(roads.turn_angle_deg)
    forward, straight = ~roads.turn_is_u, bend_deg <= _SLIGHT_BEND_DEG
    same_street = forward & (roads.street[left] == roads.street[entered]) & (roads.street[left] != "")
    same_class = forward & (roads.road_class[left] == roads.road_class[entered])
    only_way = forward & (np.bincount(left, forward)[left] == 1)
    # Round a corner, the class shows the way only if no other turn has it.
    class_leads = same_class & (straight | (np.bincount(left, same_class)[left] == 1))
    turns = np.lexsort((bend_deg, ~class_leads, ~straight, ~same_street, left))
    turns = turns[(same_street | class_leads | straight | only_way)[turns]]
    chances = np.zeros(len(left))
    chances[turns[np.unique(left[turns], return_index=True)[1]]] = 1.0
    return Choices.from_turns(roads, chances)
