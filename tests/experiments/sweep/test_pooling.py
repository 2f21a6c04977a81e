import numpy as np
import pandas as pd
import pytest

from experiments.output.tables import compared, errors_per_jam_met, resampled_counts
from experiments.scoring.intervals import Bootstrap
from experiments.scoring.outcomes import COUNTED
from experiments.sweep.pooling import average_seeds, pool_pairs, pooled


@pytest.fixture(scope="module")
def seeds():
    """Two predictors, compared by the real bootstrap on 300 seeds, each with its own drivers and jams."""
    rng, bootstrap, rows = np.random.default_rng(0), Bootstrap(40, 40, seed=0), []
    for _ in range(300):
        driver, jam = rng.integers(40, size=(2, 1500))
        hardness, luck = rng.beta(2, 2, 40)[driver] * (0.5 + rng.random(40))[jam], rng.random(1500)
        one, other = (
            errors_per_jam_met(*resampled_counts(bootstrap, counts(driver, jam, luck < chance), COUNTED, {}))
            for chance in (hardness * rng.uniform(0.4, 1, 40)[driver], hardness)
        )
        rows.append(compared(one, other) | {"one": one[0], "other": other[0]})
    return pd.DataFrame(rows)


def counts(driver, jam, late):
    return pd.DataFrame({"driver": driver, "jam": jam, "correct": 1.0 - late, "false": 0.0, "too_late": 1.0 * late})


def covered(low, high, truth):
    return np.mean((low < truth) & (truth < high))


@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_pooled_differences_and_ratios_cover_the_truth(seeds, count):
    drawn = seeds.sample(500 * count, replace=True, random_state=count).assign(sweep=np.repeat(range(500), count))
    pairs = pool_pairs(drawn, ["sweep"], independent=True)
    assert set(pairs["seeds"]) == {count}
    for name, truth in (
        ("difference", seeds["difference"].mean()),
        ("ratio", seeds["one"].sum() / seeds["other"].sum()),
    ):
        assert 0.93 <= covered(pairs[f"{name}_low"], pairs[f"{name}_high"], truth) < 0.995
        narrowing = (pairs[f"{name}_high"] - pairs[f"{name}_low"]).median() / (
            seeds[f"{name}_high"] - seeds[f"{name}_low"]
        ).median()
        assert narrowing == pytest.approx(count**-0.5, rel=0.15)


@pytest.mark.parametrize(
    ("count", "unseen", "least"),
    [
        (2, 0, 0.95),
        (2, 1, 0.90),
        (2, 3, 0.85),
        (5, 0, 0.95),
        (5, 1, 0.92),
        (5, 3, 0.92),
        (20, 0, 0.95),
        (20, 1, 0.93),
        (20, 3, 0.93),
    ],
)
def test_intervals_widen_when_seeds_differ_in_ways_that_no_bootstrap_sees(count, unseen, least):
    """`unseen` is that standard deviation, as a multiple of the one that the bootstrap sees."""
    values = np.random.default_rng(0).normal(0, np.hypot(1, unseen), (3000, count, 1))
    _, low, high = np.transpose([pooled(own + np.array([0, -1.96, 1.96]), independent=True) for own in values])
    assert least <= covered(low, high, 0) < 0.98


@pytest.mark.parametrize("other_jams", [40, 41, 60])
def test_cells_of_one_seed_with_other_jams_still_cover_the_truth(other_jams):
    rng, rows = np.random.default_rng(0), []
    bootstraps = {jams: Bootstrap(40, jams, seed=0) for jams in (40, other_jams)}
    for _ in range(100):
        hardness, errors = rng.beta(2, 2, 40), []
        for jams in (40, other_jams):
            driver, jam = rng.integers(40, size=1000), rng.integers(jams, size=1000)
            cells = counts(driver, jam, rng.random(1000) < hardness[driver] * rng.random(jams)[jam])
            errors.append(errors_per_jam_met(*resampled_counts(bootstraps[jams], cells, COUNTED, {})))
        rows.append(compared(*errors))
    pairs = pd.DataFrame(rows)
    assert covered(pairs["difference_low"], pairs["difference_high"], 0) >= 0.93


def test_one_seed_keeps_its_figures_and_a_ratio_is_of_the_means(seeds):
    alone = pool_pairs(seeds[:1].assign(sweep=0), ["sweep"], independent=True).iloc[0]
    assert alone[seeds.columns[:6]].tolist() == pytest.approx(seeds.iloc[0, :6].tolist())

    rows = [compared(np.array([a]), np.array([b])) | {"one": a, "other": b} for a, b in ((0.1, 0.0), (0.3, 0.8))]
    pair = pool_pairs(pd.DataFrame(rows).assign(sweep=0), ["sweep"], independent=True).iloc[0]
    assert pair[["difference", "ratio", "real"]].tolist() == pytest.approx([-0.2, 0.5, False])


def test_a_pooled_ratio_turned_round_is_its_inverse(seeds):
    pairs = seeds[:3].assign(sweep=0)
    turned = pairs.assign(one=pairs["other"], other=pairs["one"])
    turned[["ratio", "ratio_high", "ratio_low"]] = 1 / pairs[["ratio", "ratio_low", "ratio_high"]].to_numpy()
    one, other = (pool_pairs(table, ["sweep"], independent=True).iloc[0] for table in (pairs, turned))
    assert one["ratio_low"] * other["ratio_high"] == pytest.approx(1)


def test_a_seed_without_an_interval_leaves_the_mean_without_one():
    figures = pooled(np.array([[1, 0.5, 1.5], [2, np.nan, np.nan]]), independent=True)
    assert figures.tolist() == pytest.approx([1.5, np.nan, np.nan], nan_ok=True)


def test_a_share_stays_between_0_and_1_however_much_the_seeds_differ():
    share = np.array([0.1, 0.9])
    table = pd.DataFrame(
        {"predictor": "p", "a_share": share, "a_share_low": share - 0.05, "a_share_high": share + 0.05}
    )
    assert average_seeds(table, [], independent=True).iloc[0].tolist() == ["p", "a_share", 0.5, 0, 1, 2]


def test_seeds_of_a_replay_do_not_narrow_its_interval():
    table = pd.DataFrame({"predictor": "p", "gain": [1, 1, np.nan], "gain_low": 0.5, "gain_high": 2})
    assert average_seeds(table, [], independent=False).iloc[0].tolist() == ["p", "gain", 1, 0.5, 2, 2]
