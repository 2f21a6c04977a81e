"""What every method built on places and trails must do, on a commuter in the demo town."""

import pickle

import numpy as np
import pytest

from predictors.composition import DestinationPredictor
from predictors.contract import Past
from predictors.methods.aco import Aco
from predictors.methods.blstm import Blstm
from predictors.methods.ensemble import ForestBlstm
from predictors.methods.forest import Forest
from predictors.methods.hmm import Hmm
from predictors.methods.main_road import MainRoad
from predictors.methods.markov import Markov
from scenarios.roads import fastest_route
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

LEARNERS = [
    Markov(),
    Markov(cell_m=100),
    Hmm(),
    Aco(),
    Aco(fleet=True),
    Forest(trees=20),
    Blstm(),
    ForestBlstm(trees=20, forest_until=4, blstm_from=6),
]


@pytest.mark.parametrize("predictor", LEARNERS, ids=repr)
def test_the_commute_is_foreseen(predictor, roads, corners, commutes):
    trip = drive(roads, corners[:2], 21, 8)
    answers = forecasts(predictor, fitted(predictor, roads, commutes), trip)
    # A network cannot tell work from the gym until their routes part.
    parted = 1 + np.flatnonzero(np.isin(trip.edges, commutes[10].edges))[-1]
    first = parted + 2 if isinstance(predictor, Blstm | ForestBlstm) else 0
    assert min(chance_of(trip.edges[-1], answer) for answer in answers[first:]) > 0.7
    assert chance_of_end(trip, answers[-1]) > 0.75


@pytest.mark.parametrize("predictor", [*LEARNERS, MainRoad()], ids=repr)
def test_forecasts_are_valid_from_an_empty_history_on_and_with_broken_trips(predictor, roads, corners, commutes):
    assert_valid_from_an_empty_history_on(predictor, roads, corners, commutes)


@pytest.mark.parametrize("predictor", LEARNERS, ids=repr)
def test_answers_survive_other_trips_and_a_pickle(predictor, roads, corners, commutes):
    model, trip = fitted(predictor, roads, commutes), drive(roads, corners[:2], 21, 8)
    fresh = pickle.loads(pickle.dumps(model))
    forecasts(predictor, model, drive(roads, corners[:1:-1], 21, 7))
    assert spelt_out(forecasts(predictor, model, trip)) == spelt_out(forecasts(predictor, fresh, trip))


@pytest.mark.parametrize("predictor", [Markov(), Hmm(), Aco()], ids=repr)
def test_learning_trip_by_trip_equals_fitting_at_once(predictor, roads, commutes):
    model = fitted(predictor, roads, [])
    for count in range(1, 15):
        model = predictor.learn(model, Past(roads, commutes[:count]))
    at_once = fitted(predictor, roads, commutes[:14])
    assert spelt_out(forecasts(predictor, model, commutes[14])) == spelt_out(
        forecasts(predictor, at_once, commutes[14])
    )


def test_a_forest_is_refitted_weekly(roads, commutes):
    forest, fits = Forest(trees=2), set()
    model = fitted(forest, roads, commutes[:14])
    for count in range(15, len(commutes) + 1):
        model = forest.learn(model, Past(roads, commutes[:count]))
        fits.add(model.fitted_trips)
    assert fits == {14, 26}


def test_only_the_hmm_knows_saturday_from_monday(roads, corners, commutes):
    trip = drive(roads, [corners[0], corners[2]], 26, 12)
    markov, hmm = (chance_of_end(trip, forecasts(p, fitted(p, roads, commutes), trip)[0]) for p in (Markov(), Hmm()))
    # Of 18 trips from home, 3 go to the gym. There are 4 states and 28 symbols, each smoothed by 0.1.
    assert markov == pytest.approx(3.1 / 18.4)
    joint = [3.1 * 3.1 / 5.8, 15.1 * 0.1 / 17.8, 18.1 * 0.1 / 20.8, 0.1 * 0.1 / 2.8]
    assert hmm == pytest.approx(joint[0] / sum(joint))


def test_a_personal_route_beats_the_fastest(roads, corners):
    home, work, gym, _ = corners
    trips = [drive(roads, [home, gym, work], day, 8) for day in range(4)]
    answer = forecasts(Markov(), fitted(Markov(), roads, trips[:3]), trips[3])[0]
    assert gym not in fastest_route(roads, home, work)
    assert chance_of(gym, answer) > 0.95


