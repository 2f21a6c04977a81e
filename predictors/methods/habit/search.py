"""Following a trip, and growing the tree of its futures. One file, as numba's cache does not see changes in others.

A *belief* is one row of numbers about a path: the chance of each goal (the driver's places, then the map's zones),
the length driven, how unlikely the last turns were, and how much of the path each past trip shares, lately
and all along.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from predictors.contract import REACH_S
from predictors.methods.habit.network import Network, Singles
from predictors.methods.habit.options import Bytes
from scenarios.records import Edges, Floats, Ints

PLACES = 64
ZONES = 128
GOALS = PLACES + ZONES
LAGS = (0, 2, 6, 14)
"""The fleet's choices are told apart by the edge that lay so many steps back."""
FEATURES = 72
MOST_PATHS = 32
MOST_EDGES = 400
"""Of a path ahead."""

_LENGTH, _SURPRISE, _LATELY, _ALL_ALONG, _SHARED = range(GOALS, GOALS + 5)
_OF_EDGE = 24
"""So many features come first that are the same for all options of an edge."""
_LATELY_M, _ALL_ALONG_M = 400.0, 4000.0
_KERNELS = 6
_COUNTS = _KERNELS + len(LAGS)
_TELLING_M = 250.0
_CHANGE_OF_MIND = 0.004
_LEAST_WEIGHT, _LEAST_FAR_WEIGHT = 0.04, 0.2
_NEAR_S, _FAR_S = 120.0, 600.0

Function = TypeVar("Function", bound=Callable[..., Any])
single = np.float32


def _compiled(function: Function) -> Function:
    # Nothing here allocates, and counting references to so many arrays would cost more than the sums.
    # No fastmath: with it, freshly compiled code and cached code round differently.
    return cast("Function", njit(cache=True, error_model="numpy", _nrt=False)(function))  # type: ignore[call-overload]


class Town(NamedTuple):
    """The map and the fleet."""

    first_row: Ints
    turn_edge: Edges
    opposite: Edges
    length_m: Floats
    travel_s: Floats
    end_xy_m: Floats
    features: Singles
    steering: Bytes
    """By option and zone."""
    traffic: Singles
    lag_start: Edges
    """By option and lag, the rows of the two below."""
    lag_edge: Edges
    lag_count: Singles


class Own(NamedTuple):
    """The driver's passes, sorted by edge."""

    pass_start: Edges
    pass_trip: Edges
    pass_option: Edges
    destination: Ints
    """By trip."""
    driven: Singles
    turn_s: Singles
    steering: Bytes
    """By option and place."""
    novelty: float
    """The share of the passes that were the first of their edge."""


class Context(NamedTuple):
    """What holds for a whole trip."""

    start_xy_m: Floats
    likeness: Singles
    """By past trip: its lasting and fresh weights, its likeness in origin and in time, and how surely it led here."""
    prior: Singles


class Desk(NamedTuple):
    """Room to work in. The first three have a row for each option of the edge at hand, and two spare ones."""

    features: Singles
    likelihood: Singles
    counts: Singles
    units: Singles
    chances: Floats
    motion: Floats
    """The length of the path up to where the car is, its speed and its acceleration."""
    beliefs: Singles
    """The stack of branches yet to grow, as is the next."""
    branches: Floats

    @classmethod
    def of(cls, options: int, trips: int) -> "Desk":
        rows = (np.zeros((options + 2, width), single) for width in (FEATURES, GOALS, _COUNTS))
        beliefs = np.empty((MOST_PATHS + 1, _SHARED + 2 * trips), single)
        features, likelihood, counts = rows
        units, branches = np.zeros((3, 64), single), np.zeros((MOST_PATHS, 5))
        return cls(features, likelihood, counts, units, np.zeros(options), np.zeros(3), beliefs, branches)


def first_belief(context: Context) -> Singles:
    belief = np.zeros(_SHARED + 2 * context.likeness.shape[1], single)
    belief[:GOALS] = context.prior
    return belief


