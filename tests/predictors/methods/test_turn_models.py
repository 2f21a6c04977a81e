"""The rivals that forecast turns with no destination: `ngram`, `similar_trips` and `next_edge_rnn`."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from predictors.contract import Past
from predictors.methods.next_edge_rnn import NextEdgeRnn, training
from predictors.methods.ngram import Ngram
from predictors.methods.similar_trips import SimilarTrips
from predictors.paths import by_the_map
from predictors.routes.trails import period
from tests.support.commuter import (
    assert_valid_from_an_empty_history_on,
    chance_of,
    drive,
    fitted,
    forecasts,
    progress,
    spelt_out,
)

RIVALS = [Ngram(), SimilarTrips(), NextEdgeRnn(epochs=60)]
each_rival = pytest.mark.parametrize("predictor", RIVALS, ids=lambda predictor: type(predictor).__name__)


@each_rival
def test_forecasts_are_valid_from_an_empty_history_on_and_with_broken_trips(predictor, roads, corners, commutes):
    assert_valid_from_an_empty_history_on(predictor, roads, corners, commutes)


@each_rival
def test_where_two_routes_cross_the_way_that_the_car_came_tells_them_apart(predictor, roads, corners):
    home, work, gym, new = corners
    middle = int(roads.nearest_edges(roads.end_xy_m[corners].mean(axis=0)[None], roads.in_core)[0][0])
    routes = [home, middle, work], [new, middle, gym]
    model = fitted(predictor, roads, [drive(roads, stops, day, 8) for day in range(12) for stops in routes])
    model = pickle.loads(pickle.dumps(model))
    trips = [drive(roads, stops, 14, 8) for stops in routes]
    for trip, other in (trips, trips[::-1]):
        answer = forecasts(predictor, model, trip)[trip.edges.tolist().index(middle)]
        assert chance_of(trip.edges[-1], answer) > 0.6
        assert chance_of(other.edges[-1], answer) < 0.2


@each_rival
def test_a_newcomer_follows_the_fleet_and_then_their_own_trips(predictor, roads, corners):
    home, work, gym, _ = corners
    crowd = [replace(drive(roads, [home, work], day, 8), driver=f"other {day % 6}") for day in range(24)]
    own = [drive(roads, [home, gym], day, 8) for day in range(8)]
    fork = next(edge for edge in own[0].edges if edge not in crowd[0].edges)
    past = Past(roads, [], predictor.fit_fleet(roads, crowd))
    model = predictor.fit(past)
    assert chance_of(crowd[0].edges[-3], forecasts(predictor, model, own[0])[0]) > 0.5
    for count in range(1, len(own) + 1):
        model = predictor.learn(model, replace(past, trips=own[:count]))
    assert chance_of(fork, forecasts(predictor, model, own[0])[0]) > 0.6


@pytest.mark.parametrize("kind", [Ngram, SimilarTrips])
def test_without_the_fleet_no_other_driver_counts(kind, roads, commutes):
    alone = kind(fleet=False)
    models = (alone.fit(Past(roads, commutes[1:2], fleet)) for fleet in (kind().fit_fleet(roads, commutes), None))
    offered, without = (spelt_out(forecasts(alone, model, commutes[0])) for model in models)
    assert offered == without


@pytest.mark.parametrize("seed", range(20))
def test_the_ngram_of_order_one_is_the_smoothed_count_of_turns(roads, commutes, seed):
    random = np.random.default_rng(seed)
    predictor, trips = Ngram(order=1, fleet=False, half_life_trips=1e12), commutes[: random.integers(1, len(commutes))]
    model = fitted(predictor, roads, trips[:1])
    for count in range(2, len(trips) + 1):
        model = predictor.learn(model, Past(roads, trips[:count]))
    step = int(random.integers(len(commutes[0].edges) - 1))
    edge, entered = commutes[0].edges[step : step + 2]
    (turn,) = roads.turns_along(commutes[0].edges[step : step + 2])
    passes = sum(edge in trip.edges for trip in trips)
    taken = sum(turn in roads.turns_along(trip.edges) for trip in trips)
    exact = (taken + predictor.fleet_trips * by_the_map(roads)[turn + edge]) / (passes + predictor.fleet_trips)
    now = progress(commutes[0], step)
    answer = predictor.forecast(model, predictor.start(model, now), now)
    at_once = answer.weights[[entered in path[1:2] for path in answer.paths]].sum()
    assert exact - 1e-6 <= at_once <= exact + 0.03  # light ends travel on


def test_similar_trips_tell_saturday_noon_from_monday_morning(roads, corners, commutes):
    predictor, (home, _, gym, _) = SimilarTrips(fleet=False), corners
    model = fitted(predictor, roads, commutes)
    monday, saturday = (
        forecasts(predictor, model, drive(roads, [home, gym], *when))[0] for when in ((21, 8), (26, 12))
    )
    assert chance_of(gym, saturday) > 3 * chance_of(gym, monday)


def test_the_compiled_network_gives_the_chances_that_training_sees(roads, commutes, monkeypatch):
    predictor, trip, seen = NextEdgeRnn(epochs=60, own_rate=0, dropout=0), commutes[0], {}

    def watched(loss, weights, epoch, **settings):
        seen["weights"], seen["batch"] = train(loss, weights, epoch, **settings), next(epoch())
        return seen["weights"]

    train = training.train
    monkeypatch.setattr(training, "train", watched)
    monkeypatch.setattr(training, "_UNKNOWN_SHARE", 0)
    monkeypatch.setattr(training, "_SATURATION_COST", 0)
    model = fitted(predictor, roads, [trip])
    assert seen["batch"].period[0, 0] == period(trip.departure)
    state = predictor.start(model, progress(trip, 0))
    predictor.forecast(model, state, progress(trip, len(trip.edges) - 1))
    steps = np.arange(len(trip.edges))
    surprise = -np.log(state.states.chances[steps + 1, seen["batch"].taken[steps, 0]]).mean()
    assert surprise == pytest.approx(float(training._loss(seen["weights"], seen["batch"])), rel=0.02)
