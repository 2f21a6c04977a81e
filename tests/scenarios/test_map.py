import gc
import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle, pairwise, repeat
from types import SimpleNamespace
from urllib.parse import unquote_plus

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from experiments.checking.findings import check_scenario
from scenarios.area import driving_side_at, time_zone_at
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.network.sumo_programs import raise_if_library_missing
from scenarios.osm.demo_town import demo_town
from scenarios.roads import RoadClass, fastest_route, routes_from, routes_to
from scenarios.scenario_file import load_scenario
from scenarios.settings.maps import MapSettings
from scenarios.sites.places import Sites, Use, place_chances
from tests.support.small_maps import city_of, draw_map, grid_map


def heading(roads, edge):
    return np.sign((roads.shape(edge)[-1] - roads.shape(edge)[0]).round(-2))


def test_untagged_streets_get_urban_speeds_and_tagged_ones_their_own(roads):
    assert set((roads.speed_mps[roads.road_class == RoadClass.RESIDENTIAL] * 3.6).round()) == {30}
    ring = roads.street == "Ring Road"
    assert set((roads.speed_mps[ring] * 3.6).round()) == {70}
    assert set(roads.lanes[ring]) == {2}
    assert roads.ends_at_signal.any()


def test_one_ways_run_as_tagged(roads):
    for street, eastward in (("Street 6", 1), ("Street 10", -1)):
        assert {heading(roads, edge)[0] for edge in np.flatnonzero(roads.street == street)} == {eastward}


def test_a_turn_restriction_removes_that_turn_alone(roads):
    def turns(source, target):
        return [
            turn
            for turn in range(len(roads.turn_edge))
            if (roads.street[roads.turn_from[turn]], roads.street[roads.turn_edge[turn]]) == (source, target)
        ]

    assert len(turns("Bridge Avenue", "Street 12")) == 4
    assert len(turns("Bridge Avenue", "Street 4")) == 3


@pytest.mark.parametrize("name", ["town.osm.gz", "tówn map.osm.pbf"])
def test_every_format_gives_the_same_roads(tmp_path, roads, name):
    other = city_of(demo_town(), tmp_path, name).roads
    assert other.sumo_id.tolist() == roads.sumo_id.tolist()
    assert other.length_m.tolist() == roads.length_m.tolist()


def test_places_lie_only_where_cars_can_come_and_go(tmp_path):
    street = {"highway": "residential"}
    points = {1: (0, 0), 2: (900, 0), 3: (900, 900), 4: (0, 900), 5: (1800, 0), 6: (-900, 0)}
    ways = [((1, 2, 3, 4, 1), street), ((2, 5), street | {"oneway": "yes", "name": "Trap"}), ((1, 6), street)]
    city = city_of(draw_map(points, ways), tmp_path)

    assert city.place_chances.sum(axis=1) == pytest.approx([1] * len(Use))
    assert city.place_chances[:, city.roads.street == "Trap"].tolist() == [[0]] * len(Use)


def test_a_street_keeps_its_name_as_written(tmp_path):
    name = 'Jian\'an <b> & "улица" 路'
    points = {1: (0, 0), 2: (900, 0), 3: (900, 900), 4: (0, 900), 5: (-500, 0), 6: (1400, 900)}
    ways = [(path, {"highway": "residential", "name": name}) for path in ((5, 1, 2, 3, 6), (1, 4, 3))]
    assert set(city_of(draw_map(points, ways), tmp_path).roads.street) == {name}


def test_visits_line_the_main_roads_and_follow_the_points_of_interest(town):
    roads, (homes, _, visits) = town.roads, town.place_chances
    downtown = np.hypot(*(roads.end_xy_m - roads.end_xy_m.max(axis=0) * (8 / 16, 5 / 16)).T) < 700
    main = roads.road_class <= RoadClass.TERTIARY

    assert visits[main].sum() > 0.7 > 0.1 > homes[main].sum()
    assert visits[downtown].sum() > 1.5 * place_chances(roads, Sites())[Use.VISIT, downtown].sum()


