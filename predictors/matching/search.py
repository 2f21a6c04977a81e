"""The Viterbi search, compiled.

A *step* is a fix that lies far enough from the last step's to be news. At each step, every guess moves along the
roads towards the fix, and each edge keeps its cheapest. One more guess says that the car is off the map.
Costs are negative log-likelihoods.
"""

import math
from typing import Any

import numpy as np

from predictors.matching.kernels import BEAM, distance, entry_point, inner
from predictors.matching.reporting import report, weigh_evidence
from predictors.matching.tables import CELL_M, CELL_ROWS, MatchingGraph, Trellis
from scenarios.records import NO_EDGE, Floats

_MOST_GUESSES = 24

# Leaving the roads.
_LEAVE_COST = 14.0
_ENTER_COST = 8.0
_START_OFF_COST = 2.0
_OFF_COST = 4.5  # per step of full weight: as much as an error of four and a half sigmas
_OFF_CHANGE_COST = 1.5  # in place of what a guess on a road pays for its changing error
_TURN_ROUND_COST = 15.0

# The way taken. A detour costs 1 for so many sigmas plus such a share of the step.
_EDGE_COST = 0.03
_TURN_COST = 0.3
_U_TURN_COST = 6.0
_SLOW_ROAD_COST = 0.04  # per second lost
_DETOUR_SIGMAS = 1.2
_DETOUR_SHARE = 0.2

# The error, and how much it may change in one step.
_LANE_M = 3.5  # a car is not on its road's middle line
_BEND_SHARE = 0.1  # a road may bend between the points of its shape, by this share of the way to the nearest
_MOST_BEND_M = 25.0
_NEWS_M = 40.0  # a step this long has full weight
# An error of usual size is mostly the last step's again. Counted in full each time, it would pull the match
# onto whichever of two parallel roads the receiver has drifted towards.
_SAMENESS = 0.85
_USUAL_COST = 2.5
_CORRELATION_S = 45.0
_CHANGE_M = 1.3
_CHANGE_SIGMAS = 0.2
_CHANGE_SHARE = 0.06

# What a car can do.
_CRAWL_MPS = 3.0
_TOP_SPEED_MPS = 70.0
_ACCELERATION_MPS2 = 5.0
_LONGEST_STEP_M = 4000.0


@entry_point
def advance(net: MatchingGraph, trip: Trellis, time_s: Floats, xy_m: Floats) -> int:
    """Take in fixes until they or the room in `trip` run out, and return how many were taken."""
    state = trip.state[0]
    for fix in range(len(time_s)):
        now_s, x, y = time_s[fix], xy_m[fix, 0], xy_m[fix, 1]
        first = state.fixes == 0
        repeated = not first and x == state.fix_x and y == state.fix_y
        if repeated:
            state.seen_s = now_s
        elif not first and _is_outlier(state, now_s, x, y):
            state.doubted += 1
        else:
            moved_m = 0.0 if first else distance(x - state.step_x, y - state.step_y)
            if first or moved_m >= 2 + state.sigma_m:
                if not _step(net, trip, now_s, x, y, moved_m):
                    return fix
            elif state.edge != NO_EDGE:
                reach_m = 4 + 2 * state.sigma_m
                state.offset_m = _project(net, state.edge, x, y, state.offset_m - reach_m, state.offset_m + reach_m)[0]
            _believe(state, now_s, x, y)
        belief = trip.beliefs[state.fixes]
        belief.edge, belief.visit, belief.offset_m = state.edge, state.visit, state.offset_m
        belief.came_from, belief.since_s, belief.on_map_m = state.came_from, now_s - state.changed_s, state.on_map_m
        belief.margin, belief.soft_margin, belief.off_margin = state.margin, state.soft_margin, state.off_margin
        belief.error_m, belief.behind_m = state.error_m, state.behind_m
        belief.speed_mps = distance(state.speed_x, state.speed_y)
        state.fixes += 1
    return len(time_s)


@inner
def _is_outlier(state: Any, now_s: float, x: float, y: float) -> bool:
    """Whether no car could have got here from the last two fixes. The third such fix in a row is believed."""
    gap_s = now_s - state.fix_s
    miss_m = distance(x - state.fix_x - state.speed_x * gap_s, y - state.fix_y - state.speed_y * gap_s)
    if state.fix_gap_s == 0:
        return bool(state.doubted < 2 and miss_m > _TOP_SPEED_MPS / 2 * gap_s + 2 * state.sigma_m)
    room_m = 4 + 1.5 * state.sigma_m + _ACCELERATION_MPS2 / 2 * gap_s * (gap_s + state.fix_gap_s)
    return bool(state.doubted < 2 and miss_m > room_m)


