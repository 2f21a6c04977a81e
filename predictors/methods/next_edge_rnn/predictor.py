"""The predictor and its settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import numpy as np
from pydantic import Field

from predictors.contract import Forecast, Past, Predictor, Progress
from predictors.methods.next_edge_rnn.stepping import FleetNetwork, OwnOptions, States, grow, learn_trip
from predictors.paths import most_options
from predictors.routes.path_tree import PathTree
from predictors.routes.trails import period, turns_taken
from predictors.settings import CheckedSettings, Dropout, LearningRate, Size
from scenarios.records import Trip
from scenarios.roads import RoadGraph
lazy from predictors.methods.next_edge_rnn.training import fit_network


@dataclass(slots=True)
class DriverNetwork:
    """The model of one driver."""

    roads: RoadGraph
    fleet: FleetNetwork
    own: OwnOptions
    driver: int = 0
    """The row of the driver's embedding."""

    def states(self, departure: datetime, edges: int) -> States:
        gates = self.fleet.by_driver[self.driver] + self.fleet.by_period[period(departure)]
        return States.of(gates, most_options(self.roads), edges)


@dataclass(slots=True)
class _RnnState:
    states: States
    tree: PathTree


@dataclass(frozen=True, kw_only=True)
class NextEdgeRnn(CheckedSettings, Predictor[DriverNetwork, _RnnState]):
    """One LSTM for the whole fleet, with a driver embedding, whose softmax runs over the legal turns."""

    embedding: Size = 32
    units: Size = 48
    dropout: Dropout = 0.3
    learning_rate: LearningRate = 0.01
    batch: Size = 16
    """In rows of 128 edges."""
    epochs: Annotated[int, Field(ge=1, le=1024)] = 6
    own_rate: Annotated[float, Field(ge=0, le=100)] = 1.0
    """How fast each of the driver's trips changes their own copy of the output layer. At 0, none does."""

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> FleetNetwork:
        return fit_network(self, roads, [trip for trip in trips if len(trip.edges)])

    def fit(self, past: Past) -> DriverNetwork:
        own = OwnOptions(np.full(len(past.roads), -1), np.empty((0, self.units + 1), np.float32))
        return self._learn(DriverNetwork(past.roads, past.fleet or self.fit_fleet(past.roads, ()), own), past.trips)

    def learn(self, model: DriverNetwork, past: Past) -> DriverNetwork:
        return self._learn(model, past.trips[-1:])

    def start(self, model: DriverNetwork, now: Progress) -> _RnnState:
        return _RnnState(model.states(now.departure, len(now.edges)), PathTree.with_room())

    def forecast(self, model: DriverNetwork, state: _RnnState, now: Progress) -> Forecast:
        if state.states.is_crowded(len(now.edges)):
            state.states = model.states(now.departure, len(now.edges))
        roads = model.roads
        nodes = grow(
            state.tree, model.fleet.network, model.own, state.states, roads.turn_start, roads.turn_edge, roads.travel_s,
            now.edges,
        )  # fmt: skip
        return Forecast(*state.tree.paths(nodes))

    def _learn(self, model: DriverNetwork, trips: Sequence[Trip]) -> DriverNetwork:
        roads, (first_row, options) = model.roads, model.own
        if trips and trips[0].driver in model.fleet.drivers:
            model.driver = model.fleet.drivers.index(trips[0].driver) + 1
        trip_of, edges, turns = turns_taken(roads, trips)
        new = np.unique(edges[first_row[edges] < 0])
        sizes = np.diff(roads.turn_start)[new] + 1
        first_row[new] = len(options) + sizes.cumsum() - sizes
        model.own = OwnOptions(first_row, np.pad(options, ((0, sizes.sum()), (0, 0))))
        taken, bounds = (
            np.where(turns < 0, -1, turns - roads.turn_start[edges]),
            trip_of.searchsorted(range(len(trips) + 1)),
        )
        for trip, first, last in zip(trips, bounds, bounds[1:], strict=False):
            states = model.states(trip.departure, last - first)
            learn_trip(
                model.fleet.network, model.own, states, roads.turn_start, edges[first:last], taken[first:last],
                float(self.own_rate),
            )  # fmt: skip
        return model
