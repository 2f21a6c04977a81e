"""Following a trip, and growing the tree of its futures.

A *belief* is one row of numbers about a path: the chance of each goal (the driver's places, then the map's zones),
the length driven, how unlikely the last turns were, and how much of the path each past trip shares, lately
and all along.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from predictors.contract import REACH_S
from predictors.methods.habit.features import COUNTS, FEATURE_ROW, FEATURES, LAGS, OF_EDGE, OWN_COUNTS
from predictors.methods.habit.network import Perceptron
from predictors.methods.habit.options import QuantisedChances
from predictors.routes.path_tree import MOST_EDGES, PathTree, branch, plant
from scenarios.records import Edges, Floats, Floats32, Ints
from scenarios.runtime.compiling import compiled

PLACES = 64
ZONES = 128
GOALS = PLACES + ZONES

_LENGTH, _SURPRISE, _LATELY, _ALL_ALONG, _SHARED = range(GOALS, GOALS + 5)
_LATELY_M, _ALL_ALONG_M = 400.0, 4000.0
_TELLING_M = 250.0
_CHANGE_OF_MIND = 0.004
LEAST_WEIGHT, _LEAST_FAR_WEIGHT = 0.04, 0.2
_MOST_BRANCHES = 32
_NEAR_S, _FAR_S = 120.0, 600.0

# Nothing here allocates, and counting references to so many arrays would cost more than the sums.
# No fastmath: with it, freshly compiled code and cached code round differently.
_compiled = compiled(error_model="numpy", _nrt=False)


class FleetTables(NamedTuple):
    """The map and the fleet's counts, as the search reads them."""

    first_row: Ints
    turn_edge: Edges
    opposite: Edges
    length_m: Floats
    travel_s: Floats
    end_xy_m: Floats
    features: Floats32
    policy: QuantisedChances
    """By option and zone."""
    traffic: Floats32
    lag_start: Edges
    """By option and lag, the rows of the two below."""
    lag_edge: Edges
    lag_count: Floats32


class DriverTables(NamedTuple):
    """The driver's passes, sorted by edge."""

    pass_start: Edges
    pass_trip: Edges
    pass_option: Edges
    destination: Ints
    """By trip."""
    driven: Floats32
    turn_s: Floats32
    policy: QuantisedChances
    """By option and place."""
    novelty: float
    """The share of the passes that were the first of their edge."""


class TripContext(NamedTuple):
    """What holds for a whole trip."""

    start_xy_m: Floats
    similarity: Floats32
    """By past trip: its long- and short-term weights, its similarity in origin and time, and whether it ended here."""
    prior: Floats32


class SearchBuffers(NamedTuple):
    """The first four have a row for each option of the edge at hand, and two spare ones."""

    features: Floats32
    named: NDArray[Any]
    """The same rows, by name."""
    likelihood: Floats32
    counts: Floats32
    units: Floats32
    chances: Floats
    motion: Floats
    """The length of the path up to where the car is, its speed and its acceleration."""
    beliefs: Floats32
    """The stack of branches yet to grow, as is the next."""
    nodes: Ints

    @classmethod
    def of(cls, options: int, trips: int) -> SearchBuffers:
        features, likelihood, counts = (np.zeros((options + 2, width), float32) for width in (FEATURES, GOALS, COUNTS))
        return cls(
            features, features.view(FEATURE_ROW).ravel(), likelihood, counts, np.zeros((3, 64), float32),
            np.zeros(options), np.zeros(3), np.empty((_MOST_BRANCHES, _SHARED + 2 * trips), float32),
            np.zeros(_MOST_BRANCHES, np.int64),
        )  # fmt: skip


def first_belief(context: TripContext) -> Floats32:
    belief = np.zeros(_SHARED + 2 * context.similarity.shape[1], float32)
    belief[:GOALS] = context.prior
    return belief


@_compiled
def _log(value: Any) -> Any:
    """A quarter of the binary logarithm, near enough for a network's input: a float's bits, read as an integer."""
    return float32(float32(value).view(np.int32) - 0x3F800000) * float32(0.25 / 2**23)


@_compiled
def _dot(shares: Floats32, chances: Floats32, first: int, last: int) -> Any:
    """Of numbers from 0 to 1. Summed as integers, which the compiler may reorder and so take many at a time."""
    total = np.int64(0)
    for index in range(first, last):
        total += np.int32(shares[np.uint64(index)] * chances[np.uint64(index)] * float32(2**30))
    return float32(total + 1) * float32(2**-30)