def test_elimination_drops_a_place_once_it_is_a_detour(roads, corners, commutes):
    """From the gym the forest expects home, but the car goes to work."""
    trip = drive(roads, [corners[2], corners[1]], 26, 21)
    on_forest = {"forest_until": 999, "blstm_from": 999, "scaled": False}
    keeping, dropping = ForestBlstm(eliminate=False, **on_forest), ForestBlstm(eliminate_every=1, **on_forest)
    kept, dropped = (forecasts(p, fitted(p, roads, commutes), trip) for p in (keeping, dropping))
    assert chance_of_end(commutes[1], dropped[9]) == chance_of_end(commutes[1], kept[-1]) > 0.9
    assert chance_of_end(commutes[1], dropped[-1]) == 0


@pytest.mark.parametrize(("sure", "first_asked"), [(0.5, 6), (1.0, 4)])
def test_the_network_takes_over_early_from_an_unsure_forest(roads, commutes, sure, first_asked):
    ensemble = ForestBlstm(forest_until=4, blstm_from=6, forest_sure=sure, eliminate=False, scaled=False)
    model, trip = fitted(ensemble, roads, commutes), commutes[0]
    state = ensemble.start(model, progress(trip, 0))
    for step in range(first_asked + 1):
        assert "trained" not in vars(model.learned.network)
        answer = ensemble.forecast(model, state, progress(trip, step))
    expected = model.learned.network.chances(trip.edges[: first_asked + 1], state.origin)[:-1]
    assert answer.destinations.chances == pytest.approx(expected)


def test_by_default_the_network_speaks_on_a_trip_of_ordinary_length(roads, commutes):
    assert len(commutes[0].edges) < ForestBlstm.forest_until
    for ensemble in ForestBlstm(trees=5), ForestBlstm(trees=5, scaled=False):
        model = fitted(ensemble, roads, commutes)
        forecasts(ensemble, model, commutes[0])
        assert ("trained" in vars(model.learned.network)) == ensemble.scaled


class AlwaysTheLastPlace(DestinationPredictor):
    def fit_destinations(self, history):
        return np.eye(history.size)[history.destinations[-1], :-1]

    def chances(self, learned, state, now):
        return learned


def test_off_all_trails_the_route_leads_to_the_place(roads, corners):
    _, work, _, elsewhere = corners
    predictor, trip = AlwaysTheLastPlace(), drive(roads, [elsewhere, work], 1, 8)
    answer = forecasts(predictor, fitted(predictor, roads, [drive(roads, [work], 0, 8)]), trip)[0]
    assert sum(chance_of(edge, answer) for edge in {work, roads.opposite[work]}) > 0.5


@pytest.mark.parametrize(("fleet", "chance"), [(False, 0), (True, 1)])
def test_the_fleets_trails_count_only_when_asked_for(roads, commutes, fleet, chance):
    predictor = Aco(fleet=fleet)
    model = predictor.fit(Past(roads, [], Aco(fleet=True).fit_fleet(roads, commutes[:1])))
    answer = forecasts(predictor, model, commutes[0])[0]
    assert chance_of(commutes[0].edges[-1], answer) == pytest.approx(chance, abs=0.25)


def test_the_main_road_keeps_its_name_while_it_can(roads):
    checked = 0
    for edge in np.flatnonzero(roads.street != "")[::5].tolist():
        turns = np.arange(roads.turn_start[edge], roads.turn_start[edge + 1])
        if (roads.street[roads.turn_edge[turns[~roads.turn_is_u[turns]]]] == roads.street[edge]).any():
            (path,) = MainRoad().forecast(roads, None, progress(drive(roads, [edge], 0, 0), 0)).paths
            assert roads.street[path[1]] == roads.street[edge]
            checked += 1
    assert checked > 5


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (Markov, {"smoothing": 0}),
        (Hmm, {"radius_m": float("nan")}),
        (Aco, {"evaporation": 2}),
        (Aco, {"fleet": "no"}),
        (Forest, {"trees": 1.5}),
    ],
)
def test_a_bad_setting_is_named(method, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        method(**settings)
