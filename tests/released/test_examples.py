import runpy

import pytest

from experiments import queue_warning
from experiments.jobs.request import Request
from experiments.sweep.sweep_file import read_sweep
from predictors.harness.checking.properties import check_predictor
from predictors.harness.registry import Spec
from scenarios.settings.readers import Reader
from scenarios.sites.jam_sites import placed_sites
from tests.released import RELEASE
from tests.support.shortcuts import in_one_process

OF_THE_MANUAL = ["manual/last_time.py:LastTime", "manual/usual_turn.py:UsualTurn"]
OF_THE_EXAMPLES = ["examples/same_again.py:SameAgain", "examples/usual_place.py:UsualPlace"]


@pytest.mark.parametrize(("file", "jams"), [("examples/bridge.toml", 2), ("manual/scenario.toml", 1)])
def test_a_scenario_loads_with_its_jams_on_the_bridge(roads, file, jams):
    scenario = Request(RELEASE / file).load(Reader.SIMULATION)
    assert [roads.street[site.edge] for site in placed_sites(roads, scenario.jams)] == ["Bridge Avenue"] * jams


@pytest.mark.parametrize(
    ("file", "cells"),
    [
        ("examples/sweeps/days_of_history.toml", 3),
        ("examples/sweeps/equipped_share.toml", 3),
        ("examples/sweeps/gnss_quality.toml", 3),
        ("examples/sweeps/jam_severity.toml", 3),
        ("manual/sweep.toml", 18),
    ],
)
def test_a_sweep_has_its_cells(file, cells):
    assert len(read_sweep(RELEASE / file).cells) == cells


@pytest.mark.parametrize("name", OF_THE_MANUAL + OF_THE_EXAMPLES)
@in_one_process()
def test_a_plug_in_passes_the_check(name):
    assert [finding for finding in check_predictor(Spec.parse(f"{RELEASE}/{name}").make) if finding.fault] == []


@in_one_process()
def test_the_script_scores_every_plug_in_on_the_example_scenario(monkeypatch, capsys):
    def shorter(scenario, predictors, settings, run=queue_warning.run):
        predictors += [f"{RELEASE}/{name}" for name in OF_THE_MANUAL]
        return run(
            scenario,
            predictors=predictors,
            settings=settings | {"drivers.count": 30, "days.history": 3, "days.test": 2},
        )

    monkeypatch.setattr(queue_warning, "run", shorter)

    results = runpy.run_path(str(RELEASE / "examples/compare.py"), run_name="__main__")["results"]

    assert results.run["failed_predictors"] == {}
    assert results.scores["predictor"].tolist() == [
        "markov",
        "UsualPlace",
        "last_time",
        "last_ten",
        "LastTime",
        "UsualTurn",
    ]
    assert results.scores["correct"].min() > 0
    assert "last_ten" in capsys.readouterr().out
