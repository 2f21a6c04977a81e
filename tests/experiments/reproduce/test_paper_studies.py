"""The protocols of the POI, route and window-network studies, on small made-up data with known answers."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from experiments.reproduce import bilstm, poi_hmm, route_hmm
from experiments.reproduce.study import StudyOptions
from predictors.methods.route_hmm import FroehlichKrumm, RouteHmm
from scenarios.errors import InputError
from scenarios.traces import Traces

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)


class InThisProcess:
    def map(self, work, tasks, title):
        return [work(task) for task in tasks]


def figures(tables):
    return {(title, label, column): ours for table in tables for title, label, column, _, ours in table.records()}


def star_of_trips(visits, fixes=40):
    """Straight trips from one point, with this many to each destination."""
    angles = np.repeat(np.arange(len(visits)), visits)
    along = np.linspace(0, 0.05, fixes)
    lon, lat = (np.outer(turn(angles), along).ravel() + centre for turn, centre in ((np.cos, 116), (np.sin, 40)))
    time_s = MONDAY.timestamp() + np.add.outer(np.arange(len(angles)) * 30_000.0, np.arange(fixes) * 5).ravel()
    names = [str(trip) for trip in range(len(angles))]
    return Traces(["a"] * len(names), names, np.arange(len(names) + 1) * fixes, time_s, lon, lat, {}, [])


def test_no_window_of_a_trip_set_aside_is_trained_on():
    windows = bilstm.label_trips(star_of_trips([9, 2, 3]))
    split = bilstm.split_windows(windows, 20, seed=0)
    assert np.bincount(windows.destination).tolist() == [9, 3]
    assert set(windows.trip[split.unseen]).isdisjoint(windows.trip[np.append(split.training, split.validation)])
    assert set(windows.trip[split.test]) <= set(windows.trip[split.training])
    assert len({*split.training, *split.validation, *split.test}) == 10 * 21


def test_a_network_tells_the_arms_of_a_star_apart_on_unseen_trips():
    split = bilstm.split_windows(bilstm.label_trips(star_of_trips([12, 6])), 20, seed=0)
    scores = bilstm.measure((split, replace(bilstm.TRAINING, variant="static_dnn", date=False), False, 0))
    assert scores == (1, 1, 1, 1, 1, 1)


def test_too_few_visits_or_fixes_are_refused():
    with pytest.raises(InputError, match="visited 3 times"):
        bilstm.label_trips(star_of_trips([2, 2]))
    with pytest.raises(InputError, match="20 fixes"):
        bilstm.split_windows(bilstm.label_trips(star_of_trips([4], fixes=10)), 20, seed=0)


def test_half_hours_hold_the_last_place_and_skip_days_without_a_trip():
    when = [MONDAY + timedelta(hours=hours) for hours in (22.2, 23.1, 49)]
    visits = poi_hmm.by_half_hour(np.array([5, 6, 7]), when)
    assert visits.place.tolist() == [5, 5, 6, 6] + [6, 6] + [7] * 46
    assert visits.slot[:6].tolist() == [44, 45, 46, 47, 0, 1]
    assert np.flatnonzero(~visits.follows).tolist() == [0, 4]


@pytest.mark.parametrize("scheme", [1, 2])
def test_a_clockwork_driver_is_predicted_without_fault(scheme):
    when = [MONDAY + timedelta(days=day, hours=hour) for day in range(10) for hour in (8, 12, 18)]
    visits = poi_hmm.by_trip(np.arange(30) % 3, when)
    assert poi_hmm.measure(([visits], [visits], 4, scheme))[:-1] == (1,) * 9


def test_the_poi_study_runs_on_recorded_and_simulated_drivers(monkeypatch, tmp_path, town):
    monkeypatch.setattr(poi_hmm, "_DRIVERS", 3)
    monkeypatch.setattr(poi_hmm, "read_traces", lambda *_: star_of_trips([10, 10]))
    monkeypatch.setattr(poi_hmm, "recorded_arrivals", lambda _, city: poi_hmm.simulated_arrivals(city, seed=1)[:2])
    monkeypatch.setattr(StudyOptions, "city", lambda *_: town)
    found = figures(poi_hmm.run(StudyOptions(tmp_path, None, InThisProcess())))
    assert [found["Drivers and places", "Drivers", column] for column in ("recorded", "simulated")] == [2, 3]
    assert found["Scheme 2: the slot is hidden", "Next slot, state known", "simulated, by half hours"] == 1


def test_the_split_by_time_trains_on_the_past_only(commutes):
    ((training, tests),) = route_hmm.plan_protocols([commutes], seed=0)["by time"].folds()
    assert (len(training), len(tests)) == (27, 9)
    assert max(trip.end_s for trip in training) < commutes[tests[0]].start_s


@pytest.mark.parametrize("method", [RouteHmm(extension_weight=0), FroehlichKrumm(tie_m=0)], ids=["hmm", "closest"])
def test_the_overlap_is_the_share_of_the_predicted_edges_that_are_driven(method, town, commutes):
    whole = commutes[0]
    part = replace(whole, edges=whole.edges[:10], entered_s=whole.entered_s[:10])
    protocol = route_hmm.Protocol([whole, whole, part], np.array([-1, 0, 0]), extend_from_all=False)
    assert route_hmm.is_repeated(protocol).tolist() == [False, True, False]
    at_half = route_hmm.measure((method, protocol, town, 0))[:, 1, 0]
    assert at_half == pytest.approx([np.nan, 1, 10 / len(whole.edges)], nan_ok=True)
