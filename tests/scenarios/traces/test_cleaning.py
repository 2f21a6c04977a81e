from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios.errors import InputError
from scenarios.settings.gnss import GnssSettings
from scenarios.traces import CLEANINGS, Cleaning, Trace, cleaning_rules, steps_m
from scenarios.traces.cleaning import clean_trips
from sim.gnss import Receiver


def cleaned(preset, fixes, name="1"):
    """The times of each trip's fixes, and what was dropped, for fixes of (second, metres north)."""
    time_s, north_m = np.array(fixes, float).T.copy()
    dropped = Counter()
    raw = Trace("ann", name, time_s, np.full(len(time_s), 116.3), 40 + north_m / 111_195)
    return [trip.time_s.tolist() for trip in clean_trips(raw, CLEANINGS[preset], dropped)], dict(+dropped)


def test_distances_agree_with_the_ellipsoid():
    from pyproj import Geod

    lon, lat = np.array([179.99, -179.99, -179.98]), np.array([60.0, 60.0, 60.02])
    assert steps_m(lon, lat) == pytest.approx(Geod(ellps="WGS84").line_lengths(lon, lat), rel=0.005)


def test_bad_fixes_are_dropped_and_counted():
    fixes = [(10, 100), (0, 0), (10, 101), (20, 4e7), (np.nan, 0), (30, 300), (40, 90_000), (50, 500)]
    assert cleaned("default", fixes) == (
        [[0, 10, 30, 50]],
        {"fixes without a valid time or position": 2, "fixes at the time of another": 1, "fixes far astray": 1},
    )


def test_repeats_go_but_a_wait_stays_visible_and_splits_nothing():
    assert cleaned("default", [(s, 50 * (s // 5)) for s in range(16)])[0] == [[0, 5, 10, 15]]
    ((*_, waited, moved),), _ = cleaned("default", [(0, 0), *((s, 200) for s in range(20, 900)), (900, 210)])
    assert (waited, moved) == (899, 900)


def logged(legs, profile, name="", interval_s=1, seed=0):
    """The start and end of each trip in a log of legs of (seconds, metres a second), under a receiver's noise."""
    north_m = np.concatenate([np.full(seconds, float(mps)) for seconds, mps in legs]).cumsum()
    receiver = Receiver(GnssSettings(profile=profile, interval_s=interval_s).receiver, np.random.default_rng(seed))
    fixes = receiver.observe(np.arange(len(north_m)), np.column_stack([0 * north_m, north_m]))
    raw = Trace("ann", name, fixes.time_s, *(1 + fixes.xy_m / 111_195).T.copy())
    return [(trip.time_s[0], trip.time_s[-1]) for trip in clean_trips(raw, CLEANINGS["default"], Counter())]


@pytest.mark.parametrize("interval_s", [1, 5, 30])
@pytest.mark.parametrize("profile", ["perfect", "urban", "canyon"])
@pytest.mark.parametrize(("parked_s", "name"), [(8 * 3600, ""), (8 * 3600, "1"), (240, "")])
def test_a_parked_car_makes_no_trip(parked_s, name, profile, interval_s):
    assert logged([(parked_s, 0)], profile, name, interval_s) == []


@pytest.mark.parametrize(("profile", "within_s"), [("perfect", 2), ("urban", 15), ("canyon", 60)])
def test_a_log_is_split_at_stops_but_not_at_lights_or_in_a_crawl(profile, within_s):
    legs = [(600, 0), (300, 10), (120, 0), (180, 10), (400, 0), (200, 10), (600, 1), (200, 10), (1200, 0), (300, 10)]
    trips = np.array(logged(legs, profile))
    assert trips == pytest.approx(np.array([(600, 1200), (1600, 2600), (3800, 4100)]), abs=within_s)


def test_a_wait_in_a_trip_that_the_file_names_is_a_queue_unless_it_is_a_days_log():
    legs = [(300, 10), (1200, 0), (300, 10)]
    assert len(logged(legs, "urban", "1")) == 1
    assert len(logged([*legs, (4 * 3600, 0)], "urban", "1")) == 2


def test_a_given_stay_holds_for_logs_too():
    assert Cleaning(stay_s=3600).stop_s == 3600


def test_the_thesis_drops_fast_and_near_fixes_and_splits_at_gaps_and_jumps():
    fixes = [(0, 0), (1, 20), (2, 24), (3, 70), (4, 90), (364, 200), (365, 220), (366, 5000), (367, 5020), (368, 5040)]
    assert cleaned("thesis", fixes) == (
        [[0, 1, 4], [364, 365], [367, 368]],
        {"fixes over the top speed": 2, "fixes too near the one before": 1},
    )


@pytest.mark.parametrize(("stay_s", "trips"), [(1700, 1), (1800, 2)])
def test_the_ann_arbor_paper_splits_at_half_an_hour_within_100_m(stay_s, trips):
    stay = [(100 + s, 1500 + s % 70) for s in range(0, stay_s + 1, 100)]
    assert len(cleaned("markov_vs_hmm", [(0, 0), *stay, (2100, 3000)])[0]) == trips
    assert len(cleaned("markov_vs_hmm", [(0, 0), *stay, (2100, 2400)])[0]) == 1


def test_a_stay_without_fixes_is_found_where_the_car_turns_back():
    there, back = ([(start_s + 5 * n, 100 * n) for n in range(15)] for start_s in (0, 2000))
    assert len(cleaned("markov_vs_hmm", there + [(second, 1370 - north_m) for second, north_m in back])[0]) == 2


def test_the_gap_rules_of_the_other_papers():
    fixes = [(0, 0), (300, 1000), (600, 2000), (901, 3000), (1000, 4000), (2200, 5000)]
    assert cleaned("bilstm", fixes)[0] == [[0, 300, 600]]
    assert cleaned("poi_hmm", fixes) == ([[0, 300, 600, 901, 1000]], {"trips of one fix": 1})


@given(
    st.sampled_from(list(CLEANINGS)),
    st.lists(st.tuples(st.sampled_from([0, 1, 30, 2000]), st.sampled_from([0, 3, 400, -9000, 5e7])), min_size=1),
    st.sampled_from(["", "1"]),
)
def test_every_fix_is_in_one_trip_or_counted_once(preset, steps, name):
    trips, dropped = cleaned(preset, np.cumsum(steps, axis=0), name)
    kept_s = [second for trip in trips for second in trip]
    lost = sum(count for what, count in dropped.items() if what.startswith("fixes") or what == "trips of one fix")
    assert len(kept_s) + lost == len(steps)
    assert (np.diff(kept_s) > 0).all()


def test_a_misspelt_preset_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'thesis'"):
        cleaning_rules("thesys")
