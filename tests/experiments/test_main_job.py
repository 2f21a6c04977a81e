import json
import runpy
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from experiments import queue_warning
from experiments.output.results import read_results
from experiments.queue_warning import run
from scenarios.network.sumo_programs import sumo_program
from sim.road import Fate
from tests.support import EXAMPLES
from tests.support.shortcuts import in_one_process, with_blank_figures, without_workers

FEW_DAYS = {"drivers.count": 30, "days.history": 2, "days.test": 3}


def test_the_output_folder_is_whole_and_accounts_for_every_trip(small_run, simulated):
    scores, encounters = (pd.read_csv(small_run / f"{name}.csv") for name in ("scores", "encounters"))
    trips = json.loads((small_run / "run.json").read_text())["trips"]

    assert trips["planned"] == len(list(simulated.plans)) == sum(trips[fate] for fate in Fate)
    assert trips["arrived"] == sum(len(driver.trips()) for driver in simulated.study.drivers.values())
    listed = pd.crosstab(encounters["predictor"], encounters["outcome"], encounters["weight"], aggfunc="sum").fillna(0)
    for outcome in ("correct", "false", "too_late", "unwarnable"):
        assert listed.loc[scores["predictor"], outcome].tolist() == pytest.approx(scores[outcome].tolist())
    met = encounters.query("predictor == 'oracle'")["met_s"].count()
    assert (scores["correct"] + scores["too_late"] + scores["unwarnable"]).to_numpy() == pytest.approx(met)
    assert scores["in_time_share"].to_numpy() == pytest.approx(scores["correct"] / met)
    assert (scores["in_time_share_low"] < scores["in_time_share"]).all()
    assert set(read_results(small_run).scores_by_lead["lead_s"]) == {15, 60, 120}


def test_each_test_day_has_jams_of_its_own_that_pass_less_than_comes(small_run):
    jams = read_results(small_run).jams

    assert jams.groupby("run").size().tolist() == [3] * 7
    assert set(jams["road_class"]) >= {"primary", "secondary"}
    assert jams["passed_per_h"].sum() < 0.9 * jams["demand_per_h"].sum()
    assert (jams["longest_queue_m"] > 100).mean() > 0.7


@without_workers()
@with_blank_figures()
def test_placed_jams_are_scored_as_driven_and_a_small_run_gets_no_verdict(tmp_path):
    results = run(EXAMPLES / "bridge.toml", predictors=["markov", "main_road"], settings=FEW_DAYS, out=tmp_path)

    assert results.run["scoring"] == "as_driven"
    assert set(results.encounters["weight"]) == {1}
    assert results.scores[["errors_low", "in_time_share_high"]].isna().all(axis=None)
    assert not results.comparisons["real"].any()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "too small to say" in page
    assert "Raise drivers.count" in page


def test_the_oracle_is_always_correct(small_run):
    oracle = read_results(small_run).scores_by_lead.query("predictor == 'oracle'")
    assert oracle["correct"].min() > 0
    assert oracle[["false", "too_late"]].sum().sum() == 0


def test_a_sumo_configuration_drives_the_same_cars_again(small_run, tmp_path):
    moved = shutil.copytree(small_run / "sumo", tmp_path / "moved")
    worst = read_results(small_run).jams.nlargest(1, "delay_vehicle_h").iloc[0]
    command = [sumo_program("sumo"), "-c", f"{worst['run']}.sumocfg", "--tripinfo-output", "trips.xml"]
    subprocess.run(command, cwd=moved, check=True)

    again = pd.read_xml(moved / "trips.xml", parser="etree")
    assert again["id"].str.startswith("d0").sum() > 20
    lost_h = again.loc[again["id"].str.startswith(worst["jam"]), ["timeLoss", "departDelay"]].sum(axis=None) / 3600
    assert lost_h > 0.3 * worst["delay_vehicle_h"] > 3


@in_one_process()
def test_the_example_script_runs(monkeypatch, capsys):
    def shorter(scenario, settings, **others):
        return run(scenario, settings=settings | FEW_DAYS, **others)

    monkeypatch.setattr(queue_warning, "run", shorter)
    results = runpy.run_path(str(EXAMPLES / "compare.py"), run_name="__main__")["results"]
    assert results.run["failed_predictors"] == {}
    assert "last_ten" in capsys.readouterr().out


def test_a_mistake_ends_with_status_two_and_no_traceback(tmp_path):
    (tmp_path / "thesis.docx").write_text("mine")
    for arguments, cause in ((["--set", "drivers.cont=3"], "'count'"), (["--out", str(tmp_path)], "thesis.docx")):
        command = [sys.executable, "-m", "experiments.queue_warning", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, "Traceback" in done.stderr) == (2, False)
        assert cause in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.docx"]
