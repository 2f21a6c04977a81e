"""Adam with early stopping."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from scenarios.records import Bools, Ints

_ADAM = optax.flatten(optax.scale_by_adam())  # one array of moments is quicker to compile and to pass than dozens
_SHORT_MEMORY_ADAM = optax.flatten(optax.scale_by_adam(b2=0.99, eps=1e-7))


def train[Weights, Batch](
    loss: Callable[[Weights, Batch], jax.Array],
    weights: Weights,
    epoch: Callable[[], Iterable[Batch]],
    *,
    learning_rate: float,
    epochs: int,
    score: Callable[[Weights], Any] | None = None,
    patience: int = 10,
) -> Weights:
    """The first weights to reach the highest score, once `patience` epochs bring none higher; or else the last.

    `epoch` yields one pass of batches. Each `loss` and shape is compiled once in a process, so give a function that
    lives on (one of a module, or any hashable callable), and batches of one shape.
    """
    moments = no_moments(weights)
    best, best_score, best_epoch = weights, None, 0
    for number in range(epochs):
        for batch in epoch():
            weights, moments = _step(loss, weights, moments, batch, np.float32(learning_rate))
        reached = score(weights) if score else number
        if best_score is None or reached > best_score:
            best, best_score, best_epoch = weights, reached, number
        elif number - best_epoch >= patience:
            break
    return best


def no_moments(weights: Any) -> Any:
    """Adam's state before its first step."""
    zeros = np.zeros(sum(leaf.size for leaf in jax.tree.leaves(weights)), np.float32)
    return optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)


@jax.jit
def adamw_step[Weights](
    weights: Weights, gradient: Weights, moments: Any, rate: float, decay: float
) -> tuple[Weights, Any]:
    """For a network that works out its own gradient. `decay` is the share by which the weights shrink."""
    updates, moments = _SHORT_MEMORY_ADAM.update(gradient, moments)
    return jax.tree.map(lambda weight, update: weight - (rate * update + decay * weight), weights, updates), moments


def batches(order: Ints, size: int) -> Iterator[tuple[Ints, Bools]]:
    """These examples `size` at a time, and which are real: the last batch is filled up, to keep the shape."""
    for first in range(0, len(order), size):
        part, slots = order[first : first + size], np.arange(size)
        yield part[slots % len(part)], slots < len(part)


def padded_size(size: int, least: int) -> int:
    """`least`, doubled until it holds `size`, so that most drivers share one compiled program."""
    return least if size <= least else padded_size(size, 2 * least)


@partial(jax.jit, static_argnums=0)
def _step(loss: Callable[[Any, Any], jax.Array], weights: Any, moments: Any, batch: Any, learning_rate: Any) -> Any:
    updates, moments = _ADAM.update(jax.grad(loss)(weights, batch), moments)
    return jax.tree.map(lambda weight, update: weight - learning_rate * update, weights, updates), moments
