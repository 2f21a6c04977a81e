from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from scenarios.errors import InputError
from scenarios.scenario_file import load_scenario
from scenarios.sites.jam_sites import placed_sites
from sim.background import Stream
from sim.driving import drive
from sim.jams.calendar import jam_calendar
from sim.jams.placed import placed_jams
from sim.road import Car
from sim.runs import RunPlan, RunSettings, group_days
from sim.sumo import lane_capacity_per_s
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from tests.support.small_maps import city_of, edges_named, grid_map, highway

BRIDGE = {"street": "Bridge Avenue", "direction": "north"}
RING = {"lon": -30.0, "lat": 0.0176, "direction": "north"}


def placing(*jams, **settings):
    return load_scenario(settings={"days.history": 7, "days.test": 7, "jams.placed": list(jams)} | settings)


@pytest.mark.parametrize(
    ("jam", "kind", "shut", "severity"),
    [
        (RING, "full_closure", 2, 1),
        (RING | {"lanes": 1}, "lane_closure", 1, 0.65),
        (RING | {"lanes": 1, "severity": 0.5}, "lane_closure", 1, 0.5),
        (RING | {"lanes": 2}, "full_closure", 2, 1),
        (BRIDGE | {"lanes": 1}, "full_closure", 1, 1),
    ],
)
def test_the_lanes_that_are_shut_decide_the_kind(roads, jam, kind, shut, severity):
    (placed,) = placed_jams(roads, placing(jam))
    assert (placed.kind, placed.closed_lanes(roads), placed.severity) == (kind, shut, severity)


@pytest.mark.parametrize(("lanes", "shut", "left"), [(3, 2, 0.17), (4, 2, 0.25), (4, 3, 0.13)])
def test_several_shut_lanes_pass_what_the_highway_capacity_manual_says(tmp_path, lanes, shut, left):
    city = highway(tmp_path, lanes)
    scenario = placing({"street": "Near", "lanes": shut, "start": "00:02", "duration_s": 480})
    route = edges_named(city.roads, "Near", "Beyond")
    cars = Stream([(at_s, Car(str(at_s), route)) for at_s in range(600)])
    (jam,) = placed_jams(city.roads, scenario)
    jam = replace(jam, name="j", lane_m=400.0)

    (record,) = drive(city, RunSettings.of(scenario), RunPlan("run", (), [jam], [cars]), tmp_path).jams

    assert record.passed_per_h / (3600 * lanes * lane_capacity_per_s(15.0)) == pytest.approx(left, abs=0.03)


@pytest.mark.parametrize("per_run", [1, 5])
def test_a_dated_jam_stands_on_its_days_alone_even_where_days_share_runs(town, per_run):
    roadworks = RING | {"date": "2025-04-15", "last_date": date(2025, 4, 17)}
    scenario = placing(roadworks, BRIDGE | {"date": "2025-04-19"}, **{"days.per_run": per_run})
    tests = [run for run in group_days(town.roads, scenario) if run.is_test]

    calendar = jam_calendar(CityTraffic(traffic_folder(town)), scenario, tests)

    standing = [(scenario.days.date_of(day).day, d.jam.name[-3:]) for d in calendar for day in d.days.days]
    assert standing == [(15, "j00"), (16, "j00"), (17, "j00"), (19, "j01")]
    assert sorted(day for run in tests for day in run.days) == list(range(7, 14))


def test_jams_on_other_days_may_share_a_place_and_an_hour(roads):
    first, later, meanwhile = (RING | {"date": f"2025-04-{day}"} for day in (14, 17, 15))
    assert len(placed_sites(roads, placing(first | {"last_date": "2025-04-16"}, later).jams)) == 2
    with pytest.raises(InputError, match=r"placed\[1\]: an earlier jam"):
        placed_sites(roads, placing(meanwhile, first | {"last_date": "2025-04-16"}).jams)


@pytest.mark.parametrize(
    ("jam", "message"),
    [
        (RING | {"lanes": 3}, r"placed\[0\]: 'Ring Road' has 2 lanes there .* Lower lanes"),
        (RING | {"lanes": 2, "kind": "lane_closure"}, "closing them is a full_closure"),
        (RING | {"lanes": 1, "kind": "full_closure"}, "Leave out lanes or kind"),
        (RING | {"lanes": 1, "kind": "slowdown"}, "shuts no lane"),
        (RING | {"date": "2025-04-10"}, r"placed\[0\].date is 2025-04-10.* from 2025-04-14 to 2025-04-20"),
        (RING | {"date": "15.04.2025"}, "should be a date such as"),
        (RING | {"last_date": "2025-04-15"}, "needs a date"),
        (RING | {"date": "2025-04-16", "last_date": "2025-04-15"}, "needs a date that is no later"),
    ],
)
def test_a_wrong_jam_is_refused_with_its_key_and_mend(roads, jam, message):
    with pytest.raises(InputError, match=message):
        placed_sites(roads, placing(jam).jams)


def test_a_part_of_a_name_suggests_the_busiest_street_first(tmp_path):
    points = {10: (-300, 0), 11: (-900, 500), 12: (-300, 1000)}
    names = [("Mill Ct", "residential"), ("North Mill Avenue", "primary"), ("Miller Lane", "tertiary")]
    ways = [((1 + 3 * row, 10 + row), {"highway": kind, "name": name}) for row, (name, kind) in enumerate(names)]
    roads = city_of(grid_map(points, ways), tmp_path).roads

    with pytest.raises(InputError, match=r"Did you mean 'North Mill Avenue'\? Less busy: 'Miller Lane', 'Mill Ct'"):
        placed_sites(roads, placing({"street": "mill"}).jams)
    with pytest.raises(InputError, match="Did you mean 'Miller Lane'"):
        placed_sites(roads, placing({"street": "Miler Lane"}).jams)


def test_a_jam_may_stand_on_a_motorway_that_only_enters_the_map(tmp_path):
    def motorway(name):
        return {"highway": "motorway", "name": name}

    points = {10: (-2000, 500), 11: (3000, 500), 12: (500, 1600)}
    trap = {"highway": "residential", "oneway": "yes", "name": "Trap"}
    ways = [((10, 4), motorway("In")), ((6, 11), motorway("Out")), ((8, 12), trap)]
    roads = city_of(grid_map(points, ways), tmp_path).roads

    (site,) = placed_sites(roads, placing({"street": "In", "lanes": 1}).jams)

    assert (roads.street[site.edge], roads.in_core[site.edge]) == ("In", np.False_)
    with pytest.raises(InputError, match="cannot both reach and leave 'Trap'"):
        placed_sites(roads, placing({"street": "Trap"}).jams)
