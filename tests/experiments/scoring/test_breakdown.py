import shutil

import numpy as np
import pandas as pd
import pytest

from experiments.output.results import read_results
from experiments.output.tables import _breakdown, compared, errors_per_jam_met, resampled_counts
from experiments.scoring.intervals import Bootstrap
from experiments.scoring.outcomes import COUNTED

BOOTSTRAP = Bootstrap(40, 40, seed=0)
ERRORS = ["errors_per_jam_met", "errors_low", "errors_high"]


def meetings(rng, count=1200):
    """Drivers and jams differ. A quarter of the warnings are late on known routes, and half on new ones."""
    driver, jam, route = rng.integers(40, size=count), rng.integers(40, size=count), rng.integers(2, size=count)
    late = rng.random(count) < rng.beta(2, 2, 40)[driver] * (0.5 + rng.random(40))[jam] * np.where(route, 0.5, 1)
    keys = {"driver": driver, "jam": jam, "history_days": 7, "route": route, "road_class": np.arange(count) < 29}
    return pd.DataFrame(keys | {"correct": 1.0 - late, "false": 0.0, "too_late": 1.0 * late, "meetings": 1.0})


def breakdown(slices, by_own_rules=1.0):
    whole = errors_per_jam_met(*resampled_counts(BOOTSTRAP, slices, COUNTED, {})) * by_own_rules
    return pd.DataFrame(_breakdown(BOOTSTRAP, slices, whole)).set_index("value"), whole


def test_the_intervals_of_a_breakdown_cover_the_truth():
    rng = np.random.default_rng(0)
    rows = pd.concat(breakdown(meetings(rng))[0].loc[["known", "new"]] for _ in range(80))
    truth = rows.index.map({"known": 0.25, "new": 0.5})
    assert 0.92 <= ((rows["errors_low"] < truth) & (truth < rows["errors_high"])).mean() < 1


def test_a_part_that_is_the_whole_has_its_interval_and_a_small_part_has_none():
    rng = np.random.default_rng(0)
    rows, whole = breakdown(meetings(rng), np.append(1, rng.normal(1, 0.2, 1000)))
    assert rows.loc["7", ERRORS].tolist() == pytest.approx([whole[0], *np.percentile(whole[1:], [2.5, 97.5])])
    assert rows.loc["trunk", ERRORS].isna().tolist() == [False, True, True]


def test_a_runs_breakdown_adds_up_and_its_resamples_give_its_comparisons(small_run):
    results = read_results(small_run)
    parts = results.breakdown.query("lead_s == 60 and predictor == 'markov'")
    for _, part in parts.groupby("by"):
        assert part[list(COUNTED)].sum().tolist() == pytest.approx(results.scores.loc[0, list(COUNTED)].tolist())
    assert parts.eval("errors_low < errors_per_jam_met < errors_high").any()

    errors = results.resamples.pivot(index="resample", columns="predictor", values="errors_per_jam_met")
    again = compared(errors["markov"].to_numpy(), errors["aco"].to_numpy())
    row = results.comparisons.query("lead_s == 60 and predictor == 'markov' and against == 'aco'").iloc[0]
    assert row[list(again)].tolist() == pytest.approx(list(again.values()))


def test_a_folder_of_the_first_release_opens_without_resamples(small_run, tmp_path):
    shutil.copytree(small_run, tmp_path / "old", ignore=shutil.ignore_patterns("resamples.csv", "sumo", "figures"))
    assert read_results(tmp_path / "old").resamples.empty
