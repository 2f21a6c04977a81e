"""The thesis's full ensemble: forest, network and routing elimination (Ekhage and Fredlund, 2025, section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.methods.blstm import LazyNetwork, NetworkSettings
from predictors.methods.forest import ForestSettings, ForestTable
from predictors.routes.history import History
from predictors.settings import Share
from scenarios.records import Bools, Floats

_THESIS_TRIP_JUNCTIONS = 117
"""The length of the axis on which the thesis read off its cut-offs."""


@dataclass(frozen=True, slots=True)
class EnsembleModel:
    """The fitted ensemble."""

    forest: ForestTable
    network: LazyNetwork
    scale: float
    """Of all counts of junctions."""


@dataclass(slots=True)
class _Candidates:
    """The places still possible on this trip, and last somewhere new, which always is."""

    possible: Bools
    forest: Floats
    usual_m: Floats
    next_check: float
    onward_m: Sequence[Floats] = ()
    """For each place, the length of the fastest route there from every edge. The first check looks them up."""


@dataclass(frozen=True, kw_only=True)
class ForestBlstm(ForestSettings, NetworkSettings, DestinationPredictor[EnsembleModel]):
    """rf early in a trip and blstm later. A destination is dropped once the way there would be a detour."""

    refit_days: NonNegativeFloat = 7.0
    forest_until: NonNegativeInt = 40
    blstm_from: NonNegativeInt = 60
    forest_sure: Share = 0.5
    """Between the two cut-offs, the forest is used while its best place is likelier than this."""
    scaled: bool = True
    """Scale the counts of junctions from the thesis's long trips to this driver's."""
    eliminate: bool = True
    eliminate_from: NonNegativeInt = 10
    eliminate_every: PositiveInt = 4
    excess: NonNegativeFloat = 0.15
    likely: Share = 0.8
    likely_excess: NonNegativeFloat = 0.3
    """How much longer than usual the way may be to a place that is likelier than `likely`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blstm_from < self.forest_until:
            raise ValueError(f"blstm_from should be at least forest_until, {self.forest_until}, not {self.blstm_from}")

    def fit_destinations(self, history: History) -> EnsembleModel:
        junctions = [len(trip.edges) for trip in history.trips if len(trip.edges)]
        scale = float(np.quantile(junctions, 0.9)) / _THESIS_TRIP_JUNCTIONS if self.scaled and junctions else 1.0
        return EnsembleModel(self.grow_forest(history), LazyNetwork(self, history), scale)

    def start_destinations(self, learned: EnsembleModel, state: TripState, now: Progress) -> _Candidates:
        history = state.history
        alike = history.began_at(state.origin) & (history.trails.length_m > 0)
        ends = history.destinations[alike] % history.size
        trips = np.bincount(ends, minlength=history.size)
        total_m = np.bincount(ends, history.trails.length_m[alike], history.size)
        usual_m = total_m / np.maximum(trips, 1)
        forest = learned.forest.chances(state.origin, now.departure)
        return _Candidates(np.ones(history.size, bool), forest, usual_m, self.eliminate_from * learned.scale)

    def chances(self, learned: EnsembleModel, state: TripState, now: Progress) -> Floats:
        candidates: _Candidates = state.memory
        passed, chances = len(now.edges) - 1, candidates.forest
        if passed >= self.forest_until * learned.scale and (
            passed >= self.blstm_from * learned.scale or chances[:-1].max() <= self.forest_sure
        ):
            chances = _among(learned.network.chances(now.edges, state.origin), candidates.possible)
        if self.eliminate and passed >= candidates.next_check:
            candidates.next_check = passed + self.eliminate_every * learned.scale
            self._eliminate(candidates, chances, state, now)
            candidates.forest = _among(candidates.forest, candidates.possible)
            chances = _among(chances, candidates.possible)
        return chances[:-1]

    def _eliminate(self, candidates: _Candidates, chances: Floats, state: TripState, now: Progress) -> None:
        roads, first, edge = state.history.roads, int(now.edges[0]), now.edge
        here_m = state.ways.lengths_from(roads, first)[edge]
        if here_m == np.inf:  # the trip has left the map on its way here
            here_m = roads.length_m[now.edges].sum()
        if not candidates.onward_m:
            candidates.onward_m = [state.way_to(place).length_m for place in range(len(candidates.possible) - 1)]
        direct_m, onward_m = np.array([(lengths_m[first], lengths_m[edge]) for lengths_m in candidates.onward_m]).T
        # A pair that was never driven has no mean trip, and the direct route stands in.
        usual_m = np.where(candidates.usual_m[:-1] > 0, candidates.usual_m[:-1], roads.length_m[first] + direct_m)
        excess = np.where(chances[:-1] > self.likely, self.likely_excess, self.excess)
        candidates.possible[:-1] &= here_m + onward_m <= usual_m * (1 + excess)


def _among(chances: Floats, possible: Bools) -> Floats:
    kept = chances * possible
    return np.asarray(kept / (kept.sum() or 1.0))
