"""A tree of the ways ahead, which a compiled search grows, and its weighted paths."""

from typing import NamedTuple, Self

import numpy as np

from predictors.forecast_log import Paths
from scenarios.records import Edges, Floats, Ints
from scenarios.runtime.compiling import compiled

LEAST_WEIGHT = 0.03
MOST_EDGES = 600


class PathTree(NamedTuple):
    """Node 0 is the current edge, and every other node comes after its parent."""

    edge: Edges
    parent: Edges
    depth: Edges
    weight: Floats
    """The chance that the car gets this far."""
    time_s: Floats
    """From the end of the current edge to the end of this one."""

    @classmethod
    def with_room(cls, least_weight: float = LEAST_WEIGHT) -> Self:
        """For any tree whose nodes weigh at least this, out of 1."""
        nodes = (int(1 / least_weight) + 2) * MOST_EDGES
        edge, parent, depth = np.empty((3, nodes), np.int32)
        return cls(edge, parent, depth, np.empty(nodes), np.empty(nodes))

    def paths(self, nodes: int, least_weight: float = LEAST_WEIGHT) -> tuple[Paths, Floats]:
        """What a node's children leave of its weight ends there. Light ends are pooled along the heaviest branch."""
        edges, bounds, weights = _paths(self.edge, self.parent, self.depth, self.weight, nodes, least_weight)
        return Paths(edges, bounds), weights


@compiled(inline="always")
def plant(tree: PathTree, edge: int, weight: float) -> None:
    tree.edge[0], tree.parent[0], tree.depth[0], tree.weight[0], tree.time_s[0] = edge, -1, 0, weight, 0.0


@compiled(inline="always")
def branch(tree: PathTree, node: int, parent: int, edge: int | np.int64, weight: float, travel_s: float) -> None:
    tree.edge[node], tree.parent[node], tree.depth[node] = edge, parent, tree.depth[parent] + 1
    tree.weight[node], tree.time_s[node] = weight, tree.time_s[parent] + travel_s


@compiled()
def _paths(
    edge: Edges, parent: Edges, depth: Edges, weight: Floats, nodes: int, least_weight: float
) -> tuple[Edges, Ints, Floats]:  # fmt: skip
    left, heaviest = weight[:nodes].copy(), np.zeros(nodes, np.int64)
    for node in range(1, nodes):
        above = parent[node]
        left[above] -= weight[node]
        if heaviest[above] == 0 or weight[node] > weight[heaviest[above]]:
            heaviest[above] = node
    ends, bounds, paths = np.empty(nodes, np.int64), np.zeros(nodes + 1, np.int64), 0
    for node in range(nodes):
        if heaviest[node] and left[node] < least_weight:
            left[heaviest[node]] += left[node]
        elif left[node] > 0:
            ends[paths], bounds[paths + 1], paths = node, bounds[paths] + depth[node] + 1, paths + 1
    edges, weights = np.empty(bounds[paths], np.int32), left[ends[:paths]]
    for path in range(paths):
        node = ends[path]
        for row in range(bounds[path + 1] - 1, bounds[path] - 1, -1):
            edges[row], node = edge[node], parent[node]
    # Rounding must not lift the sum over 1.
    return edges, bounds[: paths + 1].copy(), weights / max(1.0, weights.sum() * (1 + 1e-14))
