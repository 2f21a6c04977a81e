"""Incidents on a road with one way round, where the answers can be worked out on paper."""

from xml.etree import ElementTree as ET

import numpy as np
import pytest

from agents.response import WayAhead, draw_traits
from scenarios.records import Queue
from scenarios.settings.closed_loop import ClosedLoopSettings
from sim import driving
from sim.closed_loop.drivers import Report
from sim.sumo import lane_capacity_per_s, start_sumo
from tests.support.fork import (
    ALL,
    DIRECT,
    FORK_M,
    LOCAL,
    NECK_MPS,
    ROUND,
    delays_h,
    drive,
    fork_city,
    incident_on,
    with_queue,
)
from tests.support.small_maps import edges_named


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return fork_city(tmp_path_factory.mktemp("fork"))


@pytest.mark.parametrize("area", [ALL, {"Main", "Out"}], ids=["room for the queue", "most cars wait to enter"])
def test_the_unwarned_delay_is_that_of_deterministic_queueing_theory(city, area):
    incident = incident_on(city, {DIRECT: range(0, 3000, 4)}, severity=0.8, end_s=1500, area=area)

    outcome = drive(city, incident)

    demand, capacity, lasting_s = 1 / 4, lane_capacity_per_s(15.0), 1200
    left = 0.2 * capacity
    theory_h = lasting_s**2 * (demand - left) * (capacity - left) / (2 * (capacity - demand)) / 3600
    assert delays_h(city, incident, outcome) == pytest.approx([theory_h], rel=0.08)
    assert incident.is_due.sum() == 300


def queueing_h(arrivals_s, service_s):
    """The waits at one server. `service_s` gives the time that it takes at each second."""
    free_s, waited_s = 0, 0
    for at_s in np.sort(arrivals_s):
        waited_s += max(free_s - at_s, 0)
        free_s = max(free_s, at_s) + service_s(max(free_s, at_s))
    return waited_s / 3600


def test_a_few_detours_save_time_and_many_fill_the_side_street_and_do_harm(city):
    through_s, local_s = np.arange(100, 1500, 3), np.arange(200, 3600, 8)
    incident = incident_on(city, {DIRECT: through_s, LOCAL: local_s}, severity=0.65, end_s=1100)

    runs = [drive(city, incident, 1000, equipped_share=share) for share in (0, 0.1, 1)]

    unwarned_h, few_h, all_h = measured = delays_h(city, incident, *runs)
    for outcome, measured_h in zip(runs, measured, strict=True):
        went_round, lane_s = outcome.is_diverted[: len(through_s)], 1 / lane_capacity_per_s(15.0)
        at_jam_h = queueing_h(
            through_s[~went_round] + 187, lambda at_s, s=lane_s: s / 0.35 if 300 <= at_s < 1100 else s
        )
        at_neck_s = np.append(through_s[went_round] + 245, local_s + 125)
        at_neck_h = queueing_h(at_neck_s, lambda _: 1 / lane_capacity_per_s(NECK_MPS))
        assert measured_h == pytest.approx(at_jam_h + at_neck_h, rel=0.2)
    assert few_h < unwarned_h < all_h / 2


def test_outside_the_area_detours_share_the_spare_capacity(city):
    free, narrow = (
        drive(city, with_queue(city, range(400, 440, 4), area={"Main"}, spare_per_h=spare_per_h), 1000)
        for spare_per_h in (1e6, 180)
    )

    assert narrow.is_diverted[:10].all()
    assert (narrow.took_s - free.took_s)[9] == pytest.approx(9 * (20 - 4), abs=60)


@pytest.mark.parametrize("area", [ALL, {"Main"}], ids=["in SUMO", "outside it"])
def test_a_driver_goes_round_while_there_is_room_to_turn_after_the_reaction_time(city, area):
    incident = with_queue(city, [400], area=area)
    warned_at_m = range(FORK_M - 120, FORK_M + 30, 15)  # a second apart

    at_once, later = (
        [drive(city, incident, at_m - 15 * reaction_s, reaction_s=reaction_s) for at_m in warned_at_m]
        for reaction_s in (0, 10)
    )

    went_round = [bool(outcome.is_diverted[0]) for outcome in at_once]
    assert went_round == sorted(went_round, reverse=True) == [outcome.is_diverted[0] for outcome in later]
    assert set(went_round) == {True, False}
    assert at_once[0].warnings[0].detour.tolist() == edges_named(city.roads, "Bypass", "Neck").tolist()
    assert at_once[0].took_s[0] < 350 < 500 < at_once[-1].took_s[0]
    assert at_once[0].driven_m[0] - at_once[-1].driven_m[0] == pytest.approx(400, abs=10)


@pytest.mark.parametrize(
    ("jam", "response"),
    [({"on": "Out"}, {}), ({}, {"longest_detour_s": 10}), ({}, {"compliance": 0}), ({"severity": 0.6}, {})],
    ids=["no way round", "a long one", "no mind to", "too little delay"],
)
def test_a_warned_driver_may_stay(city, jam, response):
    incident = incident_on(city, {DIRECT: range(150, 400, 4)}, **jam)

    warned = drive(city, incident, 1500, **response)

    assert len(warned.warnings) > 10
    assert warned.took_s.tolist() == drive(city, incident).took_s.tolist()


