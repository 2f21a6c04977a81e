"""The effects as people read them: a section of the report, and a table for the terminal."""

from collections.abc import Mapping
from functools import partial
from itertools import repeat
from textwrap import fill

import pandas as pd
lazy from matplotlib.figure import Figure

from experiments.output.results import Results
from experiments.report.figures import GREY, INK, Chart, draw_intervals, label_rows
from experiments.report.page import MISSING, Block, Cell, Fold, Note, Section, Table, number, with_interval
from experiments.report.terminal import print_table
from experiments.report.verdict import listed
from experiments.scoring.intervals import LEAST_CLUSTERS

Headings = Mapping[str, tuple[str, str]]
"""The heading and number format of each effect."""

# A sweep's page takes these three too: it draws HEADLINES, lists WORTH, and explains both with UNITS.
UNITS = (
    "Each effect is a mean for one incident, against the same cars with no warnings, unless its heading says per car."
)
HEADLINES = {
    "vehicle_hours_saved": ("Delay saved, vehicle-hours per incident", ",.1f"),
    "minutes_saved_per_equipped_meeting": ("Minutes saved per equipped car bound for the queue", ".2f"),
    "minutes_lost_to_false_warnings": ("Lost to false warnings, minutes per incident", ",.0f"),
}
WORTH = HEADLINES | {
    "vehicle_hours_of_delay_unwarned": ("Delay unwarned, vehicle-hours per incident", ",.1f"),
    "share_of_delay_saved": ("Share of that delay saved", ".1%"),
    "minutes_saved_per_unequipped_meeting": ("Minutes saved per other car bound for the queue", ".2f"),
    "equipped_share_near_jams": ("Equipped, of the cars due at the jam or in its queue", ".0%"),
    "warnings": ("Warnings per incident", ",.0f"),
    "false_warnings": ("False warnings per incident", ",.0f"),
    "detours": ("Detours per incident", ",.0f"),
    "km_added": ("Distance added, km per incident", "+,.0f"),
    "queue_m_unwarned": ("Queue at its longest, unwarned, m", ",.0f"),
    "queue_m_change": ("Change in the queue, m", "+,.0f"),
    "hard_brakings_unwarned": ("Cars braking hard at the tail, unwarned, per incident", ",.0f"),
    "hard_brakings_change": ("Change in cars braking hard", "+,.0f"),
    "time_to_collision_s_unwarned": ("Least time to collision at the tail, unwarned, s", ".2f"),
    "time_to_collision_s_change": ("Change in that time, s", "+.2f"),
}
_CONGESTION = {
    "congestion_error": ("Error of the congestion estimate", ".2f"),
    "congestion_error_of_last_window": ("Error of repeating the last count", ".2f"),
    "congestion_error_of_usual": ("Error of the hour's usual count", ".2f"),
    "congestion_estimated_per_counted": ("Cars estimated per car counted", ".2f"),
}
_RECOMMENDING = {
    "recommending_vehicle_hours_saved": ("Further delay saved by recommending, vehicle-hours per incident", "+,.1f"),
    "recommending_same_street_share_change": ("Change in the share of detours on one street", "+.0%"),
}
_TITLE = "What a warning is worth"


def effects_section(results: Results) -> Section:
    effects = results.effects
    if effects.empty:
        return Section(_TITLE, [])
    settings, names = results.run["settings"]["closed_loop"], effects["predictor"].unique()
    spelt_out = {name: (f"{name} ({unit})", ",.5g") for name, unit in zip(effects.effect, effects.unit, strict=True)}
    blocks: list[Block] = [
        f"{_setting(results)} Warned drivers heed {settings['compliance']:.0%} of the warnings, after "
        f"{settings['reaction_s']} s.",
        *map(Note, _missing_intervals(effects)),
        *_table(effects, WORTH, f"With 95% intervals. {UNITS} A car is bound for the queue if it meets it unwarned."),
        Chart(
            "effects",
            partial(draw_effects, effects[effects["effect"].isin(list(HEADLINES))]),
            "Time saved and lost, with 95% intervals.",
            1.3 + 0.3 * len(names),
        ),
        *_table(
            effects,
            _CONGESTION,
            f"The congestion estimate: how many cars enter each road near the jam in the next "
            f"{settings['window_s']} s. An error of 0 is perfect, and expecting no cars scores 1.",
        ),
        *_table(effects, _RECOMMENDING, "Detours recommended from that estimate, against each driver's own choice."),
        Fold("All effects", _table(effects, spelt_out, "effects_by_jam.csv has them for each incident.")),
    ]
    return Section(_TITLE, blocks, headline(results))


