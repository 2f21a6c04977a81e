"""From verdicts to the tables that users get."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from experiments.scoring.intervals import LEAST_MEETINGS, Bootstrap, has_enough, interval, ratio
from experiments.scoring.judging import Bench, Verdict
from experiments.scoring.outcomes import COUNTED, OUTCOMES
from experiments.scoring.rules import counts_by_own_rules
from scenarios.records import Floats

Verdicts = Mapping[str, Verdict]

_COUNTS = (*OUTCOMES, "never")
_CIRCUMSTANCES = ("met_straight", "too_late_straight", "met_behind_turn", "too_late_behind_turn", "could_divert")


def score_tables(bench: Bench, verdicts: Verdicts) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of each predictor at each lead, and the paired differences between predictors."""
    jams = bench.ground.jams
    bootstrap = Bootstrap(len(bench.study.tested), len(jams.names), bench.study.seed)
    scores, differences = [], []
    for lead_s in sorted(bench.grid.leads_s):
        errors = {}
        for name, verdict in verdicts.items():
            cells = verdict.findings.cells.query("lead_s == @lead_s", local_dict={"lead_s": lead_s})
            *counts, unwarnable = resampled_counts(bench, bootstrap, verdict, lead_s)
            met = cells[cells["correct"] + cells["too_late"] > 0]
            if not (has_enough(met["driver"]) and has_enough(met["jam"]) and met["meetings"].sum() >= LEAST_MEETINGS):
                for count in counts:
                    count[1:] = np.nan
            errors[name] = errors_per_jam_met(*counts)
            row = _score_row(cells.sum(), np.array(counts), verdict.tally.driven_km.sum())
            row |= _with_interval("in_time_share", ratio(counts[0], counts[0] + counts[2] + unwarnable))
            scores.append({"predictor": name, "lead_s": lead_s} | row)
        differences += [
            {"lead_s": lead_s, "predictor": one, "against": other}
            | _with_interval("difference", errors[one] - errors[other])
            | _with_interval("ratio", ratio(errors[one], errors[other]))
            for one, other in permutations(errors, 2)
        ]
    table = pd.DataFrame(scores)
    if (jams.weight == 1).all() and not jams.is_resampled:
        table = table.astype(dict.fromkeys((*_COUNTS, *_CIRCUMSTANCES), int))
    columns = [
        "lead_s",
        "predictor",
        "against",
        *_with_interval("difference", np.ones(1)),
        *_with_interval("ratio", np.ones(1)),
    ]
    paired = pd.DataFrame(differences, columns=columns)
    return table, paired.assign(real=(paired["difference_low"] > 0) | (paired["difference_high"] < 0))


def resampled_counts(bench: Bench, bootstrap: Bootstrap, verdict: Verdict, lead_s: float) -> list[Floats]:
    """Correct, false, too late and unwarnable: each for the sample itself, and then for its resamples.

    A resample chooses its own rules, since an unlucky choice moves a score as much as unlucky trips do.
    """
    cells, lead = verdict.findings.cells, bench.grid.leads_s.tolist().index(lead_s)
    cells, retuned = cells[cells["lead_s"] == lead_s], dict[str, Floats]()
    if verdict.tuned_on:
        by_own_rules = counts_by_own_rules(bench.grid, verdict.tuned_on, bench.settings, lead, bootstrap.driver_draws)
        retuned = dict(zip(COUNTED, by_own_rules, strict=True))
    return [
        np.append(
            cells[name].sum(), bootstrap.totals(cells["driver"], cells["jam"], cells[name], retuned.get(name)).clip(0)
        )
        for name in (*COUNTED, "unwarnable")
    ]


def errors_per_jam_met(correct: Floats, false: Floats, too_late: Floats) -> Floats:
    return ratio(false + too_late, correct + too_late)


def _with_interval(name: str, sample_and_resamples: Floats) -> dict[str, float]:
    value, (low, high) = float(sample_and_resamples[0]), interval(sample_and_resamples[1:])
    # The sample's own rules may be unluckier than nearly all resamples'.
    return {name: value, f"{name}_low": min(low, value), f"{name}_high": max(high, value)}


def _score_row(total: pd.Series, counts: Floats, driven_km: float) -> dict[str, float]:
    row = {name: total[name] for name in _COUNTS}
    row |= zip(
        ("errors_per_jam_met", "errors_low", "errors_high"),
        _with_interval("", errors_per_jam_met(*counts)).values(),
        strict=True,
    )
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


def encounter_table(bench: Bench, verdicts: Verdicts) -> pd.DataFrame:
    table = _stacked({name: verdict.findings.encounters for name, verdict in verdicts.items()})
    table["jam"] = np.array(bench.ground.jams.names)[table["jam"]]
    table["outcome"] = np.array(OUTCOMES)[table["outcome"]]
    table["never"] = (table["outcome"] == "too_late") & table["warned_s"].isna()
    first = ["predictor", "driver", "trip", "jam", "outcome", "never", "weight"]
    return table[[*first, "warned_s", "met_s", "ahead_s", "ahead_m", "behind_turn", "divert_by_s"]]


def rule_table(bench: Bench, verdicts: Verdicts) -> pd.DataFrame:
    """The rule that each half was scored with, and the one that both together would choose."""
    rows = [
        {"predictor": name, "lead_s": lead_s, "half": half, **rule._asdict()}
        for name, verdict in verdicts.items()
        for half, rules in zip(("first", "second", "both"), verdict.rules, strict=True)
        for lead_s, rule in zip(bench.grid.leads_s, rules, strict=True)
    ]
    return pd.DataFrame(rows)


def tradeoff_table(bench: Bench, verdicts: Verdicts) -> pd.DataFrame:
    """False and late warnings under every rule that was tried, on all drivers."""
    grid, tables = bench.grid, {}
    for name, verdict in verdicts.items():
        met, correct = verdict.tally.met.sum(axis=0)[:, None, None], verdict.tally.correct.sum(axis=0)
        columns = {
            "lead_s": grid.leads_s[:, None, None],
            "horizon_s": grid.horizons_s[:, :, None],
            "threshold": grid.thresholds,
            "false_per_jam_met": ratio(verdict.tally.false.sum(axis=0), met),
            "too_late_per_jam_met": ratio(met - correct, met),
        }
        tables[name] = pd.DataFrame(
            {key: np.broadcast_to(value, correct.shape).ravel() for key, value in columns.items()}
        )
    return _stacked(tables)


def slice_table(verdicts: Verdicts) -> pd.DataFrame:
    table = _stacked({name: verdict.findings.slices for name, verdict in verdicts.items()})
    return table.assign(errors_per_jam_met=errors_per_jam_met(*table[list(COUNTED)].to_numpy().T))


def forecast_tables(verdicts: Verdicts) -> dict[str, pd.DataFrame]:
    """The tables on those predictors that make forecasts."""
    qualities = {name: quality for name, verdict in verdicts.items() if (quality := verdict.findings.quality)}
    return {
        "quality": _stacked({name: pd.DataFrame([quality.summary()]) for name, quality in qualities.items()}),
        "calibration": _stacked({name: quality.calibration() for name, quality in qualities.items()}),
        "accuracy": _stacked({name: quality.accuracy() for name, quality in qualities.items()}),
        "costs": _stacked({name: _costs(verdicts[name]) for name in qualities}),
    }


def _costs(verdict: Verdict) -> pd.DataFrame:
    spent, update_ms = pd.DataFrame(verdict.findings.costs), pd.Series(1000 * verdict.findings.update_s)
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
