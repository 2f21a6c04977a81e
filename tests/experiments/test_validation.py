from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from experiments.validate.habits import measure_habits
from experiments.validate.incidents import IncidentCase, measure_incidents
from experiments.validate.ranking import compare_rankings, rank_correlations
from experiments.validate.road_use import RoadUse, road_use_table
from experiments.workers import InProcess
from predictors.harness.checking.village import village
from scenarios.records import Fixes, Trip
from scenarios.roads import fastest_route


def test_the_habits_of_a_commuter_with_one_late_outing():
    roads, home, work, new = village(), 3, 200, 30

    def trip(origin, destination):
        route = fastest_route(roads, origin, destination)
        time_s = 20.0 * np.arange(len(route))
        return Trip("d", "t", datetime.fromtimestamp(0, UTC), Fixes(time_s, roads.end_xy_m[route]), route, time_s)

    trips = [trip(home, work), trip(work, home)] * 9 + [trip(home, work), trip(work, new)]

    habits = measure_habits(roads, trips)

    assert habits["Share of trips to the top place"] == 10 / 20
    assert habits["Share to the top two"] == pytest.approx(19 / 20)
    assert habits["Future trips to a new place"] == 1 / 5
    assert habits["Destination guessed from origin"] == 4 / 5
    assert habits["Trips on the usual route"] == 1


def test_the_ranking_leaves_out_yardsticks():
    def results(*errors):
        names = ["a", "b", "c", "oracle"]
        columns = dict.fromkeys(["errors_per_jam_met", "errors_low", "errors_high"], errors)
        table = pd.DataFrame({"predictor": names, "lead_s": 60} | columns)
        return SimpleNamespace(scores_by_lead=table, run={"predictors": {name: {"target": name} for name in names}})

    both = compare_rankings(results(0.1, 0.2, 0.3, 0), results(0.4, 0.6, 0.5, 0))

    assert rank_correlations(both) == {60: pytest.approx(0.5)}


def test_road_use_is_shares_of_distance_and_their_overlap():
    roads = village()
    one, other = (RoadUse(np.zeros(len(roads)), np.zeros(24)) for _ in range(2))
    one.driven_m[:2], other.driven_m[1:3] = (300, 100), (500, 500)
    one.departures[[7, 19]], other.departures[7] = (1, 3), 5

    table = road_use_table(roads, {"one": (one, other)}).set_index("share")["one"]

    assert table["Overlap of distance, edge by edge"] == 0.25
    assert table["Departures from 18:00 to 22:00"] == 0.75
    assert table["Overlap of departures, hour by hour"] == 0.25


def test_a_blocked_lane_passes_what_the_manual_says_and_its_tail_moves_as_real_ones_do():
    (row,) = measure_incidents(InProcess(), (IncidentCase("lane_closure", 2, 1400),)).itertuples()

    assert row.capacity_left == pytest.approx(0.35, abs=0.04)
    assert row.discharge_per_lane_h == pytest.approx(2400, rel=0.1)
    assert 3 < row.tail_kmh < 19
