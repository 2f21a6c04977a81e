"""Matching one trip after another on one map."""

import numpy as np

from predictors.matching.confidence import confidence, describe
from predictors.matching.match import Match
from predictors.matching.offline import MatchedPiece, matched_pieces
from predictors.matching.search import advance
from predictors.matching.tables import BELIEF, GUESS, STATE, VISIT, MatchingGraph, Table, Trellis, index_network
from scenarios.records import NO_EDGE, Fixes, Floats
from scenarios.roads import RoadGraph


class Matcher:
    """An online hidden Markov map matcher. `sigma_m` is the receiver's stated error on each axis."""

    def __init__(self, roads: RoadGraph, sigma_m: float) -> None:
        self._network = index_network(roads)
        self._sigma_m = sigma_m

    def start(self) -> TripMatcher:
        return TripMatcher(self._network, self._sigma_m)

    def match(self, fixes: Fixes) -> Match:
        """A whole trip at once. It gives what feeding the fixes one by one would."""
        trip = self.start()
        trip.extend(fixes)
        return trip.match


class TripMatcher:
    """The matcher's state during one trip."""

    def __init__(self, network: MatchingGraph, sigma_m: float) -> None:
        self._network = network
        state = np.zeros(1, STATE)
        state["sigma_m"], state["first"], state["last"] = sigma_m, 1, 1
        state["edge"], state["visit"] = NO_EDGE, -1
        self._trellis = Trellis(state, np.empty(1, GUESS), np.empty(0, VISIT), np.empty(0, VISIT), np.empty(0, BELIEF))
        self._count = 0
        self._confidence: Floats = np.empty(0)

    def extend(self, fixes: Fixes) -> None:
        """Take in the trip's next fixes."""
        time_s, xy_m = np.array(fixes.time_s, float), np.array(fixes.xy_m, float, order="C")
        if not (np.isfinite(xy_m).all() and np.isfinite(time_s).all()):
            raise ValueError("Fixes must be finite: drop those without a time or a position before matching.")
        self._count += len(fixes)
        if self._count > len(self._trellis.beliefs):
            self._grow()
        while (taken := advance(self._network, self._trellis, time_s, xy_m)) < len(time_s):
            time_s, xy_m = time_s[taken:], xy_m[taken:]
            self._grow()

    @property
    def match(self) -> Match:
        """The beliefs so far. Later fixes add to them and change none."""
        beliefs, shown = self._trellis.beliefs[: self._count], self._trellis.shown[: self._trellis.state["shown"][0]]
        self._confidence = np.append(self._confidence, confidence(self.evidence(len(self._confidence))))
        edge = beliefs["edge"].astype(np.int32)
        return Match(
            edge, beliefs["offset_m"].copy(), self._confidence * (edge != NO_EDGE), beliefs["visit"].astype(np.int32),
            shown["edge"].astype(np.int32), shown["previous"].astype(np.int32), shown["entered_s"].copy(),
        )  # fmt: skip

    def evidence(self, since: int = 0) -> Floats:
        """For each fix from `since` on, what its confidence is worked out from."""
        return describe(self._network, self._trellis.beliefs[since : self._count], self._trellis.state["sigma_m"][0])

    def offline(self) -> list[MatchedPiece]:
        """The best match in hindsight, cut where the car left the map. No predictor may see it."""
        return matched_pieces(self._network, self._trellis)

    def _grow(self) -> None:
        state, guesses, visits, shown, beliefs = self._trellis
        room = 2 * max(len(beliefs), self._count // 2 + 64)
        self._trellis = Trellis(
            state,
            _longer(guesses, 4 * room),
            _longer(visits, 2 * room),
            _longer(shown, 2 * room),
            _longer(beliefs, room),
        )


def _longer(table: Table, rows: int) -> Table:
    longer = np.empty(rows, table.dtype)
    longer.view(np.uint8)[: table.nbytes] = table.view(np.uint8)  # bytes copy many times faster than fields
    return longer
