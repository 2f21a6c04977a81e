"""From each predictor's scores to the tables that users get."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.pipeline.scoring_context import ScoringContext
from experiments.scoring.breakdown import SLICED_BY
from experiments.scoring.findings import PredictorScores
from experiments.scoring.intervals import LEAST_MEETINGS, Bootstrap, has_enough, interval, ratio
from experiments.scoring.outcomes import COUNTED, OUTCOMES
from experiments.scoring.rules import counts_by_own_rules
from scenarios.records import Floats

_ByPredictor = Mapping[str, PredictorScores]

COMPARED = ("difference", "difference_low", "difference_high", "ratio", "ratio_low", "ratio_high")

_ERRORS = ("errors_per_jam_met", "errors_low", "errors_high")
_COUNTS = (*OUTCOMES, "never")
_CIRCUMSTANCES = ("met_straight", "too_late_straight", "met_behind_turn", "too_late_behind_turn", "could_divert")


class ScoreTables(NamedTuple):
    """The tables that come from the bootstrap, by their names in `Results`."""

    scores_by_lead: pd.DataFrame
    comparisons: pd.DataFrame
    breakdown: pd.DataFrame
    resamples: pd.DataFrame


def score_tables(context: ScoringContext, predictor_scores: _ByPredictor) -> ScoreTables:
    jams, bootstrap = context.conditions.jams, bootstrap_of(context)
    scores, differences, breakdown, resamples = [], [], [], {}
    for lead_s in sorted(context.grid.leads_s):
        errors = {}
        for name, scored in predictor_scores.items():
            cells = scored.findings.cells[scored.findings.cells["lead_s"] == lead_s]
            retuned = _counts_by_own_rules(context, bootstrap, scored, lead_s)
            all_counts = resampled_counts(bootstrap, cells, (*COUNTED, "unwarnable"), retuned)
            counts, unwarnable = all_counts[:-1], all_counts[-1]
            if not _has_enough_meetings(cells):
                counts[:, 1:] = np.nan
            errors[name], which = errors_per_jam_met(*counts), {"predictor": name, "lead_s": lead_s}
            row = _score_row(cells.sum(), counts, scored.tally.driven_km.sum())
            row |= _with_interval("in_time_share", ratio(counts[0], counts[0] + counts[2] + unwarnable))
            scores.append(which | row)
            breakdown += [which | part for part in _breakdown(bootstrap, cells, errors[name])]
        differences += [
            {"lead_s": lead_s, "predictor": one, "against": other} | compared(errors[one], errors[other])
            for one, other in permutations(errors, 2)
        ]
        if lead_s == context.settings.lead_s:
            resamples = {
                name: pd.DataFrame({"resample": range(len(own)), "errors_per_jam_met": own})
                for name, own in errors.items()
            }
    table = pd.DataFrame(scores)
    if (jams.weight == 1).all() and not jams.is_resampled:
        table = table.astype(dict.fromkeys((*_COUNTS, *_CIRCUMSTANCES), int))
    paired = pd.DataFrame(differences, columns=["lead_s", "predictor", "against", *COMPARED])
    return ScoreTables(table, with_real(paired), pd.DataFrame(breakdown), _stacked(resamples))


def bootstrap_of(context: ScoringContext) -> Bootstrap:
    return Bootstrap(len(context.study.tested), len(context.conditions.jams.names), context.study.seed)


def resampled_counts(
    bootstrap: Bootstrap, cells: pd.DataFrame, names: Sequence[str], by_driver: Mapping[str, Floats]
) -> Floats:
    """A row for each of these columns: its sum in the sample itself, and then in each resample.

    `by_driver` replaces, for the columns that it has, the sums that the drivers' draws alone give.
    """
    totals = [bootstrap.totals(cells["driver"], cells["jam"], cells[name], by_driver.get(name)) for name in names]
    return np.column_stack([cells[list(names)].sum(), np.clip(totals, 0, None)])


def _counts_by_own_rules(
    context: ScoringContext, bootstrap: Bootstrap, scored: PredictorScores, lead_s: float
) -> dict[str, Floats]:
    """A resample chooses its own rules, since an unlucky choice moves a score as much as unlucky trips do."""
    if not scored.tuned_on:
        return {}
    lead = context.grid.leads_s.tolist().index(lead_s)
    counts = counts_by_own_rules(context.grid, scored.tuned_on, context.settings, lead, bootstrap.driver_draws)
    return dict(zip(COUNTED, counts, strict=True))


def _has_enough_meetings(rows: pd.DataFrame) -> bool:
    met = rows.loc[rows["correct"] + rows["too_late"] > 0, ["driver", "jam", "meetings"]]
    return has_enough(met["driver"]) and has_enough(met["jam"]) and met["meetings"].sum() >= LEAST_MEETINGS


def _breakdown(bootstrap: Bootstrap, cells: pd.DataFrame, whole_errors: Floats) -> list[dict[str, object]]:
    """A row for each circumstance, at one lead.

    Rules are not tallied by circumstance, so a resample's own rules are taken to change the errors in each
    circumstance by the same factor as in the whole.
    """
    with_same_rules = errors_per_jam_met(*resampled_counts(bootstrap, cells, COUNTED, {}))
    factor = np.nan_to_num(ratio(whole_errors, with_same_rules), nan=1)
    cells = cells[["driver", "jam", "meetings", *COUNTED, *SLICED_BY]]
    parts = {(by, spell(code)): part for by, spell in SLICED_BY.items() for code, part in cells.groupby(by)}
    sums = [(part["driver"], part["jam"], part[name]) for part in parts.values() for name in COUNTED]
    resampled = bootstrap.many_totals(sums).clip(0).reshape(len(parts), len(COUNTED), len(factor) - 1)
    rows: list[dict[str, object]] = []
    for ((by, value), part), totals in zip(parts.items(), resampled, strict=True):
        counts = part[list(COUNTED)].sum()
        errors = errors_per_jam_met(*totals) * factor[1:] if _has_enough_meetings(part) else np.empty(0)
        rows.append({"by": by, "value": value, **counts, **_errors(np.append(errors_per_jam_met(*counts), errors))})
    return rows


def compared(one: Floats, other: Floats) -> dict[str, float]:
    """The paired difference and ratio of two figures, each for the sample and then for the same resamples."""
    return _with_interval("difference", one - other) | _with_interval("ratio", ratio(one, other))


def with_real(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(real=(pairs["difference_low"] > 0) | (pairs["difference_high"] < 0))


def errors_per_jam_met(correct: Floats, false: Floats, too_late: Floats) -> Floats:
    return ratio(false + too_late, correct + too_late)


def _with_interval(name: str, sample_and_resamples: Floats) -> dict[str, float]:
    value, (low, high) = float(sample_and_resamples[0]), interval(sample_and_resamples[1:])
    # The sample's own rules may be unluckier than nearly all resamples'.
    return {name: value, f"{name}_low": min(low, value), f"{name}_high": max(high, value)}


def _errors(sample_and_resamples: Floats) -> dict[str, float]:
    return dict(zip(_ERRORS, _with_interval("", sample_and_resamples).values(), strict=True))


def _score_row(total: pd.Series, counts: Floats, driven_km: float) -> dict[str, float]:
    row = {name: total[name] for name in _COUNTS} | _errors(errors_per_jam_met(*counts))
    for name, count in zip(COUNTED, counts, strict=True):
        row |= _with_interval(f"{name}_share", ratio(count, counts.sum(axis=0)))
    return row | {name: total[name] for name in _CIRCUMSTANCES} | {
        "divert_share": float(ratio(total["warned_to_divert"], total["could_divert"])),
        "mean_ahead_s": float(ratio(total["total_ahead_s"], total["correct"])),
        "mean_ahead_m": float(ratio(total["total_ahead_m"], total["correct"])),
        "false_per_100km": 100 * total["false"] / driven_km,
    }  # fmt: skip


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=["predictor"])
    return pd.concat(tables, names=["predictor"]).reset_index(level=0).reset_index(drop=True)


def encounter_table(context: ScoringContext, predictor_scores: _ByPredictor) -> pd.DataFrame:
    table = _stacked({name: scored.findings.encounters for name, scored in predictor_scores.items()})
    table["jam"] = np.array(context.conditions.jams.names)[table["jam"]]
    table["outcome"] = np.array(OUTCOMES)[table["outcome"]]
    table["never"] = (table["outcome"] == "too_late") & table["warned_s"].isna()
    first = ["predictor", "driver", "trip", "jam", "outcome", "never", "weight"]
    return table[[*first, "warned_s", "met_s", "ahead_s", "ahead_m", "behind_turn", "divert_by_s"]]


def rule_table(context: ScoringContext, predictor_scores: _ByPredictor) -> pd.DataFrame:
    """The rule that each half was scored with, and the one that both together would choose."""
    rows = [
        {"predictor": name, "lead_s": lead_s, "half": half, **rule._asdict()}
        for name, scored in predictor_scores.items()
        for half, rules in zip(("first", "second", "both"), scored.rules, strict=True)
        for lead_s, rule in zip(context.grid.leads_s, rules, strict=True)
    ]
    return pd.DataFrame(rows)


def tradeoff_table(context: ScoringContext, predictor_scores: _ByPredictor) -> pd.DataFrame:
    """False and late warnings under every rule that was tried, on all drivers."""
    grid, tables = context.grid, {}
    for name, scored in predictor_scores.items():
        met, correct = scored.tally.met.sum(axis=0)[:, None, None], scored.tally.correct.sum(axis=0)
        columns = {
            "lead_s": grid.leads_s[:, None, None],
            "horizon_s": grid.horizons_s[:, :, None],
            "threshold": grid.thresholds,
            "false_per_jam_met": ratio(scored.tally.false.sum(axis=0), met),
            "too_late_per_jam_met": ratio(met - correct, met),
        }
        tables[name] = pd.DataFrame(
            {key: np.broadcast_to(value, correct.shape).ravel() for key, value in columns.items()}
        )
    return _stacked(tables)


def forecast_tables(predictor_scores: _ByPredictor) -> dict[str, pd.DataFrame]:
    """The tables on those predictors that make forecasts."""
    qualities = {name: quality for name, scored in predictor_scores.items() if (quality := scored.findings.quality)}
    return {
        "quality": _stacked({name: pd.DataFrame([quality.summary()]) for name, quality in qualities.items()}),
        "calibration": _stacked({name: quality.calibration() for name, quality in qualities.items()}),
        "accuracy": _stacked({name: quality.accuracy() for name, quality in qualities.items()}),
        "costs": _stacked({name: _costs(predictor_scores[name]) for name in qualities}),
    }


def _costs(scored: PredictorScores) -> pd.DataFrame:
    spent, update_ms = pd.DataFrame(scored.findings.costs), pd.Series(1000 * scored.findings.update_s)
    row = {
        "fleet_fit_s": spent["fleet_fit_s"].max(),
        "fit_s_per_driver": spent["fit_s"].mean(),
        "learn_ms_per_trip": 1000 * spent["learn_s"].sum() / spent["trips"].sum(),
        "model_kb": spent["model_bytes"].median() / 1000 if spent["model_bytes"].notna().any() else np.nan,
        "update_ms_median": update_ms.median(),
        "update_ms_mean": update_ms.mean(),
        "update_ms_p99": update_ms.quantile(0.99),
    }
    return pd.DataFrame([row])