@given(st.integers(0, 799), st.integers(0, 799))
def test_searching_forwards_and_backwards_finds_equally_fast_routes(roads, origin, destination):
    route = fastest_route(roads, origin, destination)
    cost_s = roads.travel_s[route[1:]].sum() + roads.turn_delay_s[roads.turns_along(route)].sum()

    assert (route[0], route[-1]) == (origin, destination)
    assert all(after in roads.next_edges(before) for before, after in pairwise(route))
    assert routes_from(roads, origin).cost[destination] == pytest.approx(cost_s)
    assert routes_to(roads, destination).cost[origin] == pytest.approx(cost_s)


@given(st.integers(0, 799), st.floats(0.1, 0.9))
def test_offsets_and_positions_are_inverses(roads, edge, share):
    edges, offset_m = np.array([edge], np.int32), share * roads.length_m[edge]
    assert roads.offsets_along(edges, roads.position(edges, offset_m)) == pytest.approx([offset_m], abs=0.01)


def test_the_side_and_the_time_zone_follow_from_the_place():
    assert (driving_side_at(-3.0, 51.58), time_zone_at(-3.0, 51.58)) == ("left", "Europe/London")
    assert (driving_side_at(116.4, 39.9), time_zone_at(116.4, 39.9)) == ("right", "Asia/Shanghai")


def test_a_sumo_network_can_be_the_map(tmp_path, town):
    (tmp_path / "own.net.xml").write_bytes(gzip.decompress(town.network.read_bytes()))
    assert (
        build_city(MapSettings(network=tmp_path / "own.net.xml")).roads.length_m.tolist()
        == town.roads.length_m.tolist()
    )


def test_a_network_without_projection_is_refused(tmp_path, town):
    text = gzip.decompress(town.network.read_bytes()).decode()
    (tmp_path / "flat.net.xml").write_text(text.replace(town.roads.projection.definition, "!"))
    with pytest.raises(InputError, match="no projection"):
        build_city(MapSettings(network=tmp_path / "flat.net.xml"))


@pytest.mark.parametrize("name", ["cut.osm", "cut.osm.gz", "cut.osm.pbf"])
def test_a_truncated_map_is_refused(tmp_path, name):
    demo_town().write(file := tmp_path / name)
    file.write_bytes(file.read_bytes()[:-700])
    with pytest.raises(InputError, match="not a whole OSM file"):
        build_city(MapSettings(osm=file))


def test_a_map_without_car_roads_is_refused(tmp_path):
    with pytest.raises(InputError, match="no roads open to cars"):
        city_of(draw_map({1: (0, 0), 2: (900, 0)}, [((1, 2), {"highway": "footway"})]), tmp_path)


@pytest.mark.parametrize(("x", "y"), [(277000.5, 4684000.5), (150.0, 120.0)])
def test_a_projected_map_is_refused(tmp_path, x, y):
    (file := tmp_path / "utm.osm").write_text(
        f'<osm version="0.6"><node id="1" lon="{x}" lat="{y}"/><node id="2" lon="{x + 9}" lat="{y}"/>'
        '<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way></osm>'
    )
    with pytest.raises(InputError, match="projected"):
        build_city(MapSettings(osm=file))


def test_a_missing_system_library_gives_one_line_with_the_command():
    with pytest.raises(InputError, match=r"^[^\n]*libGL\.so\.1[^\n]* install [^\n]*$"):
        raise_if_library_missing(
            "sumo: error while loading shared libraries: libGL.so.1: cannot open shared object file"
        )


NO_RATE_LIMIT = b"Connected as: 1\nCurrent time: 0\nAnnounced endpoint: none\nRate limit: 0\nCurrently running queries"


