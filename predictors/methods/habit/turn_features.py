"""Working out the features of each option at the end of an edge."""

import numpy as np
from numpy import float32

from predictors.methods.habit.belief import (
    LENGTH,
    SURPRISE,
    dot,
    follow,
    quarter_log,
    weigh_options,
)
from predictors.methods.habit.features import COUNTS, FEATURES, LAGS, OF_EDGE, OWN_COUNTS
from predictors.methods.habit.tables import GOALS, PLACES, DriverTables, FleetTables, SearchBuffers, TripContext, kernel
from scenarios.records import Edges, Floats, Floats32

_TELLING_M = 250.0


@kernel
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


@kernel
def write_features(
    fleet: FleetTables, driver: DriverTables, context: TripContext, work: SearchBuffers, belief: Floats32, path: Edges,
    step: int, options: int,
) -> None:  # fmt: skip
    """Write the features of each option at the end of `path[step]`, which has just been weighed."""
    edge, counts, floor = path[step], work.counts, float32(1e-4)
    row, spare, squares = fleet.first_row[edge], work.likelihood[options], work.likelihood[options + 1]
    _count_fleet(fleet, counts, path, step, options)
    for goal in range(GOALS):
        spare[goal], squares[goal] = 1, belief[goal] * belief[goal]
    known, new = dot(belief, spare, 0, PLACES), dot(belief, spare, PLACES, GOALS)
    focus, zone_focus = dot(belief, belief, 0, PLACES), dot(belief, belief, PLACES, GOALS)
    x_m, y_m = fleet.end_xy_m[edge, 0], fleet.end_xy_m[edge, 1]
    east_m, north_m = x_m - context.start_xy_m[0], y_m - context.start_xy_m[1]
    away_m = np.sqrt(east_m * east_m + north_m * north_m) + 50
    # A car slows before it turns or stops, which shows only on the last stretch.
    to_go_m, speed_mps = max(belief[LENGTH] - work.motion[0], 0), work.motion[1]
    close = max(1 - to_go_m / _TELLING_M, 0) ** 2
    braking_mps2 = min(max(speed_mps * speed_mps - 25, 0) / (2 * to_go_m + 10), 4)

    here = work.named[0]
    for kind in range(COUNTS):
        here.log_passes[kind] = quarter_log(counts[options, kind] + float32(0.1))
    here.new_place_chance, here.log_new_place_chance = new, quarter_log(new + floor)
    here.place_focus, here.log_zone_focus = focus, quarter_log(zone_focus / (new * new + float32(1e-7)))
    here.log_surprise, here.log_driven = (
        quarter_log(float32(0.3) + belief[SURPRISE]),
        quarter_log(belief[LENGTH] / 2000 + 0.05),
    )
    here.directness = min(away_m / (belief[LENGTH] + 50), 1.5)
    here.log_past_trips = quarter_log((context.similarity.shape[1] + 1) / 50)
    here.nearness, here.speed, here.acceleration = close, close * speed_mps / 8, close * work.motion[2]
    here.braking_needed, here.novelty, here.log_options = (
        (close > 0) * braking_mps2,
        driver.novelty,
        quarter_log(options),
    )

    for option in range(options):
        out, likelihood = work.named[option], work.likelihood[option]
        for column in range(OF_EDGE, FEATURES):
            work.features[option, column] = 0
        for kind in range(COUNTS):
            count, total = counts[option, kind], counts[options, kind]
            out.log_share_of_passes[kind] = quarter_log((count + float32(0.03)) / (total + float32(0.1)))
            out.share_of_passes[kind] = count / (total + float32(0.5))
        for place in range(PLACES):
            root = float32(driver.policy[row + option, place]) * float32(1 / 255)
            spare[place] = root * root
        to_known, to_new = dot(belief, likelihood, 0, PLACES), dot(belief, likelihood, PLACES, GOALS)
        out.chance_to_place, out.log_chance_to_place = to_known / known, quarter_log(to_known / known + floor)
        out.chance_to_zone, out.log_chance_to_zone = to_new / new, quarter_log(to_new / new + floor)
        out.chance_to_goal, out.log_chance_to_goal = to_known + to_new, quarter_log(to_known + to_new + floor)
        out.log_chance_to_place_by_cost = quarter_log(dot(belief, spare, 0, PLACES) / known + floor)
        out.log_chance_to_likeliest_goals = quarter_log(
            dot(squares, likelihood, 0, GOALS) / (focus + zone_focus) + floor
        )
        if option < options - 1:
            turn = row - edge + option
            entered = fleet.turn_edge[turn]
            back = fleet.opposite[entered]
            out.log_own_passes, out.log_fleet_passes = (
                quarter_log(1 + driver.driven[entered]),
                quarter_log(1 + fleet.traffic[entered]),
            )
            if back >= 0:
                came = float32(0)
                for number in range(driver.pass_start[back], driver.pass_start[back + 1]):
                    came += context.similarity[4, driver.pass_trip[number]]
                out.log_own_passes_back, out.log_came_this_way = (
                    quarter_log(1 + driver.driven[back]),
                    quarter_log(1 + 4 * came),
                )
            wanted = float32(0)
            for number in range(driver.pass_start[entered], driver.pass_start[entered + 1]):
                bound = driver.destination[driver.pass_trip[number]]
                wanted += belief[bound] if bound < PLACES else float32(0)
            out.log_passes_to_likely_places = quarter_log(1 + 4 * wanted)
            out.log_turn_cost = quarter_log(driver.turn_s[turn] / 30 + 0.1)
            on_x_m, on_y_m = fleet.end_xy_m[entered, 0] - x_m, fleet.end_xy_m[entered, 1] - y_m
            out.leads_away = (on_x_m * east_m + on_y_m * north_m) / (away_m * (fleet.length_m[entered] + 1))
            out.log_travel_time = quarter_log(fleet.travel_s[entered] / 10 + 0.1)
            for earlier in range(max(step - 24, 0), step + 1):
                if path[earlier] == entered or path[earlier] == back:
                    out.loops = 1
        for column in range(fleet.features.shape[1]):
            out.map[column] = fleet.features[row + option, column]


@kernel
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
        work.motion[0] = belief[LENGTH] - work.motion[0]
        options = weigh_options(fleet, driver, context, work, belief, np.int64(path[step]))
        write_features(fleet, driver, context, work, belief, path, step, options)
        for option in range(options):
            for column in range(FEATURES):
                features[row + option, column] = work.features[option * (column >= OF_EDGE), column]
        row += options
