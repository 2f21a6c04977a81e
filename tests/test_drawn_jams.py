from itertools import combinations

import numpy as np
import pytest

from agents.population import Population
from scenarios.errors import InputError
from scenarios.jam_sites import can_hold_jam
from scenarios.scenario_file import load_scenario
from sim.runs import group_days, plan_run
from sim.volumes import Volumes

DAYS = {"drivers.count": 20, "days.history": 14, "days.test": 7}


@pytest.fixture(scope="module")
def trips(town):
    scenario = load_scenario(settings=DAYS)
    return Population(town, scenario.drivers, scenario.days, 0, range(20)).plan()


def weekday_jams(town, trips, **jams):
    scenario = load_scenario(settings=DAYS | {"jams": jams})
    (run,) = (run for run in group_days(town.roads, scenario) if run.is_test and not run.is_weekend)
    return plan_run(town, scenario, run, trips).jams


def test_history_and_test_days_never_share_a_run_nor_do_weekdays_and_weekends(roads):
    runs = group_days(roads, load_scenario(settings={"days.history": 9, "days.test": 6, "days.per_run": 4}))
    assert [run.days for run in runs] == [(0, 1, 2, 3), (4, 7, 8), (5, 6), (9, 10, 11, 14), (12, 13)]


def test_no_test_trip_has_a_say_in_where_jams_are(town, trips):
    assert weekday_jams(town, trips) == weekday_jams(town, [trip for trip in trips if trip.day < 14])


def test_drawn_jams_lie_on_busy_roads_and_keep_apart(town, roads, trips):
    jams = weekday_jams(town, trips, per_day=30)
    volume = Volumes.count(roads, trips).edges

    assert len(jams) == 30
    assert {jam.kind for jam in jams} >= {"full_closure", "slowdown"}
    assert all(can_hold_jam(roads)[jam.edge] and volume[jam.edge] > np.median(volume) for jam in jams)
    for one, other in combinations(jams, 2):
        if one.start_s < other.end_s and other.start_s < one.end_s:
            assert np.hypot(*(roads.end_xy_m[one.edge] - roads.end_xy_m[other.edge])) >= 800


def test_a_lane_closure_needs_a_second_lane(town, roads, trips):
    jams = weekday_jams(town, trips, per_day=5, kinds=["lane_closure"])
    assert [(jam.kind, roads.lanes[jam.edge]) for jam in jams] == [("lane_closure", 2)] * 5


def test_few_jams_last_longer_unless_the_scenario_says_how_long(town, trips):
    assert min(jam.end_s - jam.start_s for jam in weekday_jams(town, trips, per_day=4)) >= 1200
    assert max(jam.end_s - jam.start_s for jam in weekday_jams(town, trips, per_day=4, duration_s=600)) <= 900


def test_fork_jams_lie_where_the_historys_routes_part(town, roads, trips):
    turns = Volumes.count(roads, [trip for trip in trips if trip.day < 14]).turns
    for jam in weekday_jams(town, trips, per_day=30, placement="fork"):
        approaches = roads.turn_from[roads.turns_into(jam.edge)]
        assert max(turns[(roads.turn_from == edge) & (roads.turn_edge != jam.edge)].sum() for edge in approaches) >= 1


def test_more_jams_than_fit_are_refused(town, trips):
    with pytest.raises(InputError, match=r"Lower jams\.per_day"):
        weekday_jams(town, trips, per_day=60, duration_s=20_000)
