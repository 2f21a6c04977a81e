import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from experiments.output.results import read_results
from experiments.report.effects_section import HEADLINES
from experiments.report.figures import Chart
from experiments.sweep import report, run
from experiments.sweep.labels import value_labels
from experiments.sweep.sweep_file import read_sweep
from experiments.sweep.tables import CellOutcome, gather
from tests.support.shortcuts import cells_in_this_process, with_blank_figures
from tests.support.small_sweep import lay_out, sweep_file

ERRORS = "errors_per_jam_met"


@pytest.fixture
def swept(small_run, tmp_path, monkeypatch):
    """The tables and page of a sweep whose cells are one real run, changed by a function. None is a failed cell."""
    real = read_results(small_run)
    real = replace(real, **{name: getattr(real, name)[:1] for name in ("encounters", "tradeoff", "breakdown")})

    def sweep_of(text, change):
        (file := tmp_path / "sweep.toml").write_text(text)
        sweep, outcomes, pages = read_sweep(file), [], []
        for cell in sweep.cells:
            if results := change(real, cell.scenario):
                (tmp_path / cell.name).mkdir()
                results.write(tmp_path / cell.name)
            outcomes.append(
                CellOutcome(cell, tmp_path / cell.name if results else None, "" if results else "It broke.")
            )
        tables = gather(sweep, ["markov", "aco"], outcomes, [])
        monkeypatch.setattr(report, "write_page", lambda page, *_: pages.append(page))
        report.write_report(sweep, tables, outcomes, tmp_path)
        return tables, pages[0]

    return sweep_of


def with_more_errors(results, more):
    scores = results.scores.assign(**{c: results.scores[c] + more for c in (ERRORS, "errors_low", "errors_high")})
    return replace(
        results, scores=scores, resamples=results.resamples.assign(**{ERRORS: results.resamples[ERRORS] + more})
    )


def charts_in(section):
    return [block for block in section.blocks if isinstance(block, Chart)]


def test_cells_of_one_seed_are_paired_and_no_trend_runs_through_a_lost_seed(swept):
    def change(results, scenario):
        if (scenario.gnss.sigma_m, scenario.seed) != (2, 1):
            return with_more_errors(results, scenario.gnss.sigma_m / 100 + scenario.seed / 10)
        return None

    tables, page = swept("seeds = [0, 1]\n[grid]\ngnss.sigma_m = [1, 2, 3, 4]", change)

    pairs = tables.paired_axes.query("predictor == 'markov'")
    assert pairs[["gnss.sigma_m", "against", "seeds"]].to_numpy().tolist() == [
        [2, 1, 1], [3, 1, 2], [3, 2, 1], [4, 1, 2], [4, 3, 2],
    ]  # fmt: skip
    # The cells' own intervals are many times as wide as these steps.
    for column in ("difference", "difference_low", "difference_high"):
        assert pairs[column].tolist() == pytest.approx([0.01, 0.02, 0.01, 0.03, 0.01])
    assert pairs["real"].all()
    means = tables.curves.query("measure == @ERRORS and `gnss.sigma_m` == 3").set_index("predictor")["value"]
    pair = tables.paired.query("`gnss.sigma_m` == 3 and predictor == 'markov' and against == 'aco'").iloc[0]
    assert pair["ratio"] == pytest.approx(means["markov"] / means["aco"])

    charts_in(page.sections[0])[0].draw(figure := Figure())
    curve, hollow = figure.axes[0].lines[:2]
    assert np.isnan(curve.get_ydata()).tolist() == [False, True, False, False]
    assert np.isnan(hollow.get_ydata()).tolist() == [True, False, True, True]
    assert (hollow.get_linestyle(), hollow.get_markerfacecolor()) == ("None", "white")
    assert str(page.sections[0].blocks).count("1 of 2 seeds") >= 2
    assert f"markov {means['markov'] - 0.02:.2f} to {means['markov'] + 0.01:.2f}" in page.verdict


def test_the_page_leads_with_what_the_axis_changes(swept):
    def change(results, scenario):
        share = scenario.closed_loop.equipped_share
        rows = [(name, effect, 8 * share, 0, 9) for name in ("markov", "aco") for effect in HEADLINES]
        return replace(results, effects=pd.DataFrame(rows, columns=["predictor", "effect", "value", "low", "high"]))

    _, page = swept("closed_loop = true\n[grid]\nclosed_loop.equipped_share = [0.25, 0.5]", change)

    effects, scores = page.sections[:2]
    assert page.verdict.startswith(next(iter(HEADLINES.values()))[0])
    assert (len(charts_in(effects)), len(charts_in(scores))) == (1, 0)
    assert "The same at every value of closed_loop.equipped_share: errors per jam met" in str(scores.blocks)
    charts_in(effects)[0].draw(figure := Figure())
    titles = [" ".join(panel.get_title().split()) for panel in figure.axes]
    assert titles == [heading for heading, _ in HEADLINES.values()]


