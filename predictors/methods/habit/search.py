"""Growing the tree of a trip's futures."""

import numpy as np
from numpy import float32

from predictors.contract import REACH_S
from predictors.methods.habit.belief import (
    LENGTH,
    update_belief,
    weigh_options,
)
from predictors.methods.habit.features import FEATURES, OF_EDGE
from predictors.methods.habit.network import Perceptron
from predictors.methods.habit.tables import DriverTables, FleetTables, SearchBuffers, TripContext, kernel
from predictors.methods.habit.turn_features import write_features
from predictors.routes.path_tree import MOST_EDGES, PathTree, branch, plant
from scenarios.records import Edges, Floats32

LEAST_WEIGHT, _LEAST_FAR_WEIGHT = 0.04, 0.2
_NEAR_S, _FAR_S = 120.0, 600.0


@kernel
def _add_layer(weights: Floats32, given: Floats32, first: int, last: int, before: Floats32, units: Floats32) -> None:
    """Set `units` to `before` plus what the inputs from `first` to `last` give. Those are a multiple of eight."""
    for unit in range(weights.shape[1]):
        units[unit] = before[unit]
    for at in range(first, last, 8):
        w, x = weights[at:], given[at:]
        x0, x1, x2, x3, x4, x5, x6, x7 = x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]
        for unit in range(weights.shape[1]):
            units[unit] += (w[0, unit] * x0 + w[1, unit] * x1 + (w[2, unit] * x2 + w[3, unit] * x3)) + (
                w[4, unit] * x4 + w[5, unit] * x5 + (w[6, unit] * x6 + w[7, unit] * x7)
            )


@kernel
def _predict_turn(network: Perceptron, work: SearchBuffers, options: int) -> None:
    """The chances of the options that have just been described."""
    chances, highest, total = work.chances, -1e30, 0.0
    shared, inner, outer, width = work.units[0], work.units[1], work.units[2], network.first.shape[1]
    _add_layer(network.first, work.features[0], 0, OF_EDGE, network.first[FEATURES], shared)
    for option in range(options):
        _add_layer(network.first, work.features[option], OF_EDGE, FEATURES, shared, inner)
        for unit in range(width):
            inner[unit] = max(inner[unit], float32(0))
        _add_layer(network.second, inner, 0, width, network.second[width], outer)
        score = float32(0)
        for unit in range(len(network.last)):
            score += network.last[unit] * max(outer[unit], float32(0))
        chances[option], highest = score, max(highest, float(score))
    for option in range(options):
        chances[option] = np.exp(chances[option] - highest)
        total += chances[option]
    for option in range(options):
        chances[option] /= total


@kernel
def look_ahead(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, network: Perceptron,
    belief: Floats32, path: Edges, driven: int, tree: PathTree,
) -> int:  # fmt: skip
    """Grow the tree from the belief about `path[:driven]`, and return its size. The rest of `path` is room to work in.

    `work.motion` comes in as a row of `describe_trip`'s motions.
    """
    beliefs, chances = work.beliefs, work.chances
    for column in range(len(belief)):
        beliefs[0, column] = belief[column]
    work.motion[0], work.nodes[0] = belief[LENGTH] - work.motion[0], 0
    plant(tree, path[driven - 1], 1.0)
    top = nodes = 1
    while top:
        top -= 1
        node, base = work.nodes[top], top
        edge, step, weight = np.int64(tree.edge[node]), driven - 1 + tree.depth[node], tree.weight[node]
        if tree.time_s[node] >= REACH_S or tree.depth[node] + 1 >= MOST_EDGES:
            continue
        path[step] = edge
        options = weigh_options(fleet, driver, context, work, beliefs[base], edge)
        write_features(fleet, driver, context, work, beliefs[base], path, step, options)
        _predict_turn(network, work, options)
        far = min(max(tree.time_s[node] - _NEAR_S, 0) / (_FAR_S - _NEAR_S), 1)
        least = LEAST_WEIGHT + far * (_LEAST_FAR_WEIGHT - LEAST_WEIGHT)
        for option in range(options - 1):
            top += weight * chances[option] >= least
        slot = top
        for option in range(options - 1):  # downwards, so that the parent's belief is overwritten last
            if weight * chances[option] >= least:
                slot -= 1
                entered = np.int64(fleet.turn_edge[fleet.first_row[edge] - edge + option])
                update_belief(fleet, driver, context, beliefs[base], work.likelihood[option], entered, beliefs[slot])
                branch(tree, nodes, node, entered, weight * chances[option], fleet.travel_s[entered])
                work.nodes[slot], nodes = nodes, nodes + 1
    return nodes
