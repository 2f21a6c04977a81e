"""One predictor's warnings on one driver's trips: tallied for every rule, or listed for the chosen ones."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from experiments.scoring.outcomes import NOT_COUNTED, OUTCOMES, Outcome, Pairs
from experiments.scoring.pieces import Piece
from experiments.scoring.rules import Grid, Tally
from predictors.warning import Rule, Warnings
from scenarios.records import Floats

Warner = Callable[[Piece, Floats, Floats], Warnings]
"""A predictor's warnings on a piece, for rising horizons and thresholds."""


def _pairs(piece: Piece, warnings: Warnings) -> Pairs | None:
    """None for the many trips on which nothing happens."""
    happens = len(piece.facts.jams) or np.isfinite(warnings.time_s).any()
    return Pairs.line_up(piece.facts, warnings) if happens else None


def tally(warner: Warner, pieces: Sequence[Piece], halves: Sequence[int], grid: Grid, weight: Floats) -> Tally:
    total = Tally.empty(grid)
    horizons_s = np.unique(grid.horizons_s)
    for piece, half in zip(pieces, halves, strict=True):
        total.driven_km[half] += piece.driven_m[-1] / 1000
        if (pairs := _pairs(piece, warner(piece, horizons_s, grid.thresholds))) is None:
            continue
        for lead, lead_s in enumerate(grid.leads_s):
            warned_s = pairs.warned_s[:, np.searchsorted(horizons_s, grid.horizons_s[lead])]
            outcomes = pairs.outcomes(lead, lead_s, np.moveaxis(warned_s, 0, -1))
            total.correct[half, lead] += (outcomes == Outcome.CORRECT) @ weight[pairs.jams]
            total.false[half, lead] += (outcomes == Outcome.FALSE) @ weight[pairs.jams]
            total.met[half, lead] += pairs.warnable(lead, lead_s) @ weight[pairs.jams]
    return total


def list_encounters(
    warner: Warner, pieces: Sequence[Piece], rules: Sequence[Sequence[Rule]], grid: Grid, weight: Floats
) -> pd.DataFrame:
    """A row for each lead and each pair that counts or is set apart. `rules` are by piece and lead."""
    parts = []
    for number, (piece, by_lead) in enumerate(zip(pieces, rules, strict=True)):
        (horizons_s, horizon), (thresholds, threshold) = (
            np.unique(values, return_inverse=True) for values in np.transpose(by_lead)
        )
        if (pairs := _pairs(piece, warner(piece, horizons_s, thresholds))) is None:
            continue
        shape = len(pairs.jams), len(horizons_s), len(thresholds)
        for lead, lead_s in enumerate(grid.leads_s):
            warned_s = np.broadcast_to(pairs.warned_s, shape)[:, horizon[lead], threshold[lead]]
            outcomes = pairs.outcomes(lead, lead_s, warned_s)
            met_m, warned_m = (np.interp(at_s, piece.track.time_s, piece.driven_m) for at_s in (pairs.met_s, warned_s))
            behind_turn = np.append(piece.behind_turn[lead], False)[pairs.fact]
            divert_by_s = np.append(piece.divert_by_s, np.nan)[pairs.fact]
            columns = (
                lead_s,
                number,
                pairs.jams,
                outcomes,
                warned_s,
                pairs.met_s,
                met_m - warned_m,
                behind_turn,
                divert_by_s,
            )
            parts.append(np.column_stack(np.broadcast_arrays(*columns))[outcomes != NOT_COUNTED])
    names = ["lead_s", "piece", "jam", "outcome", "warned_s", "met_s", "ahead_m", "behind_turn", "divert_by_s"]
    rows = np.concatenate([np.empty((0, len(names))), *parts])
    table = pd.DataFrame(np.where(np.isinf(rows), np.nan, rows), columns=names)
    table = table.astype({"piece": int, "jam": int, "outcome": int, "behind_turn": bool})
    table["weight"] = weight[table["jam"]]
    table["ahead_s"] = table["met_s"] - table["warned_s"]
    table["ahead_m"] = table["ahead_m"].where(table["ahead_s"].notna())
    return table


def weighted_counts(encounters: pd.DataFrame) -> pd.DataFrame:
    """For each encounter, its share in every total that the scores need."""
    outcome, weight = encounters["outcome"].to_numpy(), encounters["weight"].to_numpy()
    correct, late, turn = outcome == Outcome.CORRECT, outcome == Outcome.TOO_LATE, encounters["behind_turn"].to_numpy()
    could_divert = (correct | late) & encounters["divert_by_s"].notna()
    counts = {name: outcome == code for code, name in enumerate(OUTCOMES)} | {
        "never": late & encounters["warned_s"].isna(),
        "met_straight": (correct | late) & ~turn,
        "too_late_straight": late & ~turn,
        "met_behind_turn": (correct | late) & turn,
        "too_late_behind_turn": late & turn,
        "could_divert": could_divert,
        "warned_to_divert": could_divert & (encounters["warned_s"] <= encounters["divert_by_s"]),
        "total_ahead_s": np.where(correct, encounters["ahead_s"], 0),
        "total_ahead_m": np.where(correct, encounters["ahead_m"], 0),
    }
    return pd.DataFrame({name: weight * np.asarray(count) for name, count in counts.items()}, index=encounters.index)
