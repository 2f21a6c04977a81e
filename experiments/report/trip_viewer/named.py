"""The scenes of the drivers whom a scenario names: one for each test trip, and then their other encounters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from experiments.pipeline.scoring_context import ScoringContext
from scenarios.records import Track

MOST_NAMED_SCENES = 300


def named_pairs(context: ScoringContext, encounters: Mapping[str, pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Driver, piece and jam. A trip without an encounter is shown with the jam that it came nearest to."""
    rows = pd.concat(encounters.values()).sort_values(["outcome", "driver", "piece", "jam"])
    met = rows.loc[rows["driver"].isin(names), ["driver", "piece", "jam"]].drop_duplicates()
    have = set(zip(met["driver"], met["piece"], strict=True))
    quiet = [
        (name, number, _nearest_jam(context, piece.track))
        for name in names
        if name in context.study.tested
        for number, piece in enumerate(context.pieces(name)[:MOST_NAMED_SCENES])
        if (name, number) not in have
    ]
    pairs = pd.DataFrame([*met.itertuples(index=False), *quiet], columns=met.columns).astype(met.dtypes)
    turns = pairs.assign(turn=pairs.groupby(["driver", "piece"]).cumcount())
    return pairs.loc[turns.sort_values(["turn", "piece"], kind="stable").index].head(MOST_NAMED_SCENES)


def _nearest_jam(context: ScoringContext, track: Track) -> int:
    """Among those that were reported during the trip, if any was."""
    jams = context.conditions.jams
    reported = np.unique(jams.reported(track).jam)
    among = reported if len(reported) else np.arange(len(jams.names))
    apart_m = np.hypot(*(context.study.city.roads.end_xy_m[jams.edge[among], None] - track.xy_m).T).min(axis=0)
    return int(among[apart_m.argmin()])