@inner
def _believe(state: Any, now_s: float, x: float, y: float) -> None:
    gap_s = now_s - state.fix_s
    if state.fixes and gap_s > 0:
        state.speed_x, state.speed_y, state.fix_gap_s = (x - state.fix_x) / gap_s, (y - state.fix_y) / gap_s, gap_s
    state.fix_s, state.seen_s, state.fix_x, state.fix_y, state.doubted = now_s, now_s, x, y, 0


@inner
def _step(net: MatchingGraph, trip: Trellis, now_s: float, x: float, y: float, moved_m: float) -> bool:
    """Move all guesses to a fix. If the room runs out, change nothing and return False."""
    state, guesses, visits_before = trip.state[0], trip.guesses, trip.state[0].visits
    if state.last == len(guesses):
        return False
    state.time_s, state.x, state.y, state.moved_m, state.full = now_s, x, y, moved_m, 0
    state.end = state.last + 1
    off = guesses[state.last]
    off.edge, off.time_s, off.jumped = NO_EDGE, now_s, 1
    off.offset_m = off.error_x = off.error_y = off.moved_m = 0.0
    if state.fixes == 0:
        state.weight, state.sameness, state.left_s = 1.0, 0.0, now_s
        off.visit, off.previous, off.left_s = -1, -1, now_s
        state.best = off.cost = _START_OFF_COST + _OFF_COST
        _enter(net, trip, off.previous, 0.0)
    else:
        # Drift while standing says next to nothing new.
        speed_mps = moved_m / max(now_s - state.step_s, 1e-3)
        beyond_drift = max(speed_mps / (_CRAWL_MPS + state.sigma_m / 4), moved_m / (80 + 4 * state.sigma_m))
        state.driving = min(1.0, beyond_drift) ** 2
        state.weight = state.driving * min(1.0, moved_m / _NEWS_M)
        state.sameness = _SAMENESS * math.exp((state.step_s - now_s) / _CORRELATION_S)
        # A long step that follows a wait began late. A short wait is just a receiver that repeats itself.
        state.left_s = off.left_s = max(state.step_s, min(state.seen_s, now_s - max(6.0, moved_m / 5)))
        was_off, best_road = state.first, state.first + 1
        leaves = best_road < state.last and guesses[best_road].cost + _LEAVE_COST < guesses[was_off].cost
        off.previous = best_road if leaves else was_off
        off.visit = guesses[off.previous].visit
        off.cost = (
            guesses[off.previous].cost
            + leaves * _LEAVE_COST
            + state.weight * (_OFF_COST - state.sameness * _USUAL_COST)
        )
        off.cost += min(moved_m / 100, 6.0) + state.driving * _OFF_CHANGE_COST
        state.best = off.cost
        if moved_m < min(_LONGEST_STEP_M, 200 + _TOP_SPEED_MPS * (now_s - state.step_s)):
            for source in range(best_road, state.last):
                _follow_roads(net, trip, source)
        if guesses[was_off].cost + _ENTER_COST < state.best + BEAM / 2:
            _enter(net, trip, was_off, guesses[was_off].cost + _ENTER_COST)
    if state.full:
        state.visits = visits_before
        return False
    _prune(trip)
    before = state.edge
    report(net, trip)
    if state.edge != before:
        state.came_from, state.changed_s = before, now_s
    state.on_map_m = 0.0 if before == NO_EDGE else state.on_map_m + moved_m
    weigh_evidence(trip)
    state.step_s, state.step_x, state.step_y = now_s, x, y
    return True


