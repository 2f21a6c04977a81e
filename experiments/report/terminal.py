"""The table that a command prints."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from experiments.output.results import Results
from experiments.report.trace_account import match_cautions, scored_words
from experiments.report.verdict import against_silence, best_of, cautions, is_weighted, listed, ranked, verdict


def print_table(title: str, rows: pd.DataFrame, *notes: str) -> None:
    """Print cells as they are: no name is taken for markup, and no figure is cut to fit."""
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, column in enumerate(rows.columns):
        table.add_column(Text(str(column)), justify="right" if number else "left", no_wrap=True)
    for row in rows.itertuples(index=False):
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=400, highlight=False)
    console.print(table)
    for note in notes:
        console.print(Text(note), soft_wrap=True)


def print_scores(results: Results) -> None:
    """The scores, what they leave out, and last the verdict."""
    scores, run = ranked(results), results.run

    def with_interval(value: str, stem: str, style: str) -> list[str]:
        rows = scores[[value, f"{stem}_low", f"{stem}_high"]].itertuples(index=False)
        return [
            f"{middle:{style}}" * pd.notna(middle)
            + f" ({low:{style}}-{high:{style}})".replace("%-", "-") * (low < high)
            for middle, low, high in rows
        ]

    shares = {name.replace("_", " "): f"{name}_share" for name in ("correct", "false", "too_late", "in_time")}
    columns = {heading: with_interval(column, column, ".0%") for heading, column in shares.items()}
    columns["errors per jam met"] = with_interval("errors_per_jam_met", "errors", ".2f")
    if len(scores) > 1 and best_of(scores):
        columns["ratio to the best"] = ["best", *with_interval("ratio", "ratio", ".2f")[1:]]
    first, settings, yardsticks = scores.iloc[0], run["settings"], list(scores.query("is_yardstick")["predictor"])
    notes = [
        f"Scored meetings of a car with a queue{', weighted' * is_weighted(results)}: "
        f"{first['correct'] + first['too_late']:,.0f}; drivers tested: {run['drivers']['tested']:,}.",
        f"Not scored: {first['unwarnable']:,.0f} meetings came too suddenly for any predictor to warn in time.",
        f"Not scored: {first['cleared']:,.0f} times, a car headed for a queue but it cleared or the trip ended first.",
        "Errors per jam met is false and late warnings per scored meeting: 0 is perfect, and never warning scores 1.",
        "Correct, false and too late add up to 100%. In time is correct warnings over all meetings, scored or not.",
        *([f"Yardsticks, shown for scale and never called the best: {listed(yardsticks)}."] if yardsticks else []),
    ]
    if traces := run.get("traces"):
        dropped = [f"Dropped: {count:,} {what}" for what, count in traces["dropped"].items()]
        notes += [scored_words(run), *dropped, *traces["notes"], *match_cautions(run)]
    print_table(
        f"{settings['description'] or settings['name']}. Lead {settings['warning']['lead_s']:g} s, 95% intervals.",
        pd.DataFrame({"predictor": scores["predictor"]} | columns),
        *notes,
        *cautions(results),
        *against_silence(results),
        "",
        verdict(results),
    )
