from dataclasses import replace

import numpy as np
import pytest

from agents.plans import PlannedTrip
from scenarios.roads import RoadClass, fastest_route
from scenarios.settings.scenario import Scenario
from scenarios.sites.gateways import find_gateways
from sim.driving import drive
from sim.episodes import drive_episode
from sim.jams.jam import Jam
from sim.road import Fate
from sim.runs import RunPlan, RunSettings
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from sim.traffic.day import Hour, Purpose
from tests.support.small_maps import city_of, draw_map, edges_named

SETTINGS = RunSettings.of(Scenario())
PEAK, NIGHT = Hour(False, 17), Hour(False, 3)


@pytest.fixture(scope="module")
def traffic(town):
    return CityTraffic(traffic_folder(town))


@pytest.fixture(scope="module")
def closure(roads, traffic):
    """Ten minutes in the evening, on the busiest edge of the ring road."""
    edge = int((traffic.day.edge_flow(PEAK) * (roads.lanes == 2) * ~roads.ends_at_signal).argmax())
    return Jam("j", "full_closure", edge, 150.0, 17 * 3600 + 600, 17 * 3600 + 1200, 1.0)


def test_a_day_has_two_rush_hours_and_no_road_is_over_its_capacity(roads, traffic):
    driven_m = [traffic.day.edge_flow(Hour(False, hour)) @ roads.length_m for hour in range(24)]

    assert min(driven_m[7], driven_m[17]) > 1.3 * driven_m[10] > 10 * driven_m[3]
    assert 0.7 < max(traffic.day.loads(Hour(kind, hour)).of_edges.max() for kind in (0, 1) for hour in range(24)) < 0.95


def test_routes_are_connected_and_some_come_from_beyond_or_pass_through(roads, traffic):
    day, gateways = traffic.day, find_gateways(roads)
    first, last = day.edges[day.route_start[:-1]], day.edges[day.route_start[1:] - 1]

    assert np.count_nonzero(day.turns < 0) == len(first)
    assert set(first[day.purpose == Purpose.THROUGH]) == set(gateways.way_in)
    assert set(last[day.purpose == Purpose.THROUGH]) == set(gateways.way_out)
    assert set(first[(day.purpose == Purpose.TO_WORK) & ~day.is_local]) == set(gateways.way_in)


def test_the_level_multiplies_the_traffic_and_trips_per_day_adds_to_it(traffic):
    usual = traffic.day.edge_flow(PEAK)

    assert replace(traffic, level=1.5).day.edge_flow(PEAK) == pytest.approx(1.5 * usual)
    assert replace(traffic, level=0, local_errands=900).day.cars_per_day.sum() == pytest.approx(900)


def test_gateways_are_the_main_roads_that_end_at_the_rim(tmp_path):
    points = {1: (0, 0), 2: (2000, 0), 3: (2000, 2000), 4: (0, 2000), 5: (-900, 0), 6: (900, 900), 7: (2000, -500)}
    ways = [
        ((1, 2, 3, 4, 1), {"highway": "secondary", "name": "Ring"}),
        ((5, 1), {"highway": "primary", "name": "West"}),
        ((1, 6), {"highway": "primary", "name": "Inward"}),
        ((2, 7), {"highway": "residential", "name": "Close"}),
    ]
    roads = city_of(draw_map(points, ways), tmp_path).roads

    gateways = find_gateways(roads)

    assert roads.street[gateways.way_in].tolist() == ["West"]
    assert roads.opposite[gateways.way_in].tolist() == gateways.way_out.tolist()


