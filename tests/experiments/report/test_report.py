import re
from functools import partial
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from experiments.output.results import read_results
from experiments.queue_warning import run
from experiments.report import score_charts
from experiments.report.figures import Chart, looks, short_labels
from experiments.report.forecast_sections import forecasts_section, warnings_section
from experiments.report.packing import backdrop
from experiments.report.page import Page, Section, Table, with_interval, write_page
from experiments.report.queue_diagrams import diagrams
from experiments.report.repeat_section import setting_rows
from experiments.report.score_sections import differences_section, leads_section, scores_section
from experiments.report.trip_viewer.sample import MOST_DRIVERS, MOST_SCENES, draw_sample
from experiments.report.trip_viewer.scenes import Scene
from experiments.report.trip_viewer.section import fit_page
from experiments.scoring.jams import Day, TimedJams
from experiments.scoring.outcomes import OUTCOMES
from experiments.workers import Workers
from predictors.warning import Stretches
from scenarios.scenario_file import load_scenario
from tests.support import ROOT
from tests.support.report_data import data_in, replayed, unpacked


@pytest.fixture(scope="module")
def results(small_run):
    return read_results(small_run)


def test_every_figure_is_saved_in_both_formats(small_run):
    names = [
        "accuracy",
        "breakdown",
        "calibration",
        "city",
        "differences",
        "leads",
        "queues-1",
        "scores",
        "tradeoff",
        "turns",
    ]
    assert sorted(file.stem for file in small_run.glob("figures/*.svg")) == names
    for name in names:
        assert (small_run / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert ET.parse(small_run / f"figures/{name}.svg").getroot().tag.endswith("svg")


def test_the_replay_shows_the_encounters_that_were_scored(small_run, results):
    shown = replayed(small_run).query("code >= 0")
    held = results.encounters.merge(shown[["trip", "jam"]].drop_duplicates())
    both = shown.merge(held, how="outer", on=["predictor", "trip", "jam"])
    assert len(both) == len(shown) == len(held) > 400
    assert [OUTCOMES[code] for code in both["code"]] == list(both["outcome"])
    np.testing.assert_array_equal(both["met"] - both["warned"], both["ahead_s"])


def test_the_replayed_chance_crosses_the_threshold_at_the_warning(small_run):
    warned = replayed(small_run).dropna(subset="warned").query("predictor != 'radius'")
    assert len(warned) > 20
    assert [np.cumsum(row.exceeded)[round(100 * row.threshold)] for row in warned.itertuples()] == list(
        warned["warned"]
    )


def test_a_cleared_queue_is_replayed_though_nobody_warned_of_it(small_settings, small_run, tmp_path):
    results = run(predictors=["radius(radius_m=1)"], settings=small_settings, workers=1, out=tmp_path)
    shown = replayed(tmp_path)
    cleared = shown[shown["code"] == OUTCOMES.index("cleared")]
    assert len(cleared) == (results.encounters["outcome"] == "cleared").sum()
    assert cleared["warned"].isna().any()


def test_a_sample_keeps_rare_outcomes_and_ignores_the_order_of_rows():
    def encounters(count, outcome, first_jam):
        number = np.arange(count)
        drivers = [f"d{n % 100}" for n in number]
        return pd.DataFrame({"driver": drivers, "piece": number, "jam": first_jam + number, "outcome": outcome})

    tables = {"noisy": encounters(20_000, 1, 0), "quiet": encounters(100, 2, 50_000)}
    sample, pairs = draw_sample(tables, seed=0, most_met=0)
    assert (len(sample), pairs, sample["driver"].nunique()) == (MOST_SCENES, 20_100, MOST_DRIVERS)
    assert (sample["jam"] >= 50_000).sum() == MOST_DRIVERS
    assert (sample["jam"].head(20) >= 50_000).sum() == 10
    again, _ = draw_sample({name: table[::-1] for name, table in reversed(tables.items())}, seed=0, most_met=0)
    assert again.to_numpy().tolist() == sample.to_numpy().tolist()


def test_a_sample_begins_with_meetings_of_the_most_met_jam():
    number = np.arange(20_000)
    table = pd.DataFrame({"driver": (number % 1000).astype(str), "piece": number, "jam": number, "outcome": 1})
    table.loc[[5, 600, 7777], ["jam", "outcome"]] = 3, 0
    sample, _ = draw_sample({"one": table}, seed=0, most_met=3)
    assert sorted(sample["piece"].head(3)) == [5, 600, 7777]
    assert sample["driver"].nunique() == MOST_DRIVERS


def test_the_maps_jams_add_up_to_the_scores(small_run, results):
    data = unpacked(data_in(small_run, "jams-data"))
    scores = results.scores.set_index("predictor").loc[data["predictors"], ["correct", "false", "too_late"]]
    np.testing.assert_allclose(np.sum([jam["outcomes"] for jam in data["jams"]], axis=0), scores, atol=0.01)
    assert {jam["name"]: jam["meetings"] for jam in data["jams"]} == dict(results.jams[["jam", "meetings"]].to_numpy())


def test_a_vast_map_loses_its_smallest_roads_first(roads):
    assert len(backdrop(roads)) == len(roads)
    kept = np.isin(np.arange(len(roads)), backdrop(roads, most_points=len(roads.shape_xy_m) - 1))
    assert roads.road_class[kept].max() < roads.road_class[~kept].min() == roads.road_class.max()


def test_scenes_are_dropped_from_the_end_until_the_page_fits(roads):
    scenes = [Scene({"number": number}, "x" * 1000, np.array([number], np.int32)) for number in range(100)]
    kept, packed = fit_page(scenes, roads, np.array([0, 1]), most_bytes=20_000)
    assert 18_000 < 1000 * len(kept) + len(packed) <= 20_000
    assert [scene.entry["number"] for scene in kept] == [*range(len(kept))]
    assert np.cumsum(unpacked(packed)["edge"]).tolist() == [*range(2, len(kept))]


def test_a_diagram_measures_a_queue_back_across_a_junction(roads):
    before, edge = int(roads.turn_from[0]), int(roads.turn_edge[0])
    long_m = roads.length_m[before]
    truth = [(0, edge, 20, 100, 0, 60), (0, edge, 0, 70, 60, 120), (0, before, long_m - 50, long_m, 60, 120)]
    feed = [(0, edge, 20, 100, 40, 100)]
    day = Day(0, Stretches.of_rows(np.array(feed, float)), Stretches.of_rows(np.array(truth, float)))
    x_m, y_m = roads.position(edge, 100)
    table = pd.DataFrame(
        [{"jam": "j", "street": "", "x_m": x_m, "y_m": y_m, "start_s": 0, "end_s": 60, "dissolved_s": 119}]
    )
    (made,) = diagrams(roads, TimedJams(["j"], np.array([edge], np.int32), np.ones(1), np.zeros(1), [day]), table)
    np.testing.assert_allclose(
        np.array([made.head_m, made.tail_m, made.reported_tail_m])[:, [10, 55]],
        [[0, 30], [80, 150], [np.nan, 80]],
        atol=1e-6,
    )


def test_no_mark_falls_outside_its_axes(results):
    for section in (scores_section, differences_section, leads_section, warnings_section, forecasts_section):
        for chart in (block for block in section(results).blocks if isinstance(block, Chart)):
            chart.draw(figure := Figure())
            for line in (line for axes in figure.axes for line in axes.lines):
                points = line.get_xydata()[np.isfinite(line.get_xydata()).all(axis=1)]
                low, high = np.sort([line.axes.get_xlim(), line.axes.get_ylim()]).T
                inside = (low - 1e-9 <= points) & (points <= high + 1e-9)
                assert line.get_marker() in ("", "None") or inside.all(), chart.name


def test_fifteen_predictors_all_look_different():
    series = looks([*map(str, range(12)), "radius", "main_road", "oracle"])
    assert len({(look["color"], look["marker"]) for look in series.values()}) == 15


def test_long_names_keep_the_part_in_which_they_differ():
    names = [f"habit(fleet=true, radius_m={metres}, refit_days=7, doubt=false)" for metres in (100, 200)]
    assert short_labels([*names, "markov"]) == [
        "habit(fl…e, radius_m=100, ref…",
        "habit(fl…e, radius_m=200, ref…",
        "markov",
    ]


@given(st.lists(st.text("ab…", max_size=30), unique=True))
def test_different_names_never_look_the_same(middles):
    assert len(set(short_labels(f"{'a' * 20}{middle}{'b' * 20}" for middle in middles))) == len(middles)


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


def test_a_page_keeps_names_as_text_and_shows_missing_figures_as_dashes(results, tmp_path):
    name = r"<b>$\长安街$ Мира</b>"
    scores = results.scores.head(1).assign(
        predictor=name, errors_per_jam_met=np.nan, errors_low=np.nan, errors_high=np.nan
    )
    blocks = [
        name,
        Table([name, "x"], [[name, with_interval(*[np.nan] * 3)]]),
        Chart("own", partial(score_charts.draw_scores, scores), name),
    ]
    with Workers(1) as workers:
        write_page(Page(name, name, name, [Section(name, blocks), Section("Left out", [])]), tmp_path, workers)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert r"&lt;b&gt;$\长安街$ Мира&lt;/b&gt;" in page
    assert re.search(r"<td>\s*\N{EN DASH}\s*</td>", page)
    assert "Left out" not in page
    assert name in ET.parse(tmp_path / "figures/own.svg").getroot().itertext()
