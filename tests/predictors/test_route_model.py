"""The shared route model: a better destination must give a better route."""

from dataclasses import dataclass

import numpy as np
import pytest

from predictors.composition import DestinationPredictor
from predictors.contract import ProgressWithDestination
from predictors.methods.goal_hmm import GoalHmm
from predictors.methods.markov import Markov
from predictors.methods.true_destination import TrueDestination
from scenarios.roads import fastest_route
from tests.support.commuter import chance_of, chance_of_end, drive, fitted, forecasts, progress, spelt_out


@dataclass(frozen=True, kw_only=True)
class BoundFor(DestinationPredictor):
    edge: int

    def fit_destinations(self, history):
        return np.eye(history.size)[history.places.locate(history.roads.position(self.edge, 0))[0], :-1]

    def chances(self, learned, state, now):
        return learned


def first_forecast(predictor, roads, history, trip):
    return forecasts(predictor, fitted(predictor, roads, history), trip)[0]


def share_foreseen(trip, answer):
    return np.mean([chance_of(edge, answer) for edge in trip.edges[1:]])


def test_from_a_new_origin_the_true_destination_gives_the_true_road_and_a_wrong_one_does_not(roads, corners, commutes):
    _, work, gym, new = corners
    for place, other in (work, gym), (gym, work):
        trip = drive(roads, [new, place], 21, 8)
        right, wrong = (
            share_foreseen(trip, first_forecast(BoundFor(edge=edge), roads, commutes, trip)) for edge in (place, other)
        )
        assert right > 0.6
        assert wrong < right / 2


def test_the_pairs_trails_come_before_those_from_elsewhere_and_those_before_the_fastest_way(roads, corners):
    home, work, gym, new = corners
    assert gym not in fastest_route(roads, home, work)
    by_the_gym = [drive(roads, [new, home, gym, work], day, 8) for day in range(3)]
    direct = [drive(roads, [home, work], day, 8) for day in range(3, 6)]
    predictor, trip = BoundFor(edge=work), drive(roads, [home, work], 7, 8)
    assert chance_of(gym, first_forecast(predictor, roads, by_the_gym, trip)) > 0.7
    assert chance_of(gym, first_forecast(predictor, roads, by_the_gym + direct, trip)) < 0.3


def test_a_place_that_the_car_drives_away_from_gives_way_to_the_usual_trails(roads, corners, commutes):
    home, work, gym, _ = corners
    predictor, trip = BoundFor(edge=gym), drive(roads, [work, home], 21, 17)
    answers = forecasts(predictor, fitted(predictor, roads, commutes), trip)
    assert chance_of(trip.edges[-1], answers[-4]) > 0.7


@pytest.mark.parametrize("predictor", [Markov(reweight=True), GoalHmm(fleet=False)], ids=repr)
def test_the_turns_taken_correct_a_wrong_first_guess(predictor, roads, corners, commutes):
    trip = drive(roads, [corners[0], corners[2]], 21, 8)  # to the gym, at the hour of going to work
    answers = forecasts(predictor, fitted(predictor, roads, commutes), trip)
    assert chance_of_end(trip, answers[0]) < 0.2
    assert chance_of_end(trip, answers[-2]) > 0.8
    assert chance_of_end(trip, forecasts(Markov(), fitted(Markov(), roads, commutes), trip)[-2]) < 0.2


def test_a_revised_path_is_reweighted_as_if_it_had_been_the_only_one(roads, corners, commutes):
    predictor, wrong, right = GoalHmm(), commutes[0], commutes[10]
    model, fresh = (fitted(predictor, roads, commutes) for _ in range(2))
    state = predictor.start(model, progress(right, 0))
    predictor.forecast(model, state, progress(wrong, len(wrong.edges) - 1))
    revised = predictor.forecast(model, state, progress(right, len(right.edges) - 3))
    assert spelt_out([revised]) == spelt_out([forecasts(predictor, fresh, right)[-3]])


def test_the_yardstick_must_be_told_before_each_trip(roads, corners, commutes):
    predictor, trip = TrueDestination(), drive(roads, [corners[0], corners[2]], 21, 8)
    model = fitted(predictor, roads, commutes)
    now = progress(trip, 0)
    state = predictor.start(model, ProgressWithDestination.of(now, trip.end_xy_m))
    assert chance_of(trip.edges[-1], predictor.forecast(model, state, now)) > 0.8
    with pytest.raises(RuntimeError, match="is told"):
        forecasts(predictor, model, trip)
