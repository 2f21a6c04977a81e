from collections import Counter, defaultdict
from itertools import pairwise
from statistics import mode

import numpy as np
import pytest

from agents.population import Population
from scenarios.settings.drivers import DaySettings, DriverSettings
from scenarios.sites.gateways import find_gateways


def plan(town, numbers=range(12), seed=0, **settings):
    by_driver = defaultdict(list)
    for trip in Population(town, DriverSettings(**settings), DaySettings(history=21, test=21), seed, numbers).plan():
        by_driver[trip.driver].append(trip)
    return by_driver


def spot(roads, edge, lane_m):
    return roads.position(edge, roads.lane_start_m[edge] + lane_m)


def ends(roads, trips):
    return [tuple((spot(roads, trip.route[-1], trip.end_lane_m) // 50).tolist()) for trip in trips]


@pytest.fixture(scope="module")
def typical(town):
    return plan(town)


def test_a_trip_starts_where_the_last_one_ended_and_later(roads, typical):
    for trips in typical.values():
        for before, after in pairwise(trips):
            apart = spot(roads, before.route[-1], before.end_lane_m) - spot(
                roads, after.route[0], after.start_lane_m or 0
            )
            assert np.hypot(*apart) < 15
            assert (before.day, before.depart_s) < (after.day, after.depart_s)


def test_some_drivers_come_from_beyond_the_map_by_its_gateways(roads, typical):
    entering = [trip for trips in typical.values() for trip in trips if trip.start_lane_m is None]

    assert 0 < len({trip.driver for trip in entering if trip.name.endswith("-0")}) < len(typical)
    assert {trip.route[0] for trip in entering} <= set(find_gateways(roads).way_in)


def test_routes_are_connected_and_lie_in_the_day(roads, typical):
    for trip in (trip for trips in typical.values() for trip in trips):
        assert len(trip.route) > 1
        assert roads.is_connected(trip.route)
        assert 5 * 3600 <= trip.depart_s < 24 * 3600


def test_a_driver_plans_the_same_alone_and_otherwise_with_another_seed(town, typical):
    def summary(trips):
        return [(trip.name, trip.depart_s, trip.route.tolist()) for trip in trips]

    assert summary(plan(town, [7])["d007"]) == summary(typical["d007"])
    assert summary(plan(town, [7], seed=1)["d007"]) != summary(typical["d007"])


def test_regularity_orders_how_many_routes_a_driver_uses(town, typical):
    def variety(by_driver):
        return np.mean([len({trip.route.tobytes() for trip in trips}) / len(trips) for trips in by_driver.values()])

    assert variety(plan(town, regularity="clockwork")) < 0.2 < variety(typical) < variety(plan(town, regularity=0))


def test_clockwork_commuters_leave_for_work_on_weekdays_only(town):
    for trips in plan(town, regularity=1).values():
        commute, count = Counter(trip.route.tobytes() for trip in trips if trip.depart_s < 11 * 3600).most_common(1)[0]
        commutes = [trip for trip in trips if trip.route.tobytes() == commute]
        assert count == 30
        assert {trip.day % 7 for trip in commutes} == {0, 1, 2, 3, 4}
        assert 0 < np.std([trip.depart_s for trip in commutes]) < 600


def test_drivers_have_their_own_favourite_routes(town):
    model = Population(town, DriverSettings(), DaySettings(), 0, range(30))
    routine = model.agents[0].routine
    far = max(
        routine.places,
        key=lambda place: np.hypot(*np.ptp(town.roads.end_xy_m[[place.edge, routine.home.edge]], axis=0)),
    )
    rng = np.random.default_rng(0)
    favourites = {mode(d.routes.choose(routine.home, far, rng).tobytes() for _ in range(30)) for d in model.agents}
    assert len(favourites) > 2


@pytest.mark.parametrize("change", ["move_share", "new_job_share"])
def test_habits_change_on_the_day_and_not_before(town, roads, change):
    same, changed = (plan(town, [3], regularity=1, **settings)["d003"] for settings in ({}, {change: 1}))

    assert ends(roads, [t for t in same if t.day < 21]) == ends(roads, [t for t in changed if t.day < 21])
    frequent = [
        {end for end, _ in Counter(ends(roads, [t for t in trips if t.day >= 21])).most_common(2)}
        for trips in (same, changed)
    ]
    assert frequent[0] != frequent[1]


def test_a_logger_that_misses_trips_keeps_a_sample_of_the_same_ones(town, typical):
    kept = [trip.name for trips in plan(town, recorded_share=0.25).values() for trip in trips]
    names = {trip.name for trips in typical.values() for trip in trips}

    assert set(kept) < names
    assert len(kept) / len(names) == pytest.approx(0.25, abs=0.05)
