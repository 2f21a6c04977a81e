"""The network that tells the destination from the junctions passed (Ekhage and Fredlund, 2025, figure 2.28)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from predictors.methods.neural.layers import Attention, BiLstm, Dense, cross_entropy, masked
from predictors.methods.neural.training import batches, padded_size, train
from predictors.routes.history import History
from scenarios.records import Edges, Floats, Ints
lazy from predictors.methods.blstm import NetworkSettings

_PADDING, _UNKNOWN = 0, 1
_EARLY_SHARE = 0.6


class Example(NamedTuple):
    """One past trip."""

    junctions: Edges
    origin: int
    destination: int


def examples_of(history: History) -> list[Example]:
    """The trips that were on the map. The junction ahead counts as passed, since the car cannot miss it."""
    trips = zip(history.trips, history.origins.tolist(), history.destinations.tolist(), strict=True)
    return [Example(history.roads.to_junction[trip.edges], *places) for trip, *places in trips if len(trip.edges)]


class _JunctionWeights(NamedTuple):
    junctions: Any
    origins: Any
    lstm: BiLstm
    attention: Attention
    output: Dense


class _Inputs(NamedTuple):
    tokens: Any
    origins: Any
    is_class: Any


@dataclass(frozen=True)
class JunctionNetwork:
    """A trained network. Places count from 0 to `size - 1`, and `NOWHERE` is the last."""

    weights: _JunctionWeights
    known: Edges
    """The junctions of the training trips, sorted."""
    is_class: Any
    size: int
    window: int

    @classmethod
    def fit(
        cls,
        settings: NetworkSettings,
        training: Sequence[Example],
        validation: Sequence[Example],
        size: int,
        seed: int,
    ) -> Self:
        """Without `validation`, training runs for all its epochs."""
        random = np.random.default_rng(seed)
        known = np.unique(np.concatenate([example.junctions for example in training]))
        origins = np.array([example.origin for example in training]) % size
        labels = (np.array([example.destination for example in training]) % size).astype(np.int32)
        is_class = np.bincount(labels, minlength=padded_size(size, 64)) > 0
        weights = _new_weights(random, settings, padded_size(len(known) + 2, 1024), len(is_class))
        # What training never sees must add nothing, not noise.
        weights.junctions[_UNKNOWN] = weights.origins[np.bincount(origins, minlength=len(is_class)) == 0] = 0
        network = cls(weights, known, jax.device_put(is_class), size, settings.window)
        tokens, firsts, lengths = network._end_to_end(training)

        def epoch() -> Iterator[tuple[_Inputs, Any, Any]]:
            cut = random.random(len(lengths)) < settings.cut_share
            ends = firsts + np.where(cut, random.integers(1, lengths + 1), lengths)
            for rows, real in batches(random.permutation(len(training)), settings.batch):
                inputs = network._inputs(tokens, firsts[rows], ends[rows], origins[rows])
                yield inputs, labels[rows], real.astype(np.float32)

        def score(weights: _JunctionWeights) -> tuple[float, float]:
            candidate = replace(network, weights=weights)
            return candidate.accuracy(validation, 1.0), candidate.accuracy(validation, _EARLY_SHARE)

        weights = train(
            _loss, weights, epoch, learning_rate=settings.learning_rate, epochs=settings.epochs,
            score=score if validation else None, patience=settings.patience,
        )  # fmt: skip
        return replace(network, weights=weights)

    def chances(self, junctions: Edges, origin: int) -> Floats:
        """Of each place, and last of somewhere new."""
        tokens = self._tokens(junctions[-self.window :])
        inputs = self._inputs(tokens, np.array([0]), np.array([len(tokens)]), np.array([origin]))
        chances = np.asarray(_chances(self.weights, inputs))[0, : self.size].astype(float)
        return np.asarray(chances / chances.sum())

    def accuracy(self, examples: Sequence[Example], share: float) -> float:
        """How often the likeliest place is right after this share of each trip's junctions."""
        tokens, firsts, lengths = self._end_to_end(examples)
        ends = firsts + np.maximum(np.round(share * lengths).astype(int), 1)
        origins, destinations = np.array([(e.origin, e.destination) for e in examples]).T % self.size
        right = 0
        for rows, real in batches(np.arange(len(examples)), 32):
            chances = _chances(self.weights, self._inputs(tokens, firsts[rows], ends[rows], origins[rows]))
            right += int((np.asarray(chances).argmax(axis=1) == destinations[rows])[real].sum())
        return right / len(examples)

    def _tokens(self, junctions: Edges) -> Ints:
        found = self.known.searchsorted(junctions)
        return np.where(self.known.take(found, mode="clip") == junctions, found + 2, _UNKNOWN)

    def _end_to_end(self, examples: Sequence[Example]) -> tuple[Ints, Ints, Ints]:
        """The tokens of all the trips, where each trip begins among them, and its length."""
        lengths = np.array([len(example.junctions) for example in examples])
        junctions = np.concatenate([example.junctions for example in examples])
        return self._tokens(junctions), lengths.cumsum() - lengths, lengths

    def _inputs(self, tokens: Ints, firsts: Ints, ends: Ints, origins: Ints) -> _Inputs:
        """A column for the last `window` tokens of each `tokens[first:end]`."""
        rows = np.maximum(firsts, ends - self.window) + np.arange(self.window)[:, None]
        windows = np.where(rows < ends, tokens.take(rows, mode="clip"), _PADDING).astype(np.int32)
        return _Inputs(windows, (origins % self.size).astype(np.int32), self.is_class)


def _new_weights(
    random: np.random.Generator, settings: NetworkSettings, junctions: int, places: int
) -> _JunctionWeights:
    width, units = settings.embedding, settings.units
    return _JunctionWeights(
        junctions=0.1 * random.standard_normal((junctions, width), np.float32),
        origins=0.1 * random.standard_normal((places, width), np.float32),
        lstm=BiLstm.new(random, width, units),
        attention=Attention.new(random, 2 * units, units),
        output=Dense.new(random, 2 * units + width, places),
    )


def _logits(weights: _JunctionWeights, inputs: _Inputs) -> jax.Array:
    real = inputs.tokens != _PADDING
    summary = weights.attention(weights.lstm(weights.junctions[inputs.tokens], real), real)
    joined = jnp.concatenate([summary, weights.origins[inputs.origins]], axis=-1)
    return masked(weights.output(joined), inputs.is_class)


def _loss(weights: _JunctionWeights, batch: tuple[_Inputs, Any, Any]) -> jax.Array:
    inputs, labels, real = batch
    return cross_entropy(_logits(weights, inputs), labels, real)


@jax.jit
def _chances(weights: _JunctionWeights, inputs: _Inputs) -> jax.Array:
    return jax.nn.softmax(_logits(weights, inputs))
