import pickle
from dataclasses import astuple
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.synthetic_drives import random_drives, wrong_m
from predictors.matching import Matcher, matched_trip, progress_calls
from scenarios.records import NO_EDGE, Fixes
from scenarios.roads import Projection, RoadGraph
from scenarios.settings.gnss import GnssSettings
from sim.gnss import Receiver

DEPARTURE = datetime(2025, 4, 7, 8, tzinfo=UTC)


def streets(*lines):
    """Two-way streets through these points. Edge 2n runs forwards along the nth piece, and 2n + 1 back."""
    ends = np.array([way for line in lines for a, b in pairwise(line) for way in ((a, b), (b, a))], float)
    count, ahead = len(ends), ends[:, 1] - ends[:, 0]
    junction = np.unique(ends.reshape(-1, 2), axis=0, return_inverse=True)[1].reshape(-1, 2).astype(np.int32)
    turn_from, turn_edge = np.nonzero(junction[:, 1, None] == junction[:, 0])
    heading, length_m = ahead @ [1, 1j], np.hypot(*ahead.T)
    names, ones = np.arange(count).astype(str), np.ones(count, int)
    return RoadGraph(
        Projection("", (0, 0)), names, names, names, *junction.T, length_m, 14.0 * ones, ones, ones, ones < 0,
        0.0 * ones, length_m, 2 * np.arange(count + 1), ends.reshape(-1, 2), np.outer(length_m, [0, 1]).ravel(),
        np.searchsorted(turn_from, np.arange(count + 1)), turn_edge.astype(np.int32),
        np.angle(heading[turn_edge] / heading[turn_from], deg=True),
    )  # fmt: skip


def observed(*waypoints, seed=0, **gnss):
    """Fixes of a car that passes each (second, x, y)."""
    at_s, x, y = np.transpose(waypoints)
    time_s = np.arange(at_s[-1] + 1.0)
    xy_m = np.column_stack([np.interp(time_s, at_s, x), np.interp(time_s, at_s, y)])
    return Receiver(GnssSettings(**gnss).receiver, np.random.default_rng(seed)).observe(time_s, xy_m)


def pieces(matcher, fixes):
    trip = matcher.start()
    trip.extend(fixes)
    return trip.offline()


CROSSROADS = streets([(-500, 0), (0, 0), (500, 0)], [(0, -500), (0, 0), (0, 500)])
LADDER = streets(
    [(-300, 0), (0, 0), (1000, 0), (1300, 0)], [(0, 0), (60, 25), (940, 25), (1000, 0)]
)  # fmt: skip


@pytest.fixture(scope="module")
def drives(roads):
    return random_drives(roads, 20, np.random.default_rng(0))


@pytest.fixture(scope="module")
def matcher(roads):
    return Matcher(roads, 6)


def noisy(track, seed=0, **gnss):
    return Receiver(GnssSettings(**gnss).receiver, np.random.default_rng(seed)).observe(track.time_s, track.xy_m)


@pytest.mark.parametrize(
    ("gnss", "most_wrong"),
    [
        ({"profile": "perfect"}, 0),
        ({"profile": "urban"}, 0.01),
        ({"profile": "canyon"}, 0.05),
        ({"interval_s": 10}, 0.02),
        ({"outages_per_h": 30, "outage_s": 15}, 0.05),
        ({"outlier_share": 0.05, "outlier_m": 200}, 0.02),
    ],
)
def test_routes_are_recovered(roads, drives, gnss, most_wrong):
    matcher = Matcher(roads, GnssSettings(**gnss).receiver.sigma_m)
    paths = [matcher.match(noisy(track, seed, **gnss)).path[0] for seed, track in enumerate(drives)]
    wrong = sum(wrong_m(roads, track.route, path) for track, path in zip(drives, paths, strict=True))
    assert wrong <= most_wrong * sum(roads.length_m[track.route].sum() for track in drives)


def test_the_current_edge_seldom_flickers(drives, matcher):
    fixes = [noisy(track, seed) for seed, track in enumerate(drives)]
    calls = sum(len(list(progress_calls(DEPARTURE, one, matcher.match(one)))) for one in fixes)
    assert calls < 1.06 * sum(len(track.route) for track in drives)


