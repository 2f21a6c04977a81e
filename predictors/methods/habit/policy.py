"""Policies, which give each option's chance for a car bound for a goal, and the loss that turn costs are learnt by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from predictors.methods.habit.costs import TurnTable
from predictors.methods.habit.network import Perceptron
from predictors.methods.habit.options import QuantisedChances
from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads import RoadGraph, RouteTree, routes_to
from scenarios.runtime.compiling import compiled

_UNREACHED_S = 1e6
_SLIP = 0.001
_TAIL = 8
_MODEL_PASSES = 1.5


@dataclass(frozen=True)
class Goal:
    """The edges to drive to, and how far off them, in seconds, the trip may really end."""

    edges: Sequence[int]
    blur_s: float = 0.0

    def ways(self, roads: RoadGraph, turn_s: Floats) -> RouteTree:
        return routes_to(roads, self.edges, _free_edges(roads), turn_s)


@lru_cache(maxsize=2)
def _free_edges(roads: RoadGraph) -> Floats:
    return np.zeros(len(roads))


def policy(roads: RoadGraph, turn_s: Floats, goal: Goal, stopping: Floats, taken: Floats) -> QuantisedChances:
    """A policy table's column, with a row for each option. The car stops on each edge with the chance `stopping`.

    A turn is less likely the more it loses. Where trips with this goal have `taken` options, they prevail.
    """
    onward_s = goal.ways(roads, turn_s).cost
    column: QuantisedChances = _policy_column(
        roads.turn_start, roads.turn_edge, turn_s, onward_s, goal.blur_s, stopping, taken
    )
    return column


@dataclass(frozen=True)
class TakenRoutes:
    """Routes that one driver took, and the turns as they looked before. The costs should make these routes likely."""

    roads: RoadGraph
    fleet: TurnTable
    own: TurnTable
    routes: Sequence[Edges]

    def loss_and_gradient(self, network: Perceptron) -> tuple[float, Perceptron]:
        """Of the negative log chance of a route, given its end."""
        roads, turn_s = self.roads, self.own.overlaid_on(self.fleet.cost_s(network), network)
        loss, slope = 0.0, np.zeros(len(turn_s))
        for route in self.routes:
            goal = Goal([edge for edge in (route[-1], roads.opposite[route[-1]]) if edge != NO_EDGE])
            ways, turns = goal.ways(roads, turn_s), roads.turns_along(route)
            loss += _route_loss(
                roads.turn_start, roads.turn_edge, turn_s, ways.cost, ways.towards_root, route, turns, slope
            )
        affected = np.flatnonzero(np.abs(slope) > 1e-12)
        features = self.fleet.features[affected]
        _, rows, own_rows = np.intersect1d(affected, self.own.turns, assume_unique=True, return_indices=True)
        features[rows] = self.own.features[own_rows]
        by_score = ((slope * turn_s)[affected] / len(self.routes)).astype(np.float32)
        inner, outer, _ = network.layers(features)
        return loss / len(self.routes), network.gradient(features, inner, outer, by_score)


@compiled(inline="always")
def _scale_s(onward_s: float, blur_s: float) -> float:
    """The farther the goal, the less a given loss puts a driver off."""
    by_distance_s = 4 * math.sqrt(math.sqrt(min(onward_s, _UNREACHED_S) + 30))
    return _TAIL * (by_distance_s + blur_s * blur_s / (onward_s + blur_s + 1))


@compiled(inline="always")
def _odds(regret: float) -> float:
    """A heavier tail than an exponential's: drivers do make long detours."""
    return 1 / (1 + regret) ** _TAIL


@compiled()
def _policy_column(
    turn_start: Ints, turn_edge: Edges, turn_s: Floats, onward_s: Floats, blur_s: float, stopping: Floats, taken: Floats
) -> QuantisedChances:  # fmt: skip
    column, odds = np.empty(len(taken), np.uint8), np.empty(len(turn_s))
    for edge in range(len(stopping)):
        first, last = turn_start[edge], turn_start[edge + 1]
        least_s, total, passes = np.inf, 0.0, taken[last + edge] + _MODEL_PASSES
        for turn in range(first, last):
            odds[turn] = turn_s[turn] + min(onward_s[turn_edge[turn]], _UNREACHED_S)
            least_s = min(least_s, odds[turn])
            passes += taken[turn + edge]
        scale_s = _scale_s(onward_s[edge], blur_s)
        for turn in range(first, last):
            odds[turn] = _odds((odds[turn] - least_s) / scale_s) + _SLIP
            total += odds[turn]
        for turn in range(first, last + 1):
            chance = stopping[edge] if turn == last else (1 - stopping[edge]) * odds[turn] / total
            column[turn + edge] = max(int(255 * np.sqrt((taken[turn + edge] + _MODEL_PASSES * chance) / passes)), 3)
    return column


@compiled()
def _route_loss(
    turn_start: Ints, turn_edge: Edges, turn_s: Floats, onward_s: Floats, towards_goal: Edges, route: Edges,
    turns: Ints, slope: Floats,
) -> float:  # fmt: skip
    """Return a route's loss, and add to `slope` how it grows with the cost of each turn, the scales held fixed."""
    loss, regret = 0.0, np.empty(len(turn_s))
    for edge, taken in zip(route, turns):  # noqa: B905 (numba's has no `strict`)
        if taken < 0 or towards_goal[edge] == NO_EDGE or onward_s[turn_edge[taken]] == np.inf:
            continue
        first, last = turn_start[edge], turn_start[edge + 1]
        scale_s = _scale_s(onward_s[edge], 0.0)
        total = 0.0
        for turn in range(first, last):
            regret[turn] = (turn_s[turn] + min(onward_s[turn_edge[turn]], _UNREACHED_S) - onward_s[edge]) / scale_s
            total += _odds(regret[turn]) + _SLIP
        odds_taken = _odds(regret[taken]) + _SLIP
        loss -= math.log(odds_taken / total)
        for turn in range(first, last):
            by_odds = 1 / total - (turn == taken) / odds_taken
            by_cost = by_odds * -_TAIL * _odds(regret[turn]) / (1 + regret[turn]) / scale_s
            slope[turn] += by_cost
            _add_along(turn_start, turn_edge, towards_goal, turn_edge[turn], by_cost, slope)
            _add_along(turn_start, turn_edge, towards_goal, edge, -by_cost, slope)
    return loss


@compiled(inline="always")
def _add_along(
    turn_start: Ints, turn_edge: Edges, towards_goal: Edges, edge: int, amount: float, by_turn: Floats
) -> None:  # fmt: skip
    """Add to each turn of the best way on from an edge."""
    while towards_goal[edge] != NO_EDGE:
        turn = turn_start[edge]
        while turn_edge[turn] != towards_goal[edge]:
            turn += 1
        by_turn[turn] += amount
        edge = turn_edge[turn]
