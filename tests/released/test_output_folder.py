import csv
import json
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from experiments.output.results import read_results
from experiments.queue_warning import run
from experiments.validate.__main__ import app as validate
from scenarios.errors import InputError
from tests.released import RELEASE
from tests.support.shortcuts import in_one_process

OUTPUT = RELEASE / "output"


def test_it_opens_with_every_table_column_and_row():
    results, files = read_results(OUTPUT), sorted(OUTPUT.glob("*.csv"))

    assert len(files) == 12
    for file in files:
        headings, *rows = csv.reader(file.read_text("utf-8").splitlines())
        table = getattr(results, file.stem)
        assert (list(table), len(table)) == (headings, len(rows))
    assert results.run == json.loads((OUTPUT / "run.json").read_text("utf-8"))
    assert results.scores["errors_per_jam_met"].round(2).tolist() == [0.62, 0.69, 0.38, 1.08]
    assert results.encounters.loc[0, ["outcome", "never", "warned_s"]].tolist() == ["false", False, 1_744_316_500]
    assert results.jams.at[0, "edge"] == "-85#3"


@in_one_process()
def test_its_rules_carry_over_to_a_new_run(small_settings):
    results = run(predictors=["markov"], settings=small_settings | {"warning.carry_from": OUTPUT})

    used = results.rules.query("half != 'both'")[["lead_s", "horizon_s", "threshold"]].drop_duplicates()
    assert sorted(used.to_numpy().tolist()) == [[15, 30, 0.65], [60, 90, 0.75], [120, 180, 0.75]]


def test_its_predictors_can_be_ranked(tmp_path):
    arguments = ["ranking", str(OUTPUT), str(OUTPUT), f"--out={tmp_path}"]

    done = CliRunner().invoke(validate, arguments, catch_exceptions=False)

    assert "Rank correlation at a lead of 60 s: 1.00" in done.stdout
    ranking = pd.read_csv(tmp_path / "ranking.csv").query("lead_s == 60").sort_values("errors_per_jam_met_simulated")
    assert ranking["predictor"].tolist() == ["froehlich_krumm", "markov", "aco"]


def test_a_new_run_leaves_it_whole_and_says_what_to_do(tmp_path):
    """That release kept no checksums, so a user's edits could not be told from its own files."""
    folder = shutil.copytree(OUTPUT, tmp_path / "out")

    with pytest.raises(InputError, match=r"earlier queuecast.*Delete the folder, or give another --out"):
        run(predictors=["markov"], out=folder)

    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {f.name: f.read_bytes() for f in OUTPUT.iterdir()}
