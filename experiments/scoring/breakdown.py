"""Adding up encounters by jam, and by the circumstances that the breakdown shows."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from experiments.scoring.encounters import weighted_counts
from experiments.scoring.pieces import Piece
from scenarios.roads import RoadClass

_HISTORY_BINS_DAYS = np.array([0, 1, 3, 7, 14, 21, 28, 35, 42, 49, 56, 90, 180, 270, 365])

SLICED_BY: dict[str, Callable[[int], str]] = {
    "history_days": str,
    "route": ("new", "known").__getitem__,
    "road_class": lambda code: RoadClass(code).name.lower(),
}


def count_cells(encounters: pd.DataFrame, pieces: list[Piece], jam_class: np.ndarray) -> pd.DataFrame:
    """Weighted counts for each combination of lead, jam, history length, route novelty and road class."""
    days = np.array([piece.history_days for piece in pieces], int)
    from_day = _HISTORY_BINS_DAYS[np.searchsorted(_HISTORY_BINS_DAYS, days, side="right") - 1]
    known = np.array([piece.known_route for piece in pieces], int)
    lead_s, piece, jam = (encounters[name].to_numpy() for name in ("lead_s", "piece", "jam"))
    codes = (code.astype(np.int16) for code in (from_day[piece], known[piece], jam_class[jam]))
    keys = dict(zip(("lead_s", "jam", *SLICED_BY), (lead_s, jam, *codes), strict=True))
    counts = weighted_counts(encounters)
    # This runs for each driver and predictor, where setting up a groupby would take longer than all the rest.
    order = np.lexsort([*keys.values()][::-1])
    firsts = np.flatnonzero(np.any([np.diff(key[order], prepend=-1) for key in keys.values()], axis=0))
    sums = dict(zip(counts, np.add.reduceat(counts.to_numpy()[order], firsts).T, strict=True))
    return pd.DataFrame({name: key[order[firsts]] for name, key in keys.items()} | sums)
