import gzip
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from agents.plans import PlannedTrip
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.settings.maps import MapSettings
from scenarios.settings.scenario import Scenario
from sim.background import Stream
from sim.driving import drive
from sim.jams.jam import Jam
from sim.road import Car, Fate
from sim.runs import RunPlan, RunSettings
from sim.sumo import CAR_SPACING_M, HEADWAY_S, lane_capacity_per_s
from tests.support.small_maps import edges_named, highway
from tests.support.steady_stream import jam_run

LIMIT_MPS = 15.0


def with_file(file):
    return RunSettings.of(Scenario(background={"route_files": [file]}))


@pytest.mark.parametrize(("kind", "severity"), [("full_closure", 1.0), ("slowdown", 0.85), ("slowdown", 0.75)])
def test_the_tail_moves_upstream_at_the_shock_wave_speed(tmp_path, kind, severity):
    _, result = jam_run(tmp_path, kind, severity)

    arriving_per_s, leaving_per_s = 1 / 4, (1 - severity) * lane_capacity_per_s(LIMIT_MPS)
    free_per_m, queued_per_m = arriving_per_s / LIMIT_MPS, (1 - leaving_per_s * HEADWAY_S) / CAR_SPACING_M
    theory_mps = (arriving_per_s - leaving_per_s) / (queued_per_m - free_per_m)
    measured_mps = np.polyfit(np.arange(150, 600), result.jams[0].reach_m[150:600], 1)[0]
    assert measured_mps == pytest.approx(theory_mps, rel=0.1)


def test_a_queue_spills_over_a_junction_onto_both_approaches_and_dissolves_from_its_head(tmp_path):
    roads, result = jam_run(tmp_path, "full_closure", 1.0, side=True)
    (record,) = result.jams

    def streets_at(second):
        return set(roads.street[record.queue_at(second).edges])

    assert streets_at(402) == set()
    assert streets_at(480) == {"Near"}
    assert streets_at(990) == {"Near", "Far", "Side"}
    assert "Far" in streets_at(1150)
    assert "Near" not in streets_at(1150)
    assert record.reach_m[-1] == 0


def test_a_closed_lane_passes_nobody_and_its_cars_merge(tmp_path):
    _, result = jam_run(tmp_path, "lane_closure", 0.85, lanes=2, every_s=3, drivers=range(420, 520, 10))

    assert result.jams[0].reach_m.max() > 150
    assert [trip.fate for trip in result.trips] == [Fate.ARRIVED] * 10
    passed_s = [trip.track.time_s[trip.track.step == 2][0] for trip in result.trips]
    assert np.median(passed_s) < 1000
    assert (
        len(
            {
                trip.track.xy_m[(trip.track.step == 1) & (trip.track.offset_m < 405)][-1, 1].round(0)
                for trip in result.trips[:3]
            }
        )
        == 1
    )


def test_nobody_is_teleported_out_of_a_queue_however_long_it_stands(tmp_path):
    _, result = jam_run(tmp_path, "full_closure", 1.0, every_s=10, end_s=1800, drivers=[300, 900])

    assert [trip.fate for trip in result.trips] == [Fate.ARRIVED] * 2
    assert result.background_removed == 0
    assert all(trip.track.time_s[trip.track.step == 2][0] > 1800 for trip in result.trips)


def test_a_car_stuck_for_no_jam_is_teleported_and_the_run_ends(tmp_path):
    city = highway(tmp_path)
    route = edges_named(city.roads, "Far", "Near", "Beyond")
    wreck = tmp_path / "wreck, 100%.rou.xml"
    wreck.write_text(
        f'<routes><vehicle id="wreck" depart="0" departPos="stop"><route edges="{city.roads.sumo_id[route[1]]}"/>'
        f'<stop lane="{city.roads.sumo_id[route[1]]}_0" endPos="200" duration="1e6"/></vehicle></routes>'
    )
    plan = RunPlan("run", [PlannedTrip("d", "d-0-0", 0, 100, route, 20.0, 100.0, 1.0)])

    (trip,) = drive(city, with_file(wreck), plan, tmp_path).trips

    assert trip.fate is Fate.TELEPORTED
    assert 300 < len(trip.track.time_s) < 600


