"""The table that a command prints."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from experiments.output.results import Results
from experiments.report.verdict import cautions


def print_table(title: str, rows: pd.DataFrame, *notes: str) -> None:
    """Print cells as they are: no name is taken for markup, and no figure is cut to fit."""
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for number, column in enumerate(rows.columns):
        table.add_column(Text(str(column)), justify="right" if number else "left", no_wrap=True)
    for row in rows.itertuples(index=False):
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=400, highlight=False)
    console.print(table)
    for note in notes:
        console.print(Text(note))


def print_scores(results: Results) -> None:
    scores, settings = results.scores, results.run["settings"]

    def with_interval(value: str, stem: str, style: str) -> list[str]:
        rows = scores[[value, f"{stem}_low", f"{stem}_high"]].itertuples(index=False)
        return [
            f"{middle:{style}}" + f" ({low:{style}}-{high:{style}})".replace("%-", "-") * pd.notna(low)
            for middle, low, high in rows
        ]

    shares = {name.replace("_", " "): f"{name}_share" for name in ("correct", "false", "too_late")}
    rows = pd.DataFrame(
        {"predictor": scores["predictor"]}
        | {heading: with_interval(column, column, ".0%") for heading, column in shares.items()}
        | {"in time": with_interval("in_time_share", "in_time_share", ".0%")}
        | {"errors per jam met": with_interval("errors_per_jam_met", "errors", ".2f")}
    )
    first, notes = scores.iloc[0], []
    if traces := results.run.get("traces"):
        notes = [
            f"{traces['connected_share']:.1%} of the {traces['driven_km']:,.0f} km driven has a connected match; "
            "the rest is left out.",
            *(f"Dropped: {count:,} {what}" for what, count in traces["dropped"].items()),
            *traces["notes"],
        ]
    print_table(
        f"{settings['description'] or settings['name']}. Lead {settings['warning']['lead_s']:g} s, 95% intervals.",
        rows,
        f"Meetings: {first['correct'] + first['too_late']:,.0f}; drivers tested: {results.run['drivers']['tested']:,}. "
        "Never warning scores 1.",
        f"Set apart: {first['unwarnable']:,.0f} unwarnable (too sudden even for the true route), "
        f"{first['cleared']:,.0f} cleared (gone when the car came). In time is the share of all meetings, "
        "unwarnable ones too, that had a correct warning.",
        *cautions(results),
        *notes,
    )
