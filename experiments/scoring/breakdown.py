"""Adding up encounters by jam, and by the circumstances that the breakdown shows."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from experiments.scoring.outcomes import COUNTED
from experiments.scoring.pieces import Piece
from scenarios.roads import RoadClass

_HISTORY_BINS_DAYS = np.array([0, 1, 3, 7, 14, 21, 28, 35, 42, 49, 56, 90, 180, 270, 365])

SLICED_BY: dict[str, Callable[[int], str]] = {
    "history_days": str,
    "route": ("new", "known").__getitem__,
    "road_class": lambda code: RoadClass(code).name.lower(),
}


def slice_counts(
    encounters: pd.DataFrame, counts: pd.DataFrame, pieces: list[Piece], jam_class: np.ndarray
) -> pd.DataFrame:
    """Counts for each combination of lead, jam, history length, route novelty and road class."""
    days = np.array([piece.history_days for piece in pieces], int)
    from_day = _HISTORY_BINS_DAYS[np.searchsorted(_HISTORY_BINS_DAYS, days, side="right") - 1]
    known = np.array([piece.known_route for piece in pieces], int)
    codes = from_day[encounters["piece"]], known[encounters["piece"]], jam_class[encounters["jam"]]
    keys = {by: code.astype(np.int16) for by, code in zip(SLICED_BY, codes, strict=True)}
    return sum_by(counts[[*COUNTED, "meetings"]], {"lead_s": encounters["lead_s"], "jam": encounters["jam"], **keys})


def sum_by(counts: pd.DataFrame, keys: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """A `groupby` and `sum`, for which pandas takes five times as long on one driver's few rows."""
    values, codes = zip(*(np.unique(key, return_inverse=True) for key in keys.values()), strict=True)
    shape = [max(len(distinct), 1) for distinct in values]
    groups, group_of = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
    labels = [distinct[rows] for distinct, rows in zip(values, np.unravel_index(groups, shape), strict=True)]
    sums = [np.bincount(group_of, column, len(groups)).astype(float) for column in counts.to_numpy().T]
    return pd.DataFrame(dict(zip([*keys, *counts], [*labels, *sums], strict=True)))
