"""A driver of fixed habits in the demo town, and asking predictors about their trips."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np

from predictors.contract import Past, Progress
from scenarios.records import Fixes, Trip
from scenarios.roads import fastest_route

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)


def drive(roads, stops, day, hour):
    legs = [fastest_route(roads, a, b)[:-1] for a, b in pairwise(stops)]
    edges = np.concatenate([*legs, stops[-1:]]).astype(np.int32)
    departure = MONDAY + timedelta(days=day, hours=hour)
    time_s = departure.timestamp() + np.cumsum(roads.travel_s[edges])
    fixes = Fixes(time_s, roads.position(edges, roads.length_m[edges] / 2))
    return Trip("driver", f"{day}-{hour}", departure, fixes, edges, time_s)


def corners_of(roads):
    """Home, work, the gym and a place never visited."""
    low, high = np.quantile(roads.end_xy_m, [0.1, 0.9], axis=0)
    points = np.array([low, high, [low[0], high[1]], [high[0], low[1]]])
    return roads.nearest_edges(points, roads.in_core)[0].tolist()


def commutes_in(roads):
    """Three weeks: to work on working days, to the gym at noon on Saturdays, and home again."""
    home, work, gym, _ = corners_of(roads)
    plans = [(day, *((work, 8) if day % 7 < 5 else (gym, 12))) for day in range(21) if day % 7 < 6]
    return [
        trip
        for day, place, hour in plans
        for trip in (drive(roads, [home, place], day, hour), drive(roads, [place, home], day, hour + 9))
    ]


def progress(trip, step):
    return Progress(trip.departure, trip.fixes[: step + 1], step, trip.edges[: step + 1], trip.entered_s[: step + 1], 0)


def forecasts(predictor, model, trip):
    state = predictor.start(model, progress(trip, 0))
    return [predictor.forecast(model, state, progress(trip, step)) for step in range(len(trip.edges))]


def fitted(predictor, roads, trips):
    return predictor.fit(Past(roads, trips, predictor.fit_fleet(roads, trips)))


def chance_of(edge, forecast):
    return sum(weight for path, weight in zip(forecast.paths, forecast.weights, strict=True) if edge in path)


def chance_of_end(trip, forecast):
    near = np.linalg.norm(forecast.destinations.xy_m - trip.end_xy_m, axis=1) < 200
    return forecast.destinations.chances[near].sum()


def spelt_out(answers):
    return [([path.tolist() for path in answer.paths], list(answer.weights)) for answer in answers]


def assert_valid_from_an_empty_history_on(predictor, roads, corners, commutes):
    unmatched = replace(commutes[0], edges=np.empty(0, np.int32), entered_s=np.empty(0))
    broken = replace(commutes[1], edges=commutes[1].edges[::3], entered_s=commutes[1].entered_s[::3])
    one_fix = drive(roads, corners[2:3], 0, 20)
    trips, strange = [unmatched, broken, one_fix, *commutes[2:5]], drive(roads, corners[:1:-1], 4, 8)
    model = fitted(predictor, roads, [])
    for count in range(len(trips) + 1):
        if count:
            model = predictor.learn(model, Past(roads, trips[:count]))
        for trip in (broken, strange):
            for edge, answer in zip(trip.edges, forecasts(predictor, model, trip), strict=True):
                assert all(path[0] == edge and roads.is_connected(path) for path in answer.paths)
                assert sum(answer.weights) <= 1
                assert all(weight > 0 for weight in answer.weights)
                assert answer.destinations is None or 0 <= answer.destinations.chances.sum() <= 1
