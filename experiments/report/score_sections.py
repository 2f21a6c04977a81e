"""The sections that give the scores, and say which differences are real."""

from functools import partial
from itertools import combinations

import pandas as pd

from experiments.output.results import Results
from experiments.pipeline.evaluation import FAILED_IN_CLOSED_LOOP
from experiments.report import score_charts as charts
from experiments.report.figures import Chart, rows_high_in
from experiments.report.page import Block, Cell, Code, Fold, Items, Note, Section, Table, number, with_interval
from experiments.report.verdict import (
    against_silence,
    at_lead,
    best_of,
    cautions,
    is_too_small,
    is_weighted,
    listed,
    ranked,
    standings,
    verdict,
)
from experiments.report.yardsticks import EXPLANATIONS

_ERRORS = ["errors_per_jam_met", "errors_low", "errors_high"]
_SHARES = {
    "correct_share": Cell("Correct", "of all three"),
    "false_share": Cell("False", "of all three"),
    "too_late_share": Cell("Too late", "of all three"),
    "in_time_share": Cell("In time", "of all meetings"),
}


def scores_section(results: Results) -> Section:
    scores, lead_s = ranked(results), results.run["settings"]["warning"]["lead_s"]
    blocks: list[Block] = [Note(text) for text in cautions(results)]
    for name, failure in results.run["failed_predictors"].items():
        lost = "that section alone" if name.endswith(FAILED_IN_CLOSED_LOOP) else "all results"
        blocks += [Note(f"{name} failed, and is left out of {lost}."), Fold(f"How {name} failed", [Code(failure)])]
    blocks += [
        _score_table(scores),
        f"A warning is correct if it comes at least {lead_s:g} s before the car meets the queue, too late if it comes "
        "after that deadline or never, and false if the car does not meet the queue. Errors per jam met is "
        "(false + too late) / (correct + too late): 0 is perfect, and never warning scores 1.",
    ]
    named = scores.query("is_yardstick").groupby("target", sort=False)["predictor"]
    if explained := [f"{listed(list(names))}: {EXPLANATIONS[target]}" for target, names in named]:
        blocks += [
            "Yardsticks give the scores a scale. They do not compete, so none is called the best.",
            Items(explained),
        ]
    caption = "Errors per jam met, and the shares of the three outcomes, with 95% intervals."
    chart = Chart("scores", partial(charts.draw_scores, scores), caption, rows_high_in(len(scores)))
    return Section("Scores", [*blocks, chart, *_counts(results, scores)])


def _score_table(scores: pd.DataFrame) -> Table:
    best = best_of(scores) if len(scores) > 1 else None
    rows: list[list[str | Cell]] = [
        [
            _name(row),
            with_interval(*row[_ERRORS], strong=True),
            *((_against("ratio", row), standing) if best else ()),
            *(with_interval(*row[[share, f"{share}_low", f"{share}_high"]], style=".0%") for share in _SHARES),
        ]
        for (_, row), standing in zip(scores.iterrows(), standings(scores), strict=True)
    ]
    compared: list[str | Cell] = [Cell("Ratio", "to the best"), "Verdict"] if best else []
    caption = [
        "With 95% intervals." * (not is_too_small(scores)),
        f"The ratio is paired, so it can show a real difference from {best} where two scores' intervals overlap."
        * bool(best),
        "Correct, false and too late add up to 100%, so many false warnings make the share too late look small.",
        "In time is the share of all meetings, unwarnable ones too, that had a correct warning.",
    ]
    return Table(["Predictor", "Errors per jam met", *compared, *_SHARES.values()], rows, " ".join(caption))


def _counts(results: Results, scores: pd.DataFrame) -> list[Block]:
    first = scores.iloc[0]
    met = first["correct"] + first["too_late"]
    rows: list[list[str | Cell]] = [
        [
            _name(row),
            *(number(row[outcome], ",.0f") for outcome in ("correct", "false", "too_late")),
            number(row["too_late"] / met, ".0%"),
        ]
        for _, row in scores.iterrows()
    ]
    caption = (
        f"Each predictor had the same {met:,.0f} scored meetings, which are its correct and too late ones. Not scored "
        f"are {first['unwarnable']:,.0f} unwarnable meetings, for which not even the true route gives a warning in "
        f"time, and {first['cleared']:,.0f} cleared encounters: the true route led to a reported queue, but the queue "
        "had gone when the car came, or the trip ended first."
    )
    unit = "weighted count" if is_weighted(results) else "count"
    headings = [Cell(outcome, unit) for outcome in ("Correct", "False", "Too late")]
    blocks: list[Block] = [Table(["Predictor", *headings, Cell("Too late", "of scored meetings")], rows, caption)]
    if results.run.get("encounters_are_a_sample"):
        blocks.append(
            "Real traces hold no queues, so every edge in turn stands for a jam that is already reported. It is "
            "weighted by its length and its traffic. A weighted count is a sum of those weights, rounded."
        )
    elif is_weighted(results):
        plain = results.encounters.loc[results.encounters["predictor"] == first["predictor"], "outcome"]
        blocks.append(
            "Every test trip was scored against every recorded queue, with the queue's clock shifted to the trip's. "
            "Each pair is weighted by how likely its jam is at that hour, and the mean meeting weighs 1. A weighted "
            f"count is a sum of those weights, rounded. Counted one by one, as in encounters.csv and jams.csv, there "
            f"are {plain.isin(['correct', 'too_late']).sum():,} scored meetings and {plain.eq('unwarnable').sum():,} "
            "unwarnable ones."
        )
    return blocks


