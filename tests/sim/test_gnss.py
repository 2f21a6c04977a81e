import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios.records import Fixes
from scenarios.settings.gnss import GnssProfile
from sim.gnss import Receiver

ROUGH = GnssProfile(sigma_m=5, outlier_share=0.1, outages_per_h=120, outage_s=5, interval_s=3)


def standing(profile, seconds, seed=0):
    return Receiver(profile, np.random.default_rng(seed)).observe(np.arange(float(seconds)), np.zeros((seconds, 2)))


def test_a_perfect_receiver_reports_the_truth():
    time_s, xy_m = np.arange(50.0), np.arange(100.0).reshape(50, 2)
    fixes = Receiver(GnssProfile(sigma_m=0), np.random.default_rng(0)).observe(time_s, xy_m)
    assert np.array_equal(fixes.time_s, time_s)
    assert np.array_equal(fixes.xy_m, xy_m)


def test_the_error_is_gauss_markov_on_independent_axes():
    x, y = standing(GnssProfile(sigma_m=6, correlation_s=20), 400_000).xy_m.T
    assert [x.std(), y.std()] == pytest.approx([6, 6], rel=0.02)
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(0, abs=0.02)
    for lag_s in (1, 20, 60):
        assert np.corrcoef(x[lag_s:], x[:-lag_s])[0, 1] == pytest.approx(np.exp(-lag_s / 20), abs=0.02)


def test_the_first_second_gives_a_fix_with_the_full_error():
    profile = GnssProfile(sigma_m=6, outages_per_h=120, interval_s=7)
    first = Fixes.join([standing(profile, 1, seed) for seed in range(1000)])
    assert len(first) == 1000
    assert first.xy_m.std() == pytest.approx(6, rel=0.05)


def test_outliers_have_their_share_and_size():
    error_m = standing(GnssProfile(sigma_m=0, outlier_share=0.05, outlier_m=40), 100_000).xy_m
    hit = error_m.any(axis=1)
    assert hit.mean() == pytest.approx(0.05, rel=0.05)
    assert error_m[hit].std() == pytest.approx(40, rel=0.03)


def test_outages_have_their_rate_and_length():
    fixes = standing(GnssProfile(sigma_m=0, outages_per_h=30, outage_s=15), 500_000)
    missing_s = np.diff(fixes.time_s) - 1
    assert missing_s[missing_s > 0].mean() == pytest.approx(15, rel=0.05)
    assert np.count_nonzero(missing_s) / (len(fixes) / 3600) == pytest.approx(30, rel=0.05)


def test_sampling_keeps_every_nth_fix():
    dense, sparse = (standing(GnssProfile(sigma_m=3, interval_s=n), 12) for n in (1, 5))
    assert sparse.time_s.tolist() == [0, 5, 10]
    assert np.array_equal(sparse.xy_m, dense.xy_m[::5])


@given(st.lists(st.integers(0, 200), max_size=12), st.integers(0, 99))
def test_chunks_give_the_same_fixes_as_the_whole(cuts, seed):
    receiver = Receiver(ROUGH, np.random.default_rng(seed))
    parts = [receiver.observe(part, np.zeros((len(part), 2))) for part in np.split(np.arange(200.0), sorted(cuts))]
    whole = standing(ROUGH, 200, seed)
    assert np.array_equal(Fixes.join(parts).time_s, whole.time_s)
    assert np.array_equal(Fixes.join(parts).xy_m, whole.xy_m)