@_compiled
def _weigh_options(
    fleet: FleetTables,
    driver: DriverTables,
    context: TripContext,
    work: SearchBuffers,
    belief: Floats32,
    edge: int | np.int64,
) -> int:
    """Count the driver's passes of an edge in several ways, and work out each option's chance under each goal."""
    row, likelihood, counts, similarity = fleet.first_row[edge], work.likelihood, work.counts, context.similarity
    options, trips = fleet.first_row[edge + 1] - row, similarity.shape[1]
    for option in range(options + 1):
        for kind in range(counts.shape[1]):
            counts[option, kind] = 0
    for option in range(options):
        for place in range(PLACES):
            root = float32(driver.policy[row + option, place]) * float32(1 / 255)
            likelihood[option, place] = root * root
        for zone in range(ZONES):
            root = float32(fleet.policy[row + option, zone]) * float32(1 / 255)
            likelihood[option, PLACES + zone] = root * root
    total = likelihood[options]
    for place in range(PLACES):
        total[place] = 1
    per_lately, per_all_along = float32(1) / belief[_LATELY], float32(1) / belief[_ALL_ALONG]
    for number in range(driver.pass_start[edge], driver.pass_start[edge + 1]):
        trip, option = driver.pass_trip[number], driver.pass_option[number]
        long_term, short_term, origin, time = (
            similarity[0, trip],
            similarity[1, trip],
            similarity[2, trip],
            similarity[3, trip],
        )
        lately = min(belief[_SHARED + trip] * per_lately, float32(1))
        all_along = min(belief[_SHARED + trips + trip] * per_all_along, float32(1))
        lately, all_along = lately * lately, all_along * all_along
        counts[option, 0] += long_term
        counts[option, 1] += short_term * lately
        counts[option, 2] += long_term * lately * lately
        counts[option, 3] += long_term * all_along * all_along * (float32(0.3) + origin)
        counts[option, 4] += long_term * all_along * origin * time
        counts[option, 5] += long_term * lately * time
        goal = driver.destination[trip]
        if goal < PLACES:
            weight = (
                (long_term + short_term) * (float32(0.3) + lately + all_along) * (float32(0.6) + time) * float32(1.5)
            )
            likelihood[option, goal] += weight
            total[goal] += weight
    for option in range(options):
        for place in range(PLACES):
            likelihood[option, place] /= total[place]
    return int(options)


@_compiled
def _update_belief(
    fleet: FleetTables, driver: DriverTables, context: TripContext, belief: Floats32, likelihood: Floats32,
    edge: int | np.int64, after: Floats32,
) -> None:  # fmt: skip
    """The belief once the car has entered an edge, by an option with this likelihood. `after` may be `belief`."""
    total, trips = _dot(belief, likelihood, 0, GOALS), context.similarity.shape[1]
    scale = float32(1 - _CHANGE_OF_MIND) / total
    for goal in range(GOALS):
        after[goal] = belief[goal] * likelihood[goal] * scale + float32(_CHANGE_OF_MIND) * context.prior[goal]
    length_m = fleet.length_m[edge] + 1
    after[_LENGTH] = belief[_LENGTH] + length_m
    after[_SURPRISE] = belief[_SURPRISE] * float32(0.85) - _log(total)
    for span in range(2):
        gain = float32(length_m / (length_m + (_ALL_ALONG_M if span else _LATELY_M)))
        kept, first = float32(1) - gain, _SHARED + span * trips
        after[_LATELY + span] = belief[_LATELY + span] * kept + gain
        shared, shared_after = belief[first : first + trips], after[first : first + trips]
        for trip in range(trips):
            shared_after[trip] = shared[trip] * kept + float32(1e-9)  # which averts slow subnormal numbers
        for number in range(driver.pass_start[edge], driver.pass_start[edge + 1]):
            shared_after[driver.pass_trip[number]] += gain


@_compiled
def _count_fleet(fleet: FleetTables, counts: Floats32, path: Edges, step: int, options: int) -> None:
    """Add the fleet's counts to the driver's, and the totals in the row after the options."""
    row = fleet.first_row[path[step]]
    for option in range(options):
        for lag in range(len(LAGS)):
            before, cell = path[max(step - LAGS[lag], 0)], (row + option) * len(LAGS) + lag
            for number in range(fleet.lag_start[cell], fleet.lag_start[cell + 1]):
                if fleet.lag_edge[number] >= before:
                    counts[option, OWN_COUNTS + lag] = fleet.lag_count[number] * (fleet.lag_edge[number] == before)
                    break
        for kind in range(COUNTS):
            counts[options, kind] += counts[option, kind]


