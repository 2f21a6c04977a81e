import re
import runpy
import shlex
from importlib import import_module

import pytest
import typer

from experiments import queue_warning
from experiments.sweep.sweep_file import read_sweep
from predictors.harness.checking.properties import check_predictor
from predictors.harness.registry import Spec
from scenarios.scenario_file import load_scenario, parse_assignments
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import placed_sites
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
COMMANDS = re.findall(
    r"(?m)^(?: *|\w+\$ )python -m ((?:experiments|predictors|scenarios)\b.*)", MANUAL.replace("\\\n", "")
)


def saved(page, language, file, number=0):
    """One of a page's examples, as a file."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(blocks[number], "utf-8")
    return file


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_scenario_key_is_documented():
    keys = [key for section in Scenario().model_dump().values() if isinstance(section, dict) for key in section]
    assert [key for key in keys if not re.search(rf"[`.]{key}`", MANUAL)] == []


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_have_real_options_keys_and_predictors(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    name, *words = shlex.split(line, comments=True)
    module = import_module(name)
    command = typer.main.get_command((import_module(f"{name}.__main__") if hasattr(module, "__path__") else module).app)
    if hasattr(command, "commands"):
        command = command.commands[words.pop(0)]

    given = command.make_context(name, words).params

    load_scenario(settings=parse_assignments(text for text in given.get("assignments") or () if "..." not in text))
    predictors = given.get("predictor") or ()
    for text in [predictors] if isinstance(predictors, str) else predictors:
        if text not in ("...", "radius", "upstream", "oracle"):
            Spec.parse(text).make()


def test_the_example_scenario_is_valid(tmp_path, roads):
    scenario = load_scenario(saved("scenarios.md", "toml", tmp_path / "example.toml"))
    assert [roads.street[site.edge] for site in placed_sites(roads, scenario.jams)] == ["Bridge Avenue"]


def test_the_example_sweep_has_the_cells_that_the_page_says(tmp_path):
    assert len(read_sweep(saved("sweeps.md", "toml", tmp_path / "example.toml")).cells) == 18


@pytest.mark.parametrize(("number", "name"), list(enumerate(["LastTime", "UsualTurn"])))
def test_the_example_predictors_are_sound(tmp_path, number, name):
    file = saved("predictors.md", "python", tmp_path / "mine.py", number)
    assert not any(finding.fault for finding in check_predictor(Spec.parse(f"{file}:{name}").make))


def test_the_example_of_a_run_from_python_prints_scores(tmp_path, small_run, small_settings, monkeypatch, capsys):
    def smaller(scenario, settings, run=queue_warning.run, **others):
        return run(scenario, settings=small_settings | settings, workers=1, **others)

    monkeypatch.setattr(queue_warning, "run", smaller)
    runpy.run_path(str(saved("predictors.md", "python", tmp_path / "script.py", -1)), run_name="__main__")
    assert "main_road" in capsys.readouterr().out


def test_the_example_reader_reads_the_example_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved("traces.md", "csv", tmp_path / "ved/weekly/example.csv")
    runpy.run_path(str(saved("traces.md", "python", tmp_path / "script.py")))
    assert "ann ann/1 1711369800.0 -83.74321 42.28123" in capsys.readouterr().out


def test_the_example_page_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(saved("output.md", "python", tmp_path / "script.py")), run_name="__main__")
    assert "Delay per trip." in (tmp_path / "report.html").read_text("utf-8")
