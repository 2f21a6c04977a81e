import re
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import experiments.report
from experiments.scoring.outcomes import OUTCOMES
from tests.support.browsing import (
    choose,
    encounters,
    find,
    is_on_screen,
    scale_bar_m,
    state,
    subject,
    texts,
    visit,
    wait,
)
from tests.support.report_data import in_trip_viewer


def test_encounters_are_filtered_searched_and_shown_side_by_side(show, small_run):
    page, held = (
        show(small_run),
        in_trip_viewer(small_run).pivot(index=["trip", "jam"], columns="predictor", values="code"),
    )
    choose(page, predictor="radius", rival="oracle", outcome="false")
    assert len(encounters(page)) == (held["radius"] == OUTCOMES.index("false")).sum() > 0
    assert texts(page, ".panel h3") == ["radius false", "oracle rightly silent"]
    assert not find(page, "#to-meeting").is_enabled()

    opened = state(page)[3]
    choose(page, predictor="oracle", rival="radius")
    assert (state(page)[3], texts(page, ".panel h3")) == (opened, ["oracle rightly silent", "radius false"])
    first, second = page.find_elements("css selector", ".to-warning")
    find(page, "#time").send_keys(Keys.END)
    second.click()
    warned = in_trip_viewer(small_run).query(
        "predictor == 'radius' and jam in @opened.split() and trip in @opened.split()"
    )
    assert (first.is_enabled(), find(page, "#clock").text) == (False, f"{warned['warned'].item():.0f} s into the scene")
    choose(page, outcome="they differ")
    assert len(encounters(page)) == (held["oracle"] != held["radius"]).sum()

    choose(page, rival="nothing", outcome="any")
    trip = held.index[-1][0]
    find(page, "#find").send_keys(trip.upper())
    assert [f"trip {trip} " in words for words in encounters(page)] == [True] * len(held.loc[trip])
    find(page, "#find").send_keys(" nowhere")
    assert (find(page, "#empty").is_displayed(), find(page, "#stage").is_displayed()) == (True, False)


def test_the_address_holds_the_encounter_the_predictors_and_the_second(show, small_run):
    page = show(small_run)
    choose(page, predictor="radius", rival="main_road", outcome="too late")
    choose(page, encounter=encounters(page)[-1])
    find(page, "#time").send_keys(Keys.END, Keys.LEFT * 7)
    wait(page, lambda: f"second={find(page, '#time').get_property('value')}&" in page.current_url)
    before, address = state(page), page.current_url
    visit(page, address)
    assert state(page) == before
    assert is_on_screen(page, find(page, "#encounter"))
    visit(page, address.replace("trip=", "trip=unknown"))
    assert find(page, "#empty").is_displayed()


def test_the_trip_viewer_works_by_keyboard_and_mouse_and_keeps_the_car_in_sight(show, small_run):
    page = show(small_run)
    canvas, timeline = find(page, "#trip-viewer .map"), find(page, ".timeline")
    choose(page, predictor="oracle", outcome="correct")
    find(page, "#to-deadline").send_keys(Keys.ENTER)
    assert find(page, "#clock").text == "60 s before meeting"
    assert re.fullmatch(r"\d\d:\d\d:\d\d UTC-02:00", find(page, "#local-time").text)
    find(page, "#time").send_keys(Keys.RIGHT * 5)
    assert find(page, "#clock").text == "55 s before meeting"

    ActionChains(page).drag_and_drop_by_offset(canvas, 1, 0).perform()
    car, whole_m = subject(canvas), scale_bar_m(canvas)
    canvas.send_keys("+" * 6, Keys.LEFT)
    assert scale_bar_m(canvas) <= whole_m / 5
    np.testing.assert_allclose(subject(canvas) - car, [40, 0], atol=0.01)
    find(page, "#to-meeting").click()
    assert ((subject(canvas) > 0) & (subject(canvas) < [canvas.size["width"], canvas.size["height"]])).all()

    assert {"\N{MINUS SIGN}60 s", "0 s"} <= set(timeline.get_property("words"))
    page.execute_script("arguments[0].scrollIntoView({block: 'center'})", timeline)
    ActionChains(page).move_to_element_with_offset(timeline, 11, 0).click().perform()  # the middle of its axis
    second, last = (int(find(page, "#time").get_property(name)) for name in ("value", "max"))
    assert second == pytest.approx(last / 2, abs=1)
    find(page, "#play").send_keys(Keys.SPACE)
    wait(page, lambda: int(find(page, "#time").get_property("value")) > second)


