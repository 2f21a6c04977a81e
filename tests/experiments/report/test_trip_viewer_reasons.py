import numpy as np
import pytest

from experiments.report.trip_viewer.reasons import matched_astray, why_unmet
from predictors.warning import Stretches
from scenarios.records import NO_EDGE, Track


@pytest.fixture
def track(roads):
    """A metre a second: the last 10 m of one edge, and 50 m of the next."""
    route = np.array([roads.turn_from[0], roads.turn_edge[0]], np.int32)
    step, offset_m = np.repeat([0, 1], [10, 50]), np.append(roads.length_m[route[0]] - np.arange(10, 0, -1), range(50))
    return Track(route, np.arange(60.0), roads.position(route[step], offset_m), step, offset_m)


def queue(edge, tail_m, head_m, until_s=np.inf):
    return Stretches.of_rows(np.array([[0, edge, tail_m, head_m, 0, until_s]], float))


def test_a_trip_that_stops_short_of_a_standing_queue_is_not_told_that_it_went(roads, track):
    standing = queue(track.route[1], 70, 120)
    assert why_unmet(roads, track, standing, standing, 2, ends_in_gap=False) == "ended"
    assert why_unmet(roads, track, standing, standing, 2, ends_in_gap=True) == "gap"


def test_a_queue_is_gone_only_if_none_stood_when_the_car_came(roads, track):
    reported = queue(track.route[1], 20, 40)
    assert why_unmet(roads, track, reported, queue(track.route[1], 20, 40, 29), 2, ends_in_gap=False) == "gone"
    assert why_unmet(roads, track, reported, queue(track.route[1], 70, 90), 2, ends_in_gap=False) == "missed"


def test_a_queue_off_the_route_or_behind_the_car_is_elsewhere(roads, track):
    for reported in (queue(track.route.max() + 1, 0, 50), queue(track.route[0], 0, 50)):
        assert why_unmet(roads, track, reported, reported, 2, ends_in_gap=False) == "elsewhere"


def test_only_a_fix_matched_off_the_route_is_astray(track):
    off_route = track.route.max() + 1
    matched = np.array([off_route, track.route[0], NO_EDGE, off_route])
    assert matched_astray(track, np.array([-5, 30, 31, 32.0]), matched).tolist() == [False, False, False, True]