@_compiled
def _write_features(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, belief: Floats32, path: Edges,
    step: int, options: int,
) -> None:  # fmt: skip
    """Write the features of each option at the end of `path[step]`, which has just been weighed."""
    edge, counts, floor = path[step], work.counts, float32(1e-4)
    row, spare, squares = fleet.first_row[edge], work.likelihood[options], work.likelihood[options + 1]
    _count_fleet(fleet, counts, path, step, options)
    for goal in range(GOALS):
        spare[goal], squares[goal] = 1, belief[goal] * belief[goal]
    known, new = _dot(belief, spare, 0, PLACES), _dot(belief, spare, PLACES, GOALS)
    focus, zone_focus = _dot(belief, belief, 0, PLACES), _dot(belief, belief, PLACES, GOALS)
    x_m, y_m = fleet.end_xy_m[edge, 0], fleet.end_xy_m[edge, 1]
    east_m, north_m = x_m - context.start_xy_m[0], y_m - context.start_xy_m[1]
    away_m = np.sqrt(east_m * east_m + north_m * north_m) + 50
    # A car slows before it turns or stops, which shows only on the last stretch.
    to_go_m, speed_mps = max(belief[_LENGTH] - work.motion[0], 0), work.motion[1]
    close = max(1 - to_go_m / _TELLING_M, 0) ** 2
    braking_mps2 = min(max(speed_mps * speed_mps - 25, 0) / (2 * to_go_m + 10), 4)

    here = work.named[0]
    for kind in range(COUNTS):
        here.log_passes[kind] = _log(counts[options, kind] + float32(0.1))
    here.new_place_chance, here.log_new_place_chance = new, _log(new + floor)
    here.place_focus, here.log_zone_focus = focus, _log(zone_focus / (new * new + float32(1e-7)))
    here.log_surprise, here.log_driven = _log(float32(0.3) + belief[_SURPRISE]), _log(belief[_LENGTH] / 2000 + 0.05)
    here.directness = min(away_m / (belief[_LENGTH] + 50), 1.5)
    here.log_past_trips = _log((context.similarity.shape[1] + 1) / 50)
    here.nearness, here.speed, here.acceleration = close, close * speed_mps / 8, close * work.motion[2]
    here.braking_needed, here.novelty, here.log_options = (close > 0) * braking_mps2, driver.novelty, _log(options)

    for option in range(options):
        out, likelihood = work.named[option], work.likelihood[option]
        for column in range(OF_EDGE, FEATURES):
            work.features[option, column] = 0
        for kind in range(COUNTS):
            count, total = counts[option, kind], counts[options, kind]
            out.log_share_of_passes[kind] = _log((count + float32(0.03)) / (total + float32(0.1)))
            out.share_of_passes[kind] = count / (total + float32(0.5))
        for place in range(PLACES):
            root = float32(driver.policy[row + option, place]) * float32(1 / 255)
            spare[place] = root * root
        to_known, to_new = _dot(belief, likelihood, 0, PLACES), _dot(belief, likelihood, PLACES, GOALS)
        out.chance_to_place, out.log_chance_to_place = to_known / known, _log(to_known / known + floor)
        out.chance_to_zone, out.log_chance_to_zone = to_new / new, _log(to_new / new + floor)
        out.chance_to_goal, out.log_chance_to_goal = to_known + to_new, _log(to_known + to_new + floor)
        out.log_chance_to_place_by_cost = _log(_dot(belief, spare, 0, PLACES) / known + floor)
        out.log_chance_to_likeliest_goals = _log(_dot(squares, likelihood, 0, GOALS) / (focus + zone_focus) + floor)
        if option < options - 1:
            turn = row - edge + option
            entered = fleet.turn_edge[turn]
            back = fleet.opposite[entered]
            out.log_own_passes, out.log_fleet_passes = (
                _log(1 + driver.driven[entered]),
                _log(1 + fleet.traffic[entered]),
            )
            if back >= 0:
                came = float32(0)
                for number in range(driver.pass_start[back], driver.pass_start[back + 1]):
                    came += context.similarity[4, driver.pass_trip[number]]
                out.log_own_passes_back, out.log_came_this_way = _log(1 + driver.driven[back]), _log(1 + 4 * came)
            wanted = float32(0)
            for number in range(driver.pass_start[entered], driver.pass_start[entered + 1]):
                bound = driver.destination[driver.pass_trip[number]]
                wanted += belief[bound] if bound < PLACES else float32(0)
            out.log_passes_to_likely_places = _log(1 + 4 * wanted)
            out.log_turn_cost = _log(driver.turn_s[turn] / 30 + 0.1)
            on_x_m, on_y_m = fleet.end_xy_m[entered, 0] - x_m, fleet.end_xy_m[entered, 1] - y_m
            out.leads_away = (on_x_m * east_m + on_y_m * north_m) / (away_m * (fleet.length_m[entered] + 1))
            out.log_travel_time = _log(fleet.travel_s[entered] / 10 + 0.1)
            for earlier in range(max(step - 24, 0), step + 1):
                if path[earlier] == entered or path[earlier] == back:
                    out.loops = 1
        for column in range(fleet.features.shape[1]):
            out.map[column] = fleet.features[row + option, column]


