"""Map files as editors, servers and OSMnx save them."""

import bz2
import gzip
import re

import numpy as np
import osmnx
import pytest

from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.settings.maps import MapSettings
from tests.support.small_maps import DEGREES_PER_M, city_of, grid_map

LANE = {"highway": "tertiary", "name": "Lane"}
GRID_M = 12_000


def edited(folder, edit, town=None, name="edited.osm"):
    (town or grid_map()).write(folder / "plain.osm")
    (folder / name).write_text(edit((folder / "plain.osm").read_text()))
    return build_city(MapSettings(osm=folder / name))


@pytest.mark.parametrize("mark", ["action='delete'", 'visible="false"'])
def test_a_deleted_way_is_not_built(tmp_path, mark):
    city = edited(tmp_path, lambda text: text.replace('<way id="2"', f'<way id="2" {mark}'))
    assert "Row 1" not in city.roads.street
    assert city.roads.length_m.sum() == pytest.approx(GRID_M - 2000, rel=0.01)


def test_an_editors_new_ways_have_negative_ids(tmp_path):
    town = grid_map({-20: (250, 250)})
    town.ways |= {-key: town.ways[1]._replace(nodes=nodes, tags=LANE) for key, nodes in ((1, [1, -20]), (70, [-20, 5]))}
    roads = city_of(town, tmp_path).roads
    assert roads.length_m.sum() == pytest.approx(GRID_M + 2 * 707, rel=0.01)


def test_ways_that_lack_nodes_are_counted_but_not_those_that_the_box_cuts(tmp_path):
    town = grid_map()
    del town.nodes[5]
    box = (-30.001, -0.001, -29.9, 700 * DEGREES_PER_M)
    assert "ways cut or dropped because the file lacks some of their nodes: 2" in city_of(town, tmp_path).notes
    assert not any("lacks" in note for note in city_of(grid_map(), tmp_path, "whole.osm", box=box).notes)


def test_overpass_may_put_positions_inside_the_ways(tmp_path):
    def inline(text):
        positions = dict(re.findall(r'<node id="(\d+)"(.*)/>', text))
        return re.sub(r'<nd ref="(\d+)"', lambda nd: nd[0] + positions[nd[1]], re.sub("<node .*", "", text))

    assert edited(tmp_path, inline, name="EXPORT.XML").roads.length_m.sum() == pytest.approx(GRID_M, rel=0.01)


def test_a_node_that_overpass_repeats_without_tags_keeps_its_signal(tmp_path):
    town = grid_map()
    town.nodes[5].tags["highway"] = "traffic_signals"
    city = edited(
        tmp_path, lambda text: text.replace("</osm>", re.search('<node id="5".*"', text)[0] + "/></osm>"), town
    )
    assert city.roads.ends_at_signal.sum() == 4


def test_a_reply_that_overpass_broke_off_is_refused(tmp_path):
    with pytest.raises(InputError, match="runs out of time"):
        edited(tmp_path, lambda text: text.replace("</osm>", "<remark>runtime error: timed out</remark></osm>"))


@pytest.mark.parametrize(
    ("key", "name", "pack"),
    [
        ("osm", "a.osm.gz", gzip),
        ("osm", "a.osm.bz2", bz2),
        ("osm", "a.graphml.gz", gzip),
        ("network", "a.net.xml.gz", gzip),
    ],
)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path, key, name, pack):
    (tmp_path / name).write_bytes(pack.compress(b"<osm>") + pack.compress(b" " * 10_000_000) * 400)
    with pytest.raises(InputError, match="The limit is 2,000 MB"):
        build_city(MapSettings(**{key: tmp_path / name}))


def through_osmnx(folder, town, save=osmnx.save_graphml, name="town.graphml", **options):
    town.write(folder / "town.osm")
    save(osmnx.graph_from_xml(folder / "town.osm", **options), folder / name)
    return build_city(MapSettings(osm=folder / name))


@pytest.mark.parametrize(
    ("first", "second", "speed_kmh", "lanes"),
    [
        ({"maxspeed": "30", "lanes": "4"}, {"maxspeed": "100", "lanes": "10"}, 30, 2),
        ({"maxspeed": "20 mph"}, {"maxspeed": "30"}, 30, 1),
        ({}, {"highway": "footway"}, 40, 1),
        ({"highway": "primary"}, {"highway": "residential"}, 30, 1),
    ],
)
def test_an_edge_merged_from_unlike_ways_gets_their_lowest_values(tmp_path, first, second, speed_kmh, lanes):
    city = through_osmnx(tmp_path, grid_map({20: (400, 300)}, [((1, 20), LANE | first), ((20, 5), LANE | second)]))
    lane = city.roads.street == "Lane"
    assert (city.roads.speed_mps[lane] * 3.6).round().tolist() == [speed_kmh] * 2
    assert city.roads.lanes[lane].tolist() == [lanes] * 2
    assert any("lost the traffic signals" in note for note in city.notes)


def test_a_two_way_loop_is_built_once(tmp_path):
    town = grid_map({20: (1300, 1000), 21: (1300, 1300), 22: (1000, 1300)}, [((9, 20, 21, 22, 9), LANE)])
    assert through_osmnx(tmp_path, town).roads.length_m.sum() == pytest.approx(GRID_M + 2400, rel=0.01)


def with_one_ways():
    return grid_map(ways=[((1, 5), LANE | {"oneway": "-1"}), ((5, 9), LANE | {"junction": "roundabout"})])


@pytest.mark.parametrize(("save", "name"), [(osmnx.save_graphml, "t.graphml"), (osmnx.save_graph_xml, "t.osm")])
def test_a_graph_built_with_all_oneway_keeps_its_directions(tmp_path, monkeypatch, save, name):
    monkeypatch.setattr(osmnx.settings, "all_oneway", True)
    roads = through_osmnx(tmp_path, with_one_ways(), save, name, simplify=False).roads
    northward = [roads.shape(edge)[-1, 1] > roads.shape(edge)[0, 1] for edge in np.flatnonzero(roads.street == "Lane")]
    assert northward == [False, True]
    assert roads.length_m.sum() == pytest.approx(GRID_M + 2 * 707, rel=0.01)


def test_such_a_graph_is_refused_once_simplified(tmp_path, monkeypatch):
    monkeypatch.setattr(osmnx.settings, "all_oneway", True)
    with pytest.raises(InputError, match=r"simplified with OSMnx's settings\.all_oneway"):
        through_osmnx(tmp_path, with_one_ways())


@pytest.mark.filterwarnings("ignore:Make sure graph was created")
def test_xml_that_osmnx_saved_without_all_oneway_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"without settings\.all_oneway"):
        through_osmnx(tmp_path, grid_map(), osmnx.save_graph_xml, "t.osm", simplify=False)
