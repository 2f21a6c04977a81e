"""The sentences that say who did best, and how far the run can be trusted on that."""

from collections.abc import Sequence

import pandas as pd

from experiments.output.results import Results
from experiments.report.page import number
from experiments.scoring.intervals import LEAST_CLUSTERS, LEAST_MEETINGS

_FEW_MEETINGS = 100


def ranked(results: Results) -> pd.DataFrame:
    """The scores from fewest errors to most. Oracles come last, since they do not compete."""
    scores = results.scores
    is_oracle = scores["predictor"].map(lambda name: results.run["predictors"][name]["target"] == "oracle")
    return scores.assign(is_oracle=is_oracle).sort_values(["is_oracle", "errors_per_jam_met"], kind="stable")


def rivals(results: Results) -> list[str]:
    """The predictors that compete, best first."""
    return list(ranked(results).query("not is_oracle")["predictor"])


def at_lead(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    return table[table["lead_s"] == results.run["settings"]["warning"]["lead_s"]]


def against_best(results: Results) -> pd.DataFrame:
    """The paired differences of the other rivals from the best, in their order."""
    best, *others = rivals(results)
    pairs = at_lead(results.comparisons, results)
    return pairs[pairs["against"] == best].set_index("predictor").loc[others].reset_index()


def verdict(results: Results) -> str:
    if not rivals(results):
        return "Only the oracle was scored. It knows each true route, so it makes no errors."
    if is_too_small(results):
        return "This run is too small to say which predictor is better."
    best, others = ranked(results).iloc[0], against_best(results)
    name, errors = best["predictor"], number(best["errors_per_jam_met"])
    interval = f"95% interval {number(best['errors_low'])} to {number(best['errors_high'])}"
    tied = others["difference"] == 0
    if others.empty:
        sentences = [f"{name} made {errors} errors per jam met ({interval})."]
    else:
        leaders = listed([name, *others.loc[tied, "predictor"]])
        whose = f" for {name}" if tied.any() else ""
        sentences = [f"{leaders} made the fewest errors, {errors} per jam met ({interval}{whose})."]
    beaten, close = (list(others.loc[rows & ~tied, "predictor"]) for rows in (others["real"], ~others["real"]))
    claims = [
        f"over {listed(names)} {words}" for names, words in ((beaten, "is real"), (close, "may be noise")) if names
    ]
    if claims:
        sentences.append(f"{f'The advantage of {name}' if tied.any() else 'Its advantage'} {'; that '.join(claims)}.")
    if best["errors_per_jam_met"] >= 1:
        sentences.append("That is no better than never warning, which scores 1.")
    elif best["errors_high"] >= 1:
        sentences.append("The run does not show that this beats never warning, which scores 1.")
    return " ".join(sentences)


def is_too_small(results: Results) -> bool:
    return bool(results.scores["errors_low"].isna().all())


def cautions(results: Results) -> list[str]:
    first = results.scores.iloc[0]
    if is_too_small(results):
        more = "Give more traces or replay.jams" if "traces" in results.run else "Raise drivers.count or days.test"
        return [
            f"There are no intervals and no verdict: they take {LEAST_MEETINGS} scored meetings, of {LEAST_CLUSTERS} "
            f"drivers and with {LEAST_CLUSTERS} jams. {more}."
        ]
    if (met := first["correct"] + first["too_late"]) < _FEW_MEETINGS:
        return [f"This is a small run (meetings scored: {met:,.0f}), so only large differences can show as real."]
    return []


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
