import re
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from experiments.output.results import read_results
from experiments.queue_warning import run
from experiments.report import score_charts
from experiments.report.figures import Chart, looks
from experiments.report.jam_section import diagrams
from experiments.report.page import Page, Section, Table, with_interval, write_page
from experiments.report.replay.sample import MOST_DRIVERS, MOST_SCENES, draw_sample
from experiments.report.replay.scenes import Scene
from experiments.report.replay.section import fit_page
from experiments.report.score_sections import differences_section, forecasts_section, scores_section, warnings_section
from experiments.report.verdict import verdict
from experiments.scoring.jams import Day, TimedJams
from experiments.scoring.outcomes import OUTCOMES
from experiments.workers import Workers
from predictors.warning import Stretches
from tests.report_data import replayed, unpacked


@pytest.fixture(scope="module")
def results(small_run):
    return read_results(small_run)


def scored(results, errors, real=()):
    """Results in which the predictors have these errors, and the named ones differ really from all others."""
    scores = pd.DataFrame({"predictor": list(errors), "errors_per_jam_met": list(errors.values())})
    scores = scores.assign(
        errors_low=lambda s: s.errors_per_jam_met - 0.1, errors_high=lambda s: s.errors_per_jam_met + 0.1
    )
    pairs = pd.DataFrame(
        [(60, a, b, errors[a] - errors[b], a in real or b in real) for a in errors for b in errors if a != b],
        columns=["lead_s", "predictor", "against", "difference", "real"],
    ).astype({"real": bool})
    targets = {name: {"target": "oracle" if name == "truth" else name} for name in errors}
    return replace(results, scores=scores, comparisons=pairs, run=results.run | {"predictors": targets})


@pytest.mark.parametrize(
    ("errors", "real", "sentence"),
    [
        (
            {"c": 3, "truth": 0, "b": 0.5, "a": 0.4, "d": 2},
            ("c", "d", "truth"),
            "a made the fewest errors, 0.40 per jam met (95% interval 0.30 to 0.50). "
            "Its advantage over d and c is real; that over b may be noise.",
        ),
        (
            {"a": 0.4, "b": 0.4, "c": 0.6},
            (),
            "a and b made the fewest errors, 0.40 per jam met (95% interval 0.30 to 0.50 for a). "
            "The advantage of a over c may be noise.",
        ),
        (
            {"a": 0.95},
            (),
            "a made 0.95 errors per jam met (95% interval 0.85 to 1.05). "
            "The run does not show that this beats never warning, which scores 1.",
        ),
        (
            {"a": 2, "truth": 0},
            ("a",),
            "a made 2.00 errors per jam met (95% interval 1.90 to 2.10). "
            "That is no better than never warning, which scores 1.",
        ),
        ({"truth": 0}, (), "Only the oracle was scored. It knows each true route, so it makes no errors."),
    ],
)
def test_the_verdict_claims_what_the_paired_differences_show(results, errors, real, sentence):
    assert verdict(scored(results, errors, real)) == sentence


def test_every_figure_is_saved_in_both_formats(small_run):
    names = ["accuracy", "breakdown", "calibration", "city", "differences", "leads", "queues-1", "scores", "tradeoff"]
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
    sample, pairs = draw_sample(tables, seed=0)
    assert (len(sample), pairs, sample["driver"].nunique()) == (MOST_SCENES, 20_100, MOST_DRIVERS)
    assert (sample["jam"] >= 50_000).sum() == MOST_DRIVERS
    assert (sample["jam"].head(20) >= 50_000).sum() == 10
    again, _ = draw_sample({name: table[::-1] for name, table in reversed(tables.items())}, seed=0)
    assert again.to_numpy().tolist() == sample.to_numpy().tolist()


def test_scenes_are_dropped_from_the_end_until_the_page_fits(roads):
    scenes = [Scene({"number": number}, "x" * 1000, np.array([number], np.int32)) for number in range(100)]
    kept, packed = fit_page(scenes, roads, most_bytes=20_000)
    assert 18_000 < 1000 * len(kept) + len(packed) <= 20_000
    assert (
        np.cumsum(unpacked(packed)["edge"]).tolist() == [scene.entry["number"] for scene in kept] == [*range(len(kept))]
    )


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
    for section in (scores_section, differences_section, warnings_section, forecasts_section):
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
    assert re.search(r"<td>\N{EN DASH}\s*<small></small>", page)
    assert "Left out" not in page
    assert name in ET.parse(tmp_path / "figures/own.svg").getroot().itertext()
