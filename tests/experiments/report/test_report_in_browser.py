import re
import shutil
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

import experiments.report
from benchmarks.synthetic_drives import random_drives
from experiments.output.results import read_results
from experiments.queue_warning import run
from experiments.replay import run as replay
from experiments.scoring.outcomes import OUTCOMES
from scenarios.city import map_file
from scenarios.settings.maps import MapSettings
from tests.support.report_data import replayed

STREET = "长安街 улица Мира"
DRIVER = "</script><i>Ann</i> &#+%"

# Notes on each canvas the words that it was last given, and where the car or the ring of the picked jam lies.
WATCH_CANVASES = """
const { text, mark } = Pen.prototype;
Pen.prototype.text = function (words, ...rest) {
  this.context.canvas.words = this.words ??= [];
  this.words.push(String(words));
  text.call(this, words, ...rest);
};
Pen.prototype.mark = function (at, radius, fill, options) {
  if (fill === INK || (fill === "white" && options.edge === INK && !options.corners)) this.context.canvas.subject = at;
  mark.call(this, at, radius, fill, options);
};
document.querySelectorAll(".zoom-fit").forEach((button) => button.click());
"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report with no other file beside it. Any error or blocked request fails the test."""

    def open_alone(folder, width=1150, height=900):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        visit(browser, Path(shutil.copy(folder / "report.html", tmp_path)).as_uri())
        return browser

    yield open_alone
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def traces(roads, tmp_path_factory):
    """One driver's repeated drives, and the demo town with every street renamed."""
    folder = tmp_path_factory.mktemp("traces")
    town = ET.parse(map_file(MapSettings()))
    for tag in town.iterfind("way/tag[@k='name']"):
        tag.set("v", STREET)
    town.write(folder / "town.osm", "utf-8")
    drives = random_drives(roads, 2, np.random.default_rng(1))
    tables = [
        pd.DataFrame(roads.projection.to_lonlat(track.xy_m), columns=["longitude", "latitude"]).assign(
            driver=DRIVER, time=1_744_012_800 + 86_400 * day + track.time_s
        )
        for day, track in enumerate(drives * 4)
    ]
    pd.concat(tables).to_csv(folder / "traces.csv", index=False)
    lon, lat = roads.projection.to_lonlat(drives[0].xy_m[-20])
    heading = np.degrees(np.arctan2(*(drives[0].xy_m[-19] - drives[0].xy_m[-21]))) % 360
    return folder, {"lon": float(lon), "lat": float(lat), "direction": float(heading)}


def find(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    return [element.text for element in page.find_elements("css selector", selector) if element.is_displayed()]


def rows(page, section, number=0):
    """One of a section's tables, by the first cell of each row. A cell is its text without the remark."""
    script = """const [title, number] = arguments;
      const section = [...document.querySelectorAll("h2")].find((one) => one.textContent === title).parentNode;
      const parts = (cell) => [...cell.childNodes].filter((node) => node.nodeName !== "SMALL");
      const text = (cell) => parts(cell).map((node) => node.textContent).join("").trim();
      return [...section.querySelectorAll("tbody")[number].rows].map((row) => [...row.cells].map(text));"""
    return {name: cells for name, *cells in page.execute_script(script, section, number)}


def wait(page, condition):
    WebDriverWait(page, 60, 0.05).until(lambda _: condition())


def visit(page, address):
    page.get("about:blank")
    page.get(address)
    wait(page, lambda: page.execute_script("return 'ready' in byId('replay').dataset && byId('jam-name').textContent"))
    page.execute_script(WATCH_CANVASES)


def choose(page, **choices):
    script = """const [menu, start] = [byId(arguments[0]), arguments[1]];
      menu.value = [...menu.options].find((option) => option.text.startsWith(start)).value;
      await menu.onchange();"""
    for name, start in choices.items():
        page.execute_script(script, name, start)


def encounters(page):
    return page.execute_script("return [...byId('encounter').options].map((option) => option.text)")


def state(page):
    chosen = [Select(find(page, f"#{name}")).first_selected_option.text for name in ("predictor", "rival", "outcome")]
    return [*chosen, page.execute_script("return byId('encounter').selectedOptions[0].text"), find(page, "#clock").text]


def subject(canvas):
    return np.array(canvas.get_property("subject"))


def scale_bar_m(canvas):
    (size, unit), *_ = (words.split() for words in canvas.get_property("words") if re.fullmatch(r"\d+ k?m", words))
    return int(size) * (1000 if unit == "km" else 1)


def box(page, element):
    return page.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)


def is_on_screen(page, element):
    own = box(page, element)
    return own["height"] > 0 and own["top"] >= -1 and own["bottom"] <= page.execute_script("return innerHeight") + 1


def touch(page, canvas, start, end):
    """Move fingers in a straight line, given from the middle of the canvas."""
    own = box(page, canvas)
    middle = np.array([own["x"] + own["width"] / 2, own["y"] + own["height"] / 2])
    for step, fingers in enumerate(middle + np.linspace(start, end, 6)):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers.tolist())]
        page.execute_cdp_cmd(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points}
        )
    page.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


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
    first, second = page.find_elements("css selector", "#replay .map")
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


