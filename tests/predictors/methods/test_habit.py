import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictors.contract import Past, Progress
from predictors.forecast_log import LogWriter
from predictors.methods.habit import Habit, policy, weights
from predictors.methods.habit.examples import DriverSplit, turn_examples
from predictors.methods.habit.network import Examples, Perceptron, mean_loss, train
from predictors.methods.habit.tables import PLACES
from predictors.methods.habit.traffic import Traffic
from predictors.methods.habit.trip_history import MOST_TRIPS, Evidence, TripHistory
from scenarios.roads import fastest_route
from tests.support.commuter import corners_of, drive

HABIT = Habit()


@pytest.fixture(scope="module")
def commuter(roads, commutes):
    return HABIT.fit(Past(roads, commutes))


def progress(trip, steps):
    return Progress(trip.departure, trip.fixes[:steps], 0, trip.edges[:steps], trip.entered_s[:steps], 5.0)


def forecast(model, trip, steps, predictor=HABIT):
    now = progress(trip, steps)
    return predictor.forecast(model, predictor.start(model, now), now)


def chance_of(answer, edge):
    return sum(weight for path, weight in zip(answer.paths, answer.weights, strict=True) if edge in path)


def test_the_hour_and_the_day_tell_work_from_the_gym(roads, commuter):
    home, work, gym, _ = corners_of(roads)
    for place, day, hour in (work, 21, 8), (gym, 26, 12):
        known = forecast(commuter, drive(roads, [home, place], day, hour), 1).destinations
        assert np.hypot(*(known.xy_m[known.chances.argmax()] - roads.end_xy_m[place])) < 300


def test_a_usual_route_is_foreseen_and_so_is_its_end(roads, commuter):
    trip = drive(roads, corners_of(roads)[:2], 21, 8)
    answer = forecast(commuter, trip, 4)
    assert chance_of(answer, trip.edges[-3]) > 0.6
    assert answer.paths[answer.weights.argmax()][-1] == trip.edges[-1]


def test_a_new_road_to_a_known_place_is_foreseen(roads, commuter):
    home, _, _, new = corners_of(roads)
    trip = drive(roads, [new, home], 21, 17)
    middle = len(trip.edges) // 2
    stranger = HABIT.fit(Past(roads, []))
    known, unknown = (chance_of(forecast(model, trip, middle), trip.edges[-3]) for model in (commuter, stranger))
    assert known > unknown + 0.2


def test_a_first_trip_gets_a_forecast(roads):
    trip = drive(roads, corners_of(roads)[:2], 0, 8)
    answer = forecast(HABIT.fit(Past(roads, [])), trip, 6)
    assert max(map(len, answer.paths)) > 3
    assert len(answer.destinations.chances) == 0


def test_a_new_job_replaces_the_old(roads, commutes):
    home, _, new_job, _ = corners_of(roads)  # beside the gym
    model, trips, test = HABIT.fit(Past(roads, commutes)), list(commutes), drive(roads, [home, new_job], 35, 8)
    fork = next(edge for edge in test.edges if edge not in commutes[0].edges)
    before = chance_of(forecast(model, test, 1), fork)
    for day in (*range(21, 26), *range(28, 33)):
        for trip in drive(roads, [home, new_job], day, 8), drive(roads, [new_job, home], day, 17):
            trips.append(trip)
            model = HABIT.learn(model, Past(roads, trips))
    assert before < 0.2
    assert chance_of(forecast(model, test, 1), fork) > 0.4


def test_the_fleet_guides_a_newcomer_only_if_allowed(roads, commutes):
    fleet = HABIT.fit_fleet(roads, [replace(trip, driver=str(name)) for name in range(12) for trip in commutes])
    assert not np.array_equal(fleet.networks.turn.first, weights.pretrained().turn.first)
    trip, alone = drive(roads, corners_of(roads)[:2], 21, 8), Habit(fleet=False)
    guided = forecast(HABIT.fit(Past(roads, [], fleet)), trip, 4)
    barred = forecast(alone.fit(Past(roads, [], fleet)), trip, 4)
    assert chance_of(guided, trip.edges[-3]) > chance_of(barred, trip.edges[-3]) + 0.2
    assert np.array_equal(barred.weights, forecast(HABIT.fit(Past(roads, [])), trip, 4).weights)
    assert not alone.fit_fleet(roads, commutes).tables.traffic.any()


@given(st.integers(0, 2**32))
def test_any_path_with_gaps_and_revisions_gets_the_forecast_of_a_fresh_start(roads, commutes, commuter, seed):
    rng, trip = np.random.default_rng(seed), commutes[0]
    edges, state, log = [int(trip.edges[0])], HABIT.start(commuter, progress(trip, 1)), LogWriter(roads)
    for _ in range(12):
        if rng.random() < 0.3:
            edges = edges[: rng.integers(1, len(edges) + 1)]
        onward = roads.next_edges(edges[-1])
        edges.append(int(rng.choice(onward) if len(onward) and rng.random() < 0.9 else rng.integers(len(roads))))
        now = replace(progress(trip, 1), edges=np.array(edges, np.int32))
        kept, fresh = (Habit().forecast(commuter, at, now) for at in (state, HABIT.start(commuter, now)))
        assert [path.tolist() for path in kept.paths] == [path.tolist() for path in fresh.paths]
        log.add(0.0, now.edge, kept)
    log.finish()  # raises if a forecast breaks the contract


