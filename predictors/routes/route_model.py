"""The route model that all destination models share: from the chance of each place to weighted paths.

Towards a place, the car follows the trails of this pair of places, then those to that place from any origin, then a
plausible way there, and only then the driver's trails at large and the fleet's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictors.contract import REACH_S
from predictors.forecast_log import Paths
from predictors.paths import NO_ROW
from predictors.routes.path_tree import LEAST_WEIGHT, MOST_EDGES, PathTree, branch, plant
from scenarios.records import Edges, Floats, Ints
from scenarios.runtime.compiling import compiled

# What each wider kind of evidence counts for, in the driver's own trips.
_WAY_TRIPS, _FLEET_TRIPS, _MAP_TRIPS = 0.1, 0.5, 0.03
# A turn that loses this much on the way to a place is a sixteenth as likely.
_REGRET_S = 60.0
_RECENT_EDGES, _LEAST_PROGRESS = 8, 0.7
# In reweighting, one strange turn must not rule a place out, nor must a chance of 0 at the start.
_WAY_TRIPS_IN_HINDSIGHT, _ON_THE_WAY, _SECOND_THOUGHTS = 1.0, 0.9, 0.1
_NEGLIGIBLE = 2e-3
_MOST_OPTIONS = 32


class RouteTables(NamedTuple):
    """What holds for one trip. Places are columns, and the last is somewhere new. Trails are counted in trips."""

    turn_start: Ints
    turn_edge: Edges
    travel_s: Floats
    first_row: Ints
    to_place: Floats
    """By option and place, in rows as `Choices` has them. The last column has the trails at large."""
    fleet: Floats
    """The fleet's chances, with a row for every option of the map. Empty without a fleet."""
    of_map: Floats
    """The same where nobody has driven."""
    way_of: Ints
    """Each place's row in `cost_s`. Empty if no ways are expected."""
    cost_s: NDArray[np.float32]
    """From the end of each edge to the place, as the sum of the two below."""
    edge_s: Floats
    turn_s: Floats


class RouteModel:
    """The routes of one trip."""

    def __init__(self, tables: RouteTables) -> None:
        self._tables, self._tree = tables, PathTree.with_room()
        self._path = np.empty(0, np.int32)
        self._log_likelihoods = np.zeros((1, tables.to_place.shape[1]))

    def paths(self, driven: Edges, chances: Floats) -> tuple[Paths, Floats]:
        return self._tree.paths(_grow(self._tree, self._tables, driven, chances))

    def reweighted(self, driven: Edges, chances: Floats) -> Floats:
        """By Bayes' rule, with the chance of the turns taken so far under each place."""
        self._log_likelihoods, posterior = _posterior(self._tables, self._path, self._log_likelihoods, driven, chances)
        self._path = driven
        return np.asarray(posterior)


@compiled(inline="always")
def _at_large(tables: RouteTables, edge: int, options: int, chances: Floats) -> bool:
    """Write the chances by all of the driver's trails, the fleet's and the map. Return whether there are trails."""
    row, map_row, trips = tables.first_row[edge], tables.turn_start[edge] + edge, 0.0
    for option in range(options):
        chances[option] = tables.to_place[row + option, -1] if row != NO_ROW else 0.0
        if len(tables.fleet):
            chances[option] += _FLEET_TRIPS * tables.fleet[map_row + option]
        trips += chances[option]
    for option in range(options):
        chances[option] = (chances[option] + _MAP_TRIPS * tables.of_map[map_row + option]) / (trips + _MAP_TRIPS)
    return trips > 0


@compiled(inline="always")
def _on_the_way(tables: RouteTables, way: int, edge: int, turns: int, at_large: Floats, chances: Floats) -> None:
    """Write the chances for a car bound for a place: the more time an option loses, the less likely it becomes."""
    left_s, total = tables.cost_s[way, edge], 1e-12
    for option in range(turns + 1):
        lost_s, turn = left_s, tables.turn_start[edge] + option
        if option < turns:
            entered = tables.turn_edge[turn]
            lost_s = tables.turn_s[turn] + tables.edge_s[entered] + tables.cost_s[way, entered] - left_s
        chances[option] = at_large[option] / (1 + lost_s / _REGRET_S) ** 4 if left_s < np.inf else at_large[option]
        total += chances[option]
    for option in range(turns + 1):
        chances[option] /= total


@compiled(inline="always")
def _heads_for(tables: RouteTables, driven: Edges, way: int) -> bool:
    """Whether most of what the last few edges cost has brought the place nearer."""
    first, spent_s = max(len(driven) - _RECENT_EDGES, 0), 0.0
    for step in range(first + 1, len(driven)):
        spent_s += tables.edge_s[driven[step]]
    left_s = tables.cost_s[way, driven[-1]]
    return bool(left_s < np.inf and tables.cost_s[way, driven[first]] - left_s >= _LEAST_PROGRESS * spent_s)


