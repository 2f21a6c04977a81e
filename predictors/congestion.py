"""Estimating the traffic ahead by adding up forecasts road by road, as the whole-route HMM's paper proposes."""

import numpy as np

from predictors.forecast_log import ForecastLog
from scenarios.records import Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

# Assumed, by road class from motorway to residential: what a lane carries through its junctions.
_LANE_CAPACITY_PER_H = np.array([1800, 1400, 900, 800, 600, 400, 400])
_MOST_SATURATION = 0.9


def add_expected_cars(
    counts: Floats, roads: RoadGraph, travel_s: Floats, log: ForecastLog, call: int, offset_m: float, window_s: float
) -> None:
    """Add to each edge the chance, by one forecast, that the car enters it within the window."""
    paths = log.path_start[call], log.path_start[call + 1]
    left_s = travel_s[log.edge[call]] * (1 - offset_m / roads.length_m[log.edge[call]])
    _add_paths(counts, travel_s, log.weights, log.edge_start, log.edges, *paths, window_s - left_s)


@compiled()
def _add_paths(
    counts: Floats, travel_s: Floats, weights: Floats, edge_start: Ints, edges: Edges, first: int, last: int,
    window_s: float,
) -> None:  # fmt: skip
    for path in range(first, last):
        left_s = window_s
        for edge in edges[edge_start[path] + 1 : edge_start[path + 1]]:
            if left_s < 0:
                break
            counts[edge] += weights[path]
            left_s -= travel_s[edge]


def congested_travel_s(roads: RoadGraph, counts: Floats, window_s: float) -> Floats:
    """Each edge's time with this many cars entering it in the window: that of a queue with one server."""
    saturation = counts * 3600 / window_s / (roads.lanes * _LANE_CAPACITY_PER_H[roads.road_class])
    return np.asarray(roads.travel_s / (1 - np.minimum(saturation, _MOST_SATURATION)))
