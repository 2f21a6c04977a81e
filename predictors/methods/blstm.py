"""A bidirectional LSTM with attention on the junctions passed (Ekhage and Fredlund, 2025, section 2.3.2.2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from predictors.composition import DestinationPredictor, TripState
from predictors.contract import Progress
from predictors.routes.history import History
from predictors.settings import CheckedSettings, LearningRate, Share, Size
from scenarios.records import Edges, Floats
lazy from predictors.methods.neural.junction_network import JunctionNetwork, examples_of

_LEAST_VALIDATION_TRIPS = 4


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(CheckedSettings):
    """The network's size and training."""

    embedding: Size = 16
    units: Size = 16
    window: Size = 32
    """How many of the latest junctions it reads."""
    cut_share: Share = 0.67
    """The share of the training trips that each epoch cuts short at random, as the network will meet them."""
    learning_rate: LearningRate = 0.02
    batch: Size = 32
    epochs: PositiveInt = 10
    validation_share: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    """The share of the trips held back to stop training early."""
    patience: PositiveInt = 10


@dataclass
class LazyNetwork:
    """A network that is trained when first asked. What it learns from is fixed before, so the wait changes nothing."""

    settings: NetworkSettings
    history: History
    stop_on: History | None = None
    """Trips that stop training early, in place of a share of the history."""

    def chances(self, edges: Edges, origin: int) -> Floats:
        """Of each place, and last of somewhere new."""
        if self.trained is None:
            return np.append(np.zeros(len(self.history.places)), 1.0)
        return self.trained.chances(self.history.roads.to_junction[edges], origin)

    @cached_property
    def trained(self) -> JunctionNetwork | None:
        """None if no trip was on the map."""
        examples, seed = examples_of(self.history), self.history.seed
        if not examples:
            return None
        if self.stop_on:
            return JunctionNetwork.fit(self.settings, examples, examples_of(self.stop_on), self.history.size, seed)
        held = int(len(examples) * self.settings.validation_share)
        if held < _LEAST_VALIDATION_TRIPS:
            held = 0
        shuffled = [examples[i] for i in np.random.default_rng(seed).permutation(len(examples))]
        return JunctionNetwork.fit(self.settings, shuffled[held:], shuffled[:held], self.history.size, seed)


@dataclass(frozen=True, kw_only=True)
class Blstm(NetworkSettings, DestinationPredictor[LazyNetwork]):
    """A bidirectional LSTM that predicts the destination from the junctions passed."""

    refit_days: NonNegativeFloat = 7.0

    def fit_destinations(self, history: History) -> LazyNetwork:
        return LazyNetwork(self, history)

    def chances(self, learned: LazyNetwork, state: TripState, now: Progress) -> Floats:
        return learned.chances(now.edges, state.origin)[:-1]
