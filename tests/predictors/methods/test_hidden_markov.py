from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictors.methods.hidden_markov import SparseHmm, Viterbi, forward

STATES, SYMBOLS = 4, 3
seeds = st.integers(0, 10**6)
sequences = st.lists(st.integers(0, SYMBOLS - 1), min_size=1, max_size=5)


def chance_of(states, observed, initial, transition, emission):
    moves = np.prod([transition[pair] for pair in pairwise(states)])
    return initial[states[0]] * moves * emission[list(states), observed].prod()


def smoothed_model(seed):
    """One model as dense tables and in sparse form."""
    rng = np.random.default_rng(seed)
    moved = rng.integers(1, 9, (STATES, STATES)) * (rng.random((STATES, STATES)) < 0.5)
    totals = moved.sum(axis=1) + STATES
    transition = (moved + 1) / totals[:, None]
    emission = rng.random((STATES, SYMBOLS)) * (rng.random((STATES, SYMBOLS)) < 0.7)
    emission[rng.integers(STATES, size=SYMBOLS), np.arange(SYMBOLS)] = 0.5
    initial = rng.dirichlet(np.ones(STATES))
    (symbol, emitter), (source, target) = np.nonzero(emission.T), np.nonzero(moved)
    sparse = SparseHmm(
        np.log(initial),
        np.searchsorted(symbol, np.arange(SYMBOLS + 1)),
        emitter.copy(),
        np.log(emission[emitter, symbol]),
        np.searchsorted(source, np.arange(STATES + 1)),
        target.copy(),
        np.log(transition[source, target]),
        -np.log(totals),
    )
    return (initial, transition, emission), sparse


@given(seeds, sequences)
def test_forward_equals_the_sum_over_all_state_sequences(seed, observed):
    tables, _ = smoothed_model(seed)
    for length, belief in enumerate(forward(*tables, np.array(observed)), start=1):
        joint = np.zeros(STATES)
        for states in product(range(STATES), repeat=length):
            joint[states[-1]] += chance_of(states, observed[:length], *tables)
        assert belief == pytest.approx(joint / joint.sum())


@given(seeds, st.lists(sequences, min_size=1, max_size=3))
def test_viterbi_finds_the_best_of_all_state_sequences_however_the_input_is_revised(seed, revisions):
    tables, sparse = smoothed_model(seed)
    viterbi = Viterbi(sparse)
    for observed in revisions:
        best = max(chance_of(states, observed, *tables) for states in product(range(STATES), repeat=len(observed)))
        assert chance_of(viterbi.decode(observed), observed, *tables) == pytest.approx(best)


def test_forward_neither_underflows_nor_fails_on_an_impossible_symbol():
    emission = np.array([[0.999, 0.001, 0.0], [0.998, 0.002, 0.0]])
    beliefs = forward(np.array([0.5, 0.5]), np.full((2, 2), 0.5), emission, np.array([2] + [1] * 5000))
    assert beliefs[0] == pytest.approx([0.5, 0.5])
    assert beliefs[-1] == pytest.approx([1 / 3, 2 / 3])
