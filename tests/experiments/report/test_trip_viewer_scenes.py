import numpy as np
import pandas as pd

from experiments.queue_warning import run
from experiments.report.trip_viewer.sample import MOST_DRIVERS, MOST_SCENES, draw_sample
from experiments.report.trip_viewer.scenes import Scene
from experiments.report.trip_viewer.section import fit_page
from experiments.scoring.outcomes import OUTCOMES
from tests.support.report_data import in_trip_viewer, unpacked
from tests.support.shortcuts import with_blank_figures, without_workers


def test_the_trip_viewer_shows_the_encounters_that_were_scored(small_run, results):
    shown = in_trip_viewer(small_run).query("code >= 0")
    held = results.encounters.merge(shown[["trip", "jam"]].drop_duplicates())
    both = shown.merge(held, how="outer", on=["predictor", "trip", "jam"])
    assert len(both) == len(shown) == len(held) > 400
    assert [OUTCOMES[code] for code in both["code"]] == list(both["outcome"])
    np.testing.assert_array_equal(both["met"] - both["warned"], both["ahead_s"])


def test_the_shown_chance_crosses_the_threshold_at_the_warning(small_run):
    warned = in_trip_viewer(small_run).dropna(subset="warned").query("predictor != 'radius'")
    assert len(warned) > 20
    assert [np.cumsum(row.exceeded)[round(100 * row.threshold)] for row in warned.itertuples()] == list(
        warned["warned"]
    )


@without_workers()
@with_blank_figures()
def test_a_cleared_queue_is_shown_though_nobody_warned_of_it(small_settings, small_run, tmp_path):
    results = run(predictors=["radius(radius_m=1)"], settings=small_settings, out=tmp_path)
    shown = in_trip_viewer(tmp_path)
    cleared = shown[shown["code"] == OUTCOMES.index("cleared")]
    assert len(cleared) == (results.encounters["outcome"] == "cleared").sum()
    assert cleared["warned"].isna().any()


def test_a_sample_keeps_rare_outcomes_and_ignores_the_order_of_rows():
    def encounters(count, outcome, first_jam):
        number = np.arange(count)
        drivers = [f"d{n % 100}" for n in number]
        return pd.DataFrame({"driver": drivers, "piece": number, "jam": first_jam + number, "outcome": outcome})

    tables = {"noisy": encounters(20_000, 1, 0), "quiet": encounters(100, 2, 50_000)}
    sample, pairs = draw_sample(tables, seed=0, most_met=0)
    assert (len(sample), pairs, sample["driver"].nunique()) == (MOST_SCENES, 20_100, MOST_DRIVERS)
    assert (sample["jam"] >= 50_000).sum() == MOST_DRIVERS
    assert (sample["jam"].head(20) >= 50_000).sum() == 10
    again, _ = draw_sample({name: table[::-1] for name, table in reversed(tables.items())}, seed=0, most_met=0)
    assert again.to_numpy().tolist() == sample.to_numpy().tolist()


def test_a_sample_begins_with_meetings_of_the_most_met_jam():
    number = np.arange(20_000)
    table = pd.DataFrame({"driver": (number % 1000).astype(str), "piece": number, "jam": number, "outcome": 1})
    table.loc[[5, 600, 7777], ["jam", "outcome"]] = 3, 0
    sample, _ = draw_sample({"one": table}, seed=0, most_met=3)
    assert sorted(sample["piece"].head(3)) == [5, 600, 7777]
    assert sample["driver"].nunique() == MOST_DRIVERS


def test_scenes_are_dropped_from_the_end_until_the_page_fits(roads):
    scenes = [Scene({"number": number}, "x" * 1000, np.array([number], np.int32)) for number in range(100)]
    kept, packed = fit_page(scenes, roads, np.array([0, 1]), most_bytes=20_000)
    assert 18_000 < 1000 * len(kept) + len(packed) <= 20_000
    assert [scene.entry["number"] for scene in kept] == [*range(len(kept))]
    assert np.cumsum(unpacked(packed)["edge"]).tolist() == [*range(2, len(kept))]
