"""The sections that explain the scores: the warning rules, the circumstances, and the forecasts themselves."""

from functools import partial

import pandas as pd

from experiments.output.results import Results
from experiments.report import score_charts as charts
from experiments.report.figures import Chart, looks
from experiments.report.page import MISSING, Section, Table, number
from experiments.report.verdict import at_lead, is_weighted, ranked
from scenarios.roads import RoadClass

_BREAKDOWNS = {"history_days": "Days of history", "road_class": "Class of the jam's road", "route": "Route"}
_MEASURES = ("Mean lead, s", "Mean lead, m", "In time to divert", "False per 100 km")


def warnings_section(results: Results) -> Section:
    scores, series = ranked(results), looks(results.scores["predictor"])
    rules = at_lead(results.rules, results)
    chosen = rules[rules["half"] == "both"].set_index("predictor")
    tried = at_lead(results.tradeoff, results)
    target = tried["predictor"].map(scores.set_index("predictor")["target"])
    at_horizon, at_threshold = (tried[key] == tried["predictor"].map(chosen[key]) for key in ("horizon_s", "threshold"))
    on_curve = at_horizon.mask(target == "upstream", at_threshold) | (target == "radius")
    applied = rules[rules["half"] != "both"].groupby("predictor")

    def both_halves(name: str, column: str) -> str:
        return " / ".join(f"{value:g}" for value in applied.get_group(name)[column].unique())

    rows = [
        [
            row.predictor,
            MISSING if row.target == "radius" else both_halves(row.predictor, "threshold"),
            both_halves(row.predictor, "horizon_s"),
            *(number(value, ",.0f") for value in (row.mean_ahead_s, row.mean_ahead_m)),
            number(row.divert_share, ".0%"),
            number(row.false_per_100km),
        ]
        for row in scores.itertuples()
    ]
    could_divert = scores["could_divert"].iloc[0]
    return Section(
        "Warnings",
        [
            Chart(
                "tradeoff",
                partial(charts.draw_tradeoff, tried[on_curve], scores, series),
                "The trade-off between false and late warnings. Each line varies a predictor's threshold at its chosen "
                "horizon, or for a yardstick that warns by distance, that distance. Both axes are per scored meeting, "
                "so they add up to the errors, and lower left is better. Marks are the scores above. They can lie off "
                "the lines, which use all test trips, since each half of the tests took its rule from the other half.",
                4.2,
            ),
            Table(
                ["Predictor", "Threshold", "Horizon, s", *_MEASURES],
                rows,
                "Each half of the tests is scored with the threshold and horizon that suit the other half, so a cell "
                "may hold two values. The mean lead is how early the correct warnings came. "
                + (
                    f"At {could_divert:,.0f} scored meetings a detour would have cost less than the delay. In time to "
                    "divert is the share of those that were warned before the detour's turn."
                    if could_divert
                    else "No meeting had a known delay that a detour would have beaten."
                ),
            ),
            Chart(
                "breakdown",
                partial(charts.draw_breakdown, _slices(results), _BREAKDOWNS, series),
                "Errors by the length of the history, the class of the jam's road, and known or new route. Brackets "
                f"give the {'weighted ' * is_weighted(results)}number of scored meetings. "
                "A route is known if the driver had driven nine tenths of it before. Lines are 95% "
                "intervals. A group without one is too small for it, and mostly noise.",
                4.0,
            ),
        ],
    )


def forecasts_section(results: Results) -> Section:
    if results.quality.empty:
        return Section("Forecasts and costs", [])
    table = results.quality.merge(results.costs, on="predictor").set_index("predictor")
    series = {name: look for name, look in looks(results.scores["predictor"]).items() if name in table.index}
    table = table.loc[[name for name in ranked(results)["predictor"] if name in table.index]]

    def tabled(columns: dict[str, tuple[str, str]], caption: str) -> Table:
        rows = [[name, *(number(row[key], style) for key, style in columns.values())] for name, row in table.iterrows()]
        return Table(["Predictor", *columns], rows, caption)

    quality = {
        "Calibration error": ("calibration_error", ".3f"),
        "Brier skill": ("brier_skill", ".2f"),
        "Destination flips per trip": ("destination_flips_per_trip", ".2f"),
    }
    costs = {
        "Fleet fit, s": ("fleet_fit_s", ",.2f"),
        "Fit per driver, s": ("fit_s_per_driver", ",.3f"),
        "Learning a trip, ms": ("learn_ms_per_trip", ",.1f"),
        "Model, kB": ("model_kb", ",.0f"),
        "Median update, ms": ("update_ms_median", ",.2f"),
        "99th percentile, ms": ("update_ms_p99", ",.2f"),
    }
    return Section(
        "Forecasts and costs",
        [
            Chart(
                "accuracy",
                partial(charts.draw_accuracy, results.accuracy.query("by == 'share'"), series),
                "Accuracy as the trip goes on. A destination is right within 500 m; a predictor that names none has "
                "no line. Overlap is the length that the likeliest path shares with the rest of the route, over the "
                "length of both together.",
            ),
            Chart(
                "calibration",
                partial(charts.draw_calibration, results.calibration, series),
                "Calibration on edges 30 to 120 s ahead that were given 10% or more, in ten bins of equal count. "
                "Below the diagonal, a predictor is too sure.",
                4.0,
            ),
            tabled(
                quality,
                "Calibration error is the bins' mean distance from the diagonal. Brier skill is 1 for perfect "
                "forecasts and 0 for making none.",
            ),
            tabled(costs, "Times are those of the machine that made the forecasts. Model sizes are medians."),
        ],
    )


def _slices(results: Results) -> pd.DataFrame:
    slices = at_lead(results.breakdown, results)
    words = ["known", "new", *(road_class.name.lower() for road_class in RoadClass)]
    slices = slices.sort_values(
        "value", key=lambda values: values.map(lambda v: int(v) if v.isdigit() else words.index(v)), kind="stable"
    )
    return slices.assign(value=slices["value"].mask(slices["by"] == "history_days", "from " + slices["value"]))