@compiled()
def _grow(tree: PathTree, tables: RouteTables, driven: Edges, chances: Floats) -> int:  # noqa: C901 (calls are slow)
    """Depth first. A branch carries the weight of each place still on it."""
    most, anywhere = int(1 / LEAST_WEIGHT) + 3, len(chances) - 1
    waiting, counts = np.zeros(most, np.int64), np.zeros(most, np.int64)
    columns, carried = np.empty((most, len(chances)), np.int64), np.empty((most, len(chances)))
    ways, live = np.full(len(chances), -1), np.empty(len(chances), np.int64)
    at_large, split = np.empty(_MOST_OPTIONS), np.empty((_MOST_OPTIONS, len(chances)))
    on_the_way = np.empty(_MOST_OPTIONS)
    for place in range(len(chances)):
        if chances[place] > 0:
            columns[0, counts[0]], carried[0, counts[0]] = place, chances[place]
            counts[0] += 1
            if place < len(tables.way_of) and _heads_for(tables, driven, tables.way_of[place]):
                ways[place] = tables.way_of[place]
    plant(tree, driven[-1], chances.sum())
    top = nodes = 1
    while top:
        top -= 1
        node, count = waiting[top], counts[top]
        edge = tree.edge[node]
        if tree.time_s[node] >= REACH_S or tree.depth[node] + 1 >= MOST_EDGES:
            continue
        first, row = tables.turn_start[edge], tables.first_row[edge]
        turns = min(tables.turn_start[edge + 1] - first, _MOST_OPTIONS - 1)
        has_trails = _at_large(tables, edge, turns + 1, at_large)
        for i in range(count):
            place, trips = columns[top, i], 0.0
            live[i], is_marked = place, row != NO_ROW and place != anywhere
            for option in range((turns + 1) * is_marked):
                trips += tables.to_place[row + option, place]
            if ways[place] >= 0:
                _on_the_way(tables, ways[place], edge, turns, at_large, on_the_way)
            scale = carried[top, i] / (trips + _WAY_TRIPS)
            for turn in range(turns):
                otherwise = on_the_way[turn] if ways[place] >= 0 else at_large[turn] * has_trails
                marked = tables.to_place[row + turn, place] if is_marked else 0.0
                split[turn, i] = scale * (marked + _WAY_TRIPS * otherwise)
        for turn in range(turns):
            weight, kept, pooled = 0.0, 0, 0.0
            for i in range(count):
                weight += split[turn, i]
                if split[turn, i] >= _NEGLIGIBLE and live[i] != anywhere:
                    columns[top, kept], carried[top, kept], kept = live[i], split[turn, i], kept + 1
                else:
                    pooled += split[turn, i]
            if weight >= LEAST_WEIGHT:
                if pooled > 0:
                    columns[top, kept], carried[top, kept], kept = anywhere, pooled, kept + 1
                entered = tables.turn_edge[first + turn]
                branch(tree, nodes, node, entered, weight, tables.travel_s[entered])
                waiting[top], counts[top], top, nodes = nodes, kept, top + 1, nodes + 1
    return nodes


@compiled()
def _posterior(
    tables: RouteTables, before: Edges, known: Floats, driven: Edges, prior: Floats
) -> tuple[Floats, Floats]:  # fmt: skip
    """The log-likelihood of each place after each edge, and the posterior. `known` has those of the path `before`."""
    sums, at_large, step = np.zeros((len(driven), len(prior))), np.empty(_MOST_OPTIONS), 0
    on_the_way = np.empty(_MOST_OPTIONS)
    while step < min(len(before), len(driven)) and before[step] == driven[step]:
        step += 1
    sums[:step] = known[:step]
    for at in range(max(step, 1), len(driven)):
        edge, taken = driven[at - 1], -1
        first, row = tables.turn_start[edge], tables.first_row[edge]
        turns = min(tables.turn_start[edge + 1] - first, _MOST_OPTIONS - 1)
        for turn in range(turns):
            if tables.turn_edge[first + turn] == driven[at]:
                taken = turn
        sums[at] = sums[at - 1]
        if taken < 0:
            continue
        _at_large(tables, edge, turns + 1, at_large)
        usual = at_large[taken]
        for place in range(len(prior) - 1):
            chance, trips, marked = usual, 0.0, 0.0
            if place < len(tables.way_of):
                _on_the_way(tables, tables.way_of[place], edge, turns, at_large, on_the_way)
                chance += _ON_THE_WAY * (on_the_way[taken] - usual)
            if row != NO_ROW:
                for option in range(turns + 1):
                    trips += tables.to_place[row + option, place]
                marked = tables.to_place[row + taken, place]
            sums[at, place] += np.log((marked + _WAY_TRIPS_IN_HINDSIGHT * chance) / (trips + _WAY_TRIPS_IN_HINDSIGHT))
        sums[at, -1] += np.log(usual)
    posterior = (prior + _SECOND_THOUGHTS / len(prior)) * np.exp(sums[-1] - sums[-1].max())
    return sums, posterior / posterior.sum()
