"""The arithmetic of hidden Markov models: the forward recursion and Viterbi decoding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenarios.records import Bools, Floats, Ints
from scenarios.runtime.compiling import compiled


@compiled()
def forward_step(expected: Floats, emission: Floats, observed: int) -> Floats:
    """P(state | observations so far), from the state `expected` before the last of them was seen."""
    joint = expected * emission[:, observed]
    total = joint.sum()
    return joint / total if total > 0 else expected.copy()


@compiled()
def mix_rows(belief: Floats, table: Floats) -> Floats:
    """`belief @ table`, summed in one fixed order whatever the number of threads."""
    mixed = np.zeros(table.shape[1])
    for row in range(len(belief)):
        for column in range(len(mixed)):
            mixed[column] += belief[row] * table[row, column]
    return mixed


@compiled()
def forward(initial: Floats, transition: Floats, emission: Floats, observed: Ints) -> Floats:
    """Row `t` is P(state at t | observations up to t). An impossible observation is passed over."""
    beliefs = np.empty((len(observed), len(initial)))
    expected = initial
    for step in range(len(observed)):
        beliefs[step] = forward_step(expected, emission, observed[step])
        expected = mix_rows(beliefs[step], transition)
    return beliefs


class SparseHmm(NamedTuple):
    """A model with too many states for square tables. Chances are logarithms.

    Symbol `o` is emitted only by the states `emitter[emitter_start[o]:emitter_start[o + 1]]`. State `s` moves to
    `link_to[link_start[s]:link_start[s + 1]]` with the chances in `link`, and to each other state with the
    chance `unlinked[s]`, which is no larger than those, as additive smoothing leaves it.
    """

    initial: Floats
    emitter_start: Ints
    emitter: Ints
    emission: Floats
    link_start: Ints
    link_to: Ints
    link: Floats
    unlinked: Floats


class Viterbi:
    """Decodes a sequence that grows or is revised, and works only on what has changed."""

    def __init__(self, hmm: SparseHmm) -> None:
        self._hmm = hmm
        self._observed: list[int] = []
        self._steps: list[tuple[Ints, Floats, Ints]] = []
        self._rank = np.full(len(hmm.initial), -1)

    def decode(self, observed: Sequence[int], may_end: Bools | None = None) -> list[int]:
        """The likeliest states. There is at least one symbol, and some state emits each.

        `may_end` tells for each state whether it can be the last. It is passed over if it leaves none.
        """
        kept = min(len(observed), len(self._observed))
        while list(observed[:kept]) != self._observed[:kept]:
            kept -= 1
        self._observed = list(observed)
        del self._steps[kept:]
        for symbol in observed[kept:]:
            before = self._steps[-1][:2] if self._steps else (np.empty(0, np.int64), np.empty(0))
            self._steps.append(_viterbi_step(*self._hmm, *before, symbol, self._rank))
        best = _best_end(*self._steps[-1][:2], may_end)
        decoded = []
        for states, _, came_from in reversed(self._steps):
            decoded.append(states.item(best))
            best = came_from.item(best)
        return decoded[::-1]


@compiled()
def _best_end(states: Ints, score: Floats, may_end: Bools | None) -> int:
    if may_end is not None and may_end[states].any():
        return int(np.where(may_end[states], score, -np.inf).argmax())
    return int(score.argmax())


@compiled()
def _viterbi_step(
    initial: Floats, emitter_start: Ints, emitter: Ints, emission: Floats,
    link_start: Ints, link_to: Ints, link: Floats, unlinked: Floats,
    before: Ints, score_before: Floats, symbol: int, rank: Ints,
) -> tuple[Ints, Floats, Ints]:  # fmt: skip
    first, last = emitter_start[symbol], emitter_start[symbol + 1]
    states = emitter[first:last].copy()
    if len(before) == 0:
        return states, initial[states] + emission[first:last], np.zeros(len(states), np.int64)
    jumps = score_before + unlinked[before]
    came_from = np.full(len(states), jumps.argmax())
    score = np.full(len(states), jumps.max())
    rank[states] = np.arange(len(states))
    for source in range(len(before)):
        for row in range(link_start[before[source]], link_start[before[source] + 1]):
            target = rank[link_to[row]]
            if target >= 0 and score_before[source] + link[row] > score[target]:
                score[target] = score_before[source] + link[row]
                came_from[target] = source
    rank[states] = -1
    return states, score + emission[first:last], came_from
