"""SUMO passes the cars that the city's traffic counts on."""

import numpy as np
import pytest

from scenarios.osm.elements import Node
from scenarios.settings.scenario import Scenario
from sim.background import Stream
from sim.driving import drive
from sim.road import Car, Fate
from sim.runs import RunPlan, RunSettings
from sim.sumo import CAR_TYPE, start_sumo
from sim.sumo_files import copy_inputs, write_config
from sim.traffic.capacity import loads
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from tests.support.small_maps import city_of, draw_map, edges_named


def passed_per_h(city, per_h_by_route, folder):
    """Of each route, over six cycles of the signals, once the road has filled."""
    streams = [
        Stream([(int(s), Car(f"{route[0]}.{s}", edges_named(city.roads, *route))) for s in np.arange(0, 720, 3600 / n)])
        for route, n in per_h_by_route.items()
    ]
    cars = drive(city, RunSettings.of(Scenario()), RunPlan("run", background=streams), folder).journeys
    passed = [name.split(".")[0] for name, car in cars.items() if car.fate is Fate.ARRIVED and 160 <= car.left_s < 700]
    return [passed.count(route[0]) * 3600 / 540 for route in per_h_by_route]


def with_signals(elements, *nodes):
    elements.nodes.update({key: Node(*elements.nodes[key][:2], {"highway": "traffic_signals"}) for key in nodes})
    return elements


def one_way(name, highway, lanes):
    return {"highway": highway, "name": name, "oneway": "yes", "lanes": str(lanes)}


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(("main", "ramp"), [("Left", "Right"), ("Right", "Left")])
def test_two_roads_of_two_lanes_merge_without_choking(side, main, ramp, tmp_path):
    points = {1: (0, 150), 2: (0, -150), 3: (800, 0), 4: (1300, 0), 5: (1300, 900), 6: (-600, 900), 7: (-600, 0)}
    ways = {"Left": (7, 1, 3), "Right": (7, 2, 3), "Both": (3, 4), "Back": (4, 5, 6, 7)}
    ways = [
        (path, one_way(name, "motorway_link" if name == ramp else "motorway", 2) | {"maxspeed": "110"})
        for name, path in ways.items()
    ]
    city = city_of(draw_map(points, ways), tmp_path, driving_side=side)

    passed = passed_per_h(city, {(main, "Both"): 2400, (ramp, "Both"): 800}, tmp_path)

    assert passed == pytest.approx([2400, 800], rel=0.05)


def test_a_street_passes_two_close_signals_that_favour_different_roads(tmp_path):
    points = {1: (0, 0), 2: (400, 0), 3: (435, 0), 4: (700, 0), 5: (700, 700), 6: (0, 700)}
    points |= {7: (400, 700), 8: (400, -300), 9: (435, 700), 10: (435, -300)}
    ways = [
        ((1, 2), one_way("In", "secondary", 2)),
        ((2, 3), one_way("Between", "secondary", 2)),
        ((3, 4), one_way("Out", "secondary", 2)),
        ((4, 5, 9, 7, 6, 1), one_way("Back", "secondary", 2)),
        ((7, 2, 8), one_way("Lesser", "residential", 1)),
        ((9, 3, 10), one_way("Greater", "primary", 2)),
    ]
    city = city_of(with_signals(draw_map(points, ways), 2, 3), tmp_path)

    assert passed_per_h(city, {("In", "Between", "Out"): 1200}, tmp_path) == pytest.approx([1200], rel=0.05)


def test_a_car_that_stands_in_a_junction_does_not_hold_the_crossing_street_for_good(tmp_path):
    points = {1: (0, 0), 2: (200, 0), 3: (900, 0), 4: (900, 200), 5: (200, 200), 6: (200, -900), 7: (0, -900)}
    ways = {"In": (1, 2), "Out": (2, 3, 4, 5), "Down": (5, 2), "Away": (2, 6, 7, 1)}
    city = city_of(draw_map(points, [(path, one_way(name, "secondary", 1)) for name, path in ways.items()]), tmp_path)
    write_config(tmp_path / "run.sumocfg", copy_inputs(tmp_path, city, ()), 0)

    with start_sumo(["-c", str(tmp_path / "run.sumocfg")], "libsumo") as sumo:
        cars = sumo.api.vehicle

        def add(name, *streets):
            sumo.api.route.add(name, city.roads.sumo_id[edges_named(city.roads, *streets)].tolist())
            cars.add(name, name, CAR_TYPE["id"])

        add("blocker", "In", "Out")
        cars.setSpeed("blocker", 2)
        while not (cars.getRoadID("blocker").startswith(":") and cars.getLanePosition("blocker") > 4):
            sumo.api.simulationStep()
        cars.setSpeed("blocker", 0)
        add("crossing", "Down", "Away")
        sumo.step(sumo.api.simulation.getTime() + 240)

        assert cars.getIDList() == ("blocker",)


def test_turns_that_share_a_lane_load_it_together_and_a_lane_that_soon_ends_does_not_count(tmp_path):
    points = {1: (0, 0), 2: (400, 0), 3: (450, 0), 4: (700, 0), 5: (700, 700), 6: (0, 700)}
    points |= {7: (400, 700), 8: (400, -300)}
    ways = [
        ((1, 2), one_way("In", "secondary", 2)),
        ((2, 3), one_way("Short", "secondary", 2)),
        ((3, 4, 5, 7, 6, 1), one_way("Narrow", "secondary", 1)),
        ((8, 2), one_way("Across", "secondary", 1)),
        ((2, 7), one_way("Left", "secondary", 1)),
    ]
    city = city_of(with_signals(draw_map(points, ways), 2), tmp_path)
    roads, junctions = city.roads, CityTraffic(traffic_folder(city)).day.junctions
    on, left = (int(*roads.turns_along(edges_named(roads, "In", name))) for name in ("Short", "Left"))

    def load(on_per_h, left_per_h):
        flows = np.bincount([on, left], [on_per_h, left_per_h], len(roads.turn_edge))
        return loads(roads, junctions, np.bincount(roads.turn_from, flows, len(roads)), flows).of_turns

    assert junctions.lanes[on] == 1
    assert load(400, 200)[on] == pytest.approx(load(400, 0)[on] + load(0, 200)[left])
