import json
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from experiments import export, queue_warning, replay
from experiments.jobs.simulation import simulate_trips
from experiments.output.results import read_results
from experiments.pipeline.conditions import gather_conditions
from experiments.pipeline.declared_jams import standing_jams
from experiments.pipeline.forecasting import DriverForecasts, Forecasts, fit_driver
from experiments.pipeline.predictor_scores import score_predictor
from experiments.pipeline.scoring_context import prepare_context
from experiments.pipeline.timings import Timings
from experiments.queue_warning import run
from experiments.workers import Workers
from predictors.harness.registry import Spec
from predictors.matching import Matcher, matched_trip
from scenarios.network.sumo_programs import sumo_program
from scenarios.records import Fixes
from scenarios.runtime import cache
from scenarios.scenario_file import load_scenario
from scenarios.traces import read_traces
from sim.road import Fate
from tests.support import EXAMPLES, PLUGINS
from tests.support.shortcuts import in_one_process, with_blank_figures, without_workers

FEW_DAYS = {"drivers.count": 30, "days.history": 2, "days.test": 3}


@pytest.fixture(scope="module")
@without_workers()
def simulated(small_run, small_settings):
    with Workers(1) as workers:
        return simulate_trips(load_scenario(settings=small_settings), workers, Timings())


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


@pytest.mark.parametrize("name", ["markov", "hmm", "aco", "rf_blstm", "main_road"])
def test_answers_do_not_change_when_the_future_of_the_trace_does(simulated, name):
    study = simulated.study
    driver = study.drivers[study.tested[0]]
    history, tests = driver.split()
    trip = max(tests, key=lambda test: len(test.trip.edges)).trip
    half = len(trip.fixes) // 2
    turned_back = Fixes(
        trip.fixes.time_s, np.concatenate([trip.fixes.xy_m[:half], trip.fixes.xy_m[: len(trip.fixes) - half][::-1]])
    )

    def answers(fixes):
        match = Matcher(study.city.roads, 6).match(fixes)
        predictor = fit_driver(study, Spec.parse(name), driver, [past.trip for past in history])
        log = predictor.forecast_trip(matched_trip(driver.name, "trip", trip.departure, fixes, match), match)
        said = [[(path.tolist(), weight) for path, weight in log.paths(call)] for call in range(len(log.time_s))]
        early = np.count_nonzero(log.time_s < fixes.time_s[half])
        return said[:early], said[early:]

    (early, late), (other_early, other_late) = answers(trip.fixes), answers(turned_back)
    assert any(early)
    assert early == other_early
    assert late != other_late


@pytest.fixture(scope="module")
@without_workers()
def exported(small_run, small_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    export.run(folder, settings=small_settings, file_format="parquet")
    return folder


@without_workers()
def test_another_drivers_history_makes_a_personal_predictor_worse(simulated, small_settings):
    study, scenario = simulated.study, load_scenario(settings=small_settings)

    def errors(shift):
        key = cache.digest(study.key, "shifted", shift)
        forecasts = Forecasts(key, {name: cache.entry("forecasts", f"{key}-{name}") for name in study.tested})
        for name, other in zip(study.tested, np.roll(study.tested, shift), strict=True):
            history = [past.trip for past in study.drivers[other].split()[0]]
            predictor = fit_driver(study, Spec.parse("markov"), study.drivers[name], history)
            logs = [predictor.forecast_trip(test.trip, test.match) for test in study.drivers[name].split()[1]]
            cache.write_record(forecasts.folders[name], DriverForecasts(logs, 0, 0, 0, np.zeros(1), 0))
        total = score_predictor(context, forecasts, None, workers, "markov").findings.cells.query("lead_s == 60").sum()
        return (total["false"] + total["too_late"]) / (total["correct"] + total["too_late"])

    with Workers(1) as workers:
        context = prepare_context(study, gather_conditions(study, standing_jams), scenario.warning, workers)
        assert errors(0) < 0.85 * errors(1)


@in_one_process()
def test_hiding_the_far_part_of_a_forecast_gains_next_to_nothing(exported):
    hiding = [f"{PLUGINS}:Nearsighted(sight_s={sight_s})" for sight_s in (9999, 60, 90, 150)]
    whole, *hidden = replay.run(exported, "demo", predictors=hiding).scores["errors_per_jam_met"]
    assert min(hidden) > whole - 0.02


@pytest.mark.parametrize("file_format", ["csv", "gpx"])
@without_workers()
def test_every_export_reads_back_as_the_same_trips(simulated, small_settings, exported, tmp_path, file_format):
    export.run(tmp_path, settings=small_settings, file_format=file_format)

    for one, other in zip(read_traces(tmp_path, "none"), read_traces(exported, "none"), strict=True):
        assert one.driver == other.driver
        assert np.array_equal([one.time_s, one.lon, one.lat], [other.time_s, other.lon, other.lat])


def test_the_export_holds_the_true_routes(simulated, exported):
    observed = simulated.study.drivers["d000"].trips()[0]
    rows = pd.read_parquet(exported / "traces.parquet").query("trip == @observed.trip.name")
    route = " ".join(rows["true_route"]).replace("edge:", "").split()
    assert route == simulated.city.roads.sumo_id[observed.truth[0].route].tolist()


@without_workers()
def test_a_replay_scores_listed_jams_and_rules_carry_over(exported, small_run):
    jams = [{"street": "Bridge Avenue", "direction": heading} for heading in ("north", "south")]
    settings = {"replay.jams": jams, "warning.carry_from": small_run, "replay.history_share": 0.5}

    results = replay.run(exported, "demo", predictors=["aco", "oracle"], settings=settings)

    assert set(results.encounters["jam"]) == {"j00", "j01"}
    assert results.scores["errors_per_jam_met"].iloc[1] == 0
    assert results.run["traces"]["connected_share"] > 0.97
    carried = read_results(small_run).rules.query("predictor == 'aco' and half == 'both'")
    used = results.rules.query("predictor == 'aco' and half == 'first'")
    assert (
        used[["horizon_s", "threshold"]].to_numpy().tolist() == carried[["horizon_s", "threshold"]].to_numpy().tolist()
    )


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
