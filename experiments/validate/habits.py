"""How regular a driver is, measured in the same way for real and for simulated trips."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from scenarios.records import Floats, Ints, Trip
from scenarios.roads import RoadGraph

PLACE_M = 200.0
PAST_SHARE = 0.75
_STRIDE_S = 10.0
_TRIPS_FOR_A_HABIT = 8
_SAME_ROUTE_OVERLAP = 0.8


def measure_habits(roads: RoadGraph, trips: Sequence[Trip]) -> dict[str, float]:
    """The first three quarters of the trips are the past, and the last quarter is the future."""
    origin, destination = _places(np.array([(trip.start_xy_m, trip.end_xy_m) for trip in trips]))
    past = int(len(trips) * PAST_SHARE)
    visits = np.sort(np.bincount(destination))[::-1] / len(trips)
    known = np.zeros(len(roads), bool)
    known[np.concatenate([trip.edges for trip in trips[:past]])] = True
    future_edges = np.concatenate([trip.edges for trip in trips[past:]])
    return {
        "Median trip, km": float(np.median([_length_m(trip) for trip in trips]) / 1000),
        "Median trip, minutes": float(np.median([trip.end_s - trip.start_s for trip in trips]) / 60),
        "Share of trips to the top place": visits[:1].sum(),
        "Share to the top two": visits[:2].sum(),
        "Share to the top five": visits[:5].sum(),
        "Future trips to a new place": float(
            np.mean(~np.isin(destination[past:], [origin[:past], destination[:past]]))
        ),
        "Destination guessed from origin": _guessed_share(origin, destination, past),
        "Future road length driven before": float(
            np.average(known[future_edges], weights=roads.length_m[future_edges])
        ),
        "Trips on the usual route": _usual_route_share(roads, trips, origin, destination),
    }


def _places(ends_xy_m: Floats) -> tuple[Ints, Ints]:
    """Ends within 200 m of one another, directly or through others, are one place."""
    labels = fcluster(linkage(ends_xy_m.reshape(-1, 2), "single"), PLACE_M, "distance")
    return labels[::2], labels[1::2]


def _length_m(trip: Trip) -> float:
    # In strides, so that neither the sampling rate nor the noise adds length.
    time_s = np.append(np.arange(trip.start_s, trip.end_s, _STRIDE_S), trip.end_s)
    x_m, y_m = (np.interp(time_s, trip.fixes.time_s, axis) for axis in trip.fixes.xy_m.T)
    return float(np.hypot(np.diff(x_m), np.diff(y_m)).sum())


def _guessed_share(origin: Ints, destination: Ints, past: int) -> float:
    """The guess is the commonest past destination from the origin, or from anywhere if the origin is new."""

    def guess(start: int) -> int:
        alike = destination[:past][origin[:past] == start]
        return int(np.bincount(alike if len(alike) else destination[:past]).argmax())

    return float(np.mean([guess(start) == end for start, end in zip(origin[past:], destination[past:], strict=True)]))


def _usual_route_share(roads: RoadGraph, trips: Sequence[Trip], origin: Ints, destination: Ints) -> float:
    """Among pairs of places with eight trips or more. The usual route is the one that most others are like."""
    by_pair = defaultdict(list)
    for trip, start, end in zip(trips, origin, destination, strict=True):
        if start != end and len(trip.edges):
            by_pair[start, end].append(trip.edges)
    counts = Counter[str]()
    for routes in (routes for routes in by_pair.values() if len(routes) >= _TRIPS_FOR_A_HABIT):
        edges = np.unique(np.concatenate(routes))
        uses = np.array([np.isin(edges, route) for route in routes])
        shared_m = (uses * roads.length_m[edges]) @ uses.T
        alike = shared_m >= _SAME_ROUTE_OVERLAP * np.maximum.outer(shared_m.diagonal(), shared_m.diagonal())
        counts.update(usual=alike.sum(axis=1).max(), all=len(routes))
    return counts["usual"] / counts["all"] if counts else np.nan
