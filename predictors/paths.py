"""Expanding the chances of turns into weighted paths."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
from numba import njit

from predictors.contract import REACH_S
from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads import RoadGraph

LEAST_WEIGHT = 0.03
NO_ROW = -1
_MOST_EDGES = 600


@dataclass(frozen=True, slots=True)
class Choices:
    """What a car does at the end of each edge, under each of several hypotheses, such as its destination.

    `chances` has a column for each hypothesis. From `first_row[edge]` on, it has a row for each turn of that edge
    and then one for ending there. Where an edge has `NO_ROW`, or a column is all zero on it, the car goes on to
    `onward[edge]` if that is given; otherwise the path ends.
    """

    first_row: Ints
    chances: Floats
    onward: Edges = field(default_factory=lambda: np.empty(0, np.int32))

    @classmethod
    def from_turns(cls, roads: RoadGraph, turn_chances: Floats) -> Self:
        """From the chance of every turn of the map, with or without columns. What an edge leaves of 1 ends there."""
        columns = turn_chances.reshape(len(turn_chances), -1)
        taken = np.column_stack([np.bincount(roads.turn_from, column, len(roads)) for column in columns.T])
        chances = np.insert(columns.astype(float), roads.turn_start[1:], np.maximum(1 - taken, 0), axis=0)
        return cls(roads.turn_start[:-1] + np.arange(len(roads)), chances)


def expand(
    roads: RoadGraph, edge: int, choices: Choices, weights: Floats | None = None, least_weight: float = LEAST_WEIGHT
) -> tuple[list[Edges], Floats]:
    """The paths from `edge` and their weights, given the weight of each hypothesis (1, if there is only one).

    Paths reach `REACH_S` past the end of `edge`. A branch lighter than `least_weight` is cut at its fork, and such
    ends are pooled until they weigh that much. So no weight is lost, and there are at most `1 / least_weight` paths.
    """
    weights = np.ones(1) if weights is None else weights
    if weights.shape != choices.chances.shape[1:] or not 0 <= edge < len(choices.first_row) or least_weight <= 0:
        raise ValueError("expand needs an edge of the map, one weight for each hypothesis and a least weight above 0")
    edges, bounds, path_weights = _expand(
        roads.turn_start, roads.turn_edge, roads.travel_s, choices.first_row, choices.chances,
        choices.onward, edge, weights, least_weight, REACH_S,
    )  # fmt: skip
    return [edges[first:last] for first, last in pairwise(bounds.tolist())], path_weights


@njit(cache=True)
def _expand(  # noqa: C901 (one loop, because calls that pass arrays would double its time)
    turn_start: Ints, turn_edge: Edges, travel_s: Floats, first_row: Ints, chances: Floats,
    onward: Edges, start: int, weights: Floats, least_weight: float, reach_s: float,
) -> tuple[Edges, Ints, Floats]:  # fmt: skip
    # Depth first. A branch carries the weight of each hypothesis still on it, so they share the roads they agree on.
    most = int(weights.sum() / least_weight) + 2
    edge_of, depth_of, count_of = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    time_of, pooled_of = np.empty(most), np.empty(most)
    columns_of, weights_of = np.empty((most, len(weights)), np.int64), np.empty((most, len(weights)))
    columns, split = np.empty(len(weights), np.int64), np.empty((8, len(weights)))
    path, edges = np.empty(_MOST_EDGES, np.int32), np.empty(most * _MOST_EDGES, np.int32)
    bounds, path_weights, paths = np.zeros(most + 1, np.int64), np.empty(most), 0

    live = np.flatnonzero(weights > 0)
    edge_of[0], depth_of[0], count_of[0], time_of[0], pooled_of[0] = start, 0, len(live), 0.0, 0.0
    for i, column in enumerate(live):
        columns_of[0, i], weights_of[0, i] = column, weights[column]
    top = 1 if len(live) else 0
    while top:
        top -= 1
        edge, depth, count, time_s, pooled = edge_of[top], depth_of[top], count_of[top], time_of[top], pooled_of[top]
        path[depth] = edge
        first, row = turn_start[edge], first_row[edge]
        turns = turn_start[edge + 1] - first if time_s < reach_s and depth + 1 < _MOST_EDGES else 0
        if turns > len(split):
            split = np.empty((turns, len(weights)))
        for i in range(count):
            column, weight, known = columns_of[top, i], weights_of[top, i], 0.0
            columns[i] = column
            pooled += weight
            if row != NO_ROW:
                known = chances[row + turns, column]
                for turn in range(turns):
                    known += chances[row + turn, column]
                    split[turn, i] = weight * chances[row + turn, column]
            if known == 0:
                entered = onward[edge] if len(onward) else NO_EDGE
                for turn in range(turns):
                    split[turn, i] = weight * (turn_edge[first + turn] == entered)

        heaviest, heaviest_weight = -1, 0.0
        for turn in range(turns):
            weight, kept = 0.0, 0
            for i in range(count):
                if split[turn, i] > 0:
                    columns_of[top, kept], weights_of[top, kept] = columns[i], split[turn, i]
                    weight += split[turn, i]
                    kept += 1
            if weight >= least_weight:
                entered = turn_edge[first + turn]
                edge_of[top], depth_of[top], count_of[top] = entered, depth + 1, kept
                time_of[top], pooled_of[top] = time_s + travel_s[entered], 0.0
                if weight > heaviest_weight:
                    heaviest, heaviest_weight = top, weight
                pooled -= weight
                top += 1

        if heaviest >= 0 and pooled < least_weight:
            pooled_of[heaviest] = pooled
        else:
            for step in range(depth + 1):
                edges[bounds[paths] + step] = path[step]
            bounds[paths + 1], path_weights[paths] = bounds[paths] + depth + 1, pooled
            paths += 1
    # Rounding must not lift the sum over 1.
    scale = max(1.0, path_weights[:paths].sum() * (1 + 1e-14))
    return edges[: bounds[paths]].copy(), bounds[: paths + 1], path_weights[:paths] / scale
