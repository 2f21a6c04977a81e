"""The arrays that habit's compiled code reads and works in."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from predictors.methods.habit.features import COUNTS, FEATURE_ROW, FEATURES
from predictors.methods.habit.options import QuantisedChances
from scenarios.records import Edges, Floats, Floats32, Ints
from scenarios.runtime.compiling import compiled

PLACES = 64
ZONES = 128
GOALS = PLACES + ZONES

_MOST_BRANCHES = 32

# Nothing there allocates, and counting references to so many arrays would cost more than the sums.
# No fastmath: with it, freshly compiled code and cached code round differently.
kernel = compiled(error_model="numpy", _nrt=False)


class FleetTables(NamedTuple):
    """The map and the fleet's counts, as the search reads them."""

    first_row: Ints
    turn_edge: Edges
    opposite: Edges
    length_m: Floats
    travel_s: Floats
    end_xy_m: Floats
    features: Floats32
    policy: QuantisedChances
    """By option and zone."""
    traffic: Floats32
    lag_start: Edges
    """By option and lag, the rows of the two below."""
    lag_edge: Edges
    lag_count: Floats32


class DriverTables(NamedTuple):
    """The driver's passes, sorted by edge."""

    pass_start: Edges
    pass_trip: Edges
    pass_option: Edges
    destination: Ints
    """By trip."""
    driven: Floats32
    turn_s: Floats32
    policy: QuantisedChances
    """By option and place."""
    novelty: float
    """The share of the passes that were the first of their edge."""


class TripContext(NamedTuple):
    """What holds for a whole trip."""

    start_xy_m: Floats
    similarity: Floats32
    """By past trip: its long- and short-term weights, its similarity in origin and time, and whether it ended here."""
    prior: Floats32


class SearchBuffers(NamedTuple):
    """The first four have a row for each option of the edge at hand, and two spare ones."""

    features: Floats32
    named: NDArray[Any]
    """The same rows, by name."""
    likelihood: Floats32
    counts: Floats32
    units: Floats32
    chances: Floats
    motion: Floats
    """The length of the path up to where the car is, its speed and its acceleration."""
    beliefs: Floats32
    """The stack of branches yet to grow, as is the next."""
    nodes: Ints

    @classmethod
    def of(cls, options: int, belief_size: int) -> SearchBuffers:
        features, likelihood, counts = (np.zeros((options + 2, width), float32) for width in (FEATURES, GOALS, COUNTS))
        return cls(
            features, features.view(FEATURE_ROW).ravel(), likelihood, counts, np.zeros((3, 64), float32),
            np.zeros(options), np.zeros(3), np.empty((_MOST_BRANCHES, belief_size), float32),
            np.zeros(_MOST_BRANCHES, np.int64),
        )  # fmt: skip