@_compiled
def _log(value: Any) -> Any:
    """A quarter of the binary logarithm, near enough for a network's input: a float's bits, read as an integer."""
    return single(single(value).view(np.int32) - 0x3F800000) * single(0.25 / 2**23)


@_compiled
def _dot(shares: Singles, chances: Singles, first: int, last: int) -> Any:
    """Of numbers from 0 to 1. Summed as integers, which the compiler may reorder and so take many at a time."""
    total = np.int64(0)
    for index in range(first, last):
        total += np.int32(shares[np.uint64(index)] * chances[np.uint64(index)] * single(2**30))
    return single(total + 1) * single(2**-30)


@_compiled
def _weigh(town: Town, own: Own, context: Context, desk: Desk, belief: Singles, edge: int | np.int64) -> int:
    """Count the driver's passes of an edge in several ways, and work out each option's chance under each goal."""
    row, likelihood, counts, likeness = town.first_row[edge], desk.likelihood, desk.counts, context.likeness
    options, trips = town.first_row[edge + 1] - row, likeness.shape[1]
    for option in range(options + 1):
        for kernel in range(counts.shape[1]):
            counts[option, kernel] = 0
    for option in range(options):
        for place in range(PLACES):
            root = single(own.steering[row + option, place]) * single(1 / 255)
            likelihood[option, place] = root * root
        for zone in range(ZONES):
            root = single(town.steering[row + option, zone]) * single(1 / 255)
            likelihood[option, PLACES + zone] = root * root
    total = likelihood[options]
    for place in range(PLACES):
        total[place] = 1
    per_lately, per_all_along = single(1) / belief[_LATELY], single(1) / belief[_ALL_ALONG]
    for number in range(own.pass_start[edge], own.pass_start[edge + 1]):
        trip, option = own.pass_trip[number], own.pass_option[number]
        lasting, fresh, origin, time = likeness[0, trip], likeness[1, trip], likeness[2, trip], likeness[3, trip]
        lately = min(belief[_SHARED + trip] * per_lately, single(1))
        all_along = min(belief[_SHARED + trips + trip] * per_all_along, single(1))
        lately, all_along = lately * lately, all_along * all_along
        counts[option, 0] += lasting
        counts[option, 1] += fresh * lately
        counts[option, 2] += lasting * lately * lately
        counts[option, 3] += lasting * all_along * all_along * (single(0.3) + origin)
        counts[option, 4] += lasting * all_along * origin * time
        counts[option, 5] += lasting * lately * time
        goal = own.destination[trip]
        if goal < PLACES:
            weight = (lasting + fresh) * (single(0.3) + lately + all_along) * (single(0.6) + time) * single(1.5)
            likelihood[option, goal] += weight
            total[goal] += weight
    for option in range(options):
        for place in range(PLACES):
            likelihood[option, place] /= total[place]
    return int(options)


@_compiled
def _enter(
    town: Town, own: Own, context: Context, belief: Singles, likelihood: Singles, edge: int | np.int64, after: Singles
) -> None:  # fmt: skip
    """The belief once the car has entered an edge, by an option with this likelihood. `after` may be `belief`."""
    total, trips = _dot(belief, likelihood, 0, GOALS), context.likeness.shape[1]
    scale = single(1 - _CHANGE_OF_MIND) / total
    for goal in range(GOALS):
        after[goal] = belief[goal] * likelihood[goal] * scale + single(_CHANGE_OF_MIND) * context.prior[goal]
    length_m = town.length_m[edge] + 1
    after[_LENGTH] = belief[_LENGTH] + length_m
    after[_SURPRISE] = belief[_SURPRISE] * single(0.85) - _log(total)
    for span in range(2):
        gain = single(length_m / (length_m + (_ALL_ALONG_M if span else _LATELY_M)))
        kept, first = single(1) - gain, _SHARED + span * trips
        after[_LATELY + span] = belief[_LATELY + span] * kept + gain
        shared, shared_after = belief[first : first + trips], after[first : first + trips]
        for trip in range(trips):
            shared_after[trip] = shared[trip] * kept + single(1e-9)  # which averts slow subnormal numbers
        for number in range(own.pass_start[edge], own.pass_start[edge + 1]):
            shared_after[own.pass_trip[number]] += gain


