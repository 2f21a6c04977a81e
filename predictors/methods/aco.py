"""Routes from pheromone trails alone (Ekhage and Fredlund, 2025, section 2.4)."""

from dataclasses import dataclass

import numpy as np

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.paths import NO_ROW
from predictors.routes.history import History
from predictors.settings import Share
from scenarios.records import Floats, Ints
from scenarios.runtime.compiling import compiled


@dataclass(frozen=True, kw_only=True)
class Aco(DestinationPredictor[None]):
    """Ant colony: a destination is as likely as the pheromone that past trips to it have left on the current edge."""

    other_origins: Share = 0.3
    """The weight of trails that began at another place."""

    def fit_destinations(self, history: History) -> None:
        return None

    def start_destinations(self, learned: None, state: TripState, now: Progress) -> _Posterior:
        history = state.history
        from_here = history.began_at(state.origin)
        amount = state.pheromone * np.where(from_here, 1.0, max(self.other_origins, 1e-12))
        levels = history.trails.maps(state.rows, amount, history.destinations, history.size)
        # Off all trails, the places most often visited; then whatever the last trail pointed to.
        visits = np.bincount(history.destinations % history.size, amount * history.trails.length_m, history.size)
        return _Posterior(levels, visits / (visits.sum() or 1.0))

    def chances(self, learned: None, state: TripState, now: Progress) -> Floats:
        posterior: _Posterior = state.memory
        _update_posterior(
            posterior.levels, state.rows.first, state.history.roads.turn_start, now.edge, posterior.chances
        )
        return posterior.chances[:-1]


@dataclass(frozen=True, slots=True)
class _Posterior:
    levels: Floats
    chances: Floats


@compiled()
def _update_posterior(levels: Floats, first_row: Ints, turn_start: Ints, edge: int, chances: Floats) -> None:
    row = first_row[edge]
    if row != NO_ROW:
        here = levels[row : row + turn_start[edge + 1] - turn_start[edge] + 1].sum(axis=0)
        if here.sum() > 0:
            chances[:] = here / here.sum()
