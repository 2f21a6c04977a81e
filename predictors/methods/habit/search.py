"""Following a trip, and growing the tree of its futures. One file, as numba's cache does not see changes in others.

A *belief* is one row of numbers about a path: the chance of each goal (the driver's places, then the map's zones),
the length driven, and how much of the path each past trip shares, lately and all along.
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
FEATURES = 63
MOST_PATHS = 32
MOST_EDGES = 400
"""Of a path ahead."""

_LENGTH, _LATELY, _ALL_ALONG, _SHARED = GOALS, GOALS + 1, GOALS + 2, GOALS + 3
_LATELY_M, _ALL_ALONG_M = 400.0, 4000.0
_KERNELS = 6
_TELLING_M = 250.0
_CHANGE_OF_MIND = 0.002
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
    steering: Bytes
    """By option and place."""


class Context(NamedTuple):
    """What holds for a whole trip."""

    start_xy_m: Floats
    likeness: Singles
    """By past trip: its lasting and fresh weights, its likeness in origin and in time, and how surely it led here."""
    prior: Singles


class Desk(NamedTuple):
    """Room to work in. The first three have a row for each option of the edge at hand."""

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
        rows = (np.zeros((options + 1, width), single) for width in (FEATURES, GOALS, _KERNELS + len(LAGS)))
        beliefs = np.zeros((MOST_PATHS + 1, _SHARED + 2 * trips), single)
        features, likelihood, counts = rows
        units, branches = np.zeros((2, 64), single), np.zeros((MOST_PATHS, 5))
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
            weight = (lasting + fresh) * (single(0.3) + lately + all_along) * (single(0.6) + time)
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
    total, trips = single(1e-30), context.likeness.shape[1]
    for goal in range(GOALS):
        total += belief[goal] * likelihood[goal]
    scale = single(1 - _CHANGE_OF_MIND) / total
    for goal in range(GOALS):
        after[goal] = belief[goal] * likelihood[goal] * scale + single(_CHANGE_OF_MIND) * context.prior[goal]
    length_m = town.length_m[edge] + 1
    after[_LENGTH] = belief[_LENGTH] + length_m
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
def _describe(  # noqa: C901 (a flat list of the evidence)
    town: Town, own: Own, context: Context, desk: Desk, belief: Singles, path: Edges, step: int, options: int
) -> None:  # fmt: skip
    """Write the features of each option at the end of `path[step]`, which has just been weighed."""
    edge, counts = path[step], desk.counts
    row = town.first_row[edge]
    for option in range(options):
        for lag in range(len(LAGS)):
            before, cell = path[max(step - LAGS[lag], 0)], (row + option) * len(LAGS) + lag
            for number in range(town.lag_start[cell], town.lag_start[cell + 1]):
                if town.lag_edge[number] >= before:
                    counts[option, _KERNELS + lag] = town.lag_count[number] * (town.lag_edge[number] == before)
                    break
        for kernel in range(counts.shape[1]):
            counts[options, kernel] += counts[option, kernel]
    known, new, focus = single(1e-9), single(1e-9), single(0)
    for place in range(PLACES):
        known += belief[place]
        focus += belief[place] * belief[place]
    for goal in range(PLACES, GOALS):
        new += belief[goal]
    x_m, y_m = town.end_xy_m[edge, 0], town.end_xy_m[edge, 1]
    east_m, north_m = x_m - context.start_xy_m[0], y_m - context.start_xy_m[1]
    away_m = np.sqrt(east_m * east_m + north_m * north_m) + 50
    # A car slows before it turns or stops, which shows only on the last stretch.
    to_go_m, speed_mps = max(belief[_LENGTH] - desk.motion[0], 0), desk.motion[1]
    close = max(1 - to_go_m / _TELLING_M, 0) ** 2
    braking_mps2 = min(max(speed_mps * speed_mps - 25, 0) / (2 * to_go_m + 10), 4)

    for option in range(options):
        out, likelihood = desk.features[option], desk.likelihood[option]
        for kernel in range(_KERNELS + len(LAGS)):
            count, total = counts[option, kernel], counts[options, kernel]
            out[kernel] = _log((count + single(0.03)) / (total + single(0.1)))
            out[10 + kernel] = count / (total + single(0.5))
            out[20 + kernel] = _log(total + single(0.1))
        to_known, by_map, to_new = single(0), single(0), single(0)
        for place in range(PLACES):
            root = single(own.steering[row + option, place])
            to_known += belief[place] * likelihood[place]
            by_map += belief[place] * root * root
        for goal in range(PLACES, GOALS):
            to_new += belief[goal] * likelihood[goal]
        floor = single(1e-4)
        out[30], out[31] = _log(to_known / known + floor), _log(by_map / (known * single(255 * 255)) + floor)
        out[32], out[33], out[34] = _log(to_new / new + floor), _log(to_known + to_new + floor), to_known + to_new
        out[35], out[36], out[37] = new, _log(new + floor), focus
        out[38], out[39] = _log(belief[_LENGTH] / 2000 + 0.05), min(away_m / (belief[_LENGTH] + 50), 1.5)
        out[40] = _log((context.likeness.shape[1] + 1) / 50)
        out[48], out[49], out[50], out[51] = (
            close,
            close * speed_mps / 8,
            close * desk.motion[2],
            (close > 0) * braking_mps2,
        )
        for column in range(41, 48):
            out[column] = 0
        if option < options - 1:
            entered = town.turn_edge[row - edge + option]
            back = town.opposite[entered]
            out[41], out[42] = _log(1 + own.driven[entered]), _log(1 + town.traffic[entered])
            if back >= 0:
                came = single(0)
                for number in range(own.pass_start[back], own.pass_start[back + 1]):
                    came += context.likeness[4, own.pass_trip[number]]
                out[43], out[46] = _log(1 + own.driven[back]), _log(1 + 4 * came)
            wanted = single(0)
            for number in range(own.pass_start[entered], own.pass_start[entered + 1]):
                bound = own.destination[own.pass_trip[number]]
                wanted += belief[bound] if bound < PLACES else single(0)
            out[47] = _log(1 + 4 * wanted)
            on_x_m, on_y_m = town.end_xy_m[entered, 0] - x_m, town.end_xy_m[entered, 1] - y_m
            out[44] = (on_x_m * east_m + on_y_m * north_m) / (away_m * (town.length_m[entered] + 1))
            for earlier in range(max(step - 24, 0), step + 1):
                if path[earlier] == entered or path[earlier] == back:
                    out[45] = 1
        for column in range(town.features.shape[1]):
            out[52 + column] = town.features[row + option, column]


@_compiled
def _layer(weights: Singles, given: Singles, units: Singles) -> None:
    """`weights` has a row for each unit, with the bias last."""
    inputs = weights.shape[1] - 1
    for unit in range(len(weights)):
        total = weights[unit, inputs]
        for number in range(inputs):
            total += weights[unit, number] * given[number]
        units[unit] = max(total, single(0))


@_compiled
def _choose(network: Network, desk: Desk, options: int) -> None:
    """The chances of the options that have just been described."""
    chances, highest, total = desk.chances, -1e30, 0.0
    for option in range(options):
        _layer(network.first, desk.features[option], desk.units[0])
        _layer(network.second, desk.units[0], desk.units[1])
        score = single(0)
        for unit in range(len(network.last)):
            score += network.last[unit] * desk.units[1, unit]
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
                features[row + option, column] = desk.features[option, column]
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
