"""Which of the search's guesses the matcher reports, and how far it leads the others."""

import math

import numpy as np

from predictors.matching.kernels import BEAM, distance, inner
from predictors.matching.tables import MatchingGraph, Trellis
from scenarios.records import NO_EDGE

_SWITCH_MARGIN = 2.0
_START_MARGIN = 1.0
_FORK_MARGIN = 3.0
_FORK_M = 50.0
_LOOK_BACK_VISITS = 4
_SOFTNESS = 3.0


@inner
def report(net: MatchingGraph, trip: Trellis) -> None:
    """Say where the car is. It stays on the edge last reported until another is clearly better."""
    state, guesses = trip.state[0], trip.guesses
    chosen, least = state.first, np.inf
    for row in range(state.first, state.last):
        cost = guesses[row].cost - _SWITCH_MARGIN * (guesses[row].edge == state.edge and state.visit >= 0)
        if cost < least:
            chosen, least = row, cost
    if state.edge != NO_EDGE and _fork_is_open(trip, chosen):
        state.offset_m = net.length_m[state.edge]
    else:
        state.visit = _show(trip, guesses[chosen].visit)
        if state.edge != NO_EDGE or not _direction_is_open(net, trip, chosen):
            state.edge, state.offset_m = guesses[chosen].edge, guesses[chosen].offset_m


@inner
def weigh_evidence(trip: Trellis) -> None:
    """Hold the guesses whose path has the reported edge against those on other roads, and against being off the map.

    A margin is how much more the best of the others costs. The soft one counts all guesses by their likelihood.
    """
    state = trip.state[0]
    agreeing = others = BEAM
    agreeing_sum = others_sum = math.exp(-BEAM / _SOFTNESS)
    for row in range(state.first + 1, state.last):
        guess = trip.guesses[row]
        visit, back = guess.visit, 0
        while visit >= 0 and back < _LOOK_BACK_VISITS and trip.visits[visit].edge != state.edge:
            visit, back = trip.visits[visit].previous, back + 1
        if visit >= 0 and trip.visits[visit].edge == state.edge:
            agreeing_sum += math.exp(-guess.cost / _SOFTNESS)
            if guess.cost < agreeing:
                agreeing, state.behind_m = guess.cost, guess.behind_m
                state.error_m = distance(guess.error_x, guess.error_y)
        else:
            others, others_sum = min(others, guess.cost), others_sum + math.exp(-guess.cost / _SOFTNESS)
    state.margin, state.soft_margin = others - agreeing, math.log(agreeing_sum / others_sum)
    state.off_margin = min(trip.guesses[state.first].cost, BEAM) - agreeing


@inner
def _direction_is_open(net: MatchingGraph, trip: Trellis, chosen: int) -> bool:
    """Whether the other direction of a guess's road is nearly as good, as it is until a car has moved."""
    state, guess = trip.state[0], trip.guesses[chosen]
    for row in range(state.first + 1, state.last):
        if net.opposite[trip.guesses[row].edge] == guess.edge and trip.guesses[row].cost < guess.cost + _START_MARGIN:
            return True
    return False


@inner
def _fork_is_open(trip: Trellis, chosen: int) -> bool:
    """Whether a guess is just past the end of the reported edge, and one on another branch is nearly as good."""
    state, guess, visits = trip.state[0], trip.guesses[chosen], trip.visits
    if guess.edge < 0 or guess.edge == state.edge or guess.offset_m > _FORK_M:
        return False
    before = visits[guess.visit].previous
    if before < 0 or visits[before].edge != state.edge:
        return False
    for row in range(state.first + 1, state.last):
        rival = trip.guesses[row]
        same_way = rival.edge in (guess.edge, state.edge) or visits[rival.visit].previous == guess.visit
        if not same_way and rival.cost < guess.cost + _FORK_MARGIN:
            return True
    return False


@inner
def _show(trip: Trellis, visit: int) -> int:
    """Copy the path that ends in `visit` to the shown visits, and return its end there."""
    state, count, root = trip.state[0], 0, visit
    while root >= 0 and trip.visits[root].shown_as < 0:
        count, root = count + 1, trip.visits[root].previous
    shown_root: int = trip.visits[root].shown_as if root >= 0 else -1
    for place in range(state.shown + count - 1, state.shown - 1, -1):
        old, new = trip.visits[visit], trip.shown[place]
        new.edge, new.entered_s = old.edge, old.entered_s
        new.previous = place - 1 if place > state.shown else shown_root
        old.shown_as, visit = place, old.previous
    state.shown += count
    return state.shown - 1 if count else shown_root
