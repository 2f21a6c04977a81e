"""The six networks (the paper's tables 1 to 3) and their training. Importing this imports JAX."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from predictors.methods.coordinate_bilstm.settings import WindowSettings
from predictors.methods.coordinate_bilstm.windows import FEATURES, Scaling, Windows
from predictors.methods.neural.layers import BiLstm, Dense, Lstm, cross_entropy, glorot, masked
from predictors.methods.neural.training import batches, padded_size, train
from scenarios.records import Floats, Ints

_WIDE, _NARROW = 256, 128
_SCORED_AT_ONCE = 256


class _ManyToOne(NamedTuple):
    """Luong's attention: the last step weighs all steps, and their weighted mean is joined with it."""

    align: Any
    join: Any

    def __call__(self, steps: jax.Array) -> jax.Array:
        shares = jax.nn.softmax((steps * (steps[-1] @ self.align)).sum(axis=-1), axis=0)
        return jnp.tanh(jnp.concatenate([(shares[..., None] * steps).sum(axis=0), steps[-1]], axis=-1) @ self.join)


class _BilstmWeights(NamedTuple):
    lstm: Lstm | BiLstm | None
    attention: _ManyToOne | None
    wide: Dense
    narrow: Dense
    output: Dense


class _WindowBatch(NamedTuple):
    windows: Any
    is_class: Any
    kept: Any
    """Dropout's factor for each unit of the two dense layers."""
    labels: Any
    real: Any


@dataclass(frozen=True)
class WindowNetwork:
    """Destinations count from 0 to `size - 1`."""

    settings: WindowSettings
    weights: _BilstmWeights
    scaling: Scaling
    size: int
    is_class: Any = None

    @classmethod
    def new(cls, settings: WindowSettings, rows: Floats, size: int, random: np.random.Generator) -> Self:
        """Untrained, with its inputs scaled to these rows of features."""
        width, units = len(FEATURES), settings.units
        lstm: Lstm | BiLstm | None = None
        attention = None
        if settings.variant.startswith("lstm"):
            lstm, width = Lstm.new(random, width, units), units
        elif settings.variant.startswith("bilstm"):
            lstm, width = BiLstm.new(random, width, units), 2 * units
        if settings.variant.endswith("attention"):
            attention, width = _ManyToOne(glorot(random, width, width), glorot(random, 2 * width, units)), units
        sizes = (width, _WIDE), (_WIDE, _NARROW), (_NARROW, padded_size(size, 64))
        weights = _BilstmWeights(lstm, attention, *(Dense.new(random, *shape) for shape in sizes))
        return cls(settings, weights, Scaling.of(rows, () if settings.date else ("date",)), size)

    def trained(self, windows: Windows, training: Ints, validation: Ints, random: np.random.Generator) -> Self:
        """With the weights of least loss on `validation`, or the last weights if that is empty."""
        settings = self.settings
        is_class = np.bincount(windows.labels(training), minlength=len(self.weights.output.bias)) > 0
        network = replace(self, is_class=jnp.asarray(is_class))
        validation = validation[is_class[windows.labels(validation)]]

        def epoch() -> Iterator[_WindowBatch]:
            for rows, real in batches(random.permutation(training)[: settings.epoch_windows], settings.batch):
                kept = random.random((settings.batch, _WIDE + _NARROW), np.float32) >= settings.dropout
                yield _WindowBatch(
                    self.scaling(windows.read(rows, settings.steps)), network.is_class,
                    kept / np.float32(1 - settings.dropout),
                    windows.labels(rows).astype(np.int32), real.astype(np.float32),
                )  # fmt: skip

        def score(weights: _BilstmWeights) -> float:
            chances = replace(network, weights=weights).chances_at(windows, validation)
            return float(np.log(chances[np.arange(len(validation)), windows.labels(validation)] + 1e-30).mean())

        weights = train(
            _loss, self.weights, epoch, learning_rate=settings.learning_rate, epochs=settings.epochs,
            score=score if len(validation) else None, patience=settings.patience,
        )  # fmt: skip
        return replace(network, weights=weights)

    def chances(self, windows: Floats) -> Floats:
        """For features shaped (steps, windows, features), a row for each window."""
        chances = np.asarray(_chances(self.weights, self.scaling(windows), self.is_class))[:, : self.size].astype(float)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def chances_at(self, windows: Windows, last_rows: Ints) -> Floats:
        parts = batches(last_rows, _SCORED_AT_ONCE)
        return np.concatenate([self.chances(windows.read(rows, self.settings.steps))[real] for rows, real in parts])


def _logits(weights: _BilstmWeights, windows: jax.Array, is_class: jax.Array, kept: jax.Array) -> jax.Array:
    steps = windows if weights.lstm is None else weights.lstm(windows)
    summary = steps.mean(axis=0) if weights.attention is None else weights.attention(steps)
    hidden = jax.nn.relu(weights.wide(summary)) * kept[:, :_WIDE]
    hidden = jax.nn.relu(weights.narrow(hidden)) * kept[:, _WIDE:]
    return masked(weights.output(hidden), is_class)


def _loss(weights: _BilstmWeights, batch: _WindowBatch) -> jax.Array:
    return cross_entropy(_logits(weights, batch.windows, batch.is_class, batch.kept), batch.labels, batch.real)


@jax.jit
def _chances(weights: _BilstmWeights, windows: jax.Array, is_class: jax.Array) -> jax.Array:
    return jax.nn.softmax(_logits(weights, windows, is_class, jnp.ones((1, _WIDE + _NARROW))))
