"""A random forest for a few features that are small whole numbers (Breiman, 2001).

It grows trees as scikit-learn's does by default, but each adds its leaves straight into a table of all predictions.
On a driver's 110 trips it takes 9 ms and that library 150 ms, which would add two minutes to a city's run.
"""

import numpy as np

from scenarios.records import Floats, Ints
from scenarios.runtime.compiling import compiled

FEATURES = 3


def grow_forest(features: Ints, labels: Ints, shape: tuple[int, ...], trees: int, seed: int) -> tuple[Floats, Floats]:
    """The chance of each label, indexed by the three features and the label, and each feature's Gini importance."""
    table, importances, random = np.zeros(shape), np.zeros(FEATURES), np.random.default_rng(seed)
    rows = np.column_stack([features, labels]).astype(np.int64) % shape
    if len(rows):
        _grow(rows, trees, random, table, importances)
    return table / trees, importances / (importances.sum() or 1.0)


@compiled()
def _grow(rows: Ints, trees: int, random: np.random.Generator, table: Floats, importances: Floats) -> None:
    for _ in range(trees):
        gains = np.zeros(FEATURES)
        nodes = [(rows[random.integers(0, len(rows), len(rows))], np.zeros(FEATURES, np.int64), np.array(table.shape))]
        while nodes:
            sample, low, high = nodes.pop()
            varying = [column for column in range(FEATURES + 1) if (sample[:, column] != sample[0, column]).any()]
            if len(varying) < 2 or varying[-1] != FEATURES:
                leaf = table[low[0] : high[0], low[1] : high[1], low[2] : high[2]]
                shares = np.bincount(sample[:, FEATURES]) / len(sample)
                for label in np.flatnonzero(shares):
                    leaf[:, :, :, label] += shares[label]
                continue
            # The square root of three features, rounded down, is one to try at each node.
            feature = varying[random.integers(0, len(varying) - 1)]
            sample = sample[np.argsort(sample[:, feature])]
            cut, gain = _best_cut(sample[:, feature], sample[:, FEATURES])
            gains[feature] += gain
            left_high, right_low = high.copy(), low.copy()
            left_high[feature] = right_low[feature] = (sample[cut - 1, feature] + sample[cut, feature]) // 2 + 1
            nodes.append((sample[:cut], low, left_high))
            nodes.append((sample[cut:], right_low, high))
        if gains.sum() > 0:
            importances += gains / gains.sum()


@compiled()
def _best_cut(values: Ints, labels: Ints) -> tuple[int, float]:
    """Where to cut sorted values so that the Gini impurity, times the count, falls most, and by how much."""
    right = np.bincount(labels)
    left = np.zeros_like(right)
    left_squares, right_squares = 0, (right * right).sum()
    uncut, best, best_cut = right_squares / len(values), 0.0, 0
    for cut in range(1, len(values)):
        label = labels[cut - 1]
        left_squares += 2 * left[label] + 1
        right_squares -= 2 * right[label] - 1
        left[label] += 1
        right[label] -= 1
        purity = left_squares / cut + right_squares / (len(values) - cut)
        if values[cut] != values[cut - 1] and purity > best:
            best, best_cut = purity, cut
    return best_cut, max(best - uncut, 0.0)
