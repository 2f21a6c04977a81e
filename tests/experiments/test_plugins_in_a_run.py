import shutil

import pandas as pd

from experiments.output.results import read_results
from experiments.queue_warning import run
from experiments.workers import Workers
from scenarios.runtime import cache
from tests.support import EXAMPLES, PLUGINS
from tests.support.shortcuts import in_one_process, with_blank_figures, without_workers


@without_workers()
@with_blank_figures()
def test_more_predictors_repeat_no_driving_and_change_no_other_score(small_run, small_settings, tmp_path, monkeypatch):
    make = Workers.make

    def only_from_the_cache(workers, stage, work, tasks, title):
        if stage in ("runs", "episodes", "observed"):
            assert all(map(cache.is_whole, cache.entries_for(stage, work, tasks)))
        return make(workers, stage, work, tasks, title)

    monkeypatch.setattr(Workers, "make", only_from_the_cache)
    names = ["Silent", "Raises", "Crashes", "Jumps"]

    results = run(predictors=[*(f"{PLUGINS}:{name}" for name in names), "aco"], settings=small_settings, out=tmp_path)

    scores, earlier = (read_results(folder).scores.set_index("predictor") for folder in (tmp_path, small_run))
    assert scores.index.tolist() == ["Silent", "aco"]
    assert scores.loc["Silent", "errors_per_jam_met"] == 1
    pd.testing.assert_series_equal(scores.loc["aco"], earlier.loc["aco"])
    failed = results.run["failed_predictors"]
    assert "Raises failed on trip d0" in failed["Raises"]
    assert "return 1 / 0" in failed["Raises"]
    assert "running.py" not in failed["Raises"]
    assert "crashed" in failed["Crashes"]
    assert "jumps from edge" in failed["Jumps"]


@in_one_process()
def test_a_plugin_is_run_again_when_a_file_that_it_reads_changes(small_run, small_settings, tmp_path):
    def correct(weight):
        (tmp_path / "weight.txt").write_text(weight)
        plugin = f"{PLUGINS}:ReadsFile(weight_file='{tmp_path}/weight.txt')"
        return run(predictors=[plugin], settings=small_settings).scores["correct"].item()

    assert correct("1.0") > correct("0") == 0


def test_an_entry_point_works_in_workers(small_run, small_settings, tmp_path, monkeypatch):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[queuecast.predictors]\nmine = my_package:SameAgain\n")
    shutil.copy(EXAMPLES / "same_again.py", tmp_path / "my_package.py")
    monkeypatch.syspath_prepend(tmp_path)

    scores = run(predictors=["mine(memory=3)"], settings=small_settings, workers=1).scores

    assert scores["predictor"].item() == "mine(memory=3)"
    assert scores["correct"].item() > 0