@_compiled
def _count_fleet(town: Town, counts: Singles, path: Edges, step: int, options: int) -> None:
    """Add the fleet's counts to the driver's, and the totals in the row after the options."""
    row = town.first_row[path[step]]
    for option in range(options):
        for lag in range(len(LAGS)):
            before, cell = path[max(step - LAGS[lag], 0)], (row + option) * len(LAGS) + lag
            for number in range(town.lag_start[cell], town.lag_start[cell + 1]):
                if town.lag_edge[number] >= before:
                    counts[option, _KERNELS + lag] = town.lag_count[number] * (town.lag_edge[number] == before)
                    break
        for kernel in range(_COUNTS):
            counts[options, kernel] += counts[option, kernel]


@_compiled
def _describe(
    town: Town, own: Own, context: Context, desk: Desk, belief: Singles, path: Edges, step: int, options: int
) -> None:  # fmt: skip
    """Write the features of each option at the end of `path[step]`, which has just been weighed."""
    edge, counts, floor = path[step], desk.counts, single(1e-4)
    row, spare, squares = town.first_row[edge], desk.likelihood[options], desk.likelihood[options + 1]
    _count_fleet(town, counts, path, step, options)
    for goal in range(GOALS):
        spare[goal], squares[goal] = 1, belief[goal] * belief[goal]
    known, new = _dot(belief, spare, 0, PLACES), _dot(belief, spare, PLACES, GOALS)
    focus, zone_focus = _dot(belief, belief, 0, PLACES), _dot(belief, belief, PLACES, GOALS)
    x_m, y_m = town.end_xy_m[edge, 0], town.end_xy_m[edge, 1]
    east_m, north_m = x_m - context.start_xy_m[0], y_m - context.start_xy_m[1]
    away_m = np.sqrt(east_m * east_m + north_m * north_m) + 50
    # A car slows before it turns or stops, which shows only on the last stretch.
    to_go_m, speed_mps = max(belief[_LENGTH] - desk.motion[0], 0), desk.motion[1]
    close = max(1 - to_go_m / _TELLING_M, 0) ** 2
    braking_mps2 = min(max(speed_mps * speed_mps - 25, 0) / (2 * to_go_m + 10), 4)

    shared = desk.features[0]
    for kernel in range(_COUNTS):
        shared[kernel] = _log(counts[options, kernel] + single(0.1))
    shared[10], shared[11], shared[12] = new, _log(new + floor), focus
    shared[13], shared[14] = _log(zone_focus / (new * new + single(1e-7))), _log(single(0.3) + belief[_SURPRISE])
    shared[15], shared[16] = _log(belief[_LENGTH] / 2000 + 0.05), min(away_m / (belief[_LENGTH] + 50), 1.5)
    shared[17], shared[18], shared[19] = _log((context.likeness.shape[1] + 1) / 50), close, close * speed_mps / 8
    shared[20], shared[21] = close * desk.motion[2], (close > 0) * braking_mps2
    shared[22], shared[23] = own.novelty, _log(options)

    for option in range(options):
        out, likelihood = desk.features[option], desk.likelihood[option]
        for kernel in range(_COUNTS):
            count, total = counts[option, kernel], counts[options, kernel]
            out[24 + kernel] = _log((count + single(0.03)) / (total + single(0.1)))
            out[34 + kernel] = count / (total + single(0.5))
        for place in range(PLACES):
            root = single(own.steering[row + option, place]) * single(1 / 255)
            spare[place] = root * root
        to_known, to_new = _dot(belief, likelihood, 0, PLACES), _dot(belief, likelihood, PLACES, GOALS)
        out[44], out[45] = _log(to_known / known + floor), _log(_dot(belief, spare, 0, PLACES) / known + floor)
        out[46], out[47], out[48] = _log(to_new / new + floor), _log(to_known + to_new + floor), to_known + to_new
        out[49] = _log(_dot(squares, likelihood, 0, GOALS) / (focus + zone_focus) + floor)
        out[50], out[51] = to_known / known, to_new / new
        for column in range(52, 61):
            out[column] = 0
        if option < options - 1:
            turn = row - edge + option
            entered = town.turn_edge[turn]
            back = town.opposite[entered]
            out[52], out[53] = _log(1 + own.driven[entered]), _log(1 + town.traffic[entered])
            if back >= 0:
                came = single(0)
                for number in range(own.pass_start[back], own.pass_start[back + 1]):
                    came += context.likeness[4, own.pass_trip[number]]
                out[54], out[55] = _log(1 + own.driven[back]), _log(1 + 4 * came)
            wanted = single(0)
            for number in range(own.pass_start[entered], own.pass_start[entered + 1]):
                bound = own.destination[own.pass_trip[number]]
                wanted += belief[bound] if bound < PLACES else single(0)
            out[56], out[57] = _log(1 + 4 * wanted), _log(own.turn_s[turn] / 30 + 0.1)
            on_x_m, on_y_m = town.end_xy_m[entered, 0] - x_m, town.end_xy_m[entered, 1] - y_m
            out[58] = (on_x_m * east_m + on_y_m * north_m) / (away_m * (town.length_m[entered] + 1))
            out[59] = _log(town.travel_s[entered] / 10 + 0.1)
            for earlier in range(max(step - 24, 0), step + 1):
                if path[earlier] == entered or path[earlier] == back:
                    out[60] = 1
        for column in range(town.features.shape[1]):
            out[61 + column] = town.features[row + option, column]


