"""Layers as records of weights. Sequences are time first: (steps, batch, features), with a mask of (steps, batch).

Weights are drawn with numpy, since JAX would compile a program for each shape.
"""

from collections.abc import Sequence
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
    def new(cls, random: np.random.Generator, inputs: int, outputs: int) -> Dense:
        return cls(glorot(random, inputs, outputs), np.zeros(outputs, np.float32))

    def __call__(self, inputs: Array) -> Array:
        return jnp.asarray(inputs @ self.weights + self.bias)


class Lstm(NamedTuple):
    """One direction. The gates are in the order input, forget, candidate, output."""

    entry: Dense
    recurrent: Any

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> Lstm:
        entry = Dense.new(random, inputs, 4 * units)
        entry.bias[units : 2 * units] = 1.0  # remember until taught to forget
        return cls(entry, glorot(random, units, 4 * units))

    def __call__(self, inputs: Array, mask: Array | None = None) -> Array:
        """The output at every step. A masked step clears the state, so padding may stand at either end."""
        return _run_side_by_side([self], inputs[:, None], _real(inputs, mask)[:, None])[:, 0]


class BiLstm(NamedTuple):
    """Both directions, their outputs side by side."""

    forward: Lstm
    backward: Lstm

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> BiLstm:
        return cls(Lstm.new(random, inputs, units), Lstm.new(random, inputs, units))

    def __call__(self, inputs: Array, mask: Array | None = None) -> Array:
        both_ways = (jnp.stack([steps, steps[::-1]], axis=1) for steps in (inputs, _real(inputs, mask)))
        outputs = _run_side_by_side(self, *both_ways)
        return jnp.concatenate([outputs[:, 0], outputs[::-1, 1]], axis=-1)


class Attention(NamedTuple):
    """Additive attention: the mean over the steps, weighted by a learned score of each."""

    hidden: Dense
    query: Any

    @classmethod
    def new(cls, random: np.random.Generator, inputs: int, units: int) -> Attention:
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
    losses = -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[-1])).sum(axis=-1)
    return (losses * weights).sum() / weights.sum()


def _real(inputs: Array, mask: Array | None) -> Array:
    return jnp.ones(inputs.shape[:2]) if mask is None else mask.astype(inputs.dtype)


def _run_side_by_side(lstms: Sequence[Lstm], inputs: Array, real: Array) -> Array:
    """Inputs and outputs are shaped (steps, LSTMs, batch, features).

    Inside the loop the batch is the last axis, so that each gate is one block of memory. It takes a third less time.
    """
    weights = jnp.stack([jnp.vstack([lstm.entry.weights, lstm.recurrent, lstm.entry.bias]).T for lstm in lstms])
    blank = jnp.zeros((len(lstms), len(lstms[0].recurrent), inputs.shape[2]))

    def step(state: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        (output, cell), (features, is_real) = state, now
        gates = weights @ jnp.concatenate([features, output, jnp.ones_like(is_real)], axis=1)
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=1)
        cell = is_real * (_sigmoid(forget_gate) * cell + _sigmoid(input_gate) * jnp.tanh(candidate))
        output = _sigmoid(output_gate) * jnp.tanh(cell)
        return (output, cell), output

    return jax.lax.scan(step, (blank, blank), (inputs.swapaxes(2, 3), real[:, :, None]))[1].swapaxes(2, 3)


def _sigmoid(values: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * values) + 0.5
