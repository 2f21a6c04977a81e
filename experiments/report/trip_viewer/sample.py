"""Which encounters the trip viewer holds, where a page has no room for all."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from experiments.scoring.outcomes import Outcome
from scenarios.seeds import stream

MOST_SCENES = 400
MOST_DRIVERS = 50
"""Most of the work is in loading a driver's forecasts."""

_PAIR = ["driver", "piece", "jam"]
_SET_APART_RARER = 3
_OF_MOST_MET = 12


def draw_sample(encounters: Mapping[str, pd.DataFrame], seed: int, most_met: int) -> tuple[pd.DataFrame, int]:
    """The pairs to show, so ordered that any first part is a sample too; and how many pairs there are.

    All pairs are shuffled once. Each predictor and outcome then takes its next in turn, so that one predictor's
    thousands of false warnings do not crowd out another's few. Some meetings with the `most_met` jam come first,
    since the report links to them.
    """
    rows = pd.concat(encounters, names=["predictor"]).reset_index(level=0)[["predictor", "outcome", *_PAIR]]
    pairs = rows[_PAIR].drop_duplicates().sort_values(_PAIR)
    count, random = len(pairs), stream(seed, "report")
    is_linked = (rows["jam"] == most_met) & rows["outcome"].isin([Outcome.CORRECT, Outcome.TOO_LATE])
    linked = rows.loc[is_linked, _PAIR].drop_duplicates().sort_values(_PAIR)
    linked = linked.iloc[random.permutation(len(linked))[:_OF_MOST_MET]]
    if count > MOST_SCENES:
        drivers = dict.fromkeys([*linked["driver"], *random.permutation(pairs["driver"].unique().tolist())])
        pairs = pairs[pairs["driver"].isin(list(drivers)[:MOST_DRIVERS])]
    rows = rows.merge(pairs.assign(luck=random.permutation(len(pairs)))).sort_values("luck")
    turn = rows.groupby(["predictor", "outcome"]).cumcount()
    rows["turn"] = turn * np.where(rows["outcome"] > Outcome.TOO_LATE, _SET_APART_RARER, 1)
    return pd.concat([linked, rows.sort_values(["turn", "luck"])[_PAIR]]).drop_duplicates().head(MOST_SCENES), count
