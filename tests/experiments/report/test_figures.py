from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from experiments.report.figures import Chart, looks, short_labels
from experiments.report.forecast_sections import forecasts_section, warnings_section
from experiments.report.queue_diagrams import diagrams
from experiments.report.score_sections import differences_section, leads_section, scores_section
from experiments.scoring.jams import Day, TimedJams
from predictors.warning import Stretches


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