def test_navigation_goes_round_from_afar_and_a_driver_who_sees_the_queue_only_from_nearby(city):
    short, long = with_queue(city, [400]), incident_on(city, {DIRECT: range(150, 700, 4)})

    assert drive(city, short, navigation_share=1).is_diverted[0]
    assert not drive(city, short, turn_away_share=1).is_diverted[0]
    turned_away = drive(city, long, turn_away_share=1).is_diverted
    assert 35 < turned_away.argmax() < 55  # 400 m of Main hold 53 cars, and a driver sees 150 m
    assert turned_away[turned_away.argmax() + 10 :].mean() > 0.9


def test_lost_messages_cost_warnings_but_navigation_has_its_own_link(city):
    incident, deaf = with_queue(city, [400]), {"feed": {"loss": 0.99}}

    assert drive(city, incident, 1000, scenario=deaf).warnings == []
    assert drive(city, incident, scenario=deaf, navigation_share=1).is_diverted[0]


def test_a_driver_who_stays_nears_the_tail_slowly_and_brakes_more_gently(city):
    incident = with_queue(city, [400])

    fast, slow = (drive(city, incident, 1000, longest_detour_s=0, approach_speed_share=share) for share in (1, 0.6))

    assert (fast.meetings[0].speed_mps, slow.meetings[0].speed_mps) == pytest.approx((15, 9), abs=1)
    assert slow.meetings[0].braking_mps2 < fast.meetings[0].braking_mps2 <= 4.5
    assert slow.took_s[0] == pytest.approx(fast.took_s[0], abs=2)


def test_braking_and_time_to_collision_are_those_of_sumos_safety_device(city, tmp_path, monkeypatch):
    device = [
        "--device.ssm.explicit",
        "0.1",
        "--device.ssm.measures",
        "TTC BR",
        "--device.ssm.file",
        str(tmp_path / "ssm"),
    ]
    monkeypatch.setattr(
        driving, "start_sumo", lambda options, *rest, **more: start_sumo(options + device, *rest, **more)
    )

    meeting = drive(city, with_queue(city, [400])).meetings[0]

    log = ET.parse(tmp_path / "ssm")
    assert meeting.time_to_collision_s == pytest.approx(
        min(float(e.get("value")) for e in log.iter("minTTC")), abs=0.02
    )
    assert meeting.braking_mps2 == pytest.approx(float(log.find(".//maxBR").get("value")), abs=0.02)


@pytest.mark.parametrize(("message", "lost_s"), [("distance", 55), ("map", 0)])
def test_a_false_warning_misleads_unless_it_shows_where_the_queue_is(city, message, lost_s):
    incident = with_queue(city, [400], on="Bypass")

    warned = drive(city, incident, 1000, message=message)

    assert [(warning.is_false, warning.detour is not None) for warning in warned.warnings] == [(True, lost_s > 0)]
    assert (warned.took_s[0] > drive(city, incident).took_s[0] + lost_s) == (lost_s > 0)


def test_a_way_round_that_is_quicker_on_any_day_earns_only_the_queue_that_it_avoids(city):
    incident = incident_on(city, {ROUND: [400], ("Bypass",): range(300, 360, 3)}, on="Bypass", area={"Bypass"})
    usual_s = city.roads.travel_s[edges_named(city.roads, *ROUND)].sum()

    warned = drive(city, incident, 1000)

    assert warned.is_diverted[0]
    assert warned.took_s[0] == pytest.approx(usual_s, abs=15)


def test_both_back_ends_give_the_same_outcome(city):
    incident = incident_on(city, {DIRECT: range(150, 400, 5)}, end_s=500)
    response = {"equipped_share": 0.5, "navigation_share": 0.2, "approach_speed_share": 0.7}

    one, other = (
        drive(city, incident, 2000, scenario={"sumo": {"backend": name}}, **response) for name in ("libsumo", "traci")
    )

    assert one.is_diverted.any()
    assert (one.took_s.tolist(), one.meetings) == (other.took_s.tolist(), other.meetings)


def test_a_queue_counts_only_ahead_of_the_car(city):
    edges = edges_named(city.roads, "In", "Main", "Out")
    way = WayAhead(city.roads, edges, offset_m=100)

    def queue(step, tail_m, head_m):
        return Queue(edges[step : step + 1], np.array([tail_m]), np.array([head_m]))

    assert way.through(queue(0, 150, 250)) == (50, 150)
    assert way.through(queue(1, 0, 60)) == pytest.approx((300, 360), abs=3)
    assert way.through(queue(0, 20, 90)) is None


def test_an_imagined_queue_is_as_far_as_long_and_as_slow_as_the_real_one(city):
    way = WayAhead(city.roads, edges_named(city.roads, "In", "Main", "Out"), offset_m=100)
    real = Queue(edges_named(city.roads, "Bypass"), np.array([850.0]), np.array([1000.0]))

    imagined = Report(city.roads, real, np.array([90.0])).imagined(way)

    assert city.roads.street[imagined.queue.edges].tolist() == ["Main", "Out"]
    assert way.through(imagined.queue) == pytest.approx((1150, 1300), abs=3)
    assert imagined.delay_s.sum() == pytest.approx(90)


def test_shares_are_met_and_the_equipped_stay_so_as_the_share_grows():
    few, many = (draw_traits(0, "j", 4000, ClosedLoopSettings(equipped_share=share)) for share in (0.2, 0.6))

    assert (few.is_equipped <= many.is_equipped).all()
    assert np.mean(many, axis=1) == pytest.approx([0.6, 0.8, 0.2, 0.1], abs=0.02)
    assert many.navigates[many.is_equipped].mean() == pytest.approx(0.2, abs=0.03)
