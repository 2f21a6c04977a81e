"""A Markov chain from the origin to the destination, as in the Ann Arbor study of Markov chains and HMMs."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Past, Progress
from predictors.routes.history import History
from predictors.routes.places import Places, grid_places
from predictors.settings import Positive
from scenarios.records import Floats, Ints


def count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Floats:
    """How often each pair occurs. `NOWHERE` counts in the last row or column."""
    cells = rows % shape[0] * shape[1] + columns % shape[1]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def smoothed_rows(counts: Floats, smoothing: float) -> Floats:
    """Laplace smoothing: each row as chances."""
    counts = counts + smoothing
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


@dataclass(frozen=True, kw_only=True)
class CountingPredictor(DestinationPredictor[Floats]):
    """The settings that the study's two models share."""

    smoothing: Positive = 0.1
    cell_m: NonNegativeFloat = 0.0
    """Above 0, places are the cells of a grid, as in the study, and not clusters."""

    def find_places(self, ends_xy_m: Floats, past: Past) -> Places:
        return grid_places(ends_xy_m, self.cell_m) if self.cell_m else super().find_places(ends_xy_m, past)


@dataclass(frozen=True, kw_only=True)
class Markov(CountingPredictor):
    """A Markov chain that predicts the destination from the origin."""

    def transitions(self, origins: Ints, destinations: Ints, size: int) -> Floats:
        """The chance of each destination (column) from each origin (row)."""
        counts = count_pairs(origins, destinations, (size, size))
        counts[~counts.any(axis=1)] = counts.sum(axis=0)  # from a new origin, the usual destinations
        return smoothed_rows(counts, self.smoothing)

    def fit_destinations(self, history: History) -> Floats:
        return self.transitions(history.origins, history.destinations, history.size)

    def chances(self, learned: Floats, state: TripState, now: Progress) -> Floats:
        return learned[state.origin, :-1]
