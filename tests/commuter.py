"""A driver of fixed habits in the demo town."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np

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
