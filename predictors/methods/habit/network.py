"""A small network that scores each option of a choice. A softmax over the scores gives their chances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scenarios.records import Floats, Ints

Singles = NDArray[np.float32]

_BATCH = 256
_DECAY = 0.03


class Network(NamedTuple):
    """Two layers of rectified units. Each has its bias in its last row."""

    first: Singles
    second: Singles
    last: Singles

    @classmethod
    def untrained(cls, features: int, units: tuple[int, int], rng: np.random.Generator) -> Self:
        shapes = (features + 1, units[0]), (units[0] + 1, units[1]), (units[1],)
        return cls(*(rng.normal(0, 0.7 / np.sqrt(shape[0]), shape).astype(np.float32) for shape in shapes))

    def layers(self, features: Singles) -> tuple[Singles, Singles, Singles]:
        inner = np.maximum(features @ self.first[:-1] + self.first[-1], 0)
        outer = np.maximum(inner @ self.second[:-1] + self.second[-1], 0)
        return inner, outer, outer @ self.last

    def chances(self, features: Singles) -> Floats:
        """Of the options of one choice."""
        scores = self.layers(features)[-1].astype(float)
        odds = np.exp(scores - scores.max())
        return np.asarray(odds / odds.sum())


@dataclass(frozen=True)
class Examples:
    """Choices that were made: a row of features for each option, the size of each choice and the option taken."""

    features: Singles
    sizes: Ints
    taken: Ints

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> Self:
        return cls(*map(np.concatenate, zip(*((part.features, part.sizes, part.taken) for part in parts), strict=True)))

    def batches(self, rng: np.random.Generator) -> list["Examples"]:
        order = rng.permutation(len(self.sizes))
        sizes, taken = self.sizes[order], self.taken[order]
        bounds = np.append(0, sizes.cumsum())
        rows = np.arange(bounds[-1]) + np.repeat(self.sizes.cumsum()[order] - bounds[1:], sizes)
        spans = [(first, min(first + _BATCH, len(order))) for first in range(0, len(order), _BATCH)]
        return [Examples(self.features[rows[bounds[a] : bounds[b]]], sizes[a:b], taken[a:b]) for a, b in spans]


def loss_and_gradient(network: Network, examples: Examples) -> tuple[float, Network]:
    """Of the mean negative log chance of the options taken."""
    inner, outer, scores = network.layers(examples.features)
    sizes = examples.sizes
    starts = sizes.cumsum() - sizes
    slope = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
    slope /= np.repeat(np.add.reduceat(slope, starts), sizes)
    loss = -np.log(slope[starts + examples.taken] + 1e-30).mean()
    slope[starts + examples.taken] -= 1
    slope /= len(sizes)
    outer_slope = slope[:, None] * network.last * (outer > 0)
    inner_slope = outer_slope @ network.second[:-1].T * (inner > 0)
    first = np.vstack([examples.features.T @ inner_slope, inner_slope.sum(axis=0)])
    second = np.vstack([inner.T @ outer_slope, outer_slope.sum(axis=0)])
    return float(loss), Network(first, second, slope @ outer)


def train(network: Network, examples: Examples, epochs: int, rate: float) -> Network:
    """AdamW from the given weights, at a rate that falls to 0. Ours, as compiling JAX's would outlast the training."""
    from threadpoolctl import threadpool_limits

    rng = np.random.default_rng(0)
    network = Network(*(layer.copy() for layer in network))
    means, squares = ([np.zeros_like(layer) for layer in network] for _ in range(2))
    batches = examples.batches(rng)
    order = [batch for _ in range(epochs) for batch in rng.permutation(len(batches))]
    with threadpool_limits(1):  # sums must not depend on the number of threads
        for step, batch in enumerate(order, 1):
            pace = rate * min(step / 20, 1) * (1 - (step - 1) / len(order))
            slopes = loss_and_gradient(network, batches[batch])[1]
            for layer, slope, mean, square in zip(network, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean) + 1e-20  # noqa: PLW2901 (in place; the constant averts slow subnormals)
                square += 0.01 * (slope * slope - square) + 1e-20  # noqa: PLW2901
                layer -= pace * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7) + _DECAY * layer)  # noqa: PLW2901
    return network
