"""The section in which a reader watches single encounters on the map."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from experiments.output.results import Results
from experiments.pipeline.evaluation import Evaluation
from experiments.pipeline.scoring_context import ScoringContext, Source
from experiments.report.jam_outcomes import outcomes_by_jam
from experiments.report.packing import backdrop, pack, pack_roads
from experiments.report.page import Block, Note, Section, render
from experiments.report.trip_viewer.named import named_pairs
from experiments.report.trip_viewer.sample import MOST_DRIVERS, MOST_SCENES, draw_sample
from experiments.report.trip_viewer.scenes import LEAST_PERCENT, Scene, driver_scenes
from experiments.report.verdict import ranked
from experiments.workers import Workers
from predictors.warning import Rule
from scenarios.records import Edges
from scenarios.roads import RoadGraph
from scenarios.runtime import cache

MOST_BYTES = 4_500_000


@dataclass(frozen=True)
class _ViewerData:
    index: str
    roads: str
    """Those that the scenes need beyond the backdrop."""
    scenes: list[str]
    pairs: int
    """How many there were to draw from."""


def trip_viewer_section(results: Results, evaluation: Evaluation, workers: Workers, credit: str, zone: str) -> Section:
    """It takes its map's code and roads from the section of jams."""
    names = list(ranked(results)["predictor"])
    sources = {name: evaluation.sources[name] for name in names}
    rules = {name: [by_lead[0] for by_lead in evaluation.predictor_scores[name].rules] for name in names}
    encounters = {
        name: evaluation.predictor_scores[name].findings.encounters[["outcome", "driver", "piece", "jam"]]
        for name in names
    }
    most_met = int(outcomes_by_jam(evaluation, names[0])["meetings"].idxmax())
    named = [driver["name"] for driver in results.run["settings"]["drivers"]["named"]]
    work = partial(_make, evaluation.context, sources, rules, encounters, most_met, named)
    viewer = cache.cached(cache.entry_for("trip_viewer", work), partial(work, workers))

    shown = len(viewer.scenes)
    if shown == viewer.pairs and not results.run.get("encounters_are_a_sample"):
        held = f"All {shown:,} encounters are here."
    else:
        held = (
            f"This is a sample of {shown:,} encounters from up to {MOST_DRIVERS} drivers. It draws from each "
            "predictor's outcomes in turn, so rare outcomes are more common here than in the scores. It also holds "
            "some meetings with the jam that had the most."
        )
    held += " Search for a named driver to see their test trips, also those without an encounter." * bool(named)
    shifted = ", and each queue is shifted to its trip's time" * (results.run.get("scoring") == "every_trip")
    blocks: list[Block] = [
        "An encounter is one trip with one jam. Pick one and move through it, to see why a warning was false or late. "
        f"{held} Clock times are those of {zone}{shifted}."
    ]
    if "traces" in results.run:
        blocks.append(
            Note("This page holds the routes and times of real trips. Share it only as you may share the traces.")
        )
    return Section("Trip viewer", [*blocks, render("trip_viewer/trip_viewer.html", viewer=viewer, credit=credit)])


def _make(
    context: ScoringContext,
    sources: dict[str, Source],
    rules: dict[str, list[Rule]],
    encounters: dict[str, pd.DataFrame],
    most_met: int,
    named: list[str],
    workers: Workers,
) -> _ViewerData:
    sample, pairs = draw_sample(encounters, context.study.seed, most_met)
    if set(named) & set(context.study.tested):
        first = named_pairs(context, encounters, named)
        pairs += len(first) - len(first.merge(pd.concat(encounters.values())[first.columns].drop_duplicates()))
        sample = pd.concat([first, sample]).drop_duplicates().head(MOST_SCENES)
    tasks = [(driver, list(zip(own["piece"], own["jam"], strict=True))) for driver, own in sample.groupby("driver")]
    made = workers.map(partial(driver_scenes, context, sources, rules), tasks, "preparing the trip viewer")
    by_pair = {
        (driver, *pair): scene
        for (driver, own), scenes in zip(tasks, made, strict=True)
        for pair, scene in zip(own, scenes, strict=True)
    }
    roads = context.study.city.roads
    scenes, more_roads = fit_page([by_pair[pair] for pair in sample.itertuples(index=False)], roads, backdrop(roads))
    index = {"predictors": list(sources), "lead": context.settings.lead_s, "scenes": [scene.entry for scene in scenes]}
    return _ViewerData(
        pack(index | {"leastPercent": LEAST_PERCENT}), more_roads, [scene.packed for scene in scenes], pairs
    )


def fit_page(
    scenes: list[Scene], roads: RoadGraph, held: Edges, most_bytes: int = MOST_BYTES
) -> tuple[list[Scene], str]:
    """The first scenes, as many as fit together with their roads that are not `held` yet; and those roads, packed."""
    while True:
        packed = pack_roads(roads, np.setdiff1d(np.concatenate([scene.edges for scene in scenes]), held))
        size = len(packed) + sum(len(scene.packed) for scene in scenes)
        if size <= most_bytes or len(scenes) == 1:
            return scenes, packed
        scenes = scenes[: max(1, int(0.95 * len(scenes) * most_bytes / size))]
