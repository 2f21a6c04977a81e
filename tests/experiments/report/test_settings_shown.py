from experiments.report.repeat_section import setting_rows
from scenarios.scenario_file import load_scenario
from tests.support import ROOT


def settings_shown(town, source=None, settings=None, **run):
    scenario = load_scenario(source, settings=settings or {})
    rows = setting_rows({"command": "", "settings": scenario.model_dump(mode="json")} | run, town)
    return {key: value if isinstance(value, str) else value.text for key, value in rows}


def test_settings_are_those_that_were_read_with_the_values_that_they_took(town):
    shown = settings_shown(town, settings={"gnss.profile": "canyon", "gnss.outage_s": 7})
    assert (shown["gnss.sigma_m"], shown["gnss.outage_s"], shown["jams.scoring"]) == ("20", "7", "every_trip")
    assert not [key for key in shown if key.startswith(("replay.", "closed_loop."))]
    assert not {"{}", "[]", "null", ""} & set(shown.values())
    assert "closed_loop.compliance" in settings_shown(town, command="python -m x --closed-loop")

    shown = settings_shown(town, settings={"replay.cleaning": {"gap_s": 60}}, traces={})
    assert (shown["replay.cleaning.gap_s"], shown["replay.cleaning.jump_m"]) == ("60", "2000")
    assert not [key for key in shown if key.startswith(("gnss.", "days.", "drivers."))]


def test_a_list_of_tables_is_shown_key_by_key(town):
    shown = settings_shown(town, ROOT / "examples/bridge.toml")
    assert "jams.placed[0].kind" in shown
    assert not [value for value in shown.values() if "{" in value]
