"""What became of the warnings of each jam."""

import pandas as pd

from experiments.pipeline.evaluation import Evaluation
from experiments.scoring.outcomes import COUNTED


def outcomes_by_jam(evaluation: Evaluation, predictor: str) -> pd.DataFrame:
    """By jam's number, at the scenario's lead: correct, false and too late, weighted; and scored meetings, counted."""
    cells, context = evaluation.predictor_scores[predictor].findings.cells, evaluation.context
    sums = cells[cells["lead_s"] == context.settings.lead_s].groupby("jam")[[*COUNTED, "meetings"]].sum()
    return sums.reindex(range(len(context.conditions.jams.names)), fill_value=0).astype({"meetings": int})
