"""A multilayer perceptron that gives each row of features a score, and its training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
lazy from threadpoolctl import threadpool_limits

from scenarios.records import Floats, Floats32, Ints
lazy from predictors.methods.neural.training import adamw_step, no_moments

_DECAY = 0.03


class Perceptron(NamedTuple):
    """Two layers of rectified units. Each has its bias in its last row."""

    first: Floats32
    second: Floats32
    last: Floats32

    @classmethod
    def untrained(cls, features: int, units: tuple[int, int], rng: np.random.Generator) -> Self:
        shapes = (features + 1, units[0]), (units[0] + 1, units[1]), (units[1],)
        return cls(*(rng.normal(0, 0.7 / np.sqrt(shape[0]), shape).astype(np.float32) for shape in shapes))

    def layers(self, features: Floats32) -> tuple[Floats32, Floats32, Floats32]:
        inner = np.maximum(features @ self.first[:-1] + self.first[-1], 0)
        outer = np.maximum(inner @ self.second[:-1] + self.second[-1], 0)
        return inner, outer, outer @ self.last

    def scores(self, features: Floats32) -> Floats:
        return self.layers(features)[-1].astype(float)

    def chances(self, features: Floats32) -> Floats:
        """Of the options of one choice: the softmax of their scores."""
        scores = self.scores(features)
        odds = np.exp(scores - scores.max())
        return np.asarray(odds / odds.sum())

    def gradient(self, features: Floats32, inner: Floats32, outer: Floats32, slope: Floats32) -> Perceptron:
        """Of a loss that has this slope in each row's score."""
        outer_gradient = slope[:, None] * self.last * (outer > 0)
        inner_gradient = outer_gradient @ self.second[:-1].T * (inner > 0)
        first = np.vstack([features.T @ inner_gradient, inner_gradient.sum(axis=0)])
        second = np.vstack([inner.T @ outer_gradient, outer_gradient.sum(axis=0)])
        return Perceptron(first, second, slope @ outer)


class Batch(Protocol):
    """What one step of training learns from."""

    def loss_and_gradient(self, network: Perceptron) -> tuple[float, Perceptron]: ...


@dataclass(frozen=True)
class Examples:
    """Choices that were made: a row of features for each option, and each choice's size, outcome and weight."""

    features: Floats32
    sizes: Ints
    taken: Ints
    weights: Floats32

    @classmethod
    def one(cls, features: Floats32, taken: int) -> Self:
        return cls(features, np.array([len(features)]), np.array([taken]), np.ones(1, np.float32))

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def batches(self, size: int) -> list[Examples]:
        """Shuffled, the same way each time."""
        order = np.random.default_rng(0).permutation(len(self.sizes))
        sizes, taken, weights = self.sizes[order], self.taken[order], self.weights[order]
        bounds = np.append(0, sizes.cumsum())
        rows = np.arange(bounds[-1]) + np.repeat(self.sizes.cumsum()[order] - bounds[1:], sizes)
        spans = [slice(first, min(first + size, len(order))) for first in range(0, len(order), size)]
        return [
            Examples(self.features[rows[bounds[at.start] : bounds[at.stop]]], sizes[at], taken[at], weights[at])
            for at in spans
        ]

    def loss_and_gradient(self, network: Perceptron) -> tuple[float, Perceptron]:
        """Of the mean negative log chance of the options taken."""
        inner, outer, scores = network.layers(self.features)
        sizes, shares = self.sizes, self.weights / self.weights.sum()
        starts = sizes.cumsum() - sizes
        slope = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        slope /= np.repeat(np.add.reduceat(slope, starts), sizes)
        loss = -np.log(slope[starts + self.taken] + 1e-30) @ shares
        slope[starts + self.taken] -= 1
        return float(loss), network.gradient(self.features, inner, outer, slope * np.repeat(shares, sizes))


def mean_loss(network: Perceptron, batches: Sequence[Batch]) -> float:
    return float(np.mean([batch.loss_and_gradient(network)[0] for batch in batches]))


def train(network: Perceptron, batches: Sequence[Batch], epochs: int, rate: float) -> Perceptron:
    """AdamW from the given weights. The rate rises over the first steps and then falls to 0."""
    rng, moments = np.random.default_rng(0), no_moments(network)
    order = [batch for _ in range(epochs) for batch in rng.permutation(len(batches))]
    with threadpool_limits(1):  # sums must not depend on the number of threads
        for step, batch in enumerate(order, 1):
            step_rate = rate * min(step / 20, 1) * (1 - (step - 1) / len(order))
            gradient = batches[batch].loss_and_gradient(network)[1]
            # Adam's correction of its first moment is undone, which slows the first steps further.
            layers, moments = adamw_step(network, gradient, moments, step_rate * (1 - 0.9**step), step_rate * _DECAY)
            network = Perceptron(*map(np.asarray, layers))
    return network
