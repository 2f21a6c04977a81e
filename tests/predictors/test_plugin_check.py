from pathlib import Path

import pytest
from typer.testing import CliRunner

from predictors.__main__ import app
from predictors.harness.checking.properties import check_predictor
from predictors.harness.registry import BUILT_IN, SEE_THE_TRUTH, Spec, SpecError
from tests.support import EXAMPLES, PLUGINS
from tests.support.shortcuts import in_one_process

QUICK = [name for name in BUILT_IN if "lstm" not in name and name not in SEE_THE_TRUTH]


def faults(name):
    return {finding.name: finding.fault for finding in check_predictor(Spec.parse(name).make) if finding.fault}


@pytest.mark.parametrize(
    "name", [*QUICK, f"{EXAMPLES}/same_again.py:SameAgain", f"{EXAMPLES}/usual_place.py:UsualPlace"]
)
@in_one_process()
def test_sound_predictors_pass(name):
    assert faults(name) == {}


@pytest.mark.parametrize(
    ("plugin", "broken", "cause"),
    [
        ("Overweight", "valid probabilities", "sum to 1.4"),
        ("NotANumber", "valid probabilities", "nan"),
        ("Jumps", "connected paths from the current edge", "jumps"),
        ("IgnoresGaps", "connected paths from the current edge", "gaps"),
        ("StartsElsewhere", "connected paths from the current edge", "not at now.edge"),
        ("NeedsHistory", "empty history", "past.trips[0]"),
        ("Unseeded", "repeatability", "past.seed"),
        ("Scribbles", "inputs left unchanged", "past trip"),
        ("KeepsTripInItself", "no state shared between trips", "start()"),
        ("ChangesFleet", "no state shared between drivers", "past.fleet"),
    ],
)
@in_one_process()
def test_each_fault_breaks_its_property_first(plugin, broken, cause):
    name, fault = next(iter(faults(f"{PLUGINS}:{plugin}").items()))
    assert name == broken
    assert cause in fault


def test_state_in_a_class_shows_between_two_new_processes():
    name, fault = next(iter(faults(f"{PLUGINS}:RemembersInClass").items()))
    assert name == "no state shared between drivers"
    assert "never in the class" in fault


def test_a_loop_is_stopped(monkeypatch):
    monkeypatch.setenv("QUEUECAST_CALL_LIMIT_S", "2")
    assert "forecast() took over 2 s" in faults(f"{PLUGINS}:Loops")["every call returns"]


def test_the_command_says_by_its_status_how_the_check_went():
    names = "main_road", f"{PLUGINS}:Jumps", "markof"
    passed, failed, unknown = (CliRunner().invoke(app, ["check", name]) for name in names)
    assert (passed.exit_code, failed.exit_code, unknown.exit_code) == (0, 1, 2)
    assert "Did you mean 'markov'" in unknown.output


def test_a_spec_has_a_label_a_target_and_settings():
    spec = Spec.parse("mine=some (old) dir/p.py:Mine(depth=3, fleet=true, mode=fast, file='a b.npz')")
    assert (spec.label, Path(spec.target).parent.name) == ("mine", "some (old) dir")
    assert dict(spec.settings) == {"depth": 3, "fleet": True, "mode": "fast", "file": "a b.npz"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aco(flet=true)", "Did you mean 'fleet'"),
        ("aco(evaporation=7)", "evaporation"),
        ("aco(3)", "key=value"),
        ("aco(fleet=__import__('os'))", "plain values"),
        (f"{PLUGINS}:Silnt", "Did you mean 'Silent'"),
        (f"{PLUGINS}:Path", "not a subclass"),
        ("missing.py:Mine", "no predictor file"),
    ],
)
def test_a_bad_spec_names_its_cause(name, message):
    with pytest.raises(SpecError, match=message):
        Spec.parse(name).make()


@pytest.mark.parametrize("name", ["same_again.py", "usual_place.py", "compare.py"])
def test_the_first_examples_stay_under_thirty_lines(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 30
