"""The POI HMM, the whole-route methods and the window networks as predictors, on the demo town's commuter."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from predictors.contract import Past
from predictors.methods.coordinate_bilstm import CoordinateBilstm
from predictors.methods.coordinate_bilstm.settings import VARIANTS
from predictors.methods.coordinate_bilstm.windows import Windows, features
from predictors.methods.poi_hmm import PoiHmm
from predictors.methods.route_hmm import FroehlichKrumm, RouteHmm
from tests.support.commuter import (
    assert_valid_from_an_empty_history_on,
    chance_of,
    chance_of_end,
    drive,
    fitted,
    forecasts,
    progress,
    spelt_out,
)

SMALL_NETWORK = CoordinateBilstm(epochs=4, learning_rate=0.01, epoch_windows=320)
METHODS = {
    "poi_hmm": PoiHmm(),
    "poi_hmm_scheme_2": PoiHmm(scheme=2),
    "poi_hmm_unknown_state": PoiHmm(state_known=False, clock_h=0),
    "route_hmm": RouteHmm(),
    "route_hmm_split": RouteHmm(peak_split=True, fleet=True),
    "froehlich_krumm": FroehlichKrumm(),
    "coordinate_bilstm": SMALL_NETWORK,
}
every_method = pytest.mark.parametrize("predictor", METHODS.values(), ids=METHODS)


@every_method
def test_the_commute_is_foreseen_alike_after_a_pickle_and_a_second_fit(predictor, roads, corners, commutes):
    model, trip = fitted(predictor, roads, commutes), drive(roads, corners[:2], 21, 8)
    answers = forecasts(predictor, model, trip)
    assert min(chance_of(trip.edges[-1], answer) for answer in answers[1:]) > 0.65
    assert chance_of_end(trip, answers[-1]) > 0.65
    for again in pickle.loads(pickle.dumps(model)), fitted(predictor, roads, commutes):
        assert spelt_out(forecasts(predictor, again, trip)) == spelt_out(answers)


@every_method
def test_forecasts_are_valid_with_no_history_and_with_broken_trips(predictor, roads, corners, commutes):
    assert_valid_from_an_empty_history_on(predictor, roads, corners, commutes)


@pytest.mark.parametrize("variant", VARIANTS[:-1])
def test_every_simpler_network_learns_the_way_to_the_gym(variant, roads, corners, commutes):
    predictor, trip = replace(SMALL_NETWORK, variant=variant, epochs=8), drive(roads, corners[0:3:2], 26, 12)
    assert chance_of_end(trip, forecasts(predictor, fitted(predictor, roads, commutes), trip)[-2]) > 0.8


def test_a_window_stays_within_its_trip(commutes):
    rows = [features(trip.departure, trip.fixes, np.arange(len(trip.fixes))) for trip in commutes[:2]]
    window = Windows.of(rows, np.array([0, 1])).read(np.array([len(rows[0]) + 1]), 4)[:, 0]
    assert window.tolist() == rows[1][[0, 0, 0, 1]].tolist()
    assert window[0].tolist() == [*commutes[1].start_xy_m, 0, 0, 0, 17 * 3600, 739313, 0]


@pytest.mark.parametrize("scheme", [1, 2])
def test_the_place_and_the_slot_of_arrival_are_foreseen(scheme, roads, corners, commutes):
    predictor, trip = PoiHmm(scheme=scheme), drive(roads, corners[0:3:2], 26, 12)
    model = fitted(predictor, roads, commutes)
    visit = predictor.next_visit(model, progress(trip, 0))
    assert visit.place.argmax() == model.history.places.locate(trip.end_xy_m)[0]
    assert visit.slot.argmax() == 24


def test_the_extension_foresees_a_trip_between_known_places_that_was_never_driven(roads, corners, commutes):
    _, work, gym, _ = corners
    trip = drive(roads, [roads.opposite[work], gym], 22, 17)

    def chance(weight):
        predictor = RouteHmm(extension_weight=weight)
        return np.mean([chance_of(gym, a) for a in forecasts(predictor, fitted(predictor, roads, commutes), trip)[:-3]])

    assert chance(0.2) > chance(0) + 0.2


def test_routes_that_only_pass_the_start_can_be_dropped(roads, commutes):
    whole = commutes[0]
    late = replace(whole, fixes=whole.fixes[10:20], edges=whole.edges[10:20], entered_s=whole.entered_s[10:20])
    chances = [
        chance_of(whole.edges[-1], forecasts(predictor, fitted(predictor, roads, [whole, late]), late)[3])
        for predictor in (RouteHmm(extension_weight=0), RouteHmm(extension_weight=0, same_start=True))
    ]
    assert chances == pytest.approx([0.5, 0])


def test_the_peak_split_tells_the_gym_at_noon_from_work_at_eight(roads, corners, commutes):
    trip = drive(roads, corners[0:3:2], 26, 12)
    whole, split = (
        chance_of_end(trip, forecasts(predictor, fitted(predictor, roads, commutes), trip)[0])
        for predictor in (RouteHmm(extension_weight=0), RouteHmm(extension_weight=0, peak_split=True))
    )
    assert (whole, split) == pytest.approx((1 / 6, 1))


@pytest.mark.parametrize(("online", "routes"), [(False, 1), (True, 2)])
def test_online_correction_takes_in_a_new_route(online, routes, roads, commutes):
    predictor = RouteHmm(extension_weight=0, online_correction=online)
    model = predictor.learn(fitted(predictor, roads, commutes[:1]), Past(roads, commutes[:2]))
    assert model.learned.estimated[0].route_count == routes


@pytest.mark.parametrize("method", [RouteHmm, FroehlichKrumm])
def test_off_its_routes_a_method_follows_the_fleets_trails_if_asked(method, roads, commutes):
    predictor = method(fleet=True)
    model = predictor.fit(Past(roads, [], predictor.fit_fleet(roads, commutes[:1])))
    assert chance_of(commutes[0].edges[-1], forecasts(predictor, model, commutes[0])[0]) > 0.75


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (PoiHmm, {"scheme": 3}),
        (PoiHmm, {"min_points": 1}),
        (RouteHmm, {"extension_weight": -0.1}),
        (RouteHmm, {"peak_split": "yes"}),
        (FroehlichKrumm, {"merge_m": float("inf")}),
        (CoordinateBilstm, {"variant": "gru"}),
        (CoordinateBilstm, {"dropout": 1}),
    ],
)
def test_a_bad_setting_is_refused_by_name(method, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        method(**settings)