@pytest.mark.parametrize("depart_s", [0, 5000])
def test_a_route_file_for_another_network_is_the_users_mistake(tmp_path, capfd, depart_s):
    city = highway(tmp_path)
    route = edges_named(city.roads, "Far", "Near")
    (file := tmp_path / "other.rou.xml").write_text(
        f'<routes><vehicle id="a" depart="{depart_s}"><route edges="{city.roads.sumo_id[route[0]]}"/></vehicle>'
        f'<vehicle id="b" depart="{depart_s}"><route edges="elsewhere"/></vehicle></routes>'
    )
    plan = RunPlan("run", [PlannedTrip("d", "d-0-0", 0, 6000, route, 20.0, 100.0, 1.0)])

    with pytest.raises(InputError, match=r"SUMO refuses .*other\.rou\.xml.*is above"):
        drive(city, with_file(file), plan, tmp_path)
    assert "elsewhere" in capfd.readouterr().err


def test_a_truncated_route_file_is_the_users_mistake(tmp_path):
    (file := tmp_path / "cut.rou.xml").write_text('<routes><vehicle id="a" dep')

    with pytest.raises(InputError, match=r"SUMO refuses .*cut\.rou\.xml"):
        drive(highway(tmp_path), with_file(file), RunPlan("run", []), tmp_path)


def test_a_route_file_need_not_be_sorted(tmp_path):
    city = highway(tmp_path)
    route = edges_named(city.roads, "Far", "Near")
    car = f'<vehicle id="at{{0}}" depart="{{0}}"><route edges="{city.roads.sumo_id[route[0]]}"/></vehicle>'
    (file := tmp_path / "mixed.rou.xml").write_text(f"<routes>{''.join(map(car.format, (500, 10, 20)))}</routes>")
    plan = RunPlan("run", [PlannedTrip("d", "d-0-0", 0, 600, route, 20.0, 100.0, 1.0)])

    result = drive(city, with_file(file), plan, tmp_path)

    assert set(result.journeys) == {"at10", "at20", "at500", "d-0-0"}


def test_the_flows_and_the_delay_are_those_of_a_deterministic_queue(tmp_path):
    """A car every 4 s meets a closure of 600 s. The last that waits comes 600 s after the first."""
    _, result = jam_run(tmp_path, "full_closure", 1.0, end_s=1000)
    (record,) = result.jams

    assert (record.demand_per_h, record.passed_per_h) == (pytest.approx(900, rel=0.02), pytest.approx(0, abs=7))
    served_every_s = 1 / lane_capacity_per_s(LIMIT_MPS)
    theory_s = 600 - (record.due_s - 400) * (1 - served_every_s / 4)
    assert record.delay_s[1:] == pytest.approx(theory_s[1:], abs=25)
    assert record.total_delay_s == pytest.approx(theory_s.sum(), rel=0.05)


def test_cars_that_wait_to_enter_are_part_of_the_delay(tmp_path):
    city = highway(tmp_path)
    near = edges_named(city.roads, "Near")
    cars = Stream([(at_s, Car(f"car{at_s}", near)) for at_s in range(0, 900, 4)])  # Near holds 53 of the 225
    plan = RunPlan("run", (), [Jam("j", "full_closure", int(near[0]), 400.0, 0, 900, 1.0)], [cars])

    (record,) = drive(city, RunSettings.of(Scenario()), plan, tmp_path).jams

    assert record.demand_per_h == pytest.approx(900, rel=0.04)
    assert record.total_delay_s > 0.9 * 225 * 450


def test_a_blocked_lane_of_ordinary_severity_is_a_queue(tmp_path):
    _, result = jam_run(tmp_path, "lane_closure", 0.65, lanes=2, every_s=2)

    assert (result.jams[0].reach_m[200:600] > 50).all()
    assert result.jams[0].passed_per_h == pytest.approx(0.35 * 2 * 3600 * lane_capacity_per_s(LIMIT_MPS), rel=0.12)