def test_the_search_gives_the_chances_that_training_sees(roads, commuter):
    trip = drive(roads, corners_of(roads)[:2], 21, 8)
    examples = turn_examples(commuter, trip)
    choices = np.split(examples.features, examples.sizes.cumsum()[:-1])
    chances = [
        commuter.fleet.networks.turn.chances(rows)[taken] for rows, taken in zip(choices, examples.taken, strict=True)
    ]
    answer = forecast(commuter, trip, 4)
    # Cut branches, together under 0.04, travel on with a path.
    assert -1e-4 < chance_of(answer, trip.edges[10]) - np.prod(chances[3:10]) < 0.04
    assert answer.weights.sum() == pytest.approx(1, abs=1e-5)


def test_memory_is_bounded_and_survives_trips_off_the_map_and_pickling(roads, commutes):
    rng, core = np.random.default_rng(0), np.flatnonzero(roads.in_core)
    trips = [drive(roads, rng.choice(core, 2, replace=False).tolist(), day, 8) for day in range(MOST_TRIPS + 5)]
    trips.append(replace(commutes[0], edges=np.empty(0, np.int32), entered_s=np.empty(0)))
    model = HABIT.fit(Past(roads, trips[:-10]))
    for count in range(len(trips) - 9, len(trips) + 1):
        model = HABIT.learn(model, Past(roads, trips[:count]))
    assert (len(model.history), len(model.history.places)) == (MOST_TRIPS, PLACES)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(forecast(copy, commutes[0], 5).weights, forecast(model, commutes[0], 5).weights)


@pytest.mark.parametrize("part", ["routes", "places", "clock", "forgetting"])
def test_each_part_can_be_left_out(roads, commutes, commuter, part):
    ablated = Habit(**{part: False})
    answer = forecast(ablated.fit(Past(roads, commutes)), commutes[0], 2, ablated)
    assert answer.weights.sum() == pytest.approx(1, abs=1e-5)
    assert answer.weights.max() != forecast(commuter, commutes[0], 2).weights.max()


def test_a_setting_must_be_true_or_false():
    with pytest.raises(ValueError, match="fleet should be true or false"):
        Habit(fleet="no")


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network = Perceptron(*(layer.astype(float) for layer in Perceptron.untrained(3, (5, 4), rng)))
    examples = Examples(rng.normal(size=(9, 3)), np.array([2, 4, 3]), np.array([1, 0, 2]), np.array([1.0, 2, 3]))
    loss, slopes = examples.loss_and_gradient(network)
    steps = [1e-6 * rng.normal(size=layer.shape) for layer in network]
    moved = examples.loss_and_gradient(Perceptron(*map(np.add, network, steps, strict=True)))[0]
    assert moved - loss == pytest.approx(sum(map(np.vdot, slopes, steps, strict=True)), rel=1e-3)


def test_training_finds_the_true_chances():
    rng, options = np.random.default_rng(0), np.eye(3, dtype=np.float32)
    examples = Examples.join([Examples.one(options, taken) for taken in rng.choice(3, 4000, p=[0.7, 0.2, 0.1])])
    network = train(Perceptron.untrained(3, (8, 8), rng), examples.batches(256), epochs=20, rate=1e-2)
    assert network.chances(options) == pytest.approx([0.7, 0.2, 0.1], abs=0.02)


def test_costs_are_learnt_from_the_routes_that_drivers_take(roads):
    rng, core, traffic = np.random.default_rng(0), np.flatnonzero(roads.in_core), Traffic.of(roads, ())
    shy_of_big_roads_s = roads.travel_s * np.where(roads.road_class < roads.road_class.max(), 8, 1)
    routes = [fastest_route(roads, *rng.choice(core, 2, replace=False), shy_of_big_roads_s) for _ in range(160)]
    unknown = TripHistory(traffic, Evidence(), ()).turns()
    batches = [policy.TakenRoutes(roads, traffic.turns, unknown, routes[at : at + 4]) for at in range(0, 160, 4)]
    before = weights.pretrained().cost
    after = train(before, batches[:30], epochs=6, rate=2e-2)
    assert mean_loss(after, batches[30:]) < 0.6 * mean_loss(before, batches[30:])


def test_the_slope_of_a_route_loss_matches_finite_differences(roads):
    rng, (home, work, *_) = np.random.default_rng(0), corners_of(roads)
    route, turn_s = fastest_route(roads, home, work), rng.uniform(10, 30, len(roads.turn_edge))

    def loss_and_slope(costs_s):
        ways, slope = policy.Goal([work]).ways(roads, costs_s), np.zeros(len(costs_s))
        graph = roads.turn_start, roads.turn_edge
        return policy._route_loss(
            *graph, costs_s, ways.cost, ways.towards_root, route, roads.turns_along(route), slope
        ), slope

    loss, slope = loss_and_slope(turn_s)
    # The slope holds the scales fixed, which a step along it hardly moves.
    assert loss_and_slope(turn_s + 1e-4 * slope)[0] - loss == pytest.approx(1e-4 * slope @ slope, rel=0.15)


def test_costs_are_taught_only_by_trips_between_places_not_yet_linked(roads, commutes):
    home, _, _, new = corners_of(roads)
    novel = drive(roads, [new, home], 21, 17)
    (batch,) = DriverSplit(commutes, [commutes[0], novel, commutes[1]], Evidence()).routes(Traffic.of(roads, ()))
    assert [route.tolist() for route in batch.routes] == [novel.edges.tolist()]
