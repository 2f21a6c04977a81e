import re
from datetime import time

import pytest
from typer.testing import CliRunner

from scenarios.__main__ import app
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.osm.demo_town import demo_town
from scenarios.runtime.cache import digest
from scenarios.scenario_file import load_scenario, parse_assignments
from scenarios.settings.jams import JamSettings
from scenarios.settings.maps import MapSettings
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import placed_sites
from tests.support.small_maps import city_of, draw_map

CLEAN = 'extends = "beijing"\n[map]\nosm = "maps/city.osm"\n[drivers]\ncount = 7\n'


def load(folder, text, **arguments):
    (file := folder / "mine.toml").write_bytes(text.encode())
    return load_scenario(file, **arguments)


def test_a_file_extends_another_and_its_paths_are_relative_to_it(tmp_path):
    (folder := tmp_path / "étude 1").mkdir()
    (tmp_path / "base.toml").write_text('[map]\nosm = "a.osm"\n[days]\ntest = 3\nhistory = 4\n')

    scenario = load(folder, 'extends = "../base.toml"\n[days]\ntest = 5\n', settings={"days.history": 6}, seed=9)

    assert (scenario.map.osm, scenario.days.test, scenario.days.history, scenario.seed) == (tmp_path / "a.osm", 5, 6, 9)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[drivers]\ncount", "\n\n[Drivers]\n  COUNT"),
        CLEAN.replace('"maps/city.osm"', "'maps\\city.osm'"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


def test_a_map_option_keeps_the_citys_box_and_alone_means_the_whole_map():
    assert load_scenario("beijing", osm="b.osm").map.box == load_scenario("beijing").map.box
    assert load_scenario(osm="b.osm").map.box is None
    assert load_scenario(osm="b.osm").drivers.count == load_scenario("beijing").drivers.count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[drivers]\ncuont = 5", "mine.toml, line 2: there is no key drivers.cuont. Did you mean 'count'?"),
        ("[driver]\ncount = 5", "Did you mean 'drivers'?"),
        ("# count = 1\n[drivers]\n\ncount = -5", "line 4: drivers.count = -5 should be greater than or equal to 0"),
        ("[drivers]\ncount = 1000000", "less than or equal to 20000"),
        ("[drivers]\ncount = 20000\n[days]\nhistory = 900", "the limit is 2,000,000"),
        ("[map]\nbox = [39.9, 116.2, 40.1, 116.5]", "longitude comes first"),
        ("[map]\nbox = [116.5, 39.9, 116.2, 40.1]", "is empty"),
        ("[map]\nbox = [0, 40, 10, 50]", "the limit is 10,000"),
        ('[map]\ntime_zone = "Europe/Berlinn"', "Did you mean 'Europe/Berlin'?"),
        ("[warning]\nthreshold = 0,5", "line 2"),
        ("[warning]\nhorizon_s = 30", "at least lead_s"),
        ("[gnss]\nsigma_m = -1", "sigma_m"),
        ('[[jams.placed]]\nstreet = "A"\n[[jams.placed]]\nstreet = "B"\nkind = "flood"', "line 5: jams.placed[1].kind"),
        ("[[jams.placed]]\nlon = 3", "needs both lon and lat"),
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "bejing"', "Did you mean 'beijing'?"),
        ("", "names no map"),
        ("version = 2", "version"),
        ('[[jams.placed]]\nstreet = "A"\nstart = 7', "start = 7 must be a local time of day"),
        ('[[jams.placed]]\nstreet = "A"\nstart = "07:30+02:00"', "must be a local time of day"),
        ('[[replay.jams]]\nstreet = "A"\nend = 20240325', "must be a date with a time"),
        ('[days]\nstart = "01/02/2025"', "should be a date such as 2025-04-07"),
        ("[drivers]\nnew_job_share = true", "is no switch"),
        ("[drivers]\nchange_day = 61", "from 0 to 60"),
        ('[jams]\nkinds = "slowdown"', "should be a list"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_mend(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(tmp_path, text)


def test_set_takes_numbers_words_and_tables():
    words = ["warning.lead_s=30", "gnss.profile=canyon", 'jams.placed=[{street="A", start="07:30"}]']
    scenario = load_scenario(settings=parse_assignments(words))
    assert (scenario.warning.lead_s, scenario.gnss.receiver.sigma_m) == (30, 20)
    assert scenario.jams.placed[0].start == time(7, 30)


def test_words_take_any_case_and_hours_one_digit():
    jam = {"street": "A", "direction": "North", "kind": "Slowdown", "start": "7:30"}
    scenario = load_scenario(
        settings={"jams.placed": [jam], "jams.kinds": ["SLOWDOWN"], "drivers.regularity": "Erratic"}
    )
    (placed,) = scenario.jams.placed
    assert (placed.direction, placed.kind, placed.start) == ("north", "slowdown", time(7, 30))
    assert (scenario.jams.kinds, scenario.drivers.regularity) == (("slowdown",), 0)


def test_a_default_has_the_same_cache_key_as_that_value_spelt_out():
    assert digest(Scenario()) == digest(Scenario.model_validate(Scenario().model_dump()))


def site(roads, **jam):
    ((edge, *_),) = placed_sites(roads, JamSettings(placed=[jam]))
    return edge


def test_a_jam_is_found_by_street_way_or_coordinates(roads):
    edge = site(roads, street="bridge avenue", direction="north")
    lon, lat = roads.projection.to_lonlat(roads.position(edge, 100))

    assert roads.street[edge] == "Bridge Avenue"
    assert roads.shape(edge)[-1, 1] > roads.shape(edge)[0, 1]
    assert site(roads, lon=lon, lat=lat, direction=10) == edge
    assert site(roads, lon=lon, lat=lat, direction="south") == roads.opposite[edge]
    assert roads.osm_ways[site(roads, way=int(roads.osm_ways[edge]), direction="north")] == roads.osm_ways[edge]


@pytest.fixture(scope="module")
def two_islands(tmp_path_factory):
    points = {1: (0, 0), 2: (600, 0), 3: (600, 600), 4: (0, 600), 5: (900, 0), 6: (1500, 0), 7: (1500, 600)}
    points |= {8: (900, 600), 9: (0, -28)}
    ways = [((1, 2, 3, 4, 1), "West"), ((2, 5), "Bridge"), ((5, 6, 7, 8, 5), "East"), ((1, 9), "Stub")]
    streets = [(path, {"highway": "tertiary", "name": name}) for path, name in ways]
    return city_of(draw_map(points, streets), tmp_path_factory.mktemp("islands")).roads


@pytest.mark.parametrize(
    ("jam", "message"),
    [
        ({"street": "Brigde"}, "Did you mean 'Bridge'?"),
        ({"street": "Bridge"}, "two-way"),
        ({"street": "Bridge", "direction": "north"}, "does not lead north"),
        ({"street": "Bridge", "direction": "east"}, "only bridge"),
        ({"street": "Bridge", "direction": "east", "kind": "lane_closure"}, "has one lane"),
        ({"street": "Stub", "direction": "south"}, "too short"),
        ({"lon": 0, "lat": -30}, "off the network"),
        ({"way": 99}, "no road for cars"),
    ],
)
def test_a_misplaced_jam_is_refused(two_islands, jam, message):
    with pytest.raises(InputError, match=re.escape(message)):
        site(two_islands, **jam)


def test_new_writes_a_file_that_check_accepts_with_all_its_comments_switched_on(tmp_path):
    demo_town().write(osm := tmp_path / "my town.osm")
    file = tmp_path / "studies" / "mine.toml"

    assert CliRunner().invoke(app, ["new", str(file), "--osm", str(osm)]).exit_code == 0
    written = file.read_text()
    assert "Cannot write" in str(CliRunner().invoke(app, ["new", str(file), "--place", "Lund"]).exception)
    assert file.read_text() == written

    switched_on = re.sub(r"(?m)^# (?=\[|(?!extends)\w+ =)", "", written)
    file.write_text(switched_on.replace("High Street", "Elm Avenue").replace("Mill Lane", "Street 2"))
    checked = CliRunner().invoke(app, ["check", str(file)])
    assert "jam 0 is on 'Elm Avenue'" in checked.output
    assert "dropped 0 of" in checked.output
    assert re.search(r"box = \[-30\.000\d*, -0\.000\d*, -29\.96\d*, 0\.03\d*\]", checked.output)
    assert file.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("projected", [False, True])
def test_an_osmnx_graph_can_be_the_map(tmp_path, roads, projected):
    import osmnx

    demo_town().write(tmp_path / "town.osm")
    graph = osmnx.graph_from_xml(tmp_path / "town.osm")
    osmnx.save_graphml(osmnx.project_graph(graph) if projected else graph, tmp_path / "town.graphml")

    exported = build_city(MapSettings(osm=tmp_path / "town.graphml")).roads

    assert exported.length_m.sum() == pytest.approx(roads.length_m.sum(), rel=0.01)
    assert exported.ends_at_signal.sum() == roads.ends_at_signal.sum()
