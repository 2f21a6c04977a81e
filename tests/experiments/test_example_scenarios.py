"""The example scenarios, with a short history and a predictor that needs none."""

import shutil
import subprocess

import pandas as pd
import pytest

from experiments.jobs.request import Request
from experiments.jobs.simulation import simulate
from experiments.output.results import read_results
from experiments.workers import InProcess
from scenarios.network.sumo_programs import sumo_program
from tests.support import EXAMPLES
from tests.support.report_data import in_trip_viewer
from tests.support.shortcuts import with_blank_figures


def run(name, out=None, predictors=("main_road",), **settings):
    return simulate(Request(EXAMPLES / f"{name}.toml", None, predictors, settings), InProcess(), out)


def meetings(results):
    return results.encounters.dropna(subset="met_s")


def test_one_lane():
    results = run("one_lane", **{"days.history": 0})

    assert results.jams[["kind", "lanes_shut"]].to_numpy().tolist() == [["lane_closure", 1]] * 2
    assert (results.jams["passed_per_h"].between(1000, 0.9 * results.jams["demand_per_h"])).all()
    assert len(meetings(results)) > 30


def test_a_crash_on_one_day_is_scored_against_the_trips_of_all_days():
    results = run("crash", **{"days.start": "2025-04-14", "days.history": 0})

    assert results.jams[["date", "passed_per_h"]].to_numpy().tolist() == [["2025-04-15", 0]]
    assert len(meetings(results)) > 30
    assert set(pd.to_datetime(meetings(results)["met_s"], unit="s").dt.day) == {14, 15, 16, 17, 18}


def test_roadworks_are_met_on_their_three_days_alone():
    results = run("roadworks", **{"days.start": "2025-04-14", "days.history": 0})

    assert results.jams["date"].tolist() == ["2025-04-15", "2025-04-16", "2025-04-17"]
    assert set(pd.to_datetime(meetings(results)["met_s"], unit="s").dt.day) == {15, 16, 17}


def test_a_named_driver_is_tested_beside_drawn_ones():
    results = run("named_driver", **{"days.history": 0, "days.test": 2, "jams.per_day": 3, "jams.duration_s": 720})

    assert {"shopkeeper"} < set(results.encounters["driver"])


@with_blank_figures()
def test_the_commuter_is_warned_only_on_her_way_through_the_jam_and_every_trip_can_be_viewed(tmp_path):
    results = run("commuter", tmp_path, ("markov", "radius"), **{"days.history": 7, "days.test": 5})

    scores = results.scores.set_index("predictor")
    assert 0 < len(meetings(results).query("predictor == 'markov'")) < 5
    assert scores.loc["markov", "correct"] > 0
    assert scores.loc["radius", "false"] > 0
    trips = {f"commuter-{day}-{leg}" for day in range(7, 12) for leg in (0, 1)}
    assert set(in_trip_viewer(tmp_path)["trip"]) >= trips > set(results.encounters["trip"])


@pytest.mark.parametrize("name", ["counts", "matrix"])
def test_counts_and_a_matrix_are_met(name):
    results = run(name, **{"days.history": 0, "days.test": 1, "jams.per_day": 3})

    assert len(results.flows) == 8
    assert results.flows["geh"].max() < 2
    assert len(meetings(results))


@with_blank_figures()
def test_a_sumo_scenario_is_scored_and_its_jams_can_be_watched_elsewhere(tmp_path):
    run("district", tmp_path / "out", **{"days.history": 0, "jams.per_day": 3})

    results = read_results(tmp_path / "out")
    assert len(meetings(results)) > 30
    assert 7 * 3600 < results.jams["start_s"].min() < results.jams["end_s"].max() <= 8 * 3600
    worst = results.jams.nlargest(1, "delay_vehicle_h").iloc[0]
    moved = shutil.move(tmp_path / "out/sumo", tmp_path / "moved")
    command = [sumo_program("sumo"), "-c", f"{worst['jam']}.sumocfg", "--tripinfo-output", "trips.xml"]
    subprocess.run(command, cwd=moved, check=True)
    again = pd.read_xml(moved / "trips.xml", parser="etree")
    assert set(again["vType"]) == {"car", "van", "bus"}
    assert again["duration"].max() > 600
