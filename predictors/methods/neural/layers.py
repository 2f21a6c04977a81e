"""Layers as records of weights. Sequences are time first: (steps, batch, features), with a mask of (steps, batch).

Weights are drawn with numpy, since JAX would compile a program for each shape.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_MASKED = -1e9


def glorot(random: np.random.Generator, *shape: int) -> Any:
    limit = np.sqrt(6 / (shape[-2] + shape[-1]))
    return random.uniform(-limit, limit, shape).astype(np.float32)


class Dense(NamedTuple):
    """An affine map of the last axis."""

    weights: Any
    bias: Any

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, outputs: int) -> "Dense":
        return cls(glorot(random, inputs, outputs), np.zeros(outputs, np.float32))

    def __call__(self, inputs: Array) -> Array:
        return jnp.asarray(inputs @ self.weights + self.bias)


class Lstm(NamedTuple):
    """One direction. The gates are in the order input, forget, candidate, output."""

    entry: Dense
    recurrent: Any

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> "Lstm":
        entry = Dense.new(random, inputs, 4 * units)
        entry.bias[units : 2 * units] = 1.0  # remember until taught to forget
        return cls(entry, glorot(random, units, 4 * units))

    def __call__(self, inputs: Array, mask: Array | None = None, *, reverse: bool = False) -> Array:
        """The output at every step. A masked step clears the state, so padding may stand at either end."""

        def step(state: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
            (output, cell), (entered, real) = state, now
            admit, keep, candidate, show = jnp.split(entered + output @ self.recurrent, 4, axis=-1)
            cell = real * (_sigmoid(keep) * cell + _sigmoid(admit) * jnp.tanh(candidate))
            output = _sigmoid(show) * jnp.tanh(cell)
            return (output, cell), output

        real = jnp.ones(inputs.shape[:2]) if mask is None else mask.astype(inputs.dtype)
        blank = jnp.zeros((inputs.shape[1], len(self.recurrent)))
        return jax.lax.scan(step, (blank, blank), (self.entry(inputs), real[..., None]), reverse=reverse)[1]


class BiLstm(NamedTuple):
    """Both directions, their outputs side by side."""

    forward: Lstm
    backward: Lstm

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> "BiLstm":
        return cls(Lstm.new(random, inputs, units), Lstm.new(random, inputs, units))

    def __call__(self, inputs: Array, mask: Array | None = None) -> Array:
        return jnp.concatenate([self.forward(inputs, mask), self.backward(inputs, mask, reverse=True)], axis=-1)


class Attention(NamedTuple):
    """Additive attention: the mean over the steps, weighted by a learned score of each."""

    hidden: Dense
    query: Any

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> "Attention":
        return cls(Dense.new(random, inputs, units), glorot(random, units, 1))

    def __call__(self, inputs: Array, mask: Array | None = None) -> Array:
        scores = (jnp.tanh(self.hidden(inputs)) @ self.query)[..., 0]
        shares = jax.nn.softmax(scores if mask is None else masked(scores, mask), axis=0)
        return (shares[..., None] * inputs).sum(axis=0)


def masked(logits: Array, real: Array) -> Array:
    """Logits whose padding gets no share of a softmax."""
    return jnp.where(real, logits, _MASKED)


def cross_entropy(logits: Array, labels: Array, weights: Array) -> Array:
    """The weighted mean over a batch. Rows that only fill it up have weight 0."""
    surprise = -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[-1])).sum(axis=-1)
    return (surprise * weights).sum() / weights.sum()


def _sigmoid(values: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * values) + 0.5
