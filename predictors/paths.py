"""Expanding the chances of turns into weighted paths."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from predictors.contract import REACH_S
from predictors.routes.path_tree import LEAST_WEIGHT, MOST_EDGES, PathTree, branch, plant
from scenarios.records import Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

NO_ROW = -1


@lru_cache(maxsize=2)
def first_rows(roads: RoadGraph) -> Ints:
    """Where each edge begins in a table of all options: its turns, then ending there. Last comes its length."""
    return roads.turn_start + np.arange(len(roads) + 1)


@lru_cache(maxsize=2)
def most_options(roads: RoadGraph) -> int:
    return int(np.diff(first_rows(roads)).max())


@dataclass(frozen=True, slots=True)
class Choices:
    """What a car does at the end of each edge, under each of several hypotheses, such as its destination.

    `chances` has a column for each hypothesis. From `first_row[edge]` on, it has a row for each turn of that edge
    and then one for ending there. Where an edge has `NO_ROW`, the path ends.
    """

    first_row: Ints
    chances: Floats

    @classmethod
    def from_turns(cls, roads: RoadGraph, turn_chances: Floats) -> Self:
        """From the chance of every turn of the map, with or without columns. What an edge leaves of 1 ends there."""
        columns = turn_chances.reshape(len(turn_chances), -1)
        taken = np.column_stack([np.bincount(roads.turn_from, column, len(roads)) for column in columns.T])
        chances = np.insert(columns.astype(float), roads.turn_start[1:], np.maximum(1 - taken, 0), axis=0)
        return cls(first_rows(roads)[:-1].copy(), chances)


@lru_cache(maxsize=2)
def by_the_map(roads: RoadGraph) -> Floats:
    """The chance of every option where nobody has driven: straight on and larger roads are likelier."""
    odds = np.exp(-np.abs(roads.turn_angle_deg) / 45 - roads.road_class[roads.turn_edge] / 2)
    turn_chances = 0.97 * odds / np.bincount(roads.turn_from, odds)[roads.turn_from]
    return Choices.from_turns(roads, turn_chances).chances.ravel()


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
    tree = PathTree.with_room(least_weight / max(weights.sum(), 1))
    nodes = _grow(
        tree, roads.turn_start, roads.turn_edge, roads.travel_s, choices.first_row, choices.chances, edge, weights,
        least_weight,
    )  # fmt: skip
    paths, path_weights = tree.paths(nodes, least_weight)
    return list(paths), path_weights


@compiled()
def _grow(
    tree: PathTree, turn_start: Ints, turn_edge: Edges, travel_s: Floats, first_row: Ints, chances: Floats, start: int,
    weights: Floats, least_weight: float,
) -> int:  # fmt: skip
    """Depth first. A branch carries the weight of each hypothesis, so they share the roads that they agree on."""
    most = int(weights.sum() / least_weight) + 2
    waiting, carried, here = np.zeros(most, np.int64), np.empty((most, len(weights))), np.empty(len(weights))
    plant(tree, start, weights.sum())
    carried[0], top, nodes = weights, 1, 1
    while top:
        top -= 1
        node = waiting[top]
        edge = tree.edge[node]
        if first_row[edge] == NO_ROW or tree.time_s[node] >= REACH_S or tree.depth[node] + 1 >= MOST_EDGES:
            continue
        for column in range(len(here)):
            here[column] = carried[top, column]
        for turn in range(turn_start[edge], turn_start[edge + 1]):
            weight = 0.0
            for column in range(len(here)):
                carried[top, column] = here[column] * chances[first_row[edge] + turn - turn_start[edge], column]
                weight += carried[top, column]
            if weight >= least_weight and top + 1 < most and nodes < len(tree.edge):
                branch(tree, nodes, node, turn_edge[turn], weight, travel_s[turn_edge[turn]])
                waiting[top], top, nodes = nodes, top + 1, nodes + 1
    return nodes
