"""One predictor's warnings on one driver's trips: tallied for every rule, or listed for the chosen ones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from experiments.scoring.outcomes import NOT_COUNTED, OUTCOMES, Meetings, Outcome, Pairs
from experiments.scoring.pieces import Piece
from experiments.scoring.rules import Grid, Tally
from predictors.warning import Rule, Warnings
from scenarios.records import Floats, Ints

Warner = Callable[[Piece, Floats, Floats], Warnings]
"""A predictor's warnings on a piece, for rising horizons and thresholds."""

Weigher = Callable[[Piece], Floats]
"""The weight of each jam with a piece."""


_BATCH = 32


def _batches[Key](pieces: Sequence[Piece], keys: Sequence[Key]) -> Iterator[tuple[Key, int, Sequence[Piece]]]:
    """Neighbours with the same key, and the index of the first. One piece is too little work for numpy."""
    for (_, key), alike in groupby(range(len(pieces)), lambda number: (number // _BATCH, keys[number])):
        numbers = list(alike)
        yield key, numbers[0], pieces[numbers[0] : numbers[-1] + 1]


def _pairs(
    warner: Warner, pieces: Sequence[Piece], horizons_s: Floats, thresholds: Floats, weigh: Weigher
) -> tuple[Ints, Ints, Floats, Pairs]:
    """Each pair's piece, jam and weight, and the pairs. The pieces are lined up as one trip with jams of its own."""
    weights = [weigh(piece) for piece in pieces]
    jam_count = len(weights[0])
    facts, warnings = [piece.facts for piece in pieces], [warner(piece, horizons_s, thresholds) for piece in pieces]

    def renumbered(jams: Sequence[Ints]) -> Ints:
        return np.concatenate(jams) + jam_count * np.repeat(np.arange(len(jams)), list(map(len, jams)))

    pairs = Pairs.line_up(
        Meetings(
            renumbered([own.jams for own in facts]),
            np.concatenate([own.met_s for own in facts]),
            np.hstack([own.oracle_s for own in facts]),
            renumbered([own.unjudged for own in facts]),
        ),
        Warnings(renumbered([own.jams for own in warnings]), np.concatenate([own.time_s for own in warnings])),
    )
    piece, jams = np.divmod(pairs.jams, max(jam_count, 1))
    return piece, jams, np.concatenate([own[jams[piece == number]] for number, own in enumerate(weights)]), pairs


def tally(warner: Warner, pieces: Sequence[Piece], halves: Sequence[int], grid: Grid, weigh: Weigher) -> Tally:
    total = Tally.empty(grid)
    np.add.at(total.driven_km, np.array(halves, int), [piece.driven_m[-1] / 1000 for piece in pieces])
    horizons_s = np.unique(grid.horizons_s)
    for half, _, batch in _batches(pieces, halves):
        _, _, weight, pairs = _pairs(warner, batch, horizons_s, grid.thresholds, weigh)
        for lead, lead_s in enumerate(grid.leads_s):
            warned_s = pairs.warned_s[:, np.searchsorted(horizons_s, grid.horizons_s[lead])]
            outcomes = pairs.outcomes(lead, lead_s, np.moveaxis(warned_s, 0, -1))
            total.correct[half, lead] += (outcomes == Outcome.CORRECT.value) @ weight
            total.false[half, lead] += (outcomes == Outcome.FALSE.value) @ weight
            total.met[half, lead] += pairs.warnable(lead, lead_s) @ weight
    return total


def _driven_m(pieces: Sequence[Piece], piece: Ints, at_s: Floats) -> Floats:
    """How far each of these pieces had come by a second of its own; NaN for never."""
    first_row = np.cumsum([0, *(len(own.driven_m) for own in pieces)])[piece]
    row = first_row + at_s - np.array([own.track.time_s[0] for own in pieces])[piece]
    driven_m = np.concatenate([*(own.driven_m for own in pieces), [np.nan]])
    return np.asarray(driven_m[np.where(np.isfinite(row), row, -1).astype(int)])


def list_encounters(
    warner: Warner, pieces: Sequence[Piece], rules: Sequence[Sequence[Rule]], grid: Grid, weigh: Weigher
) -> pd.DataFrame:
    """A row for each lead and each pair that counts or is set apart. `rules` are by piece and lead."""
    parts = []
    for by_lead, first, batch in _batches(pieces, rules):
        (horizons_s, horizon), (thresholds, threshold) = (
            np.unique(values, return_inverse=True) for values in np.transpose(by_lead)
        )
        piece, jams, weight, pairs = _pairs(warner, batch, horizons_s, thresholds, weigh)
        warned_s = pairs.warned_s[:, horizon, threshold].T
        outcomes = np.array([pairs.outcomes(lead, lead_s, warned_s[lead]) for lead, lead_s in enumerate(grid.leads_s)])
        met_m, *warned_m = _driven_m(batch, piece, np.vstack([pairs.met_s, warned_s]))
        behind_turn = np.hstack([*(own.behind_turn for own in batch), np.zeros((len(by_lead), 1))])[:, pairs.fact]
        divert_by_s = np.concatenate([*(own.divert_by_s for own in batch), [np.nan]])[pairs.fact]
        pair = grid.leads_s[:, None], first + piece, jams, weight
        columns = *pair, outcomes, warned_s, pairs.met_s, met_m - warned_m, behind_turn, divert_by_s
        parts.append(np.stack(np.broadcast_arrays(*columns), axis=-1)[outcomes != NOT_COUNTED])
    names = [
        "lead_s",
        "piece",
        "jam",
        "weight",
        "outcome",
        "warned_s",
        "met_s",
        "ahead_m",
        "behind_turn",
        "divert_by_s",
    ]
    rows = np.concatenate([np.empty((0, len(names))), *parts])
    rows = np.where(np.isinf(rows), np.nan, rows)[np.argsort(rows[:, names.index("piece")], kind="stable")]
    kinds = {"piece": int, "jam": int, "outcome": int, "behind_turn": bool}
    table = {name: column.astype(kinds.get(name, float)) for name, column in zip(names, rows.T, strict=True)}
    return pd.DataFrame(table | {"ahead_s": table["met_s"] - table["warned_s"]})


def weighted_counts(encounters: pd.DataFrame) -> pd.DataFrame:
    """For each encounter, its share in every total that the scores need. Only `meetings` has no weights."""
    column = {name: values.to_numpy() for name, values in encounters.items()}
    outcome, turn = column["outcome"], column["behind_turn"]
    correct, late = outcome == Outcome.CORRECT, outcome == Outcome.TOO_LATE
    could_divert = (correct | late) & ~np.isnan(column["divert_by_s"])
    counts = {name: outcome == code for code, name in enumerate(OUTCOMES)} | {
        "never": late & np.isnan(column["warned_s"]),
        "met_straight": (correct | late) & ~turn,
        "too_late_straight": late & ~turn,
        "met_behind_turn": (correct | late) & turn,
        "too_late_behind_turn": late & turn,
        "could_divert": could_divert,
        "warned_to_divert": could_divert & (column["warned_s"] <= column["divert_by_s"]),
        "total_ahead_s": np.where(correct, column["ahead_s"], 0),
        "total_ahead_m": np.where(correct, column["ahead_m"], 0),
    }
    columns = [*(column["weight"] * count for count in counts.values()), correct | late]
    return pd.DataFrame(np.transpose(columns), encounters.index, [*counts, "meetings"])
