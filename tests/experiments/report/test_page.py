import re
from functools import partial
from xml.etree import ElementTree as ET

import numpy as np

from experiments.report import score_charts
from experiments.report.figures import Chart
from experiments.report.page import Page, Section, Table, with_interval, write_page
from experiments.workers import Workers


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
