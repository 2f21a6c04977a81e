"""The order of predictors in a simulation beside their order on real traces."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.output.results import Results
from predictors.harness.registry import YARDSTICKS
from scenarios.errors import InputError

_LEAST_PREDICTORS = 3


def compare_rankings(simulated: Results, real: Results) -> pd.DataFrame:
    """The errors of the predictors that both ran, at the leads that both scored. Yardsticks are left out."""
    columns = ["predictor", "lead_s", "errors_per_jam_met", "errors_low", "errors_high"]
    both = simulated.scores_by_lead[columns].merge(
        real.scores_by_lead[columns], on=columns[:2], suffixes=("_simulated", "_real")
    )
    both = both[[real.run["predictors"][label]["target"] not in YARDSTICKS for label in both["predictor"]]]
    if both["predictor"].nunique() < _LEAST_PREDICTORS:
        raise InputError(f"The two runs share under {_LEAST_PREDICTORS} predictors. Run both with the same ones.")
    return both


def rank_correlations(both: pd.DataFrame) -> dict[float, float]:
    """Spearman's, by lead."""
    return {
        lead_s: rows["errors_per_jam_met_simulated"].corr(rows["errors_per_jam_met_real"], "spearman")
        for lead_s, rows in both.groupby("lead_s")
    }


def draw_rankings(rows: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 0.35 * len(rows) + 1.2), layout="constrained")
    rows = rows.sort_values("errors_per_jam_met_real", ascending=False)
    for axes, kind in zip(figure.subplots(1, 2, sharey=True, sharex=True), ("real", "simulated"), strict=True):
        axes.hlines(range(len(rows)), rows[f"errors_low_{kind}"], rows[f"errors_high_{kind}"], color="#0072B2")
        axes.plot(rows[f"errors_per_jam_met_{kind}"], range(len(rows)), "o", color="#0072B2")
        axes.set_yticks(range(len(rows)), rows["predictor"], parse_math=False)
        axes.set(title=kind, xlabel="Errors per jam met, with 95% interval")
    return figure
