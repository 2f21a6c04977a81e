"""The chance that the matched edge is right. A small network reads it off the search's evidence.

`python -m benchmarks.train_confidence` makes its weights.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from predictors.matching.tables import MatchingGraph, Table
from scenarios.records import NO_EDGE, Floats
from scenarios.runtime.compiling import compiled

WEIGHTS = Path(__file__).with_name("confidence.npz")
_FEATURES = 17


@compiled()
def describe(net: MatchingGraph, beliefs: Table, sigma_m: float) -> Floats:
    """A row of features for each belief, each scaled to about 1."""
    features = np.zeros((len(beliefs), _FEATURES))
    for fix, belief in enumerate(beliefs):
        edge, before = belief.edge, belief.came_from
        if edge == NO_EDGE:
            continue
        follows = bend_deg = slower_s_per_m = 0.0
        if before != NO_EDGE:
            slower_s_per_m = net.slowness_s_per_m[edge] - net.slowness_s_per_m[before]
            for turn in range(net.turn_start[before], net.turn_start[before + 1]):
                if net.turn_edge[turn] == edge:
                    follows, bend_deg = 1.0, net.turn_angle_deg[turn]
        row = (
            belief.margin / 8, belief.soft_margin / 3, belief.off_margin / 8,
            _scaled(belief.error_m, 10), _scaled(belief.behind_m, 5), _scaled(sigma_m, 8),
            _scaled(belief.since_s, 3), _scaled(belief.on_map_m, 100), _scaled(belief.speed_mps, 10),
            _scaled(belief.offset_m, 15), _scaled(net.length_m[edge] - belief.offset_m, 30),
            _scaled(net.length_m[edge], 50), 15 * net.slowness_s_per_m[edge], 1.0 * (net.opposite[edge] == NO_EDGE),
            follows, bend_deg / 90, 30 * slower_s_per_m,
        )  # fmt: skip
        for column in range(_FEATURES):
            features[fix, column] = row[column]
    return features


def confidence(features: Floats) -> Floats:
    chances: Floats = _ask(features, *_weights())
    return chances


@cache
def _weights() -> tuple[Floats, ...]:
    with np.load(WEIGHTS) as saved:
        return saved["hidden"], saved["hidden_bias"], saved["output"], saved["output_bias"]


@compiled(inline="always")
def _scaled(value: float, usual: float) -> float:
    """From -1 at 0, through 0 at the usual size, towards 1."""
    return (max(value, 0.0) - usual) / (max(value, 0.0) + usual)


@compiled()
def _ask(features: Floats, hidden: Floats, hidden_bias: Floats, output: Floats, output_bias: Floats) -> Floats:
    """Row by row, since a matrix product would round by how many fixes came at once."""
    chances, units = np.empty(len(features)), np.empty(len(hidden_bias))
    for fix in range(len(features)):
        for unit in range(len(units)):
            units[unit] = hidden_bias[unit]
        for column in range(_FEATURES):
            value = features[fix, column]
            for unit in range(len(units)):
                units[unit] += value * hidden[column, unit]
        logit = output_bias[0]
        for unit in range(len(units)):
            logit += output[unit] * max(units[unit], 0.0)
        chances[fix] = 1 / (1 + math.exp(-logit))
    return chances
