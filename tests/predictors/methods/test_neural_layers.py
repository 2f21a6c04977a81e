import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from predictors.methods.neural.layers import Attention, BiLstm, Lstm
from predictors.methods.neural.training import batches, train


def test_an_lstm_follows_its_equations():
    random = np.random.default_rng(0)
    lstm, inputs = Lstm.new(random, 3, 2), random.normal(size=(4, 1, 3)).astype(np.float32)
    output = cell = np.zeros(2)
    for step in inputs[:, 0]:
        i, f, g, o = np.split(step @ lstm.entry.weights + lstm.entry.bias + output @ lstm.recurrent, 4)
        cell = expit(f) * cell + expit(i) * np.tanh(g)
        output = expit(o) * np.tanh(cell)
    assert np.asarray(lstm(inputs))[-1, 0] == pytest.approx(output, abs=1e-5)


def test_padding_changes_nothing():
    random = np.random.default_rng(0)
    lstm, attention = BiLstm.new(random, 3, 2), Attention.new(random, 4, 2)
    inputs, mask = random.normal(size=(6, 1, 3)).astype(np.float32), (np.arange(6) < 4)[:, None]
    padded, plain = attention(lstm(inputs, mask), mask), attention(lstm(inputs[:4]))
    assert np.asarray(padded) == pytest.approx(np.asarray(plain), abs=1e-6)


def test_training_keeps_the_first_best_weights_and_then_loses_patience():
    scores, seen = iter([1, 3, 3, 2, 3, 9]), []

    def score(weights):
        seen.append(float(weights))
        return next(scores)

    best = train(jnp.subtract, np.float32(0), lambda: [0.0], learning_rate=1, epochs=9, score=score, patience=3)
    assert seen == pytest.approx([-1, -2, -3, -4, -5], abs=1e-3)
    assert best == seen[1]


def test_the_last_batch_is_filled_up():
    assert [(rows.tolist(), real.tolist()) for rows, real in batches(np.arange(3), 2)] == [
        ([0, 1], [True, True]),
        ([2, 2], [True, False]),
    ]
