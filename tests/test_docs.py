import re
import tomllib
from pathlib import Path

import pytest

from predictors.checking.properties import check_predictor
from predictors.registry import Spec
from scenarios.jam_sites import placed_sites
from scenarios.scenario_file import load_scenario
from scenarios.settings import Scenario

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_scenario_key_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    keys = [key for section in Scenario().model_dump().values() if isinstance(section, dict) for key in section]
    assert [key for key in keys if not re.search(rf"[`.]{key}`", manual)] == []


def test_the_example_scenario_is_valid(tmp_path, roads):
    (text,) = blocks("scenarios.md", "toml")
    (tmp_path / "example.toml").write_text(text)
    scenario = load_scenario(tmp_path / "example.toml")
    assert len(placed_sites(roads, scenario.jams)) == len(tomllib.loads(text)["jams"]["placed"])


def test_the_example_predictor_is_sound(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("predictors.md", "python")[0])
    assert not any(finding.fault for finding in check_predictor(Spec.parse(f"{tmp_path}/mine.py:LastTime").make))