@_compiled
def _add_layer(weights: Floats32, given: Floats32, first: int, last: int, before: Floats32, units: Floats32) -> None:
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
def _predict_turn(network: Perceptron, work: SearchBuffers, options: int) -> None:
    """The chances of the options that have just been described."""
    chances, highest, total = work.chances, -1e30, 0.0
    shared, inner, outer, width = work.units[0], work.units[1], work.units[2], network.first.shape[1]
    _add_layer(network.first, work.features[0], 0, OF_EDGE, network.first[FEATURES], shared)
    for option in range(options):
        _add_layer(network.first, work.features[option], OF_EDGE, FEATURES, shared, inner)
        for unit in range(width):
            inner[unit] = max(inner[unit], float32(0))
        _add_layer(network.second, inner, 0, width, network.second[width], outer)
        score = float32(0)
        for unit in range(len(network.last)):
            score += network.last[unit] * max(outer[unit], float32(0))
        chances[option], highest = score, max(highest, float(score))
    for option in range(options):
        chances[option] = np.exp(chances[option] - highest)
        total += chances[option]
    for option in range(options):
        chances[option] /= total


@_compiled
def follow(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, belief: Floats32, path: Edges,
    first: int, last: int,
) -> None:  # fmt: skip
    """Move a belief about `path[:first]` on to `path[:last]`."""
    for step in range(first, last):
        taken = -1
        if step:
            edge = np.int64(path[step - 1])
            for option in range(_weigh_options(fleet, driver, context, work, belief, edge) - 1):
                if fleet.turn_edge[fleet.first_row[edge] - edge + option] == path[step]:
                    taken = option
        if taken < 0:
            for goal in range(GOALS):
                work.likelihood[0, goal] = 1
        _update_belief(fleet, driver, context, belief, work.likelihood[max(taken, 0)], path[step], belief)


@_compiled
def describe_trip(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, belief: Floats32, path: Edges,
    motions: Floats, features: Floats32,
) -> None:  # fmt: skip
    """Write the features of every option along a path, each from what came before it.

    `motions` gives, for each step, the way still to go to the end of its edge, the speed and the acceleration.
    """
    row = 0
    for step in range(len(path)):
        follow(fleet, driver, context, work, belief, path, step, step + 1)
        for column in range(3):
            work.motion[column] = motions[step, column]
        work.motion[0] = belief[_LENGTH] - work.motion[0]
        options = _weigh_options(fleet, driver, context, work, belief, np.int64(path[step]))
        _write_features(fleet, driver, context, work, belief, path, step, options)
        for option in range(options):
            for column in range(FEATURES):
                features[row + option, column] = work.features[option * (column >= OF_EDGE), column]
        row += options


@_compiled
def look_ahead(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, network: Perceptron,
    belief: Floats32, path: Edges, driven: int, tree: PathTree,
) -> int:  # fmt: skip
    """Grow the tree from the belief about `path[:driven]`, and return its size. The rest of `path` is room to work in.

    `work.motion` comes in as a row of `describe_trip`'s motions.
    """
    beliefs, chances = work.beliefs, work.chances
    for column in range(len(belief)):
        beliefs[0, column] = belief[column]
    work.motion[0], work.nodes[0] = belief[_LENGTH] - work.motion[0], 0
    plant(tree, path[driven - 1], 1.0)
    top = nodes = 1
    while top:
        top -= 1
        node, base = work.nodes[top], top
        edge, step, weight = np.int64(tree.edge[node]), driven - 1 + tree.depth[node], tree.weight[node]
        if tree.time_s[node] >= REACH_S or tree.depth[node] + 1 >= MOST_EDGES:
            continue
        path[step] = edge
        options = _weigh_options(fleet, driver, context, work, beliefs[base], edge)
        _write_features(fleet, driver, context, work, beliefs[base], path, step, options)
        _predict_turn(network, work, options)
        far = min(max(tree.time_s[node] - _NEAR_S, 0) / (_FAR_S - _NEAR_S), 1)
        least = LEAST_WEIGHT + far * (_LEAST_FAR_WEIGHT - LEAST_WEIGHT)
        for option in range(options - 1):
            top += weight * chances[option] >= least
        slot = top
        for option in range(options - 1):  # downwards, so that the parent's belief is overwritten last
            if weight * chances[option] >= least:
                slot -= 1
                entered = np.int64(fleet.turn_edge[fleet.first_row[edge] - edge + option])
                _update_belief(fleet, driver, context, beliefs[base], work.likelihood[option], entered, beliefs[slot])
                branch(tree, nodes, node, entered, weight * chances[option], fleet.travel_s[entered])
                work.nodes[slot], nodes = nodes, nodes + 1
    return nodes
