"""A variable-order Markov model of turns, after Krumm (2008)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from predictors.contract import REACH_S, Forecast, Past, Predictor, Progress
from predictors.paths import by_the_map, most_options
from predictors.routes.path_tree import LEAST_WEIGHT, MOST_EDGES, PathTree, branch, plant
from predictors.routes.trails import turns_taken
from predictors.settings import CheckedSettings, Positive
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

Keys = NDArray[np.uint64]

_BASE = np.uint64(0x9E3779B97F4A7C15)
_LEAST_SLOTS = 1024


class ContextCounts(NamedTuple):
    """A hash table of the options taken after each context, which is the last 1, 2, 4 or more edges."""

    orders: Ints
    keys: Keys
    counts: Floats
    """By slot and option: each turn of the context's last edge, then ending there."""

    @classmethod
    def empty(cls, roads: RoadGraph, order: int) -> Self:
        orders = np.unique(np.minimum(2 ** np.arange(order.bit_length() + 1), order))
        return cls(orders[orders > 0], np.zeros(1, np.uint64), np.zeros((1, most_options(roads))))

    def with_trips(self, roads: RoadGraph, trips: Sequence[Trip], weights: Floats) -> Self:
        trip, edges, turns = turns_taken(roads, trips)
        known = turns >= 0
        keys = _keys_along(trip, edges, self.orders)[known]
        taken = np.eye(self.counts.shape[1])[(turns - roads.turn_start[edges])[known]] * weights[trip[known], None]
        return self.with_counts(keys.ravel(), taken.repeat(len(self.orders), axis=0))

    def with_counts(self, keys: Keys, counts: Floats) -> Self:
        """It changes in place, unless it has to grow."""
        table = self
        if (needed := 2 * (np.count_nonzero(self.keys) + len(keys))) > len(self.keys):
            slots = max(1 << int(needed).bit_length(), _LEAST_SLOTS)
            table = type(self)(self.orders, np.zeros(slots, np.uint64), np.zeros((slots, counts.shape[1])))
            _add(table, *self.entries())
        _add(table, keys, counts)
        return table

    def entries(self) -> tuple[Keys, Floats]:
        return self.keys[self.keys > 0], self.counts[self.keys > 0]

    def compacted(self) -> Self:
        return type(self)(self.orders, self.keys[:1] * 0, self.counts[:1] * 0).with_counts(*self.entries())


class TurnModel(NamedTuple):
    """The model of one driver."""

    roads: RoadGraph
    own: ContextCounts
    fleet: ContextCounts


@dataclass(frozen=True, kw_only=True)
class Ngram(CheckedSettings, Predictor[TurnModel, PathTree]):
    """The next turn follows from the last edges, smoothed from the driver's longest context to the fleet's shortest."""

    order: Annotated[int, Field(ge=1, le=256)] = 32
    """The most edges in a context. The driver's and the fleet's contexts are of 1, 2, 4 and so on up to this."""
    fleet: bool = True
    fleet_order: Annotated[int, Field(ge=1, le=256)] = 16
    smoothing: Positive = 2.5
    """How many trips the next shorter context counts for."""
    fleet_trips: Positive = 1.0
    """How many of the driver's trips the fleet, or without one the map, counts for."""
    fleet_smoothing: Positive = 2.0
    half_life_trips: Annotated[float, Field(ge=1)] = 100.0

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> ContextCounts | None:
        """A driver counts by the square root of their passes, so that one commuter does not dominate a road."""
        if not self.fleet:
            return None
        by_driver: dict[str, list[Trip]] = {}
        for trip in trips:
            by_driver.setdefault(trip.driver, []).append(trip)
        fleet = ContextCounts.empty(roads, self.fleet_order)
        for own in by_driver.values():
            keys, counts = (
                ContextCounts.empty(roads, self.fleet_order).with_trips(roads, own, np.ones(len(own))).entries()
            )
            fleet = fleet.with_counts(keys, np.sqrt(counts))
        return fleet

    def fit(self, past: Past) -> TurnModel:
        weights = 0.5 ** (np.arange(len(past.trips))[::-1] / self.half_life_trips)
        own = ContextCounts.empty(past.roads, self.order).with_trips(past.roads, past.trips, weights).compacted()
        return TurnModel(past.roads, own, (self.fleet and past.fleet) or ContextCounts.empty(past.roads, 0))

    def learn(self, model: TurnModel, past: Past) -> TurnModel:
        model.own.counts[:] *= 0.5 ** (1 / self.half_life_trips)
        return model._replace(own=model.own.with_trips(past.roads, past.trips[-1:], np.ones(1)))

    def start(self, model: TurnModel, now: Progress) -> PathTree:
        return PathTree.with_room()

    def forecast(self, model: TurnModel, state: PathTree, now: Progress) -> Forecast:
        roads = model.roads
        nodes = _grow(
            state, roads.turn_start, roads.turn_edge, roads.travel_s, by_the_map(roads), model.fleet, model.own,
            now.edges, (float(self.fleet_smoothing), float(self.fleet_trips), float(self.smoothing)),
        )  # fmt: skip
        return Forecast(*state.paths(nodes))