def differences_section(results: Results) -> Section:
    scores = ranked(results).query("not sees_truth")
    if len(scores) < 2 or is_too_small(scores):
        return Section("Differences", [])
    blocks: list[Block] = [
        "All predictors met the same trips and jams, so they are compared in pairs: two intervals above can overlap "
        "though the difference is real. Here real means that the 95% interval of the difference, from resampling both "
        "drivers and jams, leaves out zero. Where it does not, the two may still differ by as much as the interval "
        "allows. The intervals are not widened for the number of pairs, so by chance alone about one in twenty pairs "
        "of equally good predictors may be marked as real."
    ]
    if best := best_of(scores):
        draw = partial(charts.draw_differences, scores[1:])
        caption = f"Paired differences from {best}, with 95% intervals."
        blocks.append(Chart("differences", draw, caption, rows_high_in(len(scores) - 1)))
    pairs = at_lead(results.comparisons, results).set_index(["against", "predictor"])
    rows = [
        [
            one,
            against,
            _against("difference", row, "+.2f"),
            _against("ratio", row),
            "real" if row["real"] else "may be noise",
        ]
        for against, one in combinations(scores["predictor"], 2)
        for row in [pairs.loc[against, one]]
    ]
    caption = "The first predictor's errors per jam met minus the second's, and divided by them, with 95% intervals."
    table = Table(["Predictor", "Against", "Difference", "Ratio", "Verdict"], rows, caption, sortable=True)
    return Section("Differences", [*blocks, Fold("All pairs", [table])])


def leads_section(results: Results) -> Section:
    names = list(ranked(results)["predictor"])
    headings: list[str | Cell] = ["Predictor"]
    columns, by_lead, predictor_scores = list[list[str | Cell]](), dict[float, pd.DataFrame](), list[str]()
    for lead_s in sorted(results.scores_by_lead["lead_s"].unique().tolist()):
        scores = ranked(results, lead_s)
        scores = scores.assign(standing=standings(scores)).set_index("predictor", drop=False).loc[names]
        met = (scores["correct"] + scores["too_late"]).iloc[0]
        headings.append(Cell(f"Errors at {lead_s:g} s", f"{met:,.0f} scored meetings"))
        columns.append([with_interval(*row, strong=True) for row in scores[_ERRORS].to_numpy()])
        if len(names) > 1:
            headings.append(f"Verdict at {lead_s:g} s")
            columns.append(list(scores["standing"]))
        by_lead[lead_s] = scores
        predictor_scores.append(
            " ".join([f"At {lead_s:g} s:", verdict(results, lead_s), *against_silence(results, lead_s)])
        )
    rows = [[_name(row), *cells] for (_, row), *cells in zip(scores.iterrows(), *columns, strict=True)]
    caption = [
        "Errors per jam met by how early a warning must come, with 95% intervals.",
        "Verdicts are paired, against the best at that lead." * (len(names) > 1),
        "A longer lead leaves more meetings unwarnable, so each lead scores a different set of them.",
        "The numbers of meetings are weighted." * is_weighted(results),
    ]
    high_in = rows_high_in(len(names))
    return Section(
        "Scores at each lead",
        [
            Table(headings, rows, " ".join(caption)),
            Items(predictor_scores),
            Chart(
                "leads",
                partial(charts.draw_leads, by_lead),
                "The same scores. The dashed line is never warning.",
                high_in,
            ),
            Chart(
                "turns",
                partial(charts.draw_turns, by_lead),
                "The share of scored meetings that were warned too late, by whether the car left its road between the "
                "deadline and the queue. False warnings play no part here.",
                high_in,
            ),
        ],
    )


def _name(row: pd.Series) -> Cell:
    return Cell(row["predictor"], "yardstick" * row["is_yardstick"])


def _against(measure: str, row: pd.Series, style: str = ".2f") -> Cell:
    return with_interval(*row[[measure, f"{measure}_low", f"{measure}_high"]], style=style)
