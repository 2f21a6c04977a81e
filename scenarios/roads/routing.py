"""Fastest routes over edges, so that turn restrictions and the cost of turning count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads.graph import RoadGraph
from scenarios.runtime.compiling import compiled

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


def routes_from(
    roads: RoadGraph, origin: AnyOf, edge_cost: Floats | None = None, turn_cost: Floats | None = None
) -> RouteTree:
    return _tree(roads, origin, [], edge_cost, turn_cost, backwards=False)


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
    if not (edge_s.min() >= 0 and turn_s.min(initial=0) >= 0):
        raise ValueError("the costs of edges and turns must not be negative or NaN")
    found = _search(
        roads.turn_start, *roads.incoming, roads.turn_from, roads.turn_edge, turn_s, edge_s, roads.length_m,
        np.array(root, np.int64, ndmin=1), np.array(goal, np.int64, ndmin=1), backwards,
    )  # fmt: skip
    return RouteTree(found[0], found[1], found[2], ends_at_root=backwards)


@compiled()
def _search(
    out_start: Ints, in_start: Ints, in_turns: Ints, turn_from: Edges, turn_edge: Edges, turn_cost: Floats,
    edge_cost: Floats, edge_length_m: Floats, roots: Ints, goals: Ints, backwards: bool,
) -> tuple[Floats, Floats, Edges]:  # fmt: skip
    """Dijkstra's answer without its heap: each round expands the frontier's edges that cost at most its mean.

    An edge that then becomes cheaper is expanded again, which few are. Of equal routes, the one that was cheaper
    an edge before wins. It is ours, as scipy's can neither stop at a goal nor take new costs without a new matrix.
    """
    count = len(edge_cost)
    cost, length_m = np.full(count, np.inf), np.full(count, np.inf)
    towards_root, waits = np.full(count, NO_EDGE, np.int32), np.zeros(count, np.bool_)
    # Unsigned, since numba checks each signed index for counting from the end.
    frontier, due, size = np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32), 0
    for root in roots:
        cost[root] = length_m[root] = 0.0
        frontier[size], size, waits[root] = root, size + (not waits[root]), True
    start = in_start if backwards else out_start
    while size:
        least, total, best_goal = np.inf, 0.0, np.inf
        for row in range(size):
            least, total = min(least, cost[frontier[row]]), total + cost[frontier[row]]
        for goal in goals:
            best_goal = min(best_goal, cost[goal])
        if best_goal < least:
            break
        bound, kept, taken = max(total / size, least), 0, 0
        for row in range(size):
            frontier[kept] = due[taken] = edge = frontier[row]
            kept, taken = kept + (cost[edge] > bound), taken + (cost[edge] <= bound)
        size = kept
        for number in range(taken):
            edge = due[number]
            reached, waits[edge] = cost[edge], False
            for row in range(start[edge], start[edge + 1]):
                turn = np.uint64(in_turns[np.uint64(row)] if backwards else row)
                entered = np.uint32(turn_edge[turn])
                other = np.uint32(turn_from[turn]) if backwards else entered
                through, rival = reached + turn_cost[turn] + edge_cost[entered], towards_root[other]
                if through < cost[other] or (
                    through == cost[other]
                    and reached < through < np.inf
                    and (reached, np.int32(edge)) <= (cost[rival], rival)
                ):
                    cost[other], towards_root[other] = through, edge
                    length_m[other] = length_m[edge] + edge_length_m[entered]
                    frontier[size], size, waits[other] = other, size + (not waits[other]), True
    return cost, length_m, towards_root


@compiled()
def _walk(towards_root: Edges, edge: int) -> Edges:
    route = [edge]
    while towards_root[route[-1]] != NO_EDGE:
        route.append(towards_root[route[-1]])
    return np.array(route, np.int32)
