from dataclasses import replace

import numpy as np
import pytest

from experiments.pipeline.traffic import city_traffic
from scenarios.errors import InputError
from scenarios.scenario_file import load_scenario
from scenarios.settings.traffic import BackgroundSettings
from sim.episodes import drive_episode
from sim.jams.calendar import jam_calendar
from sim.jams.jam import Jam
from sim.runs import RunDays, RunSpec, group_days
from sim.traffic.day import Hour
from sim.traffic.fit import geh
from sim.traffic.given import flows_of

COUNTS = """<data><interval begin="25200" end="28800">
<edge id="85#2" entered="500"/><edge id="85#3" entered="300"/><edge id="-85#3" entered="0"/>
<edge id="{quiet}" entered="200"/><edgeRelation from="1#4" to="1#5" count="700"/>
</interval></data>"""


def traffic_from(town, folder, level=1, **texts):
    for key, text in texts.items():
        (folder / key).write_text(text)
    return city_traffic(town, BackgroundSettings(level=level, **{key: folder / key for key in texts}))


@pytest.fixture(scope="module")
def usual(town):
    return city_traffic(town, BackgroundSettings()).day


@pytest.fixture(scope="module")
def quiet(usual):
    return int(usual.per_day[0].sum(axis=0).argmin())


@pytest.fixture(scope="module")
def counted(town, quiet, tmp_path_factory):
    return traffic_from(town, tmp_path_factory.mktemp("counts"), counts=COUNTS.format(quiet=town.roads.sumo_id[quiet]))


def test_geh_is_the_usual_statistic():
    assert geh(np.array([1000, 0, 0]), np.array([850, 50, 0])) == pytest.approx([4.93, 10, 0], abs=0.01)


def test_counted_roads_carry_their_counts_and_other_hours_stay_as_they_were(counted, usual, roads, quiet):
    day, edges = counted.day, [*(roads.edge_of[name] for name in ("85#2", "85#3", "-85#3")), quiet]
    (turn,) = roads.turns_along(np.array([roads.edge_of["1#4"], roads.edge_of["1#5"]]))

    for is_weekend in (False, True):
        assert day.edge_flow(Hour(is_weekend, 7))[edges] == pytest.approx([500, 300, 0, 200])
        assert day.turn_flow(Hour(is_weekend, 7))[turn] == pytest.approx(700)
        assert day.edge_flow(Hour(is_weekend, 8)) == pytest.approx(usual.edge_flow(Hour(is_weekend, 8)))
    assert day.edge_flow(Hour(False, 7)).sum() == pytest.approx(usual.edge_flow(Hour(False, 7)).sum(), rel=0.15)
    assert all(roads.is_connected(day.route(number)) for number in range(len(usual.purpose), len(day.purpose)))
    assert flows_of(counted)["routed_per_h"].tolist() == [500, 300, 0, 200, 700]
    assert flows_of(counted)["geh"].max() < 3


def test_the_counted_flow_comes_to_a_jam(town, counted, tmp_path):
    jam = Jam("j", "slowdown", town.roads.edge_of["85#2"], 120.0, 25500, 28500, 0.1)
    spec = RunSpec.of(load_scenario(), replace(counted, level=0.8), RunDays("day", (0,), True, False), [jam])

    (record,) = drive_episode(town, spec.settings, spec.plan(()), tmp_path).jams

    assert record.demand_per_h == pytest.approx(0.8 * 500, rel=0.15)


def test_a_count_that_the_junctions_cannot_pass_shows_as_a_poor_fit(town, tmp_path):
    (row,) = flows_of(traffic_from(town, tmp_path, counts="edge,hour,count\n85#3,7,1900\n")).itertuples()

    assert row.routed_per_h == 1900
    assert row.simulated_per_h < 1500
    assert row.geh > 10


def test_a_matrix_replaces_the_assumed_traffic_and_jams_fall_in_its_hours(town, roads, tmp_path):
    matrix = "origin,destination,hour,trips\nStreet 2,Street 12,1,2400\n85#0,85#1,17,900\n"
    traffic, scenario = traffic_from(town, tmp_path, od=matrix), load_scenario(settings={"days.test": 2})
    day = traffic.day

    assert np.bincount(day.purpose, day.cars_per_day, 24).tolist() == [0, 2400, *[0] * 15, 900, *[0] * 6]
    night = [day.route(number)[[0, -1]] for number in np.flatnonzero(day.purpose == 1)]
    assert {tuple(roads.street[ends]) for ends in night} == {("Street 2", "Street 12")}
    bridges = day.edge_flow(Hour(False, 1))[[roads.edge_of[name] for name in ("1#4", "85#3", "82#5")]]
    assert bridges.sum() == 2400
    assert bridges.min() > 300
    assert flows_of(traffic)["wanted_per_h"].tolist() == flows_of(traffic)["routed_per_h"].tolist() == [2400, 900]
    calendar = jam_calendar(traffic, scenario, [run for run in group_days(roads, scenario) if run.is_test])
    assert {(d.jam.start_s // 3600, (d.jam.end_s - 1) // 3600) for d in calendar} == {(1, 1), (17, 17)}
    for dated in calendar:
        assert 2 * dated.chance_by_hour[0].sum() == pytest.approx(1)
        assert dated.chance_by_hour[0, 9] == pytest.approx(dated.chance_by_hour[0, [1, 17]].mean())


def test_trips_that_get_stuck_keep_their_whole_routes_and_show_as_a_poor_fit(town, roads, tmp_path):
    matrix = "origin,destination,hour,trips\nStreet 2,85#4,7,1500\nStreet 5,85#4,7,1500\n"
    traffic = traffic_from(town, tmp_path, od=matrix)

    assert traffic.day.edge_flow(Hour(False, 7))[roads.edge_of["85#4"]] == 3000
    assert flows_of(traffic)["geh"].min() > 5


def test_counts_adjust_a_matrix(town, roads, tmp_path):
    matrix, counts = "origin,destination,hour,trips\n85#0,85#4,7,300\n", "edge,hour,count\n85#3,7,450\n85#3,9,50\n"

    day = traffic_from(town, tmp_path, od=matrix, counts=counts).day

    assert [day.edge_flow(Hour(False, hour))[roads.edge_of["85#3"]] for hour in (7, 8, 9)] == [450, 0, 50]
    assert day.spans_s == ((25200, 28800), (32400, 36000))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"background.od": "gone.csv"}, r"background\.od: there is no file"),
        ({"background.counts": "a.csv", "background.level": 0}, "remove level"),
        ({"background.counts": "a.csv", "map.sumo": "a.sumocfg"}, "brings its own traffic"),
    ],
)
def test_keys_that_contradict_each_other_are_refused(town, settings, message):
    with pytest.raises(InputError, match=message):
        city_traffic(town, load_scenario(settings=settings).background)
