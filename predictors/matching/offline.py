"""The match in hindsight, which stands for the truth on real traces."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
lazy from scipy.optimize import isotonic_regression

from predictors.matching.match import lineage
from predictors.matching.tables import MatchingGraph, Table, Trellis
from scenarios.records import Edges, Floats

# A long way between two fixes is a guess at the route, not a match, unless the road runs straight between them.
_LONGEST_UNSEEN_M = 500.0
_LONGEST_STRAIGHT_M = 2000.0
_STRAIGHT = 1.05
_NEAR_M = 15.0


@dataclass(frozen=True, slots=True)
class MatchedPiece:
    """A connected route, and how far from its first edge's start the car was at some instants. It never goes back."""

    route: Edges
    time_s: Floats
    along_m: Floats


def matched_pieces(network: MatchingGraph, trip: Trellis) -> list[MatchedPiece]:
    state = trip.state[0]
    if not state["fixes"]:
        return []
    best = int(state["first"] + trip.guesses["cost"][state["first"] : state["last"]].argmin())
    steps = trip.guesses[lineage(trip.guesses["previous"], best)]
    visits = lineage(trip.visits["previous"], int(steps["visit"][-1]))
    if not len(visits):
        return []
    path = trip.visits["edge"][visits].astype(np.int32)
    place = np.searchsorted(visits, steps["visit"])
    start_m = np.cumsum(network.length_m[path]) - network.length_m[path]
    along_m = start_m[place] + steps["offset_m"]
    longest_m = np.clip(_STRAIGHT * steps["moved_m"][1:], _LONGEST_UNSEEN_M, _LONGEST_STRAIGHT_M)
    cut = (steps["jumped"][1:] > 0) | (np.diff(along_m) > longest_m)
    near = np.hypot(steps["error_x"], steps["error_y"]) < 2 * state["sigma_m"] + _NEAR_M
    pieces = []
    for start, stop in pairwise([0, *(np.flatnonzero(cut) + 1), len(steps)]):
        # The search clings to the road for some steps after a car has left it.
        if stop - start > 1 and len(held := start + np.flatnonzero(near[start:stop])) > 1:
            first, end = held[0], held[-1] + 1
            until_s = state["seen_s"] if end == len(steps) else steps["time_s"][end - 1]
            route = path[place[first] : place[end - 1] + 1]
            pieces.append(_piece(route, steps[first:end], along_m[first:end] - start_m[place[first]], until_s))
    return pieces


def _piece(route: Edges, steps: Table, along_m: Floats, until_s: float) -> MatchedPiece:
    # The nearest course that never goes back. A running maximum would follow the drift's forward swings.
    along_m = isotonic_regression(along_m).x
    time_s = np.column_stack([steps["time_s"], np.append(steps["left_s"][1:], until_s)]).ravel()
    later = np.append(True, np.diff(time_s) > 0)
    return MatchedPiece(route, time_s[later], np.repeat(along_m, 2)[later])