def test_no_edge_is_named_before_the_direction_is_known():
    for seed in range(20):
        edge = Matcher(CROSSROADS, 6).match(observed((0, -100, 0), (30, -400, 0), seed=seed)).edge
        assert edge[0] == NO_EDGE
        assert set(edge) == {NO_EDGE, 1}
        assert set(edge[6:]) == {1}


def test_offsets_and_entry_times_are_those_of_the_drive():
    fixes = observed((0, -400, 0), (40, 0, 0), (80, 0, 400), profile="perfect")
    match = Matcher(CROSSROADS, 0).match(fixes)
    assert (match.edge[[20, 60]].tolist(), match.offset_m[[20, 60]].tolist()) == ([0, 6], [300, 200])
    assert match.path[0].tolist() == [0, 6]
    assert match.path[1][1] == pytest.approx(40)


@given(st.lists(st.integers(0, 300), max_size=8), st.integers(0, 19))
def test_any_chunks_give_the_same_match_and_later_fixes_change_nothing(drives, matcher, cuts, number):
    fixes = noisy(drives[number], number, profile="canyon")
    whole, trip = matcher.match(fixes), matcher.start()
    for first, end in pairwise([0, *sorted(cuts), max(len(fixes), 300)]):
        trip.extend(fixes[first:end])
        matcher.match(fixes[end : end + 20])  # another car shares the matcher
        so_far = trip.match
        assert np.array_equal(so_far.edge, whole.edge[:end])
        assert not len(so_far) or np.array_equal(so_far.path, whole.path_at(len(so_far) - 1))
    assert all(map(np.array_equal, astuple(trip.match), astuple(pickle.loads(pickle.dumps(whole))), strict=True))


@given(st.integers(0, 10_000), st.sampled_from([3, 30, 300]), st.sampled_from([0, 1, 60]))
def test_any_fixes_give_paths_that_end_in_the_current_edge_and_connected_pieces(roads, matcher, seed, step_m, step_s):
    rng = np.random.default_rng(seed)
    fixes = Fixes(step_s * np.arange(80.0), rng.choice(roads.end_xy_m) + rng.normal(0, step_m, (80, 2)).cumsum(axis=0))
    match = matcher.match(fixes)
    for fix in np.flatnonzero(match.edge != NO_EDGE):
        edges, entered_s = match.path_at(fix)
        assert edges[-1] == match.edge[fix]
        assert 0 <= match.offset_m[fix] <= roads.length_m[edges[-1]] + 1e-9
        assert (np.diff([fixes.time_s[0], *entered_s, fixes.time_s[fix]]) >= -1e-9).all()
    for piece in pieces(matcher, fixes):
        assert roads.is_connected(piece.route)
        assert (np.diff(piece.along_m) >= 0).all()


@pytest.mark.parametrize("stop_m", [-250, -8])
@pytest.mark.parametrize(("profile", "most_astray"), [("urban", 0), ("canyon", 5)])
def test_twenty_minutes_in_a_queue_add_no_loop_and_no_flip(stop_m, profile, most_astray):
    matcher, astray = Matcher(CROSSROADS, GnssSettings(profile=profile).receiver.sigma_m), 0
    for seed in range(100):
        fixes = observed((0, -450, 0), (40, stop_m, 0), (1240, stop_m, 0), (1300, 400, 0), seed=seed, profile=profile)
        match = matcher.match(fixes)
        astray += match.path[0].tolist() != [0, 2] or np.isin(match.edge[fixes.time_s > 40], [1, 3, NO_EDGE]).any()
    assert astray <= most_astray


@pytest.mark.parametrize(("north_m", "route"), [(0, [0, 2, 4]), (25, [0, 6, 8, 10, 4])])
def test_parallel_roads_are_told_apart(north_m, route):
    matcher, way = Matcher(LADDER, 6), [(0, -200, 0), (20, 0, 0), (26, 60, north_m), (114, 940, north_m)]
    for seed in range(10):
        assert matcher.match(observed(*way, (120, 1000, 0), (140, 1200, 0), seed=seed)).path[0].tolist() == route


def test_a_u_turn_at_a_junction_is_part_of_the_route():
    fixes = observed((0, -400, 0), (40, 0, 0), (80, -400, 0))
    assert [piece.route.tolist() for piece in pieces(Matcher(CROSSROADS, 6), fixes)] == [[0, 1]]


