"""Estimating the traffic ahead by adding up forecasts road by road, as the whole-route HMM's paper proposes."""

import numpy as np

from predictors.forecast_log import ForecastLog
from scenarios.records import Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

# Assumed, by road class from motorway to residential: what a lane carries through its junctions.
_LANE_CAPACITY_PER_H = np.array([1800, 1400, 900, 800, 600, 400, 400])


def add_expected_cars(counts: Floats, travel_s: Floats, log: ForecastLog, call: int, within_s: float) -> None:
    """Add to each edge the chance, by one forecast, that the car enters it within so long of leaving its own."""
    paths = log.path_start[call], log.path_start[call + 1]
    _add_paths(counts, travel_s, log.weights, log.edge_start, log.edges, *paths, float(within_s))


@compiled()
def _add_paths(
    counts: Floats, travel_s: Floats, weights: Floats, edge_start: Ints, edges: Edges, first: int, last: int,
    within_s: float,
) -> None:  # fmt: skip
    for path in range(first, last):
        left_s = within_s
        for edge in edges[edge_start[path] + 1 : edge_start[path + 1]]:
            if left_s < 0:
                break
            counts[edge] += weights[path]
            left_s -= travel_s[edge]


def expected_wait_s(roads: RoadGraph, counts: Floats, window_s: float) -> Floats:
    """The mean wait on each edge if this many cars enter it in the window, by the time-dependent queueing formula.

    Well under capacity it is that of random arrivals at one server. Well over, it is that of a steadily growing queue.
    """
    capacity = roads.lanes * _LANE_CAPACITY_PER_H[roads.road_class] * window_s / 3600
    excess = counts / capacity - 1
    return np.asarray(window_s / 4 * (excess + np.sqrt(excess**2 + 4 * counts / capacity**2)))