def test_savings_are_paired_by_incident_between_shares_and_between_predictors(swept):
    luck = np.random.default_rng(0).normal(0, 50, 12)

    def change(results, scenario):
        saved = {"markov": luck + 8 * scenario.closed_loop.equipped_share, "aco": luck}
        by_jam = [pd.DataFrame({"predictor": n, "weight": 1.0, "vehicle_hours_saved": h}) for n, h in saved.items()]
        return replace(results, effects_by_jam=pd.concat(by_jam))

    tables, page = swept("closed_loop = true\n[grid]\nclosed_loop.equipped_share = [0.25, 0.5]", change)

    pairs = tables.paired_savings.query("predictor == 'markov'")
    assert pairs["against"].tolist() == [0.25, "aco", "aco"]
    assert (
        pairs[["difference_low", "difference_high"]].to_numpy().T.tolist() == [pytest.approx([2, 2, 4], abs=0.01)] * 2
    )
    assert "less those at closed_loop.equipped_share: 0.25" in str(page.sections)


def test_a_sweep_in_which_every_cell_failed_has_a_page(swept):
    tables, page = swept("[grid]\ngnss.sigma_m = [1, 2]", lambda *_: None)
    assert tables.paired.empty
    assert page.verdict == "2 of 2 cells failed, wholly or in part."


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([2, 2.5], ["2", "2.5"]),
        (["urban"], ["urban"]),
        ([True, False], ["true", "false"]),
        ([{"a": 1, "b": 2}, {"a": 1, "b": 3, "c": ["x"]}, {"a": 1}], ["b = 2", 'b = 3, c = ["x"]', "nothing more"]),
        ([[{"street": "Near", "start": at}] for at in ("07:30", "08:00")], ["start = 07:30", "start = 08:00"]),
        ([{"street": letter * 80} for letter in "ab"], ["no. 1", "no. 2"]),
    ],
)
def test_a_value_is_named_by_what_sets_it_apart(values, labels):
    assert list(value_labels(values).values()) == labels


@cells_in_this_process()
@with_blank_figures()
def test_a_sweep_with_two_axes_and_failed_cells_in_a_browser(browser, tmp_path):
    jam = 'street = "Near", kind = "slowdown", duration_s = 1800'
    grid = f"""
        [grid]
        jams.placed = [[{{{jam}, start = "07:30"}}], [{{{jam}, start = "03:00"}}]]
        feed = [{{period_s = 30, delay_s = 10}}, {{period_s = 30, delay_s = 600}}]
    """  # nobody is out at three
    file = sweep_file(lay_out(tmp_path), grid, 'scenario = "scenarios/loop.toml"\npredictors = ["main_road"]\n')
    table = run(file, workers=1, out=tmp_path / "out").sweep
    browser.get((tmp_path / "out/report.html").as_uri())

    def rows(title):
        found = browser.find_elements("xpath", f"(//section[h2='{title}']//table)[1]/tbody/tr")
        return [[cell.text for cell in row.find_elements("xpath", "*")] for row in found]

    assert "2 of 4 cells failed" in browser.find_element("id", "verdict").text
    met = [f"{count:.0f}" for count in table["correct"] + table["too_late"]]
    assert [[*row[:3], *row[5:]] for row in rows("Cells")] == [
        ["1", "start = 07:30", "delay_s = 10", met[0], "ok"],
        ["2", "start = 07:30", "delay_s = 600", met[1], "ok"],
        ["3", "start = 03:00", "delay_s = 10", "\N{EN DASH}", "failed"],
        ["4", "start = 03:00", "delay_s = 600", "\N{EN DASH}", "failed"],
    ]
    assert [row[2].split()[0] for row in rows("Warning scores")[:2]] == [f"{value:.2f}" for value in table[ERRORS][:2]]
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth > 0)") == [True]
    browser.find_element("xpath", "//summary[starts-with(., 'How cell 3')]").click()
    assert "nothing to score" in browser.find_element("tag name", "main").text

    links = browser.find_elements("css selector", "a[href^='cells/']")
    assert [link.text for link in links] == ["1", "2"]
    links[1].click()
    assert re.search(r"feed.delay_s=600", browser.find_element("tag name", "main").text)
    assert browser.get_log("browser") == []
