import gzip
import re
import subprocess

import numpy as np
import pytest

from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.network.route_files import require_route_files
from scenarios.network.sumo_programs import sumo_program
from scenarios.scenario_file import load_scenario
from scenarios.settings.jams import JamSettings
from scenarios.settings.maps import MapSettings
from scenarios.sites.jam_sites import placed_sites

UTM = "+proj=utm +zone=30 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"
CORNERS = {"a": (-3.0, 51.58), "b": (-2.99, 51.58), "c": (-2.99, 51.59), "d": (-3.0, 51.59)}


def ring(folder, projection=UTM, first_edge="", options=()):
    """A one-way ring that netconvert builds. Its first edge, ab, runs 693 m to the east."""
    nodes = "".join(f'<node id="{name}" x="{lon}" y="{lat}"/>' for name, (lon, lat) in CORNERS.items())
    edges = "".join(
        f'<edge id="{ends}" from="{ends[0]}" to="{ends[1]}" {first_edge * (ends == "ab")}/>'
        for ends in ("ab", "bc", "cd", "da")
    )
    (folder / "ring.nod.xml").write_text(f"<nodes>{nodes}</nodes>")
    (folder / "ring.edg.xml").write_text(f"<edges>{edges}</edges>")
    command = ["-n", "ring.nod.xml", "-e", "ring.edg.xml", "-o", "ring.net.xml", "--proj", projection, *options]
    subprocess.run([sumo_program("netconvert"), *command], cwd=folder, check=True, capture_output=True)
    return folder / "ring.net.xml"


def roads_of(network):
    return build_city(MapSettings(network=network)).roads


def test_a_lane_with_a_length_of_its_own_is_stretched_over_its_shape(tmp_path):
    roads = roads_of(ring(tmp_path, first_edge='length="2000"'))
    edge = roads.edge_of["ab"]
    start_m, end_m = roads.lane_start_m[edge], roads.lane_end_m[edge]
    lane_m = [-2, 0, 500, 2000, 2003]
    offset_m = [start_m - 2, start_m, start_m + (end_m - start_m) / 4, end_m, end_m + 3]

    assert end_m - start_m == pytest.approx(693, abs=8)
    assert roads.offset_of(np.full(5, edge), lane_m) == pytest.approx(offset_m)
    assert roads.lane_m_of(edge, offset_m) == pytest.approx(lane_m)


def test_a_jam_halfway_along_such_a_lane_is_placed_at_half_its_length(tmp_path):
    roads = roads_of(ring(tmp_path, first_edge='length="2000"'))
    jams = JamSettings(placed=[{"lon": -2.995, "lat": 51.58, "kind": "slowdown"}])
    assert placed_sites(roads, jams) == [(roads.edge_of["ab"], pytest.approx(1000, abs=10), "slowdown")]


def test_a_stretched_lane_is_counted(tmp_path):
    notes = build_city(MapSettings(network=ring(tmp_path, first_edge='length="2000"'))).notes
    assert re.fullmatch("edges whose length in SUMO is not that of their shape.*: 1", notes[0])


BRITISH_GRID = "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 +datum=OSGB36"


@pytest.mark.parametrize("projection", [UTM, BRITISH_GRID, "EPSG:27700"])
def test_a_junction_lies_where_it_was_given_on_any_datum(tmp_path, projection):
    roads = roads_of(ring(tmp_path, projection))
    corner_m = roads.end_xy_m[roads.edge_of["bc"]]
    assert roads.projection.to_lonlat(corner_m) == pytest.approx(CORNERS["c"], abs=5e-6)
    assert roads.projection.to_xy(*CORNERS["c"]) == pytest.approx(corner_m, abs=0.5)


@pytest.mark.parametrize(
    ("projection", "options", "message"),
    [
        ("EPSG:3857", (), "not in true metres.* 623 m eastwards"),
        (UTM.replace("units=m", "units=us-ft"), (), "not in true metres.* 305 m eastwards"),
        ("+proj=eqc +datum=WGS84", (), "not in true metres.* 620 m eastwards and 1,000 m northwards"),
        (UTM, ("--proj.rotate", "1"), "rotated"),
        ("EPSG:3035", (), "mirrored"),  # whose first axis points north
    ],
)
def test_a_network_that_is_not_in_true_metres_or_not_in_its_place_is_refused(tmp_path, projection, options, message):
    with pytest.raises(InputError, match=message):
        roads_of(ring(tmp_path, projection, options=options))


def test_a_network_has_its_own_driving_side(tmp_path):
    network = ring(tmp_path, options=["--lefthand"])
    assert build_city(MapSettings(network=network)).driving_side == "left"
    with pytest.raises(InputError, match="built for driving on the left"):
        build_city(MapSettings(network=network, driving_side="right"))


def test_a_box_is_refused_beside_a_network_unless_it_is_inherited(tmp_path):
    network = ring(tmp_path)
    assert len(build_city(load_scenario("ann_arbor", osm=network).map).roads) == 4
    with pytest.raises(InputError, match=r"map\.box would not be read"):
        build_city(MapSettings(network=network, box=(-3, 51, -2.9, 52)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<configuration><input><route-files value="a.rou.xml"/></input></configuration>', "holds <input>"),
        ('<fcd-export><timestep time="0"><vehicle id="a"/></timestep></fcd-export>', "holds <timestep>"),
        ('<data><interval><edgeRelation from="a" to="b" count="9"/></interval></data>', "holds <edgeRelation>"),
        ("<routes/>", "no vehicle, trip or flow"),
        ('<routes><trip id="a"/>', "not a whole SUMO route file"),
        ("from,to,cars", "not a whole SUMO route file"),
    ],
)
def test_a_file_that_would_add_no_car_is_refused_as_a_route_file(tmp_path, text, message):
    (tmp_path / "given.xml").write_text(text)
    with pytest.raises(InputError, match=message):
        require_route_files([tmp_path / "given.xml"])


def test_types_and_flows_may_come_in_separate_files(tmp_path):
    (types := tmp_path / "types.add.xml").write_text('<additional><vType id="van"/></additional>')
    (flows := tmp_path / "flows.rou.xml.gz").write_bytes(
        gzip.compress(b"<routes><interval><flow/></interval></routes>")
    )
    assert require_route_files([types, flows]) is None
