import re

import numpy as np
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from experiments.output.results import read_results
from experiments.queue_warning import run
from tests.support.browsing import (
    box,
    encounters,
    find,
    is_on_screen,
    rows,
    scale_bar_m,
    subject,
    texts,
    touch,
    wait,
)
from tests.support.shortcuts import with_blank_figures, without_workers


def test_the_page_stands_alone_and_shows_the_scores_with_verdicts(show, small_run):
    page, results = show(small_run), read_results(small_run)
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.execute_script("return [...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
    files = page.execute_script("return [...document.querySelectorAll('a.file')].map(a => a.getAttribute('href'))")
    assert sorted(small_run / file for file in files) == sorted(small_run.glob("figures/*"))

    errors = results.scores_by_lead.set_index(["lead_s", "predictor"])["errors_per_jam_met"]
    best, shown = errors[60][["markov", "aco"]].idxmin(), rows(page, "Scores")
    assert find(page, "#verdict").text.startswith(f"Of the predictors, {best} made the fewest errors")
    assert {name: cells[0] for name, cells in shown.items()} == errors[60].map("{:.2f}".format).to_dict()
    assert shown["radius"][1:3] == [f"{errors[60, 'radius'] / errors[60, best]:.2f}", "worse"]
    assert (shown[best][2], shown["oracle"][2]) == ("best", "sees the truth")
    assert [item.partition(":")[0] for item in texts(page, "#section-1 li")] == ["main_road", "radius", "oracle"]

    radius = results.scores.set_index("predictor").loc["radius"]
    assert shown["radius"][5] == f"{radius['too_late_share']:.0%}"
    assert (
        rows(page, "Scores", 1)["radius"][3] == f"{radius['too_late'] / (radius['correct'] + radius['too_late']):.0%}"
    )
    assert f"there are {results.jams['meetings'].sum()} scored meetings" in find(page, "#section-1").text

    by_lead = rows(page, "Scores at each lead")
    for column, lead_s in enumerate((15, 60, 120)):
        assert {name: cells[2 * column] for name, cells in by_lead.items()} == errors[lead_s].map(
            "{:.2f}".format
        ).to_dict()
        assert by_lead[errors[lead_s][["markov", "aco"]].idxmin()][2 * column + 1] == "best"


def test_the_most_met_jam_is_named_and_linked(show, small_run):
    page, jams = show(small_run), read_results(small_run).jams.set_index("jam")
    name, canvas = jams["meetings"].idxmax(), find(page, "#jams .map")
    assert f"is {name}, on {jams.at[name, 'street']}, with {jams['meetings'].max()}." in find(page, "#most-met").text
    assert any(words.startswith(name) for words in canvas.get_property("words"))

    for words, target in (("its row", "tr.picked"), ("its diagram", "#jam-diagram"), ("its encounters", "#encounter")):
        for _ in range(2):  # the second time, the address does not change
            page.execute_script("scrollTo(0, 0); arguments[0].click()", page.find_element("link text", words))
            wait(page, lambda target=target: is_on_screen(page, find(page, target)))
    assert find(page, "tr.picked th").text == name
    assert encounters(page)
    assert all(name in words for words in encounters(page))

    heading = page.find_element("xpath", "//button[starts-with(., 'Longest queue')]")
    for descending in (True, False):
        heading.click()
        lengths = [int(cells[-1].replace(",", "")) for cells in rows(page, "City and jams").values()]
        assert lengths == sorted(jams["longest_queue_m"], reverse=descending)


def test_the_map_of_jams_zooms_names_streets_and_answers_a_click(show, small_run):
    page = show(small_run)
    canvas, first = find(page, "#jams .map"), find(page, "#jam-name").text
    ring, whole_m = subject(canvas), scale_bar_m(canvas)
    assert "Ring Road" in canvas.get_property("words")
    page.execute_script("document.querySelector('#jams ~ details tbody tr:last-child a').click()")
    wait(page, lambda: find(page, "#jam-name").text != first)

    at = (ring - np.array([canvas.size["width"], canvas.size["height"]]) / 2).round().astype(int).tolist()
    ActionChains(page).move_to_element_with_offset(canvas, *at).click().perform()
    assert find(page, "#jam-name").text == first
    for _ in range(3):
        ActionChains(page).scroll_from_origin(ScrollOrigin.from_element(canvas, *at), 0, -240).perform()
    wait(page, lambda: scale_bar_m(canvas) <= whole_m / 5)
    np.testing.assert_allclose(subject(canvas), ring, atol=20)


def test_a_phone_and_paper_lose_nothing(show, small_run):
    page = show(small_run, 390, 750)
    page.execute_script("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    assert page.execute_script("return document.documentElement.scrollWidth") == 390
    smallest_pt = min(
        float(size)
        for file in small_run.glob("figures/*.svg")
        for size in re.findall(r"([\d.]+)px", file.read_text("utf-8"))
    )
    assert (
        smallest_pt * page.execute_script("return Math.min(...[...document.images].map(i => i.width))") / (9 * 72) > 8.5
    )
    page.execute_script("document.querySelector('.scroll').scrollLeft = 1000")
    assert box(page, find(page, "tbody td"))["left"] < 0 < box(page, find(page, "tbody th"))["left"]

    page.execute_script("byId('stage').scrollIntoView()")
    first, second = page.find_elements("css selector", "#trip-viewer .map")
    assert all(is_on_screen(page, part) for part in (find(page, "#transport"), first, second))
    top, car, whole_m = box(page, first)["top"], subject(first), scale_bar_m(first)
    touch(page, first, [[0, 30]], [[0, -30]])
    wait(page, lambda: np.allclose(subject(first), car - [0, 60], atol=1))
    assert box(page, first)["top"] == top
    touch(page, second, [[-20, 0], [20, 0]], [[-120, 0], [120, 0]])
    wait(page, lambda: scale_bar_m(first) <= whole_m / 4)

    page = show(small_run, 700)  # as wide as A4 within its margins
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    widest = page.execute_script(
        """document.querySelectorAll("details").forEach((fold) => (fold.open = true));
        const parts = [...document.querySelectorAll("table, img")];
        return Math.max(...parts.map((part) => part.getBoundingClientRect().right));"""
    )
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert 600 < widest <= 700


@without_workers()
@with_blank_figures()
def test_one_predictor_is_compared_with_nothing(show, small_run, small_settings, tmp_path):
    run(predictors=["markov"], settings=small_settings, out=tmp_path / "out")
    page = show(tmp_path / "out")
    assert re.match(r"markov made [\d.]+ errors per jam met \(95% interval", find(page, "#verdict").text)
    assert not re.search("Differences|Ratio|Verdict|Yardsticks|they differ", find(page, "body").text)
    assert texts(page, ".panel .name") == ["markov"]
