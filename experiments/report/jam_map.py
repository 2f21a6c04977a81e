"""The map on which a reader sees where warnings failed, and picks a jam."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from markupsafe import Markup

from experiments.report.packing import backdrop, pack, pack_roads, whole
from experiments.report.page import render
from experiments.report.queue_diagrams import KEY, Diagram
from experiments.scoring.outcomes import COUNTED
from scenarios.records import Floats
from scenarios.roads import RoadGraph


def jam_map(
    roads: RoadGraph, jams: pd.DataFrame, outcomes: Mapping[str, pd.DataFrame], diagrams: Mapping[int, Diagram], *,
    credit: str, zone: str, are_edges: bool, is_weighted: bool,
) -> Markup:  # fmt: skip
    """`jams` come with the most met first. They, the `outcomes` of each predictor and the diagrams are by number."""
    counts = np.stack([own[list(COUNTED)] for own in outcomes.values()], axis=1).round(4)
    entries = [
        {"name": jam.jam, "street": jam.street, "at": whole([jam.x_m, jam.y_m]), "meetings": jam.meetings}
        | {"facts": _facts(jam, zone), "outcomes": counts[jam.Index].tolist()}
        | ({"diagram": _series(diagrams[jam.Index])} if jam.Index in diagrams else {})
        for jam in jams.itertuples()
    ]
    # Motorways that run far out of town would make the town a speck.
    corners_m = np.vstack([np.percentile(roads.end_xy_m, [1, 99], axis=0), jams[["x_m", "y_m"]]])
    data = {"box": whole([*corners_m.min(axis=0), *corners_m.max(axis=0)]), "predictors": list(outcomes)}
    data |= {"areNamed": not are_edges, "isWeighted": is_weighted}

    first = jams.iloc[0]
    links = {"Show it on the map": address("map", jam=first["jam"]), "its row": address("row", jam=first["jam"])}
    if diagrams:
        links["its diagram"] = address("diagram", jam=first["jam"])
    if not are_edges:
        links["its encounters"] = address("trip", find=first["jam"])
    most_met = (
        f"The {'edge' if are_edges else 'jam'} with the most scored meetings is {first['jam']}, on "
        f"{first['street'] or 'an unnamed road'}, with {first['meetings']:,}."
    )
    edges = backdrop(roads)
    return render("map/map.html", roads=pack_roads(roads, edges)) + render(
        "jams/jams.html", jams=pack({**data, "jams": entries}), most_met=most_met, links=links, credit=credit,
        is_weighted=is_weighted, diagram_key=KEY, has_all_roads=len(edges) == len(roads),
    )  # fmt: skip


def address(show: str, **choices: str) -> str:
    return f"#{urlencode({'show': show} | choices)}"


def clock(since_midnight_s: int) -> str:
    return f"{since_midnight_s // 3600 % 24:02}:{since_midnight_s // 60 % 60:02}"


def _facts(jam: Any, zone: str) -> str:
    if jam.kind == "listed":
        return ""
    return (
        f"A {jam.kind.replace('_', ' ')} of {(jam.end_s - jam.start_s) / 60:,.0f} min from {clock(jam.start_s)} "
        f"({zone}). Its queue was up to {jam.longest_queue_m:,.0f} m long."
    )


def _series(diagram: Diagram) -> dict[str, object]:
    def with_gaps(values_m: Floats) -> list[int | None]:
        return [None if np.isnan(value_m) else round(value_m) for value_m in values_m.tolist()]

    ends = {"head": diagram.head_m, "tail": diagram.tail_m, "reported": diagram.reported_tail_m}
    times = {"lifted": round(60 * diagram.lifted_min), "time": whole(60 * diagram.time_min)}
    return times | {name: with_gaps(values_m) for name, values_m in ends.items()}