@_compiled
def _add_layer(weights: Singles, given: Singles, first: int, last: int, before: Singles, units: Singles) -> None:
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


@_compiled
def _choose(network: Network, desk: Desk, options: int) -> None:
    """The chances of the options that have just been described."""
    chances, highest, total = desk.chances, -1e30, 0.0
    shared, inner, outer, width = desk.units[0], desk.units[1], desk.units[2], network.first.shape[1]
    _add_layer(network.first, desk.features[0], 0, _OF_EDGE, network.first[FEATURES], shared)
    for option in range(options):
        _add_layer(network.first, desk.features[option], _OF_EDGE, FEATURES, shared, inner)
        for unit in range(width):
            inner[unit] = max(inner[unit], single(0))
        _add_layer(network.second, inner, 0, width, network.second[width], outer)
        score = single(0)
        for unit in range(len(network.last)):
            score += network.last[unit] * max(outer[unit], single(0))
        chances[option], highest = score, max(highest, float(score))
    for option in range(options):
        chances[option] = np.exp(chances[option] - highest)
        total += chances[option]
    for option in range(options):
        chances[option] /= total


@_compiled
def follow(
    town: Town, own: Own, context: Context, desk: Desk, belief: Singles, path: Edges, first: int, last: int
) -> int:  # fmt: skip
    """Move a belief about `path[:first]` on to `path[:last]`. Return the last option taken, or -1 after a gap."""
    taken = -1
    for step in range(first, last):
        taken = -1
        if step:
            edge = np.int64(path[step - 1])
            for option in range(_weigh(town, own, context, desk, belief, edge) - 1):
                if town.turn_edge[town.first_row[edge] - edge + option] == path[step]:
                    taken = option
        if taken < 0:
            for goal in range(GOALS):
                desk.likelihood[0, goal] = 1
        _enter(town, own, context, belief, desk.likelihood[max(taken, 0)], path[step], belief)
    return taken


@_compiled
def describe_trip(
    town: Town, own: Own, context: Context, desk: Desk, belief: Singles, path: Edges, motions: Floats,
    features: Singles,
) -> None:  # fmt: skip
    """Write the features of every option along a path, each from what came before it.

    `motions` gives, for each step, the way still to go to the end of its edge, the speed and the acceleration.
    """
    row = 0
    for step in range(len(path)):
        follow(town, own, context, desk, belief, path, step, step + 1)
        for column in range(3):
            desk.motion[column] = motions[step, column]
        desk.motion[0] = belief[_LENGTH] - desk.motion[0]
        options = _weigh(town, own, context, desk, belief, np.int64(path[step]))
        _describe(town, own, context, desk, belief, path, step, options)
        for option in range(options):
            for column in range(FEATURES):
                features[row + option, column] = desk.features[option * (column >= _OF_EDGE), column]
        row += options


