import subprocess

import numpy as np
import pytest

from scenarios.city import build_city
from scenarios.jam_sites import placed_sites
from scenarios.settings import JamSettings, MapSettings
from scenarios.sumo_programs import sumo_program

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
    assert placed_sites(roads, jams) == [(roads.edge_of["ab"], pytest.approx(1000, abs=10))]
