"""A simulation with nothing to score: why that is, and a report of its jams all the same."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.output.folder import replacing
from experiments.output.results import Results
from experiments.output.simulated import jam_table, write_sumo_folder
from experiments.output.traffic_words import counted, why_no_queue
from experiments.pipeline.driving import DrivenRun
from experiments.pipeline.evaluation import NothingToScoreError
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.traffic import city_traffic
from experiments.report.city_figure import jams_figure
from experiments.report.flow_section import flow_section
from experiments.report.page import Block, Page, Section, Table, write_page
from experiments.report.queue_diagrams import MOST_DIAGRAMS, cached_diagrams, sheets
from experiments.report.repeat_section import repeat_section
from experiments.workers import Workers
from scenarios.errors import InputError
from scenarios.settings.scenario import Scenario
from scenarios.settings.spots import clock_of
from sim.jams.record import JamRecord
from sim.traffic.day import DayTraffic
from sim.traffic.given import flows_of

_MOST_NAMED = 3
_MOST_ROWS = 2000
_MANY_LOST = 0.1
_UNDRIVEN = "none drives that road"
_WORDS = {
    "no_queue": "made no queue",
    "nobody_passed": "made a queue, but no test trip came to it",
    "unwarnable": "made a queue that trips met, but too suddenly for any warning",
}


def account_for_nothing(
    nothing: NothingToScoreError, run: dict[str, Any], scenario: Scenario, runs: Sequence[DrivenRun],
    episodes: Sequence[DrivenRun], workers: Workers, out: Path | None,
) -> InputError:  # fmt: skip
    """Write what there is, and return the error that names the cause."""
    city, jammed = nothing.context.study.city, episodes or runs
    traffic, records = city_traffic(city, scenario.background), [record for own in jammed for record in own.jams()]
    jams = jam_table(city, scenario, jammed, Counter())
    jams = jams.join(_causes(nothing.context, records, traffic.day)) if records else jams
    why = [*_explain(jams, scenario), *_lost_trips(run["trips"])]
    results = Results.without_scores(run | {"nothing_to_score": why}, jams=jams, flows=flows_of(traffic))
    if out is not None:
        with replacing(out, "queue_warning") as draft:
            results.write(draft)
            write_page(_page(results, scenario, nothing.context), draft, workers)
            write_sumo_folder(city, scenario, runs, episodes, draft / "sumo")
    written = [f"The jams, their diagrams and sumo/ are in {out}"] * bool(out)
    return InputError("\n".join([str(nothing), *why, *written]))


def _causes(context: ScoringContext, records: Sequence[JamRecord], traffic: DayTraffic) -> pd.DataFrame:
    """For each jam in order, its `cause` and the `reason` for that."""
    passes, met = Counter[int](), Counter[int]()
    for piece in (piece for driver in context.study.tested for piece in context.pieces(driver)):
        passes.update(set(piece.track.route.tolist()))
        met.update(piece.facts.jams[np.isfinite(piece.facts.met_s)].tolist())
    rows = []
    for number, record in enumerate(records):
        if not record.reach_m.any():
            rows.append(("no_queue", why_no_queue(record, traffic)))
        elif met[number]:
            rows.append(("unwarnable", counted(met[number], "meeting")))
        else:
            elsewhen = f"{counted(passes[record.jam.edge], 'test trip')} drove that road while it had no queue"
            rows.append(("nobody_passed", elsewhen if passes[record.jam.edge] else _UNDRIVEN))
    return pd.DataFrame(rows, columns=["cause", "reason"])


def _explain(jams: pd.DataFrame, scenario: Scenario) -> list[str]:
    """A paragraph for each cause, with its mend. `jams` is the table of jams with their causes."""
    if jams.empty:
        return ["The scenario has no jams. Raise jams.per_day, or place one."]
    could_shift = scenario.jams.as_driven and (jams.loc[jams["cause"] == "nobody_passed", "reason"] != _UNDRIVEN).any()
    more_traffic = "" if scenario.map.sumo else "background.level or "
    mends = {
        "no_queue": f"Choose a busier road or hour, shut more lanes, or raise {more_traffic}the severity.",
        "nobody_passed": 'Set jams.scoring = "every_trip", raise' if could_shift else "Raise",
        "unwarnable": "Shorten warning.lead_s or feed.delay_s, or put the jam further from where trips begin.",
    }
    mends["nobody_passed"] += " drivers.count or days.test, or add a named driver who passes."
    named = defaultdict[str, list[str]](list)
    for jam in jams.itertuples():
        named[jam.cause].append(f"{jam.jam} on '{jam.street or jam.edge}': {jam.reason}")
    return [
        f"{counted(len(own), 'jam')} {_WORDS[cause]} ({'; '.join(own[:_MOST_NAMED])}). {mends[cause]}"
        for cause, own in named.items()
    ]


def _lost_trips(trips: Mapping[str, int]) -> list[str]:
    if (lost := trips["planned"] - trips["arrived"]) <= _MANY_LOST * trips["planned"]:
        return []
    return [
        f"Also, {lost:,} of the {trips['planned']:,} trips were lost, since their cars stood too long or collided. "
        "Look for deadlocks, or signals that stay red, with --gui."
    ]


def _page(results: Results, scenario: Scenario, context: ScoringContext) -> Page:
    city, credit, run, jams = context.study.city, scenario.map.credit, results.run, results.jams
    blocks: list[Block] = []
    if len(jams):
        x_m, y_m = city.roads.projection.to_xy(jams["lon"], jams["lat"]).T
        jams = jams.assign(x_m=x_m, y_m=y_m)
        diagrams = cached_diagrams(city, context.conditions_folder, jams.head(MOST_DIAGRAMS))
        blocks = [_table(jams.head(_MOST_ROWS)), jams_figure(city, jams, credit), *sheets(list(diagrams.values()))]
    sections = [Section("Why", run["nothing_to_score"]), Section("City and jams", blocks), flow_section(results.flows)]
    verdict = "There is nothing to score: no test trip met a queue that it could be warned of."
    title = f"Queue warnings: {scenario.name}"
    return Page(title, scenario.description, verdict, [*sections, repeat_section(run, city)], credit)


def _table(jams: pd.DataFrame) -> Table:
    rows = [
        [
            *(jam.jam, jam.street, clock_of(jam.start_s)),
            *(f"{value:,.0f}" for value in (jam.demand_per_h, jam.passed_per_h, jam.longest_queue_m)),
            f"It {_WORDS[jam.cause]}: {jam.reason}.",
        ]
        for jam in jams.itertuples()
    ]
    headings = ["Jam", "Street", "Starts", "Demand, cars/h", "Passed, cars/h", "Longest queue, m", "Cause"]
    return Table(headings, rows, numeric=False)