def test_a_u_turn_along_a_road_invents_no_drive_to_its_end():
    matcher, fixes = Matcher(CROSSROADS, 6), observed((0, -480, 0), (30, -200, 0), (60, -480, 0))
    assert matcher.match(fixes).edge[[25, 42]].tolist() == [0, 1]
    assert [piece.route.tolist() for piece in pieces(matcher, fixes)] == [[0], [1]]


def test_a_short_cut_off_the_map_leaves_a_gap():
    fixes = observed((0, -490, 0), (15, -350, 0), (65, 0, 350), (80, 0, 490))
    matcher = Matcher(CROSSROADS, 6)
    assert matcher.match(fixes).edge[[10, 40, -1]].tolist() == [0, NO_EDGE, 6]
    before, after = pieces(matcher, fixes)
    assert (before.route.tolist(), after.route.tolist()) == ([0], [6])
    assert (before.time_s[-1], after.time_s[0]) == pytest.approx((15, 65), abs=6)


def test_an_outage_is_bridged_online_but_a_long_one_round_a_corner_is_no_truth():
    fixes = observed((0, -490, 0), (49, 0, 0), (98, 0, 490))
    fixes, matcher = fixes[np.abs(fixes.time_s - 49) > 35], Matcher(CROSSROADS, 6)
    assert NO_EDGE not in matcher.match(fixes).edge[5:]
    assert [piece.route.tolist() for piece in pieces(matcher, fixes)] == [[0], [6]]


def test_a_long_outage_on_a_straight_road_is_truth():
    fixes = observed((0, -490, 0), (98, 490, 0))
    (piece,) = pieces(Matcher(CROSSROADS, 6), fixes[np.abs(fixes.time_s - 49) > 35])
    assert piece.route.tolist() == [0, 2]


def test_a_trip_that_never_touches_the_map_has_no_path_and_no_calls():
    fixes, matcher = observed((0, 9000, 9000), (30, 9300, 9000)), Matcher(CROSSROADS, 6)
    match = matcher.match(fixes)
    assert matched_trip("a", "b", DEPARTURE, fixes, match).edges.tolist() == []
    assert list(progress_calls(DEPARTURE, fixes, match)) == pieces(matcher, fixes) == []


def test_a_fix_without_a_position_is_refused():
    with pytest.raises(ValueError, match="finite"):
        Matcher(CROSSROADS, 6).match(Fixes(np.zeros(1), np.full((1, 2), np.nan)))


def test_live_calls_equal_those_of_a_replay_and_hold_only_the_past(drives, matcher):
    fixes, trip, live = noisy(drives[0]), matcher.start(), []
    for fix in range(len(fixes)):
        trip.extend(fixes[fix : fix + 1])
        live += progress_calls(DEPARTURE, fixes[: fix + 1], trip.match, since=fix)
    replayed = list(progress_calls(DEPARTURE, fixes, matcher.match(fixes)))
    assert [pickle.dumps(call) for call in live] == [pickle.dumps(call) for call in replayed]
    assert [now.seen for _, now in replayed] == [0, *(fix + 1 for fix, _ in replayed[:-1])]
    for fix, now in replayed:
        assert now.time_s == fixes.time_s[fix]
        assert all(array.base is None for array in (now.fixes.xy_m, now.fixes.time_s, now.edges, now.entered_s))


def test_the_confidence_is_low_just_past_a_narrow_fork_and_high_before_and_after():
    roads = streets([(0, 0), (500, 0), (1500, 0)], [(500, 0), (1500, 60)])
    match = Matcher(roads, 6).match(observed((0, 0, 0), (100, 1400, 0), profile="perfect"))
    assert min(match.confidence[25], match.confidence[95]) > 0.99
    assert match.confidence[37:55].min() < 0.9
    assert not match.confidence[match.edge == NO_EDGE].any()


def test_the_confidence_is_calibrated_and_tells_wrong_edges_from_right_ones(roads, drives):
    matcher, said, right = Matcher(roads, 20), [], []
    for seed, track in enumerate(drives * 3):
        match = matcher.match(noisy(track, seed, profile="canyon"))  # a better receiver errs too seldom here
        said += match.confidence[match.edge != NO_EDGE].tolist()
        right += np.isin(match.edge[match.edge != NO_EDGE], track.route).tolist()
    said, right = np.array(said), np.array(right)
    assert said[said < 0.95].mean() == pytest.approx(right[said < 0.95].mean(), abs=0.15)
    assert right[said > 0.99].mean() > 0.99
    assert np.mean(said[~right] < 0.95) > 0.7
