"""The loop that learns a driver's trips and forecasts the later ones."""

from dataclasses import replace

import pytest

from predictors.contract import Forecast, Past, Predictor
from predictors.harness.checking.village import household, village
from predictors.harness.running import DriverPredictor
from predictors.methods.true_destination import TrueDestination
from scenarios.records import Fixes


class CountsTrips(Predictor):
    def fit(self, past):
        return len(past.trips)

    def forecast(self, model, state, now):
        return Forecast([[now.edge]], [model / 10])


def test_a_trip_is_learnt_once_it_has_ended():
    roads = village()
    first, second, third = household(roads, "first", 1)[:3]
    time_s = first.trip.fixes.time_s.copy()
    time_s[-1] = second.trip.start_s + 1
    overlapping = first._replace(trip=replace(first.trip, fixes=Fixes(time_s, first.trip.fixes.xy_m)))

    def trips_known(tests):
        logs = DriverPredictor(CountsTrips(), Past(roads, [])).forecast_and_learn(tests)
        return [round(10 * log.weights[0]) for log in logs]

    assert trips_known([first, second, third]) == [0, 1, 2]
    assert trips_known([overlapping, second, third]) == [0, 0, 2]


def test_destinations_are_revealed_only_on_request():
    roads = village()
    *history, (trip, match), _ = household(roads, "first", 3)
    past = Past(roads, [seen.trip for seen in history])
    log = DriverPredictor(TrueDestination(), past, reveal_destinations=True).forecast_trip(trip, match)
    assert log.destination[0] == pytest.approx([*trip.end_xy_m, 1], abs=20)
    with pytest.raises(RuntimeError, match="is told"):
        DriverPredictor(TrueDestination(), past).forecast_trip(trip, match)
