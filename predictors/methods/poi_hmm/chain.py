"""The HMM over places and times of day: its two schemes, its four predictions and its iterative update."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np

from predictors.methods.hidden_markov import forward, forward_step, mix_rows
from scenarios.records import Bools, Floats, Ints
from scenarios.runtime.compiling import compiled

_CONVERGED = 1e-4


def slot_of(when: datetime, slots: int) -> int:
    return (when.hour * 60 + when.minute) * slots // (24 * 60)


class Visits(NamedTuple):
    """Places and time slots in order. `follows` is false where a sequence begins."""

    place: Ints
    slot: Ints
    follows: Bools

    @classmethod
    def join(cls, parts: Sequence[Visits]) -> Visits:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class NextVisit(NamedTuple):
    """The chances of the next place and of the slot of arrival there."""

    place: Floats
    slot: Floats


@dataclass(frozen=True)
class PoiChain:
    """In scheme 1 the place is hidden and the slot observed. Scheme 2 swaps them."""

    scheme: int
    initial: Floats
    transition: Floats
    emission: Floats
    passes: int = 0
    """How many passes of the iterative update were kept."""

    @classmethod
    def count(cls, visits: Visits, *, scheme: int, places: int, slots: int, smoothing: float) -> Self:
        """Estimate from frequencies. Each row is smoothed by `smoothing` visits' worth of the overall ones."""
        hidden, observed = (visits.place, visits.slot) if scheme == 1 else (visits.slot, visits.place)
        states, symbols = (places, slots) if scheme == 1 else (slots, places)
        moved, emitted = np.zeros((states, states)), np.zeros((states, symbols))
        np.add.at(moved, (hidden[:-1], hidden[1:]), visits.follows[1:])
        np.add.at(emitted, (hidden, observed), visits.follows)  # the first of a sequence is no arrival that was seen
        initial = _overall(np.bincount(hidden, minlength=states)[None].astype(float), smoothing)
        return cls(scheme, initial, _rows(moved, smoothing), _rows(emitted, smoothing))

    def next_after(self, visits: Visits, *, state_known: bool) -> NextVisit:
        """Row `t` predicts visit `t + 1`, from the hidden state at `t` or from the observations up to `t`."""
        hidden, observed = self._roles(visits)
        if state_known:
            states = self.transition[hidden]
        else:
            runs = np.split(observed, np.flatnonzero(~visits.follows[1:]) + 1)
            beliefs = [forward(self.initial, self.transition, self.emission, run) for run in runs]
            states = np.concatenate(beliefs) @ self.transition
        symbols = states @ self.emission
        return NextVisit(states, symbols) if self.scheme == 1 else NextVisit(symbols, states)

    def given_clock(self, expected: NextVisit, slot_fit: Floats) -> NextVisit:
        """One prediction, revised by how well each slot of arrival fits the clock."""
        if self.scheme == 1:
            joint = expected.place[:, None] * self.emission * slot_fit
        else:
            joint = expected.slot * self.emission.T * slot_fit
        joint /= joint.sum()
        return NextVisit(joint.sum(axis=1), joint.sum(axis=0))

    def accuracy(self, visits: Visits) -> float:
        """The mean accuracy of the four predictions: place and slot, with the state known and unknown."""
        hidden, observed = self._roles(visits)
        return float(_accuracy(self.initial, self.transition, self.emission, hidden, observed, visits.follows))

    def blend(self, visits: Visits, rate: float) -> Self:
        """One pass of the update, which draws the predictions from a known state towards those from an unknown one."""
        transition, emission = self.transition.copy(), self.emission.copy()
        _blend(self.initial, transition, emission, *self._roles(visits), visits.follows, rate)
        return replace(self, transition=transition, emission=emission, passes=self.passes + 1)

    def refine(self, visits: Visits, *, rate: float, most_passes: int) -> Self:
        """Repeat the update until the tables settle or accuracy stops improving."""
        best, best_accuracy = self, self.accuracy(visits)
        for _ in range(most_passes):
            blended = best.blend(visits, rate)
            if (accuracy := blended.accuracy(visits)) <= best_accuracy:
                break
            change = max(abs(blended.transition - best.transition).max(), abs(blended.emission - best.emission).max())
            best, best_accuracy = blended, accuracy
            if change < _CONVERGED:
                break
        return best

    def _roles(self, visits: Visits) -> tuple[Ints, Ints]:
        return (visits.place, visits.slot) if self.scheme == 1 else (visits.slot, visits.place)


def _overall(counts: Floats, smoothing: float) -> Floats:
    totals = counts.sum(axis=0) + smoothing / counts.shape[1]
    return np.asarray(totals / totals.sum())


def _rows(counts: Floats, smoothing: float) -> Floats:
    smoothed = counts + smoothing * _overall(counts, smoothing)
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))


@compiled()
def _accuracy(
    initial: Floats, transition: Floats, emission: Floats, hidden: Ints, observed: Ints, follows: Bools
) -> float:
    state_after = [row.argmax() for row in transition]
    symbol_after = [mix_rows(row, emission).argmax() for row in transition]
    hits, expected = 0, initial
    for step in range(len(hidden) - 1):
        belief = forward_step(expected if follows[step] else initial, emission, observed[step])
        expected = mix_rows(belief, transition)
        if follows[step + 1]:
            state, symbol = hidden[step + 1], observed[step + 1]
            hits += int(state_after[hidden[step]] == state) + int(symbol_after[hidden[step]] == symbol)
            hits += int(expected.argmax() == state) + int(mix_rows(expected, emission).argmax() == symbol)
    return hits / (4 * max(int(follows[1:].sum()), 1))


@compiled()
def _blend(
    initial: Floats, transition: Floats, emission: Floats, hidden: Ints, observed: Ints, follows: Bools, rate: float
) -> None:
    expected = initial
    for step in range(len(hidden) - 1):
        belief = forward_step(expected if follows[step] else initial, emission, observed[step])
        expected = mix_rows(belief, transition)
        if not follows[step + 1]:
            continue
        row = transition[hidden[step]]
        row[:] = (1 - rate) * row + rate * expected
        # The paper updates the product of this row and the emissions, which leaves the emissions open.
        # Each next state takes the product's relative change in proportion to its chance.
        change = rate * (mix_rows(expected, emission) / mix_rows(row, emission) - 1)
        totals = np.zeros(len(row))
        for symbol in range(len(change)):  # outermost, so that no sum waits for its own last term
            for state in range(len(row)):
                totals[state] += emission[state, symbol] * change[symbol]
        for state in range(len(row)):
            share, scale = row[state], 1 / (1 + row[state] * totals[state])
            for symbol in range(len(change)):
                emission[state, symbol] *= (1 + share * change[symbol]) * scale
