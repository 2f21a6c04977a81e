"""The city with its jams: a map, a table, and the queues' diagrams."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from experiments.output.results import Results
from experiments.pipeline.evaluation import Evaluation
from experiments.report.city_figure import driven_figure, jams_figure
from experiments.report.jam_map import address, clock, jam_map
from experiments.report.jam_outcomes import outcomes_by_jam
from experiments.report.page import Block, Cell, Fold, Section, Table, number
from experiments.report.queue_diagrams import MOST_DIAGRAMS, cached_diagrams, sheets
from experiments.report.verdict import is_weighted, ranked
from experiments.scoring.jams import StandingJams

_MOST_JAM_ROWS = 2000
_MOST_EDGE_ROWS = 200


def jam_section(results: Results, evaluation: Evaluation, credit: str, zone: str) -> Section:
    context = evaluation.context
    city, are_edges = context.study.city, isinstance(context.conditions.jams, StandingJams)
    outcomes = {name: outcomes_by_jam(evaluation, name) for name in ranked(results)["predictor"]}
    jams = _most_met_first(results, evaluation, outcomes)
    if are_edges:
        is_scored = pd.concat(outcomes, axis=1).any(axis=1)
        shown = jams[is_scored[jams.index]]
        rows, noun = shown.head(_MOST_EDGE_ROWS), "edges"
        figure = driven_figure(city, context.conditions.jams.edge, credit)
    else:
        shown, rows, noun = jams, jams.head(_MOST_JAM_ROWS), "jams"
        figure = jams_figure(city, jams, credit)
    diagrams = {} if results.jams.empty else cached_diagrams(city, context.conditions_folder, jams.head(MOST_DIAGRAMS))

    def of_all(count: int) -> str:
        some = f"the {count:,} of {len(jams):,} {noun} with the most meetings"
        return f"all {count:,} {noun}" if count == len(jams) else some

    weighted = is_weighted(results)
    blocks: list[Block] = [
        jam_map(
            city.roads, shown, outcomes, diagrams, credit=credit, zone=zone, are_edges=are_edges, is_weighted=weighted
        ),
        Fold(f"Table of {of_all(len(rows))}", [_table(rows, results, outcomes, zone, are_edges=are_edges)]),
        Fold("The map as a figure", [figure]),
    ]
    if diagrams:
        blocks.append(Fold(f"Diagrams of {of_all(len(diagrams))}", sheets(list(diagrams.values()))))
    return Section("City and jams", blocks)


def _most_met_first(results: Results, evaluation: Evaluation, outcomes: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By jam's number. A simulated jam has its row of jams.csv."""
    roads, jams = evaluation.context.study.city.roads, evaluation.context.conditions.jams
    if results.jams.empty:
        table = pd.DataFrame({"jam": jams.names, "street": roads.street[jams.edge], "kind": "listed"})
        table["meetings"] = next(iter(outcomes.values()))["meetings"]
        xy_m = roads.position(jams.edge, roads.length_m[jams.edge] / 2)
    else:
        table = results.jams.set_index("jam").loc[jams.names].reset_index()
        xy_m = roads.projection.to_xy(table["lon"], table["lat"])
    table = table.assign(x_m=xy_m[:, 0], y_m=xy_m[:, 1])
    return table.sort_values("meetings", ascending=False, kind="stable")


def _table(
    jams: pd.DataFrame, results: Results, outcomes: Mapping[str, pd.DataFrame], zone: str, *, are_edges: bool
) -> Table:
    (name, own), *_ = outcomes.items()
    own, weighted = own.loc[jams.index], is_weighted(results)
    columns: dict[str | Cell, Any] = {
        "Edge" if are_edges else "Jam": [Cell(jam, link=address("map", jam=jam)) for jam in jams["jam"]],
        "Street": jams["street"],
        Cell("Meetings", "scored"): jams["meetings"].map("{:,}".format),
    }
    caption = ["Click a heading to sort, or a name for the map.", f"False and too late are those of {name}."]
    sums = {"Meetings": own["correct"] + own["too_late"]} if weighted else {}
    for heading, values in (sums | {"False": own["false"], "Too late": own["too_late"]}).items():
        columns[Cell(heading, "weighted" * weighted)] = [number(value, f",.{int(weighted)}f") for value in values]
    if weighted:
        caption.append("Scored meetings are counted one by one. The weighted columns are what each adds to the scores.")
    if not results.jams.empty:
        columns |= {
            "Kind": jams["kind"].str.replace("_", " "),
            "Starts": jams["start_s"].map(clock),
            "Lasts, min": ((jams["end_s"] - jams["start_s"]) / 60).map("{:,.0f}".format),
            "Longest queue, m": jams["longest_queue_m"].map("{:,.0f}".format),
        }
        caption.append(f"Clock times are those of {zone}.")
    return Table(list(columns), list(zip(*columns.values(), strict=True)), " ".join(caption), sortable=True)
