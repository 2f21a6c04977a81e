"""Fastest routes over edges, so that turn restrictions and the cost of turning count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numba.extending import register_jitable

from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads.graph import RoadGraph

AnyOf = int | Sequence[int]
"""An edge, or several of which any will do."""


@dataclass(frozen=True, slots=True)
class RouteTree:
    """The best routes between one root edge and all others.

    `cost` and `length_m` count every edge of a route but its first, and are infinite where there is none.
    """

    cost: Floats
    length_m: Floats
    towards_root: Edges
    ends_at_root: bool

    def route(self, edge: int) -> Edges:
        """The route between `edge` and the root in driving order, both included; empty if there is none."""
        if self.cost[edge] == np.inf:
            return np.empty(0, np.int32)
        route: Edges = _walk(self.towards_root, int(edge))
        return route if self.ends_at_root else route[::-1].copy()


def fastest_route(roads: RoadGraph, origin: AnyOf, destination: AnyOf, edge_cost: Floats | None = None) -> Edges:
    """From one edge to another, both included; empty if there is no way.

    `edge_cost` replaces `roads.travel_s`. An edge of infinite cost is closed.
    """
    tree = _tree(roads, origin, destination, edge_cost, backwards=False)
    return tree.route(min(np.atleast_1d(destination), key=tree.cost.__getitem__))


def routes_from(roads: RoadGraph, origin: AnyOf, edge_cost: Floats | None = None) -> RouteTree:
    return _tree(roads, origin, [], edge_cost, backwards=False)


def routes_to(
    roads: RoadGraph, destination: AnyOf, edge_cost: Floats | None = None, turn_cost: Floats | None = None
) -> RouteTree:
    """`turn_cost` replaces `roads.turn_delay_s`."""
    return _tree(roads, destination, [], edge_cost, turn_cost, backwards=True)


def _tree(
    roads: RoadGraph, root: AnyOf, goal: AnyOf, edge_cost: Floats | None, turn_cost: Floats | None = None, *,
    backwards: bool,
) -> RouteTree:  # fmt: skip
    # Read-only views give numba one signature for the graph's own costs and for the caller's.
    edge_s = (roads.travel_s if edge_cost is None else edge_cost).view()
    turn_s = (roads.turn_delay_s if turn_cost is None else turn_cost).view()
    edge_s.flags.writeable = turn_s.flags.writeable = False
    found = _dijkstra(
        roads.turn_start, *roads.incoming, roads.turn_from, roads.turn_edge, turn_s, edge_s, roads.length_m,
        np.array(root, np.int64, ndmin=1), np.array(goal, np.int64, ndmin=1), backwards,
    )  # fmt: skip
    return RouteTree(found[0], found[1], found[2], ends_at_root=backwards)


@njit(cache=True)
def _dijkstra(
    out_start: Ints, in_start: Ints, in_turns: Ints, turn_from: Edges, turn_edge: Edges, turn_cost: Floats,
    edge_cost: Floats, edge_length_m: Floats, roots: Ints, goals: Ints, backwards: bool,
) -> tuple[Floats, Floats, Edges]:  # fmt: skip
    # Ours, not scipy's: that one can neither stop at a goal nor take new costs without a new matrix.
    cost = np.full(len(edge_cost), np.inf)
    length_m = np.full(len(edge_cost), np.inf)
    towards_root = np.full(len(edge_cost), NO_EDGE, np.int32)
    is_goal = np.zeros(len(edge_cost), np.bool_)
    for goal in goals:
        is_goal[goal] = True
    room = len(turn_edge) + len(roots)
    costs, edges, size = np.empty(room), np.empty(room, np.int32), 0
    for root in roots:
        cost[root] = length_m[root] = 0.0
        _sift_up(costs, edges, size, 0.0, np.int32(root))
        size += 1
    while size:
        reached, edge, size = costs[0], edges[0], size - 1
        _pop(costs, edges, size)
        if is_goal[edge]:
            break
        if reached > cost[edge]:
            continue
        first = in_start[edge] if backwards else out_start[edge]
        last = in_start[edge + 1] if backwards else out_start[edge + 1]
        for row in range(first, last):
            turn = in_turns[row] if backwards else row
            entered = turn_edge[turn]
            other = turn_from[turn] if backwards else entered
            through = reached + turn_cost[turn] + edge_cost[entered]
            if through < cost[other]:
                if size == room:  # only if edges come up again and again
                    raise ValueError("the costs of edges and turns must not be negative")
                cost[other] = through
                length_m[other] = length_m[edge] + edge_length_m[entered]
                towards_root[other] = edge
                _sift_up(costs, edges, size, through, other)
                size += 1
    return cost, length_m, towards_root


@register_jitable(_nrt=False)  # counting references to the arrays would take most of the time
def _sift_up(costs: Floats, edges: Edges, row: int, cost: float, edge: np.int32) -> None:
    """Fill the hole at `row` of a binary heap, which is ordered by cost and then by edge."""
    while row:
        parent = (row - 1) >> 1
        if (costs[parent] < cost) | ((costs[parent] == cost) & (edges[parent] < edge)):
            break
        costs[row], edges[row], row = costs[parent], edges[parent], parent
    costs[row], edges[row] = cost, edge


@register_jitable(_nrt=False)
def _pop(costs: Floats, edges: Edges, last: int) -> None:
    """Drop the top. The hole sinks to the bottom, which takes no branch to guess, and the last row fills it."""
    row, cost, edge = 0, costs[last], edges[last]
    costs[last] = np.inf
    while 2 * row + 1 < last:
        child = 2 * row + 1
        left, right = costs[child], costs[child + 1]
        child += int((right < left) | ((right == left) & (edges[child + 1] < edges[child])))
        costs[row], edges[row], row = costs[child], edges[child], child
    _sift_up(costs, edges, row, cost, edge)


@njit(cache=True)
def _walk(towards_root: Edges, edge: int) -> Edges:
    route = [edge]
    while towards_root[route[-1]] != NO_EDGE:
        route.append(towards_root[route[-1]])
    return np.array(route, np.int32)
