"""The report of a replay of real traces."""

from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic_drives import random_drives
from experiments.replay import run as replay
from scenarios.city import map_file
from scenarios.settings.maps import MapSettings
from tests.support.browsing import choose, encounters, find, rows, state, texts, visit
from tests.support.shortcuts import in_one_process, with_blank_figures, without_workers

STREET = "长安街 улица Мира"
DRIVER = "</script><i>Ann</i> &#+%"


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


@without_workers()
@with_blank_figures()
def test_a_replay_of_traces_begins_with_what_was_dropped_matched_and_scored(show, traces, tmp_path):
    folder, _ = traces
    on_map = pd.read_csv(folder / "traces.csv")
    beyond = [
        on_map.assign(driver=f"far{number}", latitude=on_map["latitude"] + 0.1 * number) for number in range(1, 5)
    ]
    pd.concat([on_map, *beyond, on_map.head(3).assign(latitude=None)]).to_csv(tmp_path / "all.csv", index=False)
    replay(tmp_path / "all.csv", osm=folder / "town.osm", predictors=["markov"], out=tmp_path / "out")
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


@in_one_process()
def test_a_replay_of_traces_keeps_names_as_text_and_tells_of_a_failure(show, traces, tmp_path):
    folder, _ = traces
    (folder / "broken.py").write_text(
        "from predictors.methods.main_road import MainRoad\n"
        "class Broken(MainRoad):\n    def fit(self, past): raise RuntimeError('<u>no weights</u>')\n"
    )
    predictors = ["主路=main_road", f"{folder / 'broken.py'}:Broken"]
    replay(folder / "traces.csv", osm=folder / "town.osm", predictors=predictors, out=tmp_path / "out")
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


@without_workers()
@with_blank_figures()
def test_listed_jams_are_in_the_trip_viewer_even_with_no_forecast_at_all(show, traces, tmp_path):
    folder, jam = traces
    settings = {"replay.jams": [jam], "warning.lead_s": 20}
    replay(
        folder / "traces.csv",
        osm=folder / "town.osm",
        predictors=["oracle"],
        settings=settings,
        out=tmp_path / "out",
    )
    page = show(tmp_path / "out")
    assert "Forecasts and costs" not in texts(page, "nav a")
    assert find(page, "#jam-name").text == f"j00, on {STREET}"
    assert texts(page, ".panel h3") == ["oracle correct"]
    assert find(page, "#clock").text == "20 s before meeting"