def headline(results: Results) -> str:
    """What each predictor's warnings saved, in a sentence."""
    effects, share = results.effects, results.run["settings"]["closed_loop"]["equipped_share"]
    delay = effects.loc[effects["effect"] == "vehicle_hours_of_delay_unwarned", "value"].iloc[0]

    def told(predictor: str, value: float, low: float, high: float) -> str:
        sign, verb = (1, "saved") if value >= 0 else (-1, "added")
        ends = " to ".join(number(end, ",.1f") for end in sorted((sign * low, sign * high)))
        return f"{predictor} {verb} {abs(value):,.1f}" + f" (95% interval {ends})" * (MISSING not in ends)

    saved = effects.loc[effects["effect"] == "vehicle_hours_saved", ["predictor", "value", "low", "high"]]
    return (
        f"An incident caused {number(delay, ',.1f')} vehicle-hours of delay. With {100 * share:g}% of cars equipped, "
        f"{listed([told(*row) for row in saved.itertuples(index=False)])}."
    )


def print_effects(results: Results) -> None:
    if not results.effects.empty:
        names, rows = _cells(results.effects, WORTH | _CONGESTION | _RECOMMENDING)
        spelt = [
            [heading, *(cell.text + f" ({cell.aside})" * bool(cell.aside) for cell in cells)]
            for heading, cells in rows.items()
        ]
        table = pd.DataFrame(spelt, columns=["", *names]).replace({"\N{MINUS SIGN}": "-", MISSING: "-"}, regex=True)
        notes = (
            _setting(results),
            *_missing_intervals(results.effects),
            headline(results).replace("\N{MINUS SIGN}", "-"),
        )
        print_table("Closed loop, against the same cars unwarned, with 95% intervals", table, *notes)


def _setting(results: Results) -> str:
    settings = results.run["settings"]["closed_loop"]
    return (
        f"Incidents driven: {_incidents(results.effects):,}. With and without warnings, "
        f"{settings['navigation_share']:.0%} of cars follow a navigation app round the queue, and "
        f"{settings['turn_away_share']:.0%} of the others look for another way when they see it."
    )


def _incidents(effects: pd.DataFrame) -> int:
    return int(effects.loc[effects["effect"] == "incidents", "value"].max())


def _missing_intervals(effects: pd.DataFrame) -> list[str]:
    if _incidents(effects) >= LEAST_CLUSTERS:
        return []
    return [f"Intervals take {LEAST_CLUSTERS} incidents. Raise closed_loop.incidents, jams.per_day or days.test."]


def draw_effects(effects: pd.DataFrame, figure: Figure) -> None:
    for axes, (effect, (title, _)) in zip(figure.subplots(1, 3, sharey=True), HEADLINES.items(), strict=True):
        rows = effects[effects["effect"] == effect]
        axes.axvline(0, color=GREY, linewidth=1)
        draw_intervals(axes, rows[["value", "low", "high"]].to_numpy(), repeat(INK))
        label_rows(axes, rows["predictor"])
        axes.set_title(fill(title, 28, break_on_hyphens=False))


def _cells(effects: pd.DataFrame, headings: Headings) -> tuple[list[str], dict[str, list[Cell]]]:
    """The predictors, and a row for each of the effects that any of them has."""
    names, rows = list(effects["predictor"].unique()), {}
    for effect, (heading, style) in headings.items():
        if len(own := effects[effects["effect"] == effect].set_index("predictor")):
            figures = own.reindex(names)[["value", "low", "high"]].to_numpy()
            rows[heading] = [with_interval(value, low, high, style=style) for value, low, high in figures]
    return names, rows


def _table(effects: pd.DataFrame, headings: Headings, caption: str) -> list[Block]:
    names, rows = _cells(effects, headings)
    return [Table(["", *names], [[heading, *cells] for heading, cells in rows.items()], caption)] if rows else []