def test_encounters_of_every_outcome_open_and_are_explained(show, small_run):
    page = show(small_run)
    page.set_script_timeout(300)
    stories = page.execute_script(
        """const [predictor, encounter] = ["predictor", "encounter"].map(id => document.getElementById(id));
        const stories = [];
        for (const name of ["markov", "radius"]) {
          predictor.value = [...predictor.options].find(option => option.text === name).value;
          await predictor.onchange();
          for (const option of [...encounter.options].filter((_, number) => number % 8 === 0)) {
            encounter.value = option.value;
            await encounter.onchange();
            stories.push([".outcome", ".why", ".now"].map(part => document.querySelector(part).textContent));
          }
        }
        return stories;"""
    )
    assert {"correct", "false", "too late", "unwarnable", "cleared"} <= {outcome for outcome, _, _ in stories}
    for outcome, why, now in stories:
        assert not re.search("NaN|undefined|null|Infinity", why + now)
        ahead = re.match(r"Warned (\d+) s before", why)
        assert outcome not in ("correct", "too late") or (outcome == "correct") == bool(ahead and int(ahead[1]) >= 60)


def story(browser, *, fixes=None, call=None, trust=100, rule=None):
    """Why a warning was late, and the words at the deadline. The car passes from edge 1 to edge 2 before that."""
    assets = Path(experiments.report.__file__).with_name("assets")
    source = "\n".join(
        (assets / name).read_text("utf-8")
        for name in ("map/unpacking.js", "trip_viewer/scene.js", "trip_viewer/story.js")
    )
    queue = {"edge": [3], "tail": [0], "head": [50], "from": [0], "until": [99]}
    forecast = {"time": 0, "on": 2, "hasPaths": 1, "edge": [2], "percent": [100]} | (call or {})
    predictor = {"threshold": 0.5, "horizon": 90, "warned": None, "exceeded": [], "calls": [forecast]}
    data = {
        "x": [0] * 80, "y": [0] * 80, "route": [1, 2, 3], "step": [0, 0, 0, 0, 0, 1] + [0] * 74, "met": 70,
        "fixes": {"time": [10], "edge": [2], "astray": [0]} | (fixes or {}),
        "queue": queue, "feed": queue, "trust": [trust] + [0] * 79,
        "predictors": [predictor | (rule or {})],
    }  # fmt: skip
    return browser.execute_script(
        source
        + """const [index, scene] = [{ leastPercent: 2 }, new Scene({ outcomes: [2] }, arguments[0], 60)];
        const roads = { get: () => ({ street: "" }) };
        return `${whyWords(scene, scene.predictors[0])} ${nowWords(scene, scene.predictors[0], 10, roads)}`;""",
        data,
    )


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, "that chance was zero", "no forecast|old|matched"),
        ({"call": {"hasPaths": 0, "edge": [], "percent": []}}, "it had no forecast.*There is no forecast", "zero|edge"),
        ({"fixes": {"time": [2], "edge": [1]}, "call": {"on": 1}}, "latest fix was 8 s old", "matched"),
        (
            {"fixes": {"edge": [9], "astray": [1]}, "call": {"on": 9}},
            "edge that is not on its route",
            "old",
        ),
        ({"fixes": {"edge": [-1]}}, "no forecast. The car was matched to no road", "zero"),
        ({"call": {"edge": [2, 1], "percent": [100, 90]}}, "not into the queue within the horizon", "matched|unsure"),
        ({"call": {"edge": [2, 1], "percent": [100, 90]}, "trust": 40}, "multiplied by 40%", "the horizon"),
        ({"rule": {"radius": 900}, "trust": 40}, "no queue within that reach", "unsure|forecast"),
        (
            {"rule": {"radius": 900, "byRoad": True, "exceeded": [0] * 40}},
            "road.*in reach, was at most 40%",
            "found",
        ),
    ],
)
def test_a_late_warning_is_given_only_the_causes_that_held(browser, changes, said, unsaid):
    words = story(browser, **changes)
    assert re.search(said, words)
    assert not re.search(rf"\b({unsaid})\b", words)