@inner
def _follow_roads(net: MatchingGraph, trip: Trellis, source: int) -> None:
    """Offer a guess on each edge that the car may have reached from the guess `source`."""
    state, old, labels = trip.state[0], trip.guesses[source], net.labels
    sigma_m = state.sigma_m + _LANE_M
    slack_m = distance(old.error_x, old.error_y) + 2 * sigma_m
    longest_m = 2 * state.moved_m + slack_m
    per_detour_m = 1 / (_DETOUR_SIGMAS * sigma_m + _DETOUR_SHARE * state.moved_m)
    per_change_m2 = 1 / (_CHANGE_M + _CHANGE_SIGMAS * state.sigma_m + _CHANGE_SHARE * state.moved_m) ** 2
    per_behind_m2 = 1 / (2 * (1.5 * state.sigma_m + 2) ** 2)
    labels[0].edge, labels[0].previous, labels[0].route_m, labels[0].cost = old.edge, -1, -old.offset_m, old.cost
    row, count = 0, 1
    while row < count:
        label, row = labels[row], row + 1
        edge = label.edge
        if row > 1 and net.row_of[edge, 1] != row - 1:
            continue  # a better way here was found
        offset_m, error_x, error_y, bend_m = _project(
            net, edge, state.x, state.y, -label.route_m - longest_m, longest_m - label.route_m
        )
        if row == 1 or offset_m > 0:
            route_m = label.route_m + offset_m
            behind_m = max(0.0, old.behind_m - route_m)
            # Sliding back is refunded on the way forward, so drift in a queue adds up to nothing.
            cost = label.cost + (behind_m**2 - old.behind_m**2) * per_behind_m2
            cost += (route_m - max(0.0, label.route_m)) * net.slowness_s_per_m[edge] * _SLOW_ROAD_COST
            cost += max(0.0, abs(route_m) - state.moved_m) * per_detour_m
            cost += state.driving * _surprise(
                ((error_x - old.error_x) ** 2 + (error_y - old.error_y) ** 2) * per_change_m2
            )
            guess = _offer(net, trip, edge, cost, error_x, error_y, bend_m)
            if guess >= 0:
                new = trip.guesses[guess]
                new.previous, new.offset_m, new.behind_m, new.jumped = source, offset_m, behind_m, 0
                new.visit = _add_visits(net, trip, old.visit, row - 1, route_m)
            if route_m < 0 and state.driving > 0.5 and net.opposite[edge] != NO_EDGE:
                _jump(net, trip, source, net.opposite[edge], old.cost + _TURN_ROUND_COST, slack_m)
        end_m, end = label.route_m + net.length_m[edge], net.shape_start[edge + 1] - 1
        least_m = end_m + max(0.0, distance(net.shape[end, 0] - state.x, net.shape[end, 1] - state.y) - slack_m)
        if least_m > longest_m or label.cost + (least_m - state.moved_m) * per_detour_m > state.best + BEAM:
            continue
        end_cost = label.cost + (end_m - max(0.0, label.route_m)) * net.slowness_s_per_m[edge] * _SLOW_ROAD_COST
        for turn in range(net.turn_start[edge], net.turn_start[edge + 1]):
            onto, angle_deg = net.turn_edge[turn], net.turn_angle_deg[turn]
            cost = end_cost + _EDGE_COST + (_U_TURN_COST if net.turn_is_u[turn] else _TURN_COST * angle_deg / 90)
            known = net.row_of[onto, 1]
            seen = 0 < known < count and labels[known].edge == onto
            if seen and labels[known].cost - cost <= (end_m - labels[known].route_m) * per_detour_m:
                continue
            if count < len(labels) - 1:
                added = labels[count]
                added.edge, added.previous, added.route_m, added.cost = onto, row - 1, end_m, cost
                net.row_of[onto, 1] = count
                count += 1


@inner
def _enter(net: MatchingGraph, trip: Trellis, source: int, cost: float) -> None:
    """Offer a guess on each edge near the fix, for a car that starts or comes back to the map."""
    state = trip.state[0]
    radius_m = 4 * state.sigma_m + 30
    south, north = math.floor((state.y - radius_m) / CELL_M), math.floor((state.y + radius_m) / CELL_M)
    for column in range(math.floor((state.x - radius_m) / CELL_M), math.floor((state.x + radius_m) / CELL_M) + 1):
        row = int(np.searchsorted(net.cell, column * CELL_ROWS + south))
        while row < len(net.cell) and net.cell[row] <= column * CELL_ROWS + north:
            _jump(net, trip, source, net.cell_edge[row], cost, radius_m)
            row += 1


@inner
def _jump(net: MatchingGraph, trip: Trellis, source: int, edge: int, cost: float, radius_m: float) -> None:
    """Offer a guess on an edge that the car reached by no road on the map."""
    state = trip.state[0]
    offset_m, error_x, error_y, bend_m = _project(net, edge, state.x, state.y, 0.0, np.inf)
    if distance(error_x, error_y) > radius_m:
        return
    # Whatever the step's weight, a first error is all news.
    cost += (1 - state.weight * (1 - state.sameness)) * _error_cost(state, error_x, error_y, bend_m)
    guess = _offer(net, trip, edge, cost, error_x, error_y, bend_m)
    if guess >= 0:
        new = trip.guesses[guess]
        visit = trip.guesses[source].visit if source >= 0 else -1
        new.previous, new.offset_m, new.behind_m, new.visit, new.jumped = source, offset_m, 0.0, visit, 1
        if visit < 0 or trip.visits[visit].edge != edge:
            spare = len(net.labels) - 1
            net.labels[spare].edge, net.labels[spare].previous, net.labels[spare].route_m = edge, 0, 1.0
            new.visit = _add_visits(net, trip, visit, spare, 1.0)


