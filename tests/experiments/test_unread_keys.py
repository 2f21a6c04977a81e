import logging

import pytest
from typer.testing import CliRunner

from experiments import export, queue_warning, replay
from experiments.jobs.request import Request
from experiments.validate.__main__ import app as validate
from scenarios.errors import InputError
from scenarios.scenario_file import keys_in
from scenarios.settings.readers import Reader
from scenarios.settings.scenario import Scenario

PLACED = {"jams.placed": [{"street": "Bridge Avenue"}]}


@pytest.mark.parametrize(
    ("reader", "settings", "message"),
    [
        (Reader.REPLAY, {"gnss.profile": "canyon"}, "gnss.profile has no effect on a replay"),
        (Reader.REPLAY, {"Days": {"Test": 3}}, "days.test has no effect on a replay"),
        (Reader.REPLAY, {"warning.threshold": 0.5, "warning.carry_from": "old"}, "threshold .* fixes the rules"),
        (Reader.SIMULATION, {"warning": {"carry_from": "old", "false_per_100km": 1}}, "fixes the rules"),
        (Reader.SIMULATION, {"closed_loop.compliance": 1}, "Add --closed-loop"),
        (Reader.CLOSED_LOOP, {"replay.least_trips": 5}, "no effect on a simulation"),
        (Reader.SIMULATION, PLACED | {"jams.duration_s": 600}, "no jams are drawn"),
        (Reader.SIMULATION, PLACED | {"jams.severity": 0.5}, "no jams are drawn"),
        (Reader.SIMULATION, {"map.network": "a.net.xml", "map.driving_side": "left"}, "used as it is"),
        (Reader.EXPORT, {"feed.delay_s": 5}, "no effect on an export"),
        (Reader.VALIDATION, {"days.test": 5}, "no effect on validate drivers"),
    ],
)
def test_a_key_that_is_set_and_not_read_is_refused(reader, settings, message):
    with pytest.raises(InputError, match=message):
        Request(settings=settings).load(reader)


def test_keys_that_are_read_pass():
    settings = {"closed_loop.compliance": 1, "jams.severity": 0.5, "warning.threshold": None, "warning.carry_from": "a"}
    placed = {"jams.placed": [{"street": "Bridge Avenue", "kind": "slowdown"}]}
    assert Request(settings=settings | placed).load(Reader.CLOSED_LOOP).jams.severity == 0.5


def test_some_job_reads_every_key():
    keys = keys_in(dict.fromkeys(Scenario.model_fields, 0))
    assert [key for key in keys if not any(reader.reads(key) for reader in Reader)] == []


def test_each_command_refuses_before_any_work(tmp_path):
    with pytest.raises(InputError, match="open loop"):
        queue_warning.run(settings={"closed_loop.compliance": 1})
    with pytest.raises(InputError, match="on a replay"):
        replay.run(tmp_path, "demo", settings={"gnss.profile": "canyon"})
    with pytest.raises(InputError, match="on an export"):
        export.run(tmp_path / "out", settings={"warning.lead_s": 30})
    done = CliRunner().invoke(validate, ["drivers", str(tmp_path), "--set=days.test=3", f"--out={tmp_path}/out"])
    assert "on validate drivers" in str(done.exception)


def test_one_file_serves_an_export_and_a_replay(tmp_path, caplog):
    (file := tmp_path / "town.toml").write_text("extends = 'demo'\ngnss.profile = 'canyon'\nreplay.least_trips = 5")
    with caplog.at_level(logging.INFO):
        assert Request(file).load(Reader.EXPORT) == Request(file).load(Reader.REPLAY)
    assert caplog.messages == ["Not read by an export: replay.least_trips", "Not read by a replay: gnss.profile"]


def test_a_files_threshold_and_carried_rules_are_refused_together(tmp_path):
    (file := tmp_path / "town.toml").write_text("extends = 'demo'\n[warning]\nthreshold = 0.5")
    with pytest.raises(InputError, match=r"town\.toml, line 3: warning\.threshold .* fixes the rules"):
        Request(file, settings={"warning.carry_from": "old"}).load(Reader.SIMULATION)


@pytest.mark.parametrize(
    "asked", [Request(osm="a.osm", settings={"map.place": "Lund"}), Request(seed=1, settings={"seed": 2})]
)
def test_an_option_and_a_key_that_replace_each_other_are_refused(asked):
    with pytest.raises(InputError, match="Keep one"):
        asked.load()
