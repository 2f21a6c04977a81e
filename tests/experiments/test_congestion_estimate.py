"""The congestion estimate on a road with one way round, where true routes must give the true counts."""

import numpy as np
import pytest

from experiments.closed_loop.congestion import CongestionEstimate
from experiments.closed_loop.recording import Recording
from experiments.pipeline.incidents.recordings import steady_track
from experiments.scoring.yardsticks import true_forecasts
from predictors.warning import Rule
from scenarios.settings.closed_loop import ClosedLoopSettings
from tests.support.fork import DIRECT, LOCAL, delays_h, drive, fork_city, incident_on


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return fork_city(tmp_path_factory.mktemp("fork"))


def estimated(city, incident, warned_at_m=None, **response):
    """Far takes 133 s, so every car that enters a later road within the window has set out."""
    roads, response, estimates = city.roads, response | {"window_s": 120}, []
    tracks = [steady_track(roads, route, roads.travel_s, 0) for route in incident.flows.routes]
    recordings = {n: Recording.of(roads, own, *true_forecasts(own), Rule(60, 0.5)) for n, own in enumerate(tracks)}

    def watch(*parts):
        estimates.append(CongestionEstimate(*parts, recordings, ClosedLoopSettings(**response), roads.travel_s))

    return drive(city, incident, warned_at_m, watch=watch, **response), estimates[0].sums


@pytest.mark.parametrize("area", [{"In", "Main", "Out"}, {"Main", "Out"}], ids=["a long queue", "most wait to enter"])
def test_a_car_in_the_queue_is_not_expected_beyond_it_before_it_gets_there(city, area):
    incident = incident_on(city, {DIRECT: range(0, 1500, 4)}, severity=0.8, end_s=1500, area=area)

    _, sums = estimated(city, incident)

    # What is left comes from the first minutes, in which the reported delay lags behind the growing queue.
    assert sums["estimated"] == pytest.approx(sums["counted"], rel=0.13)
    assert np.sqrt(sums["estimate"] / sums["squares"]) < 0.27


def test_a_diverted_car_counts_once_and_the_unequipped_that_it_stood_for_keep_to_their_way(city):
    incident = incident_on(city, {DIRECT: range(100, 1000, 4)}, area={"Main", "Bypass"}, end_s=1100)

    outcome, sums = estimated(city, incident, 0, equipped_share=0.5)

    assert outcome.is_diverted.sum() > 60
    assert sums["estimated"] == pytest.approx(sums["counted"], rel=0.1)
    assert np.sqrt(sums["estimate"] / sums["squares"]) < 0.2


def test_recommended_detours_leave_room_on_a_side_street_that_own_choices_fill(city):
    incident = incident_on(city, {DIRECT: range(100, 1500, 3), LOCAL: range(200, 3600, 8)}, severity=0.65, end_s=1100)

    own_choice, recommended = (estimated(city, incident, 1000, recommend=on)[0] for on in (False, True))

    own_choice_h, recommended_h = delays_h(city, incident, own_choice, recommended)
    assert 0 < recommended.is_diverted.sum() < own_choice.is_diverted.sum()
    assert recommended_h < 0.6 * own_choice_h