@compiled(inline="always")
def _key(sums: Keys, end: int, order: int) -> np.uint64:
    """Of the `order` edges before `end`, from the running hashes of a path. Never 0, which marks a free slot.

    A context that is longer than the trip so far matches only trips that began at the same edge.
    """
    key = sums[end] - sums[max(end - order, 0)] * _POWERS[min(order, end)] + np.uint64(order)
    key = (key ^ (key >> np.uint64(29))) * _BASE
    return np.uint64((key ^ (key >> np.uint64(32))) | np.uint64(1 << 63))


_POWERS = np.append(np.uint64(1), np.full(256, _BASE).cumprod())


@compiled(inline="always")
def _slot(keys: Keys, key: np.uint64) -> int:
    slot = np.int64(key & np.uint64(len(keys) - 1))
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return int(slot)


@compiled()
def _keys_along(trip: Ints, edges: Edges, orders: Ints) -> Keys:
    keys, sums, end = np.empty((len(edges), len(orders)), np.uint64), np.zeros(len(edges) + 1, np.uint64), 0
    for row in range(len(edges)):
        end = end + 1 if row and trip[row] == trip[row - 1] else 1
        sums[end] = (sums[end - 1] + np.uint64(edges[row] + 1)) * _BASE
        for column, order in enumerate(orders):
            keys[row, column] = _key(sums, end, order)
    return keys


@compiled()
def _add(table: ContextCounts, keys: Keys, counts: Floats) -> None:
    for row, key in enumerate(keys):
        slot = _slot(table.keys, key)
        table.keys[slot] = key
        for option in range(counts.shape[1]):
            table.counts[slot, option] += counts[row, option]


@compiled(inline="always")
def _refine(
    table: ContextCounts, sums: Keys, end: int, first: float, later: float, chances: Floats, options: int
) -> None:
    """Draw the chances towards the counts of each longer context. One that leaves out no trip tells nothing new."""
    shorter = np.inf
    for order in table.orders:
        slot, total = _slot(table.keys, _key(sums, end, order)), 0.0
        for option in range(options):
            total += table.counts[slot, option]
        if total == 0:
            break
        if total < shorter * (1 - 1e-9):
            prior = first if shorter == np.inf else later
            for option in range(options):
                chances[option] = (table.counts[slot, option] + prior * chances[option]) / (total + prior)
        shorter = total


@compiled()
def _grow(
    tree: PathTree, turn_start: Ints, turn_edge: Edges, travel_s: Floats, of_map: Floats, fleet: ContextCounts,
    own: ContextCounts, driven: Edges, priors: tuple[float, float, float],
) -> int:  # fmt: skip
    """Depth first, so that `sums` always holds the hashes of the path to the node at hand."""
    sums, chances = np.zeros(len(driven) + MOST_EDGES, np.uint64), np.empty(own.counts.shape[1])
    for step in range(len(driven)):
        sums[step + 1] = (sums[step] + np.uint64(driven[step] + 1)) * _BASE
    waiting = np.zeros(int(1 / LEAST_WEIGHT) + 2, np.int64)
    plant(tree, driven[-1], 1.0)
    top = nodes = 1
    while top:
        top -= 1
        node = waiting[top]
        edge, end = tree.edge[node], len(driven) + tree.depth[node]
        if tree.time_s[node] >= REACH_S or tree.depth[node] + 1 >= MOST_EDGES:
            continue
        sums[end] = (sums[end - 1] + np.uint64(edge + 1)) * _BASE
        first, turns = turn_start[edge], turn_start[edge + 1] - turn_start[edge]
        for option in range(turns + 1):
            chances[option] = of_map[first + edge + option]
        _refine(fleet, sums, end, priors[0], priors[0], chances, turns + 1)
        _refine(own, sums, end, priors[1], priors[2], chances, turns + 1)
        for turn in range(turns):
            weight = tree.weight[node] * chances[turn]
            if weight >= LEAST_WEIGHT:
                branch(tree, nodes, node, turn_edge[first + turn], weight, travel_s[turn_edge[first + turn]])
                waiting[top], top, nodes = nodes, top + 1, nodes + 1
    return nodes
