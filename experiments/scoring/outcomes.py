"""The scoring table: what became of each pair of a trip and a jam."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from predictors.warning import Warnings
from scenarios.records import Bools, Floats, Ints


class Outcome(IntEnum):
    """Its name in lower case is how the tables spell it."""

    CORRECT = 0
    FALSE = 1
    TOO_LATE = 2
    UNWARNABLE = 3
    CLEARED = 4


NOT_COUNTED = -1
COUNTED = ("correct", "false", "too_late")
OUTCOMES = tuple(outcome.name.lower() for outcome in Outcome)


@dataclass(frozen=True, slots=True)
class Meetings:
    """What holds for all predictors alike on one trip: the jams that it met or that the oracle warned of."""

    jams: Ints
    met_s: Floats
    """Infinite for a jam that was not met."""
    oracle_s: Floats
    """Shape (leads, jams): when the oracle warned; infinite for never."""
    unjudged: Ints
    """Jams whose meeting, if any, belongs to another piece of a broken trace."""


@dataclass(frozen=True, slots=True)
class Pairs:
    """A trip's facts and one predictor's warnings, lined up by jam."""

    jams: Ints
    fact: Ints
    """The row in the facts, or -1."""
    met_s: Floats
    oracle_s: Floats
    warned_s: Floats
    """Shape (jams, horizons, thresholds)."""

    @classmethod
    def line_up(cls, facts: Meetings, warnings: Warnings) -> Pairs:
        jams = np.union1d(facts.jams, np.setdiff1d(warnings.jams, facts.unjudged, assume_unique=True))
        fact, warning = _rows(facts.jams, jams), _rows(warnings.jams, jams)
        never = np.full((1, *warnings.time_s.shape[1:]), np.inf)
        met_s = np.append(facts.met_s, np.inf)[fact]
        oracle_s = np.pad(facts.oracle_s, ((0, 0), (0, 1)), constant_values=np.inf)[:, fact]
        return cls(jams, fact, met_s, oracle_s, np.concatenate([warnings.time_s, never])[warning])

    def warnable(self, lead: int, lead_s: float) -> Bools:
        return warnable(self.met_s, self.oracle_s[lead], lead_s)

    def outcomes(self, lead: int, lead_s: float, warned_s: Floats) -> Ints:
        """For warning times whose last axis runs over the jams."""
        met = np.isfinite(self.met_s)
        in_time = np.where(warned_s <= self.met_s - lead_s, Outcome.CORRECT, Outcome.TOO_LATE)
        unmet = np.where(np.isfinite(warned_s), Outcome.FALSE, NOT_COUNTED)
        return np.select(
            [self.warnable(lead, lead_s), met, np.isfinite(self.oracle_s[lead])],
            [in_time, Outcome.UNWARNABLE, Outcome.CLEARED],
            unmet,
        )


def warnable(met_s: Floats, oracle_s: Floats, lead_s: float) -> Bools:
    """The meetings that count: those that the oracle warns of by the deadline."""
    return np.isfinite(met_s) & (oracle_s <= met_s - lead_s)


def _rows(held: Ints, wanted: Ints) -> Ints:
    found = np.searchsorted(held, wanted)
    return np.where(np.append(held, -1)[found] == wanted, found, -1)
