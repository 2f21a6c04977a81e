"""Which jams the closed loop drives, and whose trips their traffic is made of."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.pipeline.incidents.runs import sample_incidents
from scenarios.roads import fastest_route
from scenarios.settings.scenario import Scenario
from sim.closed_loop.area import detour_area, upstream_m, way_round_share
from sim.closed_loop.demand import NO_PAST, Flows, mix
from sim.closed_loop.incident import plan_incident
from sim.episodes import drive_episode
from sim.jams.jam import Jam
from sim.runs import RunDays, RunSpec
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from sim.traffic.day import DayTraffic, Hour
from tests.support.fork import DIRECT, fork_city
from tests.support.small_maps import edges_named

PEAK = Hour(False, 8)


@pytest.fixture(scope="module")
def traffic(town):
    return CityTraffic(traffic_folder(town))


@pytest.fixture(scope="module")
def busiest(traffic):
    return int((traffic.day.edge_flow(PEAK) * (traffic.day.roads.lane_length_m > 200)).argmax())


@pytest.fixture(scope="module")
def drivers(roads):
    ends = np.random.default_rng(0).choice(np.flatnonzero(roads.in_core), (400, 2))
    return Flows([fastest_route(roads, *pair) for pair in ends.tolist()], np.ones(400), np.arange(400))


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=30), st.integers(1, 30))
def test_the_weighted_sample_of_jams_estimates_their_mean_without_bias(delays_s, most):
    class Even:
        def __init__(self, luck):
            self.random = lambda: luck

    delay_s = np.array(delays_s)
    samples = [sample_incidents(np.sqrt(delay_s.clip(3600)), most, Even(luck)) for luck in (np.arange(500) + 0.5) / 500]

    assert all(len(set(drawn)) == min(most, len(delay_s)) for drawn, _ in samples)
    means_s = [np.mean(weights * delay_s[drawn]) for drawn, weights in samples]
    assert np.mean(means_s) == pytest.approx(delay_s.mean(), rel=0.05, abs=100)


def test_the_drivers_trips_stand_in_for_the_citys_and_leave_the_areas_flows_as_they_were(traffic, busiest, drivers):
    day, roads = traffic.day, traffic.day.roads
    routes = np.arange(len(day.purpose))
    city = Flows.without_past(list(map(day.route, routes)), day.route_flow(routes, PEAK))
    area = upstream_m(roads, np.array([busiest]), np.zeros(1)) < 600

    mixed = mix(roads, city[~day.is_local], city[day.is_local], drivers, area, busiest)

    on_edges = (mixed.per_h @ mixed.uses(roads))[: len(roads)]
    assert on_edges[busiest] == pytest.approx(day.edge_flow(PEAK)[busiest])
    assert on_edges[area] == pytest.approx(day.edge_flow(PEAK)[area], rel=0.05, abs=10)
    with_past, local = mixed[mixed.past != NO_PAST], city[day.is_local]
    assert 0.6 < (with_past.per_h @ with_past.sums(area)) / (local.per_h @ local.sums(area)) < 1.1


def test_a_detour_is_driven_car_by_car_where_it_could_fill_the_road(traffic, roads):
    day = traffic.day
    usual, turn = np.append(day.edge_flow(PEAK), day.turn_flow(PEAK)), day.loads(PEAK).of_turns.argmin()
    taken = np.isin(np.arange(len(usual)), [roads.turn_from[turn], len(roads) + turn])

    few, many = (detour_area(roads, day.junctions, usual, per_h * taken) for per_h in (10, 3000))

    assert not few.any()
    assert many[roads.turn_from[turn]]
    assert many.sum() < 30


@pytest.mark.parametrize("source", ["city", "set flow", "route file", "nothing"])
def test_an_incident_has_the_cars_that_the_scenario_sends_to_its_jam(town, traffic, busiest, drivers, source, tmp_path):
    roads, file = town.roads, tmp_path / "cars.rou.xml"
    way = f'<route edges="{roads.sumo_id[busiest]}"/>'
    file.write_text(f'<routes><flow id="f" begin="28000" end="33000" period="6">{way}</flow></routes>')
    background, per_h = {
        "city": ({}, traffic.day.edge_flow(PEAK)[busiest]),
        "set flow": ({"level": 0, "jam_flow_per_lane_h": 400}, 400 * roads.lanes[busiest]),
        "route file": ({"level": 0, "route_files": [file]}, 600),
        "nothing": ({"level": 0}, 0),
    }[source]
    scenario, jam = Scenario(background=background), Jam("j", "slowdown", busiest, 150.0, 29_400, 30_600, 0.3)
    days, traffic = RunDays("day", (0,), True, False), replace(traffic, level=scenario.background.level)
    spec = RunSpec.of(scenario, traffic, days, [jam])

    episode = drive_episode(town, spec.settings, spec.plan(()), tmp_path)

    incident = plan_incident(spec, episode.jams[0], episode.journeys, drivers, 300)

    assert 3 * incident.is_due.sum() == pytest.approx(per_h, rel=0.15)


@pytest.mark.parametrize(("street", "share"), [("Main", 1), ("Out", 0)])
def test_the_way_round_share_tells_a_jam_with_a_bypass_from_one_without(street, share, tmp_path):
    city = fork_city(tmp_path)
    traffic, route = CityTraffic(traffic_folder(city)), edges_named(city.roads, *DIRECT)
    jam = Jam("j", "full_closure", int(*edges_named(city.roads, street)), 400.0, 29_400, 29_700, 1.0)
    scenario = Scenario(background={"level": 0, "jam_flow_per_lane_h": 300})
    spec = RunSpec.of(scenario, replace(traffic, level=0), RunDays("day", (0,), True, False), [jam])
    (episode,) = drive_episode(city, spec.settings, spec.plan(()), tmp_path).jams
    day = DayTraffic.of_routes(city.roads, traffic.day.junctions, {(8, tuple(route)): 300}, ())

    assert way_round_share(day, PEAK, episode) == share
