import gzip
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pytest
import sumo

from agents.plans import PlannedTrip
from experiments.pipeline.traffic import city_traffic
from experiments.sweep.packing import Packer
from experiments.sweep.sweep_file import read_sweep
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.network.sumo_programs import sumo_program
from scenarios.new_file import write_scenario
from scenarios.scenario_file import load_scenario
from scenarios.settings.maps import MapSettings
from scenarios.settings.scenario import Scenario
from sim.driving import drive
from sim.jams.calendar import jam_calendar
from sim.jams.jam import Jam
from sim.road import Fate
from sim.runs import RunPlan, RunSettings, group_days
from sim.traffic.day import Hour
from tests.support import ROOT

DISTRICT = ROOT / "examples/district"
SHIPPED = Path(sumo.SUMO_HOME, "tools/game")
ACROSS = ["A1B1", "B1C1", "C1D1"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    shutil.copy(DISTRICT / "district.net.xml.gz", folder / "net.xml.gz")
    return folder / next(iter(files))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """With what real scenarios hold: a run from 00:10 to 00:40, whose demand begins earlier and ends later."""
    folder = tmp_path_factory.mktemp("awkward") / "my city, 2024"
    return write(
        folder,
        {
            "run/city.sumocfg": f"""<configuration>
                <n v="../net.xml.gz"/><route-files value="../demand/flows.rou.xml.gz, ../demand/trips.xml"/>
                <additional value="..\\more\\all.add.xml"/><begin value="0:10:00"/><end value="2400"/>
                <step-length value="0.5"/><scale value="2"/><time-to-teleport value="20"/><osg-view value="true"/>
                <device.rerouting.probability value="1"/><device.rerouting.period value="10"/>
                <tripinfo-output value="{folder}/trips.out"/><log value="log"/>
                </configuration>""",
            "demand/flows.rou.xml.gz": """<routes>
                <flow id="east" type="mixed" from="A1B1" to="C1D1" begin="0" end="3600" number="200"/>
                <interval begin="0" end="9000"><flow id="north" from="B0B1" to="B2B3" period="30"/></interval>
                <flow id="bikes" type="bike" from="A1B1" to="C1D1" period="120"/>
                <personFlow id="walkers" period="300"><walk from="A2B2" to="B2C2"/></personFlow></routes>""",
            "demand/trips.xml": """<routes><trip id="late" depart="2500" from="A0B0" to="C0D0"/>
                <trip id="early" depart="5" from="A0B0" to="C0D0"/>
                <trip id="due" depart="0:20:00" from="A3B3" to="C3D3"/></routes>""",
            "more/all.add.xml": f"""<additional><include href="parts/types.xml"/>
                <inductionLoop id="loop" lane="A1B1_0" pos="9" period="60" file="{folder}/loop.out"/>
                <laneAreaDetector id="area" lane="A1B1_0" pos="9" length="50" period="60" file="../area.out"/>
                <edgeData id="all" file="{folder}/edges.out"/>
                <tlLogic id="B1" programID="own" type="static"><phase duration="20" state="GGgrrrGGgrrr"/>
                <phase duration="3" state="yyyrrryyyrrr"/><phase duration="54" state="rrrGGgrrrGGg"/>
                <phase duration="3" state="rrryyyrrryyy"/></tlLogic>
                <rerouter id="away" edges="D2C2"><interval><destProbReroute id="C2C3"/></interval></rerouter>
                <flow id="west" from="D2C2" to="B2A2" period="60"/></additional>""",
            "more/parts/types.xml": """<additional><vType id="bike" vClass="bicycle"/><vTypeDistribution id="mixed">
                <vType id="car"/><vType id="lorry" vClass="truck" probability="0.1"/>
                </vTypeDistribution></additional>""",
        },
    )


@pytest.fixture(scope="module")
def city(awkward):
    return build_city(MapSettings(sumo=awkward))


@pytest.fixture(scope="module")
def traffic(city):
    return city_traffic(city, Scenario().background)


def trip_along(city, name, depart_s, edges):
    route = np.array([city.roads.edge_of[edge] for edge in edges], np.int32)
    return PlannedTrip(name, name, 0, depart_s, route, 20.0, 100.0, 1.0)


def test_its_traffic_is_what_it_drives_between_its_begin_and_its_end(city, traffic):
    flow = dict(zip(city.roads.sumo_id, traffic.day.edge_flow(Hour(False, 0)), strict=True))

    assert traffic.day.spans_s[0] == pytest.approx((600, 2400), abs=20)
    wanted = {"A1B1": 400, "B0B1": 240, "C2C3": 120, "A3B3": 4, "A0B0": 0}
    assert {edge: flow[edge] for edge in wanted} == pytest.approx(wanted, rel=0.05)
    assert "ignored options of the SUMO scenario: time-to-teleport, osg-view" in city.notes
    assert any("longitudes and latitudes are made up" in note for note in city.notes)
    (ahead,) = city.roads.turns_along(np.array([city.roads.edge_of[edge] for edge in ACROSS[:2]]))
    assert traffic.day.junctions.free[ahead] == pytest.approx(54 / 80)


def test_drawn_jams_lie_within_its_hours_and_stand_for_the_whole_day(city, traffic, awkward):
    scenario = load_scenario(osm=awkward, settings={"days.test": 2})

    calendar = jam_calendar(traffic, scenario, [run for run in group_days(city.roads, scenario) if run.is_test])

    assert len(calendar) == 32
    assert not {city.roads.sumo_id[dated.jam.edge] for dated in calendar} & {"A1B1", "B0B1", "D2C2"}
    assert all(900 <= dated.jam.start_s < dated.jam.end_s <= 2400 for dated in calendar)
    assert calendar[0].chance_by_hour[0] == pytest.approx(np.full(24, 1 / 48))


def test_its_vehicles_queue_at_a_jam_while_drivers_keep_their_routes_and_nothing_is_written(
    city, traffic, awkward, tmp_path
):
    before = sorted(awkward.parents[1].rglob("*"))
    roundabout = ["D2C2", "C2C1", "C1B1", "B1B2", "B2A2"]
    trips = [trip_along(city, "ann", 1100, roundabout), trip_along(city, "bob", 1200, ACROSS)]
    jam = Jam("j", "full_closure", city.roads.edge_of["A1B1"], 500.0, 1000, 1400, 1.0)

    result = drive(city, RunSettings.of(Scenario()), RunPlan("day", trips, [jam], traffic=traffic), tmp_path)

    (record,), (ann, bob) = result.jams, result.trips
    assert record.demand_per_h == pytest.approx(400, rel=0.15)
    assert record.reach_m.max() > 250
    assert record.delay_s.min() > -20
    assert {name.partition(".")[0] for name in result.journeys} == {"ann", "bob", "east", "north", "west", "due"}
    assert (ann.fate, bob.fate) == (Fate.ARRIVED, Fate.ARRIVED)
    assert (
        np.hypot(*(city.roads.position(ann.track.route[ann.track.step], ann.track.offset_m) - ann.track.xy_m).T).max()
        < 10
    )
    assert bob.track.time_s[-1] > jam.end_s
    assert sorted(awkward.parents[1].rglob("*")) == before


def test_a_clear_day_has_its_signals_but_not_its_vehicles(city, traffic, tmp_path):
    programs, plan = [], RunPlan("day", [trip_along(city, "bob", 1200, ACROSS)], traffic=traffic)

    def look(run):
        programs.append(run.road.sumo.api.trafficlight.getProgram("B1"))

    result = drive(city, RunSettings.of(Scenario()), plan, tmp_path, prepare=look)

    assert (programs, list(result.journeys)) == (["own"], ["bob"])


def test_the_copy_runs_the_same_vehicles_as_the_original(tmp_path):
    original = shutil.copytree(DISTRICT, tmp_path / "original") / "district.sumocfg"

    def trips(configuration):
        command = [sumo_program("sumo"), "-c", configuration, "--tripinfo-output", tmp_path / "trips.xml"]
        subprocess.run([*command, "--end", "27000"], check=True, capture_output=True)
        return [trip.attrib for trip in ET.parse(tmp_path / "trips.xml").getroot()]

    assert len(first := trips(original)) > 500
    assert first == trips(build_city(MapSettings(sumo=original)).sumo.configuration)


def test_a_change_to_an_included_file_is_noticed(city, awkward, tmp_path):
    moved = shutil.copytree(awkward.parents[1], tmp_path / "moved") / "run/city.sumocfg"
    assert build_city(MapSettings(sumo=moved)) == city

    types = tmp_path / "moved/more/parts/types.xml"
    types.write_text(types.read_text().replace("0.1", "0.9"))

    assert build_city(MapSettings(sumo=moved)) == replace(city, sumo=build_city(MapSettings(sumo=moved)).sumo) != city


@pytest.mark.parametrize("name", ["square", "bs3d"])
def test_scenarios_that_ship_with_sumo_get_jams(tmp_path, name):
    write_scenario(
        tmp_path / "new.toml", osm=None, place=None, bbox=None, extends=None, sumo=SHIPPED / f"{name}.sumocfg"
    )
    scenario = load_scenario(tmp_path / "new.toml")
    city = build_city(scenario.map)

    tests = [run for run in group_days(city.roads, scenario) if run.is_test]
    calendar = jam_calendar(city_traffic(city, scenario.background), scenario, tests)

    assert any("signals that hold a phase" in note for note in city.notes)  # they are games
    assert 170 < max(dated.jam.end_s for dated in calendar) <= 180


def test_a_sweep_takes_all_of_its_files_along(awkward, traffic, tmp_path):
    (tmp_path / "city.toml").write_text(f"[map]\nsumo = '{awkward}'")
    (tmp_path / "sweep.toml").write_text('scenario = "city.toml"\npredictors = ["main_road"]\nseeds = [1, 2]')
    packer = Packer(sweep := read_sweep(tmp_path / "sweep.toml"))

    enclosed = packer.job(sweep.cells[0]).scenario["map"]["sumo"]
    there = build_city(MapSettings(sumo=packer.parcels[enclosed.parcel].copy_to_cache() / enclosed.name))

    assert np.array_equal(city_traffic(there, Scenario().background).day.per_day[0], traffic.day.per_day[0])


FLOW = '<routes><flow id="f" from="A1B1" to="C1D1" period="9" end="900"/></routes>'


@pytest.mark.parametrize(
    ("options", "routes", "message"),
    [
        ('<route-files value="gone.xml"/>', FLOW, r"map\.sumo: .* names gone\.xml, but there is no file"),
        ("", FLOW, "no vehicle of the scenario departs .* map.network"),
        ('<r value="r.xml"/><begin value="1000"/>', FLOW, "no vehicle of the scenario departs"),
        ('<r value="r.xml"/><step-length value="0.3"/>', FLOW, "divides a second"),
        ('<r value="r.xml"/>', FLOW[:40], r"r\.xml is not a whole XML file"),
        ('<r value="r.xml"/>', FLOW.replace("A1B1", "nowhere"), r"map\.sumo: SUMO cannot run it: .*nowhere"),
        ('<r value="r.xml"/>', FLOW.replace("900", "30"), "set out within 28 s"),
    ],
)
def test_a_scenario_that_cannot_be_used_is_refused_with_the_cause(tmp_path, options, routes, message):
    files = {"a.sumocfg": f'<configuration><net-file value="net.xml.gz"/>{options}</configuration>', "r.xml": routes}
    with pytest.raises(InputError, match=message):
        city_traffic(build_city(MapSettings(sumo=write(tmp_path, files))), Scenario().background)


def test_cars_that_a_gridlock_keeps_from_a_jam_count_in_its_demand(tmp_path):
    files = {
        "locked.sumocfg": '<configuration><n v="net.xml.gz"/><r v="cars.xml"/><end v="3600"/></configuration>',
        "cars.xml": """<routes><route id="across" edges="A1B1 B1C1 C1D1"/>
            <vehicle id="broken" route="across" depart="0"><stop lane="A1B1_0" endPos="200" until="9000"/></vehicle>
            <flow id="east" route="across" begin="1" end="3600" period="10"/></routes>""",
    }
    city = build_city(MapSettings(sumo=write(tmp_path, files)))
    jam = Jam("j", "full_closure", city.roads.edge_of["B1C1"], 100.0, 200, 800, 1.0)

    (record,) = drive(city, RunSettings.of(Scenario()), RunPlan("day", jams=[jam]), None).jams

    assert (record.passed_per_h, record.demand_per_h) == (0, pytest.approx(360, rel=0.05))
