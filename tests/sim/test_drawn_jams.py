from collections import Counter

import numpy as np
import pytest

from scenarios.errors import InputError
from scenarios.roads import RoadClass
from scenarios.scenario_file import load_scenario
from scenarios.sites.jam_sites import can_hold_jam
from sim.jams.calendar import jam_calendar
from sim.runs import group_days
from sim.sumo import lane_capacity_per_s
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from sim.traffic.day import Hour


def calendar(city, level=1, days=7, **settings):
    scenario = load_scenario(settings={"days.test": days} | settings)
    tests = [run for run in group_days(city.roads, scenario) if run.is_test]
    return jam_calendar(CityTraffic(traffic_folder(city), level), scenario, tests)


def test_history_and_test_days_never_share_a_run_nor_do_weekdays_and_weekends(roads):
    runs = group_days(roads, load_scenario(settings={"days.history": 9, "days.test": 6, "days.per_run": 4}))
    assert [run.days for run in runs] == [(0, 1, 2, 3), (4, 7, 8), (5, 6), (9, 10, 11, 14), (12, 13)]


def test_every_test_day_gets_its_own_jams_whoever_drives(town):
    jams = calendar(town, **{"jams.per_day": 6})

    assert Counter(dated.days.days for dated in jams) == {(day,): 6 for day in range(14, 21)}
    others = calendar(town, **{"jams.per_day": 6, "drivers.count": 3, "drivers.regularity": 1})
    assert [dated.jam for dated in jams] == [dated.jam for dated in others]


def test_jams_are_mostly_mild_and_come_where_and_when_more_cars_come_than_pass(town, roads):
    traffic, jams = CityTraffic(traffic_folder(town)).day, calendar(town, days=5, **{"jams.per_day": 60})

    assert 0 < np.mean([dated.jam.kind == "full_closure" for dated in jams]) < 0.08
    for jam in (dated.jam for dated in jams):
        assert can_hold_jam(roads)[jam.edge]
        assert jam.severity == (1 if jam.kind == "full_closure" else 0.65)
        assert jam.closed_lanes(roads) < roads.lanes[jam.edge] or jam.kind == "full_closure"
        demand = traffic.edge_flow(Hour.at((jam.start_s + jam.end_s) / 2, is_weekend=False))[jam.edge]
        open_per_h = (1 - jam.severity) * roads.lanes[jam.edge] * 3600 * lane_capacity_per_s(roads.speed_mps[jam.edge])
        assert demand > open_per_h * (0.25 if roads.ends_at_signal[jam.edge] else 1)


def test_the_chances_by_hour_add_up_to_one_jam_over_the_test_days(town):
    for dated in calendar(town, days=9):
        assert dated.chance_by_hour.sum(axis=1) @ [7, 2] == pytest.approx(1)
        assert dated.chance_by_hour[int(dated.days.is_weekend), (dated.jam.start_s + dated.jam.end_s) // 7200] > 0


def test_more_traffic_brings_jams_to_the_hours_between_the_peaks(town):
    usual, heavy = (calendar(town, level, **{"jams.per_day": 40}) for level in (1, 1.6))

    def off_peak(jams):
        return np.mean([10 <= dated.jam.start_s / 3600 < 14 for dated in jams if not dated.days.is_weekend])

    assert off_peak(heavy) > 2 * off_peak(usual)


def test_a_scenario_may_fix_the_kind_the_severity_and_the_length(town, roads):
    jams = calendar(town, jams={"per_day": 5, "kinds": ["lane_closure"], "severity": 0.8, "duration_s": 600})

    assert {(d.jam.kind, roads.lanes[d.jam.edge], d.jam.severity) for d in jams} == {("lane_closure", 2, 0.8)}
    assert all(300 <= dated.jam.end_s - dated.jam.start_s <= 900 for dated in jams)


def test_fork_jams_lie_where_routes_part(town, roads):
    turns = CityTraffic(traffic_folder(town)).day.per_day[1].sum(axis=0)

    def parting(jam):
        into = roads.turns_into(jam.edge)
        leaving = np.bincount(roads.turn_from, turns)[roads.turn_from[into]]
        return np.minimum(turns[into], leaving - turns[into]).sum() / turns[into].sum()

    forks, anywhere = (
        np.mean([parting(dated.jam) for dated in calendar(town, **{"jams.placement": placement})])
        for placement in ("fork", "volume")
    )
    assert forks > 1.2 * anywhere


def test_without_traffic_no_jam_can_be_drawn_unless_it_is_fed(town):
    with pytest.raises(InputError, match=r"Raise background\.level"):
        calendar(town, level=0)
    assert calendar(town, level=0, **{"background.jam_flow_per_lane_h": 400})


def test_motorways_get_jams_in_proportion_to_their_traffic(real_data):
    from scenarios.city import build_city

    city = build_city(load_scenario("ann_arbor", osm=real_data / "maps/ann_arbor.osm.pbf").map)
    roads, edges = city.roads, [dated.jam.edge for dated in calendar(city)]
    driven = CityTraffic(traffic_folder(city)).day.per_day[0].sum(axis=0) * roads.length_m * can_hold_jam(roads)
    on_motorway = roads.road_class == RoadClass.MOTORWAY

    assert on_motorway[edges].mean() == pytest.approx(driven[on_motorway].sum() / driven.sum(), abs=0.04)
    assert len(set(edges)) > 100