@inner
def _offer(
    net: MatchingGraph, trip: Trellis, edge: int, cost: float, error_x: float, error_y: float, bend_m: float
) -> int:
    """The row for a guess if it is its edge's best so far, else -1."""
    state = trip.state[0]
    if cost > state.best + BEAM or error_x**2 + error_y**2 > (6 * state.sigma_m + 60 + 3 * bend_m) ** 2:
        return -1
    level = _error_cost(state, error_x, error_y, bend_m)
    cost += state.weight * (level - state.sameness * min(level, _USUAL_COST))
    row: int = net.row_of[edge, 0]
    known = state.last < row < state.end and trip.guesses[row].edge == edge
    if cost > state.best + BEAM or (known and trip.guesses[row].cost <= cost):
        return -1
    if not known:
        if state.end == len(trip.guesses):
            state.full = 1
            return -1
        row = net.row_of[edge, 0] = state.end
        state.end += 1
    guess = trip.guesses[row]
    guess.edge, guess.cost, guess.error_x, guess.error_y = edge, cost, error_x, error_y
    guess.time_s, guess.left_s, guess.moved_m = state.time_s, state.left_s, state.moved_m
    state.best = min(state.best, cost)
    return row


@inner
def _add_visits(net: MatchingGraph, trip: Trellis, visit: int, label: int, route_m: float) -> int:
    """Continue the path that ends in `visit` by the edges that lead to `label`, and return its new end."""
    state, count, row = trip.state[0], 0, label
    while row > 0:
        count, row = count + 1, net.labels[row].previous
    if count == 0:
        return visit
    if state.visits + count > len(trip.visits):
        state.full = 1
        return visit
    for place in range(state.visits + count - 1, state.visits - 1, -1):
        new, reached = trip.visits[place], net.labels[label]
        new.edge, new.previous, new.shown_as = reached.edge, place - 1 if place > state.visits else visit, -1
        new.entered_s = state.time_s - (state.time_s - state.left_s) * (1 - reached.route_m / route_m)
        label = reached.previous
    state.visits += count
    return int(state.visits - 1)


@inner
def _prune(trip: Trellis) -> None:
    """Keep the guesses within the beam: the one off the map first, then the others from best to worst."""
    state, guesses = trip.state[0], trip.guesses
    guesses[state.last].cost -= state.best
    kept = state.last + 1
    while kept < min(state.end, state.last + 1 + _MOST_GUESSES):
        best = kept
        for row in range(kept + 1, state.end):
            if guesses[row].cost < guesses[best].cost:
                best = row
        if guesses[best].cost > state.best + BEAM:
            break
        if best != kept:
            guesses[0] = guesses[kept]  # row 0 is kept free for this swap
            guesses[kept] = guesses[best]
            guesses[best] = guesses[0]
        guesses[kept].cost -= state.best
        kept += 1
    state.first, state.last = state.last, kept


@inner
def _project(
    net: MatchingGraph, edge: int, x: float, y: float, from_m: float, to_m: float
) -> tuple[float, float, float, float]:
    """The nearest point on a stretch of an edge: its offset, the way from it to (x, y), and the road's leeway there."""
    shape, least = net.shape, np.inf
    offset_m = error_x = error_y = inside_m = 0.0
    for point in range(net.shape_start[edge], net.shape_start[edge + 1] - 1):
        start_m, end_m = shape[point, 2], shape[point + 1, 2]
        if start_m > to_m:
            break
        if end_m >= from_m:
            east_m, north_m = x - shape[point, 0], y - shape[point, 1]
            along_m = east_m * shape[point, 3] + north_m * shape[point, 4]
            along_m = min(max(along_m, 0.0, from_m - start_m), min(end_m, to_m) - start_m)
            east_m, north_m = east_m - along_m * shape[point, 3], north_m - along_m * shape[point, 4]
            if east_m**2 + north_m**2 < least:
                least, offset_m, error_x, error_y = east_m**2 + north_m**2, start_m + along_m, east_m, north_m
                inside_m = min(along_m, end_m - offset_m)
    return offset_m, error_x, error_y, min(_BEND_SHARE * inside_m, _MOST_BEND_M)


@inner
def _error_cost(state: Any, error_x: float, error_y: float, bend_m: float) -> float:
    return _surprise((error_x**2 + error_y**2) / (state.sigma_m**2 + _LANE_M**2 + bend_m**2))


@inner
def _surprise(sigmas_squared: float) -> float:
    """Student's t with four degrees of freedom: like a Gaussian nearby, but no single fix can overrule the rest."""
    return 2.5 * math.log(1 + sigmas_squared / 4)
