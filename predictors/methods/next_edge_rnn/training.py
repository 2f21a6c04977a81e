"""Training the fleet's network with JAX."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from predictors.methods.neural.layers import Lstm, cross_entropy, masked
from predictors.methods.neural.training import batches, train
from predictors.methods.next_edge_rnn.stepping import FleetNetwork, FoldedLstm
from predictors.paths import by_the_map
from predictors.routes.trails import PERIODS, period, turns_taken
from scenarios.records import Ints, Trip
from scenarios.roads import RoadGraph
lazy from predictors.methods.next_edge_rnn.predictor import NextEdgeRnn

_STEPS = 128
_UNKNOWN_SHARE = 0.2
"""Of the drivers and origins in each epoch, so that it can also do without them."""
_SATURATION_COST = 0.1


class _RnnWeights(NamedTuple):
    """Row 0 of `edges`, `origins` and `drivers` is for those that are not known."""

    edges: Any
    origins: Any
    drivers: Any
    periods: Any
    lstm: Lstm
    options: Any
    """A row for each option of the known edges, with its bias last."""


class _SequenceBatch(NamedTuple):
    """Time first. Several trips share a column, with a step of no edge between them."""

    is_real: Any
    edge: Any
    origin: Any
    driver: Any
    period: Any
    rows: Any
    prior: Any
    """Of each option, as a logarithm."""
    taken: Any
    counts: Any
    kept: Any
    """The dropout of the outputs."""


def fit_network(settings: NextEdgeRnn, roads: RoadGraph, trips: Sequence[Trip]) -> FleetNetwork:
    random = np.random.default_rng(0)
    trip, edges, turns = turns_taken(roads, trips)
    drivers, driver = np.unique([trip.driver for trip in trips], return_inverse=True)
    periods = np.array([period(trip.departure) for trip in trips], np.int64)
    known, token = np.unique(edges, return_inverse=True)
    options = np.diff(roads.turn_start)[known] + 1
    first_row, choices = options.cumsum() - options, np.arange(options.max(initial=1))
    is_option = choices < options[:, None]
    prior = np.log(by_the_map(roads)[(roads.turn_start[known] + known)[:, None] + choices * is_option])

    def drawn(rows: int) -> Any:
        return 0.1 * random.standard_normal((rows, settings.embedding), np.float32)

    def epoch() -> Iterator[_SequenceBatch]:
        packed = _packed(trip, random.permutation(len(trips)))
        seen_as = (driver + 1) * (random.random(len(trips)) > _UNKNOWN_SHARE)
        origin = (token[np.searchsorted(trip, range(len(trips)))] + 1) * (random.random(len(trips)) > _UNKNOWN_SHARE)
        for columns, real in batches(np.arange(len(packed)), settings.batch):
            step = np.where(real[:, None], packed[columns], -1).T
            at, counts = token[step], (step >= 0) & (turns[step] >= 0)
            kept = random.random((settings.batch, settings.units), np.float32) >= settings.dropout
            yield _SequenceBatch(
                step >= 0, (at + 1) * (random.random(at.shape) >= settings.dropout / 2), origin[trip[step]],
                seen_as[trip[step]], periods[trip[step]], first_row[at, None] + choices * is_option[at],
                np.where(is_option[at], prior[at], -np.inf).astype(np.float32),
                (turns - roads.turn_start[edges])[step] * counts, counts.astype(np.float32),
                kept / np.float32(1 - settings.dropout),
            )  # fmt: skip

    weights = _RnnWeights(
        drawn(len(known) + 1), drawn(len(known) + 1), drawn(len(drivers) + 1), drawn(PERIODS),
        Lstm.new(random, settings.embedding, settings.units), np.zeros((options.sum(), settings.units + 1), np.float32),
    )  # fmt: skip
    if len(edges):
        trained = train(_loss, weights, epoch, learning_rate=settings.learning_rate, epochs=settings.epochs)
        weights = jax.tree.map(np.array, trained)
    token_of, row_of = np.zeros(len(roads), np.int64), np.full(len(roads), -1)
    token_of[known], row_of[known] = np.arange(len(known)) + 1, first_row
    by_edge, by_origin, by_driver, by_period = (
        np.einsum("ij,jk", embedding, weights.lstm.entry.weights) for embedding in weights[:4]
    )
    of_map = np.log(by_the_map(roads))
    network = FoldedLstm(token_of, by_edge, by_origin, weights.lstm.recurrent, row_of, weights.options, of_map)
    return FleetNetwork(network, drivers.tolist(), by_driver, by_period + weights.lstm.entry.bias)


def _packed(trip: Ints, order: Ints) -> Ints:
    """The steps of these trips in rows of equal length, filled up with -1. Only a longer trip is cut."""
    bounds, rows = np.searchsorted(trip, np.arange(len(order) + 1)), list[list[int]]([[]])
    for number in order.tolist():
        for first in range(bounds[number], bounds[number + 1], _STEPS):
            part = range(first, min(first + _STEPS, bounds[number + 1]))
            if (row := next((row for row in rows[-8:] if len(row) + len(part) <= _STEPS), None)) is None:
                rows.append(row := [])
            row += [*part, -1]
    return np.array([(row + [-1] * _STEPS)[:_STEPS] for row in rows])


def _loss(weights: _RnnWeights, batch: _SequenceBatch) -> jax.Array:
    inputs = weights.edges[batch.edge] + weights.origins[batch.origin]
    inputs += weights.drivers[batch.driver] + weights.periods[batch.period]
    outputs, options = weights.lstm(inputs, batch.is_real) * batch.kept, weights.options[batch.rows]
    logits = (options[..., :-1] * outputs[..., None, :]).sum(axis=-1) + options[..., -1] + batch.prior
    # Most turns are plain, and would drive every unit to its limit, where it remembers nothing.
    saturation: jax.Array = _SATURATION_COST * (outputs**2).mean()
    return cross_entropy(masked(logits, batch.prior > -np.inf), batch.taken, batch.counts) + saturation
