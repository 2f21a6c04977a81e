"""The sentences that say who did best, and how far the run can be trusted on that."""

from collections.abc import Sequence

import pandas as pd

from experiments.output.results import Results
from experiments.report.page import number
from experiments.scoring.intervals import LEAST_CLUSTERS, LEAST_MEETINGS
from predictors.harness.registry import SEE_THE_TRUTH, YARDSTICKS

_FEW_MEETINGS = 100


def ranked(results: Results, lead_s: float | None = None) -> pd.DataFrame:
    """The scores, each with its paired comparison against the best, at the scenario's lead or another.

    The predictors come first, from fewest errors to most. Yardsticks follow, since they do not compete.
    """
    scores = results.scores if lead_s is None else at_lead(results.scores_by_lead, results, lead_s)
    target = scores["predictor"].map(lambda name: results.run["predictors"][name]["target"])
    scores = scores.assign(target=target, is_yardstick=target.isin(YARDSTICKS), sees_truth=target.isin(SEE_THE_TRUTH))
    scores = scores.sort_values(["is_yardstick", "sees_truth", "errors_per_jam_met"], kind="stable")
    pairs = at_lead(results.comparisons, results, lead_s).drop(columns="lead_s")
    scores = scores.merge(pairs[pairs["against"].isin(_rivals(scores)[:1])], "left", "predictor")
    return scores.assign(real=scores["real"].eq(True))


def rivals(results: Results) -> list[str]:
    """The predictors that compete, best first."""
    return _rivals(ranked(results))


def _rivals(scores: pd.DataFrame) -> list[str]:
    return list(scores.loc[~scores["is_yardstick"], "predictor"])


def best_of(scores: pd.DataFrame) -> str | None:
    """Of ranked scores. There is none among yardsticks alone, or without intervals."""
    return None if is_too_small(scores) else next(iter(_rivals(scores)), None)


def at_lead(table: pd.DataFrame, results: Results, lead_s: float | None = None) -> pd.DataFrame:
    return table[table["lead_s"] == (lead_s or results.run["settings"]["warning"]["lead_s"])]


def is_too_small(scores: pd.DataFrame) -> bool:
    return bool(scores["errors_low"].isna().all())


def standings(scores: pd.DataFrame) -> list[str]:
    """For each of the ranked scores, a word or two on how it compares with the best."""
    best = best_of(scores)

    def standing(row: pd.Series) -> str:
        if row["sees_truth"]:
            return "sees the truth"
        if best is None:
            return "no verdict"
        if row["predictor"] == best or (row["difference"] == 0 and not row["is_yardstick"]):
            return "best"
        if row["difference"] < 0:
            return "better" if row["real"] else "may be better"
        return "worse" if row["real"] else "may be as good"

    return [standing(row) for _, row in scores.iterrows()]


def verdict(results: Results, lead_s: float | None = None) -> str:
    """The finding, in one sentence."""
    scores = ranked(results, lead_s)
    fair = scores[~scores["sees_truth"]]
    if fair.empty:
        return "Only yardsticks that see the truth were scored, so there is no verdict."
    if is_too_small(scores):
        return "This run is too small to say which predictor is better."
    if (name := best_of(scores)) is None:
        made = [f"{row.predictor} made {number(row.errors_per_jam_met)}" for row in fair.itertuples()]
        return f"Only yardsticks were scored: {listed(made)} errors per jam met."

    best, others = fair.iloc[0], fair.iloc[1:]
    errors = number(best["errors_per_jam_met"])
    interval = f"95% interval {number(best['errors_low'])} to {number(best['errors_high'])}"
    tied = list(others.query("difference == 0 and not is_yardstick")["predictor"])
    if len(_rivals(scores)) == 1:
        clauses = [f"{name} made {errors} errors per jam met ({interval})"]
    else:
        among, whose = "Of the predictors, " * bool(scores["is_yardstick"].any()), f" for {name}" * bool(tied)
        clauses = [f"{among}{listed([name, *tied])} made the fewest errors, {errors} per jam met ({interval}{whose})"]
    if behind := [f"over {names} {words}" for names, words in _by_certainty(others.query("difference > 0"))]:
        clauses.append(f"{f'the advantage of {name}' if tied else 'its advantage'} {', and that '.join(behind)}")
    clauses += [
        f"the yardstick {names} made fewer errors, by a difference that {words}"
        for names, words in _by_certainty(others.query("difference < 0"))
    ]
    if level := list(others.query("difference == 0 and is_yardstick")["predictor"]):
        clauses.append(f"the yardstick {listed(level)} made as few")
    return f"{'; '.join(clauses)}."


def _by_certainty(scores: pd.DataFrame) -> list[tuple[str, str]]:
    groups = {"is real": scores[scores["real"]], "may be noise": scores[~scores["real"]]}
    return [(listed(list(rows["predictor"])), words) for words, rows in groups.items() if len(rows)]


def against_silence(results: Results, lead_s: float | None = None) -> list[str]:
    """A sentence if the best is not shown to beat never warning."""
    scores = ranked(results, lead_s)
    if (name := best_of(scores)) is None or scores["errors_high"].iloc[0] < 1:
        return []
    if scores["errors_per_jam_met"].iloc[0] >= 1:
        return [f"{name} is no better than never warning, which scores 1."]
    return [f"The run does not show that {name} beats never warning, which scores 1."]


def cautions(results: Results) -> list[str]:
    first = results.scores.iloc[0]
    if is_too_small(results.scores):
        more = "Give more traces or replay.jams" if "traces" in results.run else "Raise drivers.count or days.test"
        return [
            f"There are no intervals and no verdict: they need at least {LEAST_MEETINGS} scored meetings, involving "
            f"{LEAST_CLUSTERS} drivers and {LEAST_CLUSTERS} jams. {more}."
        ]
    if (met := first["correct"] + first["too_late"]) < _FEW_MEETINGS:
        return [f"This is a small run (meetings scored: {met:,.0f}), so only large differences can show as real."]
    return []


def is_weighted(results: Results) -> bool:
    """Whether the counts of the scores are sums of weights."""
    return bool(results.run.get("encounters_are_a_sample")) or results.run.get("scoring") == "every_trip"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