def test_a_users_bicycles_are_no_queue_and_their_type_may_be_called_car(tmp_path):
    city = highway(tmp_path, lanes=2)
    (near,) = edges_named(city.roads, "Near").tolist()
    (file := tmp_path / "bikes.rou.xml").write_text(
        '<routes><vType id="car" vClass="bicycle" maxSpeed="3"/><flow id="bike" type="car" begin="0" end="600" '
        f'period="4"><route edges="{city.roads.sumo_id[near]}"/></flow></routes>'
    )
    plan = RunPlan("run", (), [Jam("j", "lane_closure", near, 400.0, 200, 500, 0.65)])

    assert drive(city, with_file(file), plan, tmp_path).jams[0].reach_m.max() == 0
    file.write_text(file.read_text().replace("bicycle", "passenger"))
    assert drive(city, with_file(file), plan, tmp_path).jams[0].reach_m.max() > 300


def test_a_queue_lies_where_its_cars_stand_on_a_lane_with_a_length_of_its_own(tmp_path):
    built = highway(tmp_path)
    (near,) = edges_named(built.roads, "Near").tolist()
    xml, lane = gzip.decompress(built.network.read_bytes()).decode(), f'<lane id="{built.roads.sumo_id[near]}_0"'
    (tmp_path / "own.net.xml").write_text(re.sub(rf'({lane}[^>]* length=")[\d.]+', r"\g<1>1000", xml))
    city = build_city(MapSettings(network=tmp_path / "own.net.xml"))
    cars = Stream([(4 * number, Car(f"car{number}", np.array([near]))) for number in range(40)])
    plan = RunPlan("run", (), [Jam("j", "full_closure", near, 800.0, 0, 400, 1.0)], [cars])

    queue = drive(city, RunSettings.of(Scenario()), plan, tmp_path).jams[0].queue_at(390)

    assert (queue.tail_m[0], queue.head_m[0]) == pytest.approx((250, 400), abs=8)


def test_too_little_traffic_makes_no_queue(tmp_path):
    _, result = jam_run(tmp_path, "slowdown", 0.7, every_s=30)

    assert result.jams[0].reach_m.max() == 0


def test_the_feed_tells_of_the_queue_periodically_and_late(tmp_path):
    _, result = jam_run(tmp_path, "full_closure", 1.0, end_s=700, feed={"period_s": 40, "delay_s": 25})
    (record,) = result.jams

    assert [message.received_s for message in record.messages[:3]] == [465, 505, 545]
    for message in record.messages:
        assert sorted(message.queue.tail_m) == sorted(record.queue_at(message.received_s - 25).tail_m)
    assert len(record.messages[3].queue.edges) > 0
    assert len(record.messages[-1].queue.edges) == 0


def test_without_libsumo_the_socket_takes_over_and_drives_the_same(tmp_path, monkeypatch, caplog):
    _, in_process = jam_run(tmp_path / "a", "lane_closure", 0.85, lanes=2, end_s=600, drivers=[300])
    monkeypatch.setitem(sys.modules, "libsumo", None)
    _, over_socket = jam_run(tmp_path / "b", "lane_closure", 0.85, lanes=2, end_s=600, drivers=[300])

    assert "runs over a socket" in caplog.text
    assert over_socket.jams[0].reach_m.tolist() == in_process.jams[0].reach_m.tolist()
    assert over_socket.trips[0].track.xy_m.tolist() == in_process.trips[0].track.xy_m.tolist()


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb for a screen")
def test_sumo_gui_drives_the_same(tmp_path, monkeypatch):
    _, unseen = jam_run(tmp_path / "a", "full_closure", 1.0, end_s=480)
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
            _, shown = jam_run(tmp_path / "b", "full_closure", 1.0, end_s=480, gui=True)
        finally:
            screen.terminate()

    assert shown.jams[0].reach_m.tolist() == unseen.jams[0].reach_m.tolist()