def test_encounters_are_filtered_searched_and_shown_side_by_side(show, small_run):
    page, held = show(small_run), replayed(small_run).pivot(index=["trip", "jam"], columns="predictor", values="code")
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
    warned = replayed(small_run).query("predictor == 'radius' and jam in @opened.split() and trip in @opened.split()")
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


def test_the_replay_works_by_keyboard_and_mouse_and_keeps_the_car_in_sight(show, small_run):
    page = show(small_run)
    canvas, timeline = find(page, "#replay .map"), find(page, ".timeline")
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
        (assets / name).read_text("utf-8") for name in ("map/unpacking.js", "replay/scene.js", "replay/story.js")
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
        ({"call": {"edge": [2, 1], "percent": [100, 90]}}, "not into the queue within the horizon", "matched|doubt"),
        ({"call": {"edge": [2, 1], "percent": [100, 90]}, "trust": 40}, "cuts any chance to 40%", "the horizon"),
        ({"rule": {"radius": 900}, "trust": 40}, "no queue within that reach", "doubt|forecast"),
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


def test_one_predictor_is_compared_with_nothing(show, small_run, small_settings, tmp_path):
    run(predictors=["markov"], settings=small_settings, workers=1, out=tmp_path / "out")
    page = show(tmp_path / "out")
    assert re.match(r"markov made [\d.]+ errors per jam met \(95% interval", find(page, "#verdict").text)
    assert not re.search("Differences|Ratio|Verdict|Yardsticks|they differ", find(page, "body").text)
    assert texts(page, ".panel .name") == ["markov"]


def test_a_replay_of_traces_begins_with_what_was_dropped_matched_and_scored(show, traces, tmp_path):
    folder, _ = traces
    on_map = pd.read_csv(folder / "traces.csv")
    beyond = [
        on_map.assign(driver=f"far{number}", latitude=on_map["latitude"] + 0.1 * number) for number in range(1, 5)
    ]
    pd.concat([on_map, *beyond, on_map.head(3).assign(latitude=None)]).to_csv(tmp_path / "all.csv", index=False)
    replay(tmp_path / "all.csv", osm=folder / "town.osm", predictors=["markov"], workers=1, out=tmp_path / "out")
    page = show(tmp_path / "out")
    assert "Caution: only 20% of the distance could be matched" in find(page, "#verdict").text
    assert texts(page, "nav a")[:2] == ["The traces", "Scores"]
    assert [(cells[0], cells[3]) for cells in rows(page, "The traces").values()] == [
        ("38", "16%"),
        ("2", "100%"),
        ("40", "20%"),
    ]
    account = find(page, "#section-1").text
    for words in ("and 5% was scored", "1 of the 5 drivers", "without a valid time or position: 3", "driver = driver"):
        assert words in account


def test_a_replay_of_traces_keeps_names_as_text_and_tells_of_a_failure(show, traces, tmp_path):
    folder, _ = traces
    (folder / "broken.py").write_text(
        "from predictors.methods.main_road import MainRoad\n"
        "class Broken(MainRoad):\n    def fit(self, past): raise RuntimeError('<u>no weights</u>')\n"
    )
    predictors = ["主路=main_road", f"{folder / 'broken.py'}:Broken"]
    replay(folder / "traces.csv", osm=folder / "town.osm", predictors=predictors, workers=1, out=tmp_path / "out")
    page = show(tmp_path / "out")
    assert list(rows(page, "Scores")) == ["主路"]
    assert "too small" in find(page, "#verdict").text
    assert STREET in find(page, ".now").text
    assert DRIVER in find(page, "#encounter").text
    assert STREET in find(page, "#jam-name").text
    assert "Caution" not in find(page, "#verdict").text
    choose(page, encounter=encounters(page)[-1])
    before = state(page)
    visit(page, page.current_url)
    assert state(page) == before
    assert "<u>no weights</u>" in find(page, "pre").get_attribute("textContent")
    assert not page.find_elements("css selector", "b, i, u")
    for words in ("Broken failed", "This is a sample", "routes and times of real trips", "OpenStreetMap contributors"):
        assert words in find(page, "body").text


def test_listed_jams_are_replayed_even_with_no_forecast_at_all(show, traces, tmp_path):
    folder, jam = traces
    settings = {"replay.jams": [jam], "warning.lead_s": 20}
    replay(
        folder / "traces.csv",
        osm=folder / "town.osm",
        predictors=["oracle"],
        settings=settings,
        workers=1,
        out=tmp_path / "out",
    )
    page = show(tmp_path / "out")
    assert "Forecasts and costs" not in texts(page, "nav a")
    assert find(page, "#jam-name").text == f"j00, on {STREET}"
    assert texts(page, ".panel h3") == ["oracle correct"]
    assert find(page, "#clock").text == "20 s before meeting"