@_compiled
def look_ahead(
    town: Town, own: Own, context: Context, desk: Desk, network: Network, settled: Singles, path: Edges,
    steps: tuple[int, int, int], edges: Edges, bounds: NDArray[np.int64], weights: Floats, now: Singles,
) -> int:  # fmt: skip
    """Write the weighted paths ahead, and return their number. The end of `path` is room to work in.

    `steps` are how much of `path` the belief `settled` covers, how much it shall, and how much was driven.
    `now` gets the chance of each goal, and then those that the last turns had, the latest first.
    `desk.motion` comes in as a row of `describe_trip`'s motions.
    """
    covered, settling, driven = steps
    to_go_m, desk.motion[0] = desk.motion[0], -_TELLING_M
    follow(town, own, context, desk, settled, path, covered, settling)
    beliefs, branches, chances = desk.beliefs, desk.branches, desk.chances
    for column in range(len(settled)):
        beliefs[0, column] = settled[column]
    for step in range(settling, driven):
        if step:
            options = _weigh(town, own, context, desk, beliefs[0], np.int64(path[step - 1]))
            _describe(town, own, context, desk, beliefs[0], path, step - 1, options)
            _choose(network, desk, options)
        taken = follow(town, own, context, desk, beliefs[0], path, step, step + 1)
        now[GOALS + driven - 1 - step] = chances[taken] if taken >= 0 else 0
    for goal in range(GOALS):
        now[goal] = beliefs[0, goal]
    desk.motion[0] = beliefs[0, _LENGTH] - to_go_m

    # A branch is an edge, its step, its weight, the time to its end, and the weight of cut branches that it carries.
    branches[0, 0], branches[0, 1], branches[0, 2], branches[0, 3], branches[0, 4] = (
        path[driven - 1],
        driven - 1,
        1,
        0,
        0,
    )
    top, paths = 1, 0
    while top:
        top -= 1
        edge, step = int(branches[top, 0]), int(branches[top, 1])
        weight, time_s, left = branches[top, 2], branches[top, 3], branches[top, 2] + branches[top, 4]
        path[step], base = edge, top
        if time_s < REACH_S and step + 2 < driven + MOST_EDGES:
            options = _weigh(town, own, context, desk, beliefs[base], edge)
            _describe(town, own, context, desk, beliefs[base], path, step, options)
            _choose(network, desk, options)
            far = min(max(time_s - _NEAR_S, 0) / (_FAR_S - _NEAR_S), 1)
            least = _LEAST_WEIGHT + far * (_LEAST_FAR_WEIGHT - _LEAST_WEIGHT)
            for option in range(options - 1):
                top += weight * chances[option] >= least
            slot = top
            for option in range(options - 1):  # downwards, so that the parent's belief is overwritten last
                if weight * chances[option] >= least:
                    slot -= 1
                    entered = np.int64(town.turn_edge[town.first_row[edge] - edge + option])
                    _enter(town, own, context, beliefs[base], desk.likelihood[option], entered, beliefs[slot])
                    branches[slot, 0], branches[slot, 1], branches[slot, 2] = (
                        entered,
                        step + 1,
                        weight * chances[option],
                    )
                    branches[slot, 3], branches[slot, 4] = time_s + town.travel_s[entered], 0
                    left -= branches[slot, 2]
        if top > base and left < _LEAST_WEIGHT:
            branches[base, 4] = left
        else:
            for ahead in range(step + 2 - driven):
                edges[bounds[paths] + ahead] = path[driven - 1 + ahead]
            bounds[paths + 1], weights[paths] = bounds[paths] + step + 2 - driven, left
            paths += 1
    return paths
