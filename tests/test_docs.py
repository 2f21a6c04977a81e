import re
import runpy
import shlex
import shutil
from importlib import import_module

import pytest
import typer

from experiments import queue_warning
from experiments.sweep.sweep_file import read_sweep
from predictors.harness.checking.properties import check_predictor
from predictors.harness.registry import Spec
from scenarios.key_reference import key_reference
from scenarios.scenario_file import load_scenario, parse_assignments
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import placed_sites
from tests.support import EXAMPLES, ROOT
from tests.support.shortcuts import in_one_process, without_workers

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
COMMANDS = re.findall(
    r"(?m)^(?: *|\w+\$ )python -m ((?:experiments|predictors|scenarios)\b.*)", MANUAL.replace("\\\n", "")
)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def saved(page, language, file, number=0):
    """One of a page's examples, as a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(examples(page, language)[number], "utf-8")
    return file


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """The files that the manual's commands name: the examples, and those that the tutorial has its reader save."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(EXAMPLES, folder / "examples")
    (folder / "town.toml").write_text("\n".join(examples("tutorial.md", "toml")), "utf-8")
    saved("tutorial.md", "python", folder / "usual_way.py")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_page_of_scenario_keys_is_up_to_date():
    page = (ROOT / "docs/scenario-keys.md").read_text("utf-8")
    assert page == key_reference() + "\n", "Run: python -m scenarios keys > docs/scenario-keys.md"


def test_every_scenario_key_is_described():
    schema, page = Scenario.model_json_schema(), key_reference()
    for table in schema["$defs"].values():
        for key in table.get("properties", ()):
            assert re.search(rf"(?m)^\| `{key}` \|.*\. \|$", page), key


def test_the_paths_that_contributors_are_sent_to_exist():
    text = "".join((ROOT / page).read_text("utf-8") for page in ("CONTRIBUTING.md", "docs/architecture.md"))
    paths = set(re.findall(r"`(\w+/[\w/.]*)`", text)) - {"maps/", "ved/"}
    assert len(paths) > 20
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "experiments"))] == []


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_have_real_options_keys_and_predictors(line, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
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


def test_the_tutorials_scenario_is_the_one_that_its_words_describe(readers_folder):
    scenario = load_scenario(readers_folder / "town.toml")
    assert (scenario.drivers.count, scenario.jams.per_day * scenario.days.test) == (80, 30)
    assert (scenario.gnss.receiver.sigma_m, scenario.gnss.receiver.interval_s) == (20, 5)


def test_the_example_named_driver_is_valid(tmp_path):
    file = saved("scenarios.md", "toml", tmp_path / "example.toml", 1)
    assert [driver.name for driver in load_scenario(file, settings={"map.place": "Lund"}).drivers.named] == ["ann"]


def test_the_example_sweep_has_the_cells_that_the_page_says(tmp_path):
    assert len(read_sweep(saved("sweeps.md", "toml", tmp_path / "example.toml")).cells) == 18


@pytest.mark.parametrize(
    ("page", "number", "name"),
    [("tutorial.md", 0, "UsualWay"), ("predictors.md", 0, "LastTime"), ("predictors.md", 1, "UsualTurn")],
)
@in_one_process()
def test_the_example_predictors_are_sound(tmp_path, page, number, name):
    file = saved(page, "python", tmp_path / "mine.py", number)
    assert not any(finding.fault for finding in check_predictor(Spec.parse(f"{file}:{name}").make))


@without_workers()
def test_the_example_of_a_run_from_python_prints_scores(tmp_path, small_settings, monkeypatch, capsys):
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
    runpy.run_path(str(saved("report.md", "python", tmp_path / "script.py")), run_name="__main__")
    assert "Delay per trip." in (tmp_path / "report.html").read_text("utf-8")