@pytest.fixture
def overpass(monkeypatch):
    """A local stand-in for the Overpass server, which OSMnx is pointed at."""
    import osmnx

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.queries.append(unquote_plus(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(next(server.statuses))
            self.end_headers()
            self.wfile.write(server.reply)

        def do_GET(self):
            self.send_response(server.search_status)
            self.end_headers()
            self.wfile.write(NO_RATE_LIMIT if self.path.endswith("/status") else json.dumps(server.places).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.queries, server.statuses, server.search_status = [], repeat(200), 200
        for name in ("overpass_url", "nominatim_url"):
            monkeypatch.setattr(osmnx.settings, name, f"http://127.0.0.1:{server.server_port}/api")
        for module in ("_overpass", "_nominatim"):
            monkeypatch.setattr(f"osmnx.{module}.time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.setattr(osmnx.settings, "doh_url_template", None)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    gc.collect()  # a connection that was left open warns here, and not in some later test


def reply_with(town):
    kinds = {"n": "node", "w": "way"}
    elements = [{"type": "node", "id": key, **node._asdict()} for key, node in town.nodes.items()]
    elements += [{"type": "way", "id": key, **way._asdict()} for key, way in town.ways.items()]
    for key, (members, tags) in town.relations.items():
        listed = [{"type": kinds[kind], "ref": ref, "role": role} for kind, ref, role in members]
        elements.append({"type": "relation", "id": key, "members": listed, "tags": tags})
    return json.dumps({"elements": elements}).encode()


def place_found(outline):
    known = {"boundingbox": [0, 0.1, -30, -29.9], "lat": 0, "lon": -30, "importance": 1}
    return [known | {"geojson": shapely.geometry.mapping(outline), "display_name": "Atlantis, Atlantic Ocean"}]


def asked_for(queries):
    corners = (re.search(r'poly:"(.*?)"', query)[1].split() for query in queries)
    return shapely.union_all([shapely.Polygon(np.array(each, float).reshape(-1, 2)[:, ::-1]) for each in corners])


@pytest.mark.parametrize("area", [{"box": (-30.01, -0.01, -29.9, 0.1)}, {"place": "Atlantis"}])
def test_a_download_happens_once_and_keeps_restrictions_and_one_ways(overpass, roads, area):
    overpass.reply, overpass.places = reply_with(demo_town()), place_found(shapely.box(-30, 0, -29.9, 0.1))

    for _ in range(2):
        city = build_city(MapSettings(**area))

    assert len(overpass.queries) == 1
    assert city.roads.turn_edge.tolist() == roads.turn_edge.tolist()


def test_a_real_overpass_reply_becomes_a_city(overpass, real_data):
    overpass.reply = (real_data / "maps" / "beijing_overpass_reply.json").read_bytes()

    city = build_city(MapSettings(box=(116.3, 39.9, 116.5, 40.1)))

    assert city.time_zone == "Asia/Shanghai"
    assert city.roads.length_m[city.roads.in_core].sum() > 50_000


def test_an_unknown_place_is_named(overpass):
    overpass.places = []
    with pytest.raises(InputError, match="Could not download the map of Nowhere"):
        build_city(MapSettings(place="Nowhere"))


def test_offline_the_message_says_how_to_give_a_file(overpass):
    overpass.shutdown()
    overpass.server_close()
    with pytest.raises(InputError, match="--osm FILE"):
        build_city(MapSettings(box=(8.0, 50.0, 8.1, 50.1)))


def test_a_server_that_stays_busy_is_not_asked_for_ever(overpass):
    overpass.statuses, overpass.reply = repeat(504), b""
    with pytest.raises(InputError, match="too busy"):
        build_city(MapSettings(box=(-31.01, -0.01, -30.9, 0.1)))
    assert len(overpass.queries) == 4


def test_nor_is_a_busy_search_for_a_place(overpass):
    overpass.search_status, overpass.places = 429, []
    with pytest.raises(InputError, match="too busy"):
        build_city(MapSettings(place="Busytown"))


def test_a_download_in_parts_finishes_though_each_is_refused_once(overpass):
    overpass.statuses, overpass.reply = cycle([429, 200]), reply_with(grid_map())
    box = (-30.25, -0.25, -29.75, 0.25)

    assert len(build_city(MapSettings(box=box)).roads) == 24
    assert len(overpass.queries) == 8
    assert asked_for(overpass.queries).equals(shapely.box(*box))


def test_a_place_with_a_far_exclave_is_downloaded_by_its_outline_and_named(overpass, tmp_path):
    town = shapely.box(-30, 0, -29.8, 0.2) - shapely.box(-29.9, 0.1, -29.8, 0.2)
    outline = town | shapely.box(-28.1, 1.9, -28, 2)
    overpass.reply, overpass.places = reply_with(grid_map()), place_found(outline)

    findings = check_scenario(load_scenario(settings={"map.place": "Greater Atlantis"}), tmp_path / "map.png")

    assert asked_for(overpass.queries).equals(outline)
    assert findings[0] == "'Greater Atlantis' was found as Atlantis, Atlantic Ocean, of 493 km²"
