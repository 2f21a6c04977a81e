"""What `scenarios check` foresees, and what a run then says."""

import json

import pandas as pd
import pytest

from experiments.checking.findings import check_scenario
from experiments.jobs.request import Request
from experiments.jobs.simulation import simulate
from experiments.output.results import read_results
from experiments.workers import InProcess
from scenarios.errors import InputError
from scenarios.scenario_file import load_scenario
from tests.support.shortcuts import with_blank_figures

BRIDGE = {"lon": -29.9812, "lat": 0.0176, "direction": "north"}
ANN = {"name": "ann", "home": {"lon": -29.9812, "lat": 0.0153}, "work": {"street": "Street 12"}, "via": BRIDGE}
SETTINGS = {
    "drivers.count": 0,
    "drivers.named": [ANN],
    "days.history": 0,
    "days.test": 1,
    "jams.placed": [
        BRIDGE | {"start": "03:00", "kind": "slowdown", "severity": 0.3},
        BRIDGE | {"start": "12:00", "duration_s": 420},
        BRIDGE | {"start": "07:58", "duration_s": 600},
    ],
}


def test_check_says_which_jams_queue_and_who_passes(tmp_path):
    findings = "\n".join(check_scenario(load_scenario(settings=SETTINGS), tmp_path / "picture.png"))

    night, noon, morning = findings.split(", stands from ")[1:]
    assert "it makes no queue: the demand is only" in night
    assert "it queues, up to" in noon
    assert "as_driven scores: 0 drivers on 0 trips" in noon
    assert "every_trip scores: 1 driver on 1 trip" in noon
    assert "as_driven scores: 1 driver on 1 trip" in morning
    assert "ann leaves 'Bridge Avenue' for 'Street 12' at 08:00: 1 commute, 100% by a route of" in findings
    assert "heaviest on 'Ring Road'" in findings


def test_the_run_writes_its_jams_and_names_each_ones_cause(tmp_path):
    with pytest.raises(InputError, match=r"(?s)nothing to score.*no queue.*no test trip came.*too suddenly"):
        simulate(Request(predictors=["oracle"], settings=SETTINGS), InProcess(), tmp_path)

    assert pd.read_csv(tmp_path / "jams.csv")["cause"].tolist() == ["no_queue", "nobody_passed", "unwarnable"]
    assert len(json.loads((tmp_path / "run.json").read_text())["nothing_to_score"]) == 3
    assert "made no queue" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figures/queues-1.png").exists()
    assert (tmp_path / "sumo/test-weekday0.sumocfg").exists()
    with pytest.raises(InputError, match="had nothing to score"):
        read_results(tmp_path)


@with_blank_figures()
def test_a_run_without_jams_says_so(tmp_path):
    settings = SETTINGS | {"jams.placed": [], "jams.per_day": 0}
    with pytest.raises(InputError, match="The scenario has no jams"):
        simulate(Request(predictors=["oracle"], settings=settings), InProcess(), tmp_path)
    assert (tmp_path / "report.html").exists()