def test_drivers_are_slowed_in_the_hours_in_which_traffic_slows_their_roads(town, roads, traffic, tmp_path):
    ring = np.flatnonzero(roads.road_class == RoadClass.PRIMARY)
    route = fastest_route(roads, int(ring[0]), int(traffic.day.delay_s(PEAK).argmax()))
    # At the same second of the signals' cycles.
    trips = [PlannedTrip(f"d{h}", f"d{h}-0-0", 0, h * 3600 + 90, route, 20.0, 200.0, 1.0) for h in (3, 17)]

    def seconds(level):
        plan = RunPlan("run", trips, traffic=replace(traffic, level=level))
        return [len(trip.track.time_s) for trip in drive(town, SETTINGS, plan, tmp_path).trips]

    (empty_night, empty_peak), (night, peak), (_, heavy_peak) = map(seconds, (0, 1, 1.3))
    assert night == empty_night == empty_peak < peak < heavy_peak


def test_an_episode_gets_the_hours_flow_and_its_queue_grows_as_far_as_that_takes_it(town, traffic, closure, tmp_path):
    result = drive_episode(town, SETTINGS, RunPlan("j", jams=[closure], traffic=traffic), tmp_path)
    (record,) = result.jams

    flow_per_h = traffic.day.edge_flow(PEAK)[closure.edge]
    assert record.demand_per_h == pytest.approx(flow_per_h, rel=0.2)
    assert record.queue_at(closure.end_s - 1).length_m > 0.7 * flow_per_h / 6 * 7.5 / 2
    run_ups_m = [town.roads.length_m[car.route].sum() for car in result.journeys.values()]
    assert max(run_ups_m[:10]) < max(run_ups_m)  # the area grew
    assert record.reach_m[-1] == 0


def test_a_part_of_the_network_gives_the_same_queue_as_the_whole(town, traffic, closure, tmp_path):
    plan = RunPlan("j", jams=[replace(closure, end_s=closure.start_s + 120)], traffic=traffic)

    in_part, in_whole = (way(town, SETTINGS, plan, tmp_path).jams[0] for way in (drive_episode, drive))

    assert in_whole.reach_m.max() > 100
    assert in_part.reach_m.tolist() == in_whole.reach_m.tolist()


def test_a_queue_that_outgrows_its_part_is_driven_again_on_the_whole(town, traffic, closure, tmp_path, monkeypatch):
    monkeypatch.setattr("sim.episodes._ALLOWANCE", 0.0)
    plan = RunPlan("j", jams=[closure], traffic=traffic)

    in_part, in_whole = (way(town, SETTINGS, plan, tmp_path).jams[0] for way in (drive_episode, drive))

    assert in_part.reach_m.tolist() == in_whole.reach_m.tolist()


def test_a_ramp_and_a_queuing_motorway_take_turns(tmp_path):
    from sim.background import Stream
    from sim.road import Car

    points = {1: (0, 0), 2: (1500, 0), 3: (2200, 0), 4: (2200, 700), 5: (900, 200), 6: (0, 700), 7: (1000, 700)}
    tags = {"highway": "motorway", "lanes": "1"}
    ways = [
        ((1, 2), tags | {"name": "Main"}),
        ((2, 3), tags | {"name": "Merged"}),
        ((7, 5, 2), {"highway": "motorway_link", "name": "Ramp"}),
        ((3, 4, 7, 6, 1), {"highway": "primary", "oneway": "yes"}),
    ]
    city = city_of(draw_map(points, ways), tmp_path)
    flows = [
        Stream([(at_s, Car(f"{name}{at_s}", edges_named(city.roads, name, "Merged"))) for at_s in range(0, 400, 4)])
        for name in ("Main", "Ramp")
    ]
    jam = Jam("j", "slowdown", int(edges_named(city.roads, "Merged")[0]), 300.0, 0, 1200, 0.8)

    cars = drive(city, SETTINGS, RunPlan("run", (), [jam], flows), tmp_path).journeys

    assert {car.fate for car in cars.values()} == {Fate.ARRIVED}
    late = [name for name, car in cars.items() if 600 < car.left_s < 1200]
    assert np.mean([name.startswith("Ramp") for name in late]) == pytest.approx(0.5, abs=0.1)
